"""The `jbandit` command, and the pages that it makes from the code."""

from jbandit.cli.commands import app, main

__all__ = ["app", "main"]
