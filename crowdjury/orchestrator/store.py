"""A study's database, and one run's view of it."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from crowdjury.clock import Clock
from crowdjury.database import open_database, writing
from crowdjury.errors import StudyError
from crowdjury.hits.design import Design
from crowdjury.hits.settings import Storage
from crowdjury.orchestrator.tables import SCHEMA, Amendment, OfRun, Run

STATE_FOLDER = ".crowdjury"
_PIN = "storage.json"
Values = Mapping[str, Any]


def table(model: type[Any]) -> sa.Table:
    return model.__table__


def pinned_storage(folder: Path) -> Storage | None:
    pin = folder / STATE_FOLDER / _PIN
    return Storage.model_validate_json(pin.read_bytes()) if pin.exists() else None


class Database:
    """Holds every run of one study."""

    def __init__(self, folder: Path, storage: Storage) -> None:
        self.folder = folder / STATE_FOLDER
        if not self.folder.is_dir():
            self.folder.mkdir(mode=0o700, exist_ok=True)
            (self.folder / ".gitignore").write_text("# Workers' ids and the market's keys live here.\n*\n")
        self.storage = storage
        self.study = storage.id if storage.database else ""
        self.engine = open_database(storage.database or self.folder / "study.db", SCHEMA)

    def pin(self) -> None:
        """Remember where the runs are kept, so that an edit to the study file cannot hide them."""
        (draft := self.folder / f"{_PIN}.{os.getpid()}").write_text(self.storage.model_dump_json(), encoding="utf-8")
        draft.replace(self.folder / _PIN)

    def runs(self) -> list[Run]:
        """Return the study's runs, the most recently used last."""
        runs = table(Run)
        query = runs.select().where(runs.c.study == self.study).order_by(runs.c.used_at)
        with self.engine.connect() as connection:
            return [Run(**row._mapping) for row in connection.execute(query)]

    @contextmanager
    def turn(self, target: str) -> Iterator[None]:
        """Wait until no other command is taking a step on `target`. The lock dies with its process."""
        key = hashlib.sha256(f"{self.study}:{target}".encode()).digest()[:7]
        if self.engine.dialect.name == "sqlite":
            from filelock import FileLock

            with FileLock(self.folder / f"{key.hex()}.lock"):
                yield
            return
        with self.engine.begin() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(key))))
            yield


class Store:
    """Reads and writes the rows of one run. Each call commits, unless it is inside `transaction`."""

    def __init__(self, database: Database, run: Run, clock: Clock) -> None:
        self.database, self.run, self.clock = database, run, clock
        self._connection: sa.Connection | None = None

    @cached_property
    def design(self) -> Design:
        return Design.from_json(self.run.design)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Take a step alone, knowing what other commands have done meanwhile."""
        with self.database.turn(self.run.target):
            if not (rows := self.query(table(Run).select().where(table(Run).c.uid == self.run.uid))):
                raise StudyError(f"Another command has restarted the {self.run.target} run. Run this one again.")
            self.run = Run(**rows[0]._mapping)
            self.__dict__.pop("design", None)
            yield

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        if self._connection is not None:
            yield self._connection
            return
        with writing(self.database.engine).begin() as self._connection:
            try:
                yield self._connection
            finally:
                self._connection = None

    def stream(self, statement: Any) -> Iterator[Any]:
        """Yield a query's rows without holding them all."""
        with nullcontext(self._connection) if self._connection else self.database.engine.connect() as connection:
            yield from connection.execute(statement)

    def query(self, statement: Any) -> Sequence[Any]:
        return list(self.stream(statement))

    def rows(self, model: type[OfRun], *where: Any, only: str = "", limit: int | None = None) -> Sequence[Any]:
        """Return this run's rows in the order they were made, with all columns or the space-separated `only`."""
        columns = table(model).c
        chosen = [columns[name] for name in only.split()] or list(columns)
        return self.query(
            sa.select(*chosen).where(columns.run_id == self.run.id, *where).order_by(columns.id).limit(limit)
        )

    def total(self, model: type[OfRun], value: Any, *where: Any) -> int:
        """Sum `value` over this run's rows; a value of 1 counts them."""
        query = sa.select(sa.func.sum(value)).select_from(model).where(table(model).c.run_id == self.run.id, *where)
        return int(self.query(query)[0][0] or 0)

    def add(self, model: type[OfRun], rows: Iterable[Values]) -> None:
        if values := [{"run_id": self.run.id, **row} for row in rows]:
            with self.transaction() as connection:
                connection.execute(table(model).insert(), values)

    def change(self, model: type[OfRun], changes: Mapping[int, Values]) -> None:
        """Update rows by id. Every change names the same columns."""
        if changes:
            statement = table(model).update().where(table(model).c.id == sa.bindparam("_id"))
            with self.transaction() as connection:
                connection.execute(statement, [{"_id": row_id, **values} for row_id, values in changes.items()])

    def change_run(self, **values: Any) -> None:
        with self.transaction() as connection:
            connection.execute(table(Run).update().where(table(Run).c.id == self.run.id).values(values))
        self.run.sqlmodel_update(values)
        if "design" in values:
            self.__dict__.pop("design", None)

    def delete(self) -> None:
        """Remove the run and all its rows."""
        with self.transaction() as connection:
            for each in reversed(Run.metadata.sorted_tables):
                connection.execute(each.delete().where(each.c.get("run_id", each.c.id) == self.run.id))

    def amend(self, text: str) -> None:
        """Record something that the report must show."""
        self.add(Amendment, [{"at": self.clock.now(), "text": text}])
