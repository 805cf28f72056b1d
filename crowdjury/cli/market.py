"""The `market` commands."""

import typer

app = typer.Typer(help="Run a self-hosted market.", no_args_is_help=True)
