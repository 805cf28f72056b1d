"""The `overlap` command."""

import typer

app = typer.Typer()
