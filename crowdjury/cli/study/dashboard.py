"""The `dashboard` command."""

import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.study.options import Folder, Run

app = typer.Typer()


@app.command()
def dashboard(
    folder: Folder,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: any free one.")] = None,
    run: Run = None,
) -> None:
    """Serve the researcher's page on this machine: progress, people, outputs, adjudication and results."""
    from crowdjury.dashboard.server import serving

    # While a large study is being read, a page would wait Python's usual 5 ms for its turn after each database call.
    sys.setswitchinterval(0.0005)
    with suppress(KeyboardInterrupt), serving(folder, run=run, port=port or 0) as link:
        console.say(link)
        console.note("Keep this link to yourself. Ctrl+C closes the dashboard, and the study goes on.")
        while True:
            time.sleep(60)
