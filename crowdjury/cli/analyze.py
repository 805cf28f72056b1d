"""The `analyze` command."""

import typer

app = typer.Typer()
