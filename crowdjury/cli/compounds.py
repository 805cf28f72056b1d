"""The `compounds` commands."""

import typer

app = typer.Typer(help="The data and systems of the noun-compound papers.", no_args_is_help=True)
