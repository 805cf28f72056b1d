"""How every `market` command is told which market to use."""

from pathlib import Path
from typing import Annotated

import typer

Study = Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A study's folder, to use the market inside it.")]
Live = Annotated[bool, typer.Option("--live", help="Use the study's live market rather than its sandbox.")]
_DB = typer.Option(metavar="PATH_OR_URL", envvar="CROWDJURY_MARKET_DB", help="A SQLite file or a postgresql:// URL.")
Db = Annotated[str | None, _DB]
Database = Annotated[str, _DB]
Requester = Annotated[str | None, typer.Option(metavar="NAME", help="The requester, if there are several.")]
Sure = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
