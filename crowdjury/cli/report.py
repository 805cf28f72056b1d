"""The commands that give results."""

import typer

app = typer.Typer()
