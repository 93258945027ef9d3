"""`jbandit doctor`."""

import typer

from jbandit.cli.commands import app


@app.command()
def doctor() -> None:
    """Show the versions and devices, check a GPU's results against the CPU's, and time it.

    It takes about three minutes with a GPU, and seconds without. It sends nothing anywhere.
    Exits with 1 if results disagree.
    """
    from jbandit.verification.doctor import examine

    raise typer.Exit(0 if examine(typer.echo) else 1)
