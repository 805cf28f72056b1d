"""The arguments and options that the study commands share."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
Live = Annotated[bool, typer.Option("--live", help="The live market: real workers and real money.")]
Endpoint = Annotated[
    str | None, typer.Option(help="amazon-sandbox, amazon-live, or the URL of any market with MTurk's API.")
]
Run = Annotated[
    str | None, typer.Option(help="live, sandbox or simulated. Default: the live run if any, else the latest.")
]
WorkerIds = Annotated[bool, typer.Option("--worker-ids", help="Show workers' ids in place of pseudonyms.")]
