"""The `jbandit` command, and the pages that it makes from the code."""

from jbandit.cli.commands import main

__all__ = ["main"]
