"""The `crowdjury` command."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from crowdjury import __version__
from crowdjury.cli import analyze, overlap, score
from crowdjury.cli.compounds import data as compounds
from crowdjury.cli.help_sections import CompoundsCommands, MainCommands, MarketCommands
from crowdjury.cli.market import operating as market
from crowdjury.cli.study import backup, catalogue, dashboard, judge, lab, report, running, workers
from crowdjury.cli.study import preparing as study
from crowdjury.errors import CrowdjuryError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    cls=MainCommands,
    help="Human evaluation of language systems: outputs go in, people judge them, a paper's table comes out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (study, catalogue, lab, running, dashboard, workers, backup, judge, report, analyze, score, overlap):
    app.add_typer(group.app)
app.add_typer(compounds.app, name="compounds", cls=CompoundsCommands)
app.add_typer(market.app, name="market", cls=MarketCommands)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"crowdjury {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Run a command; a fault that the user can mend ends it with a message and no traceback."""
    # Importing pandas and SQLAlchemy makes some 200,000 lasting objects. By default Python searches them for garbage
    # again and again, while they are made and as it shuts down, which slows every short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    atexit.register(gc.collect)  # runs first, and closes any database that is still open
    try:
        app(prog_name="crowdjury")
    except (CrowdjuryError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
