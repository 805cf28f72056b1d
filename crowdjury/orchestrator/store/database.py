"""A study's database, which holds all of its runs, and the private folder beside the study file."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import sqlalchemy as sa
from sqlmodel import Session, col, select

from crowdjury.database import open_database
from crowdjury.files.state_folder import STATE_FOLDER, make_state_folder
from crowdjury.hits.settings import Storage
from crowdjury.orchestrator.store.tables import SCHEMA, Run

FILE = "study.db"
_PIN = "storage.json"


def pinned_storage(folder: Path) -> Storage | None:
    pin = folder / STATE_FOLDER / _PIN
    return Storage.model_validate_json(pin.read_bytes()) if pin.exists() else None


def has_database(folder: Path, storage: Storage) -> bool:
    """Whether there is a database to open, so that looking for a run need not make one."""
    return bool(storage.database) or (folder / STATE_FOLDER / FILE).exists()


class Database:
    """A study's database. With `read_only`, nothing is written, in it or in the study's folder.

    Leaving a `with` block closes its connections.
    """

    def __init__(self, folder: Path, storage: Storage, *, read_only: bool = False) -> None:
        self.study_folder = folder
        self.folder = folder / STATE_FOLDER
        self.storage = storage
        self.study = storage.id if storage.database else ""
        if not (read_only or storage.database):
            make_state_folder(folder)
        self.engine = open_database(storage.database or self.folder / FILE, SCHEMA, read_only=read_only)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    def market_folder(self, target: str) -> Path:
        """Return where a target's embedded market lives."""
        return self.folder / target

    def pin(self) -> None:
        """Remember where the runs are kept, so that an edit to the study file cannot hide them."""
        draft = make_state_folder(self.study_folder) / f"{_PIN}.{os.getpid()}"
        draft.write_text(self.storage.model_dump_json(), encoding="utf-8")
        draft.replace(self.folder / _PIN)

    def runs(self) -> list[Run]:
        """Return the study's runs, the most recently used last."""
        with Session(self.engine) as session:
            return list(session.exec(select(Run).where(Run.study == self.study).order_by(col(Run.used_at))))

    def run_on(self, target: str) -> Run | None:
        return next((run for run in self.runs() if run.target == target), None)

    @contextmanager
    def turn(self, target: str) -> Iterator[None]:
        """Wait until no other command is taking a step on `target`. The lock dies with its process."""
        key = hashlib.sha256(f"{self.study}:{target}".encode()).digest()[:7]
        if self.engine.dialect.name == "sqlite":
            from filelock import FileLock

            with FileLock(make_state_folder(self.study_folder) / f"{key.hex()}.lock"):
                yield
            return
        with self.engine.begin() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(key))))
            yield
