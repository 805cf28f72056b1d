"""Backing up a whole study, and restoring one."""

from os import PathLike
from pathlib import Path

from crowdjury.api.study.own_market import check_own_market
from crowdjury.clock import Clock
from crowdjury.judging.store import copy_judges
from crowdjury.market import embedded
from crowdjury.market.backup import back_up
from crowdjury.market.store import open_market
from crowdjury.orchestrator.archive import read_archive, write_archive
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Run
from crowdjury.orchestrator.targets import open_study


def backup(folder: str | PathLike[str], file: str | PathLike[str]) -> list[str]:
    """Write the study, its answers and its own markets into one consistent file, and return its runs' names.

    The study may be running. The file holds workers' ids and the market's keys.
    """
    database = open_study(Path(folder))

    def copy_market(run: Run, destination: Path) -> None:
        if run.origin == "live":
            check_own_market(Store(database, run, Clock()))
        if (source := embedded.database(database.market_folder(run.target))).exists():
            with open_market(source, read_only=True) as market:
                back_up(market, embedded.database(destination))

    return [run.target for run in write_archive(database, Path(file), copy_market, copy_judges)]


def restore(file: str | PathLike[str], folder: str | PathLike[str]) -> list[str]:
    """Unpack a backup into a new or empty folder, and return its runs' names. Nothing is started."""
    read_archive(Path(file), Path(folder))
    return [run.target for run in open_study(Path(folder)).runs()]
