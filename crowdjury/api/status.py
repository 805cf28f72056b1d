"""A run's progress and money."""

from os import PathLike
from pathlib import Path

from crowdjury.api.targets import open_run
from crowdjury.orchestrator.status import Status, status_of


def status(
    folder: str | PathLike[str], *, run: str | None = None, live: bool = False, endpoint: str | None = None
) -> Status:
    """Return the counts and the accounts as of the last poll. It makes no call to the market."""
    return status_of(open_run(Path(folder), run=run, live=live, endpoint=endpoint))
