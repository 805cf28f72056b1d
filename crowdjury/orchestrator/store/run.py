"""One run's view of the database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self, TypeVar, TypeVarTuple

import sqlalchemy as sa
from sqlmodel import Session, col, select

from crowdjury.clock import Clock
from crowdjury.database import writing
from crowdjury.errors import StudyError
from crowdjury.hits.design import Design, Stage
from crowdjury.money import Money
from crowdjury.orchestrator.store.database import Database
from crowdjury.orchestrator.store.tables import Amendment, Assignment, OfRun, Row, Run

RowOfRun = TypeVar("RowOfRun", bound=OfRun)
Columns = TypeVarTuple("Columns")
Condition = sa.ColumnExpressionArgument[bool] | bool
_ROWS_PER_FETCH = 2000


class Store:
    """Reads and writes the rows of one run. Each call commits, unless it is inside `transaction`.

    Rows are plain objects that hold no connection: change their fields, and then `save` them. Leaving a `with` block
    closes the database.
    """

    def __init__(self, database: Database, run: Run, clock: Clock) -> None:
        self.database, self.run, self.clock = database, run, clock
        self._connection: sa.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.database.close()

    @cached_property
    def design(self) -> Design:
        return Design.from_json(self.run.design)

    @property
    def stage(self) -> Stage:
        """The stage that the run is in."""
        return self.design.stage(self.run.stage)

    def money(self, cents: int) -> Money:
        return Money(cents, self.run.design["settings"]["live"]["currency"])

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Take a step alone, knowing what other commands have done meanwhile."""
        with self.database.turn(self.run.target):
            run = self.database.run_on(self.run.target)
            if run is None or run.uid != self.run.uid:
                raise StudyError(f"Another command has restarted the {self.run.target} run. Run this one again.")
            if run.design != self.run.design:
                self.__dict__.pop("design", None)
            self.run = run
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

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Read everything as it stood at one moment, without keeping other commands waiting."""
        engine = self.database.engine
        if engine.dialect.name == "postgresql":
            engine = engine.execution_options(isolation_level="REPEATABLE READ")
        with engine.begin() as self._connection:
            try:
                with Session(self._connection) as session:
                    self.run = session.get(Run, self.run.id) or self.run
                yield
            finally:
                self._connection = None

    def rows(self, model: type[RowOfRun], *where: Condition, limit: int | None = None) -> list[RowOfRun]:
        """Return this run's rows in the order in which they were made."""
        query = select(model).where(model.run_id == self.run.id, *where).order_by(col(model.id)).limit(limit)
        with self._reading() as connection, Session(connection) as session:
            return list(session.exec(query))

    def batches(self, model: type[RowOfRun], *where: Condition, size: int = 2000) -> Iterator[list[RowOfRun]]:
        """Yield `rows` a batch at a time, so that they are never all held."""
        last = 0
        while batch := self.rows(model, *where, model.id > last, limit=size):
            last = batch[-1].id
            yield batch

    def select(self, query: sa.Select[*Columns]) -> Iterator[tuple[*Columns]]:
        """Yield the rows of any query. It must itself keep to this run."""
        with self._reading() as connection:
            for rows in connection.execute(query).partitions(_ROWS_PER_FETCH):
                yield from rows

    def count(self, model: type[OfRun], *where: Condition) -> int:
        return self.total(model, 1, *where)

    def total(self, model: type[OfRun], value: int | sa.ColumnExpressionArgument[int], *where: Condition) -> int:
        """Sum `value` over this run's rows. The conditions may join other tables."""
        query = select(sa.func.sum(value)).select_from(model).where(model.run_id == self.run.id, *where)
        with self._reading() as connection:
            return int(connection.scalar(query) or 0)

    def save(self, rows: Iterable[Row]) -> None:
        """Add new rows, and write the changed fields of others."""
        if rows := list(rows):
            with self.transaction() as connection, Session(connection, expire_on_commit=False) as session:
                session.add_all(rows)
                session.commit()

    def save_run(self) -> None:
        self.save([self.run])

    def update(self, model: type[OfRun], *where: sa.ColumnExpressionArgument[bool], **values: object) -> None:
        """Change this run's rows without reading them."""
        with self.transaction() as connection:
            connection.execute(sa.update(model).where(col(model.run_id) == self.run.id, *where).values(values))

    def insert_many(self, model: type[OfRun], rows: Sequence[Mapping[str, Any]]) -> None:
        """Add rows that are too many to make an object of each."""
        if rows:
            with self.transaction() as connection:
                connection.execute(sa.insert(model).values(run_id=self.run.id), rows)

    def replace_design(self, design: Design) -> None:
        self.run.design = design.to_json()
        self.__dict__.pop("design", None)
        self.save_run()

    def amend(self, text: str, *, last_hit: int = 0) -> None:
        """Record something that the report must show, with the answers that came before it. Collect them first."""
        stored = sa.select(sa.func.max(col(Assignment.id))).where(col(Assignment.run_id) == self.run.id)
        ((last,),) = self.select(stored)
        before = {"last_assignment": last or 0, "last_hit": last_hit}
        # The researcher made it in real time, whatever a rehearsal's clock says.
        self.save([Amendment(run_id=self.run.id, at=Clock().now(), text=text, **before)])

    def delete(self) -> None:
        """Remove the run and all its rows."""
        with self.transaction() as connection:
            for table in reversed(Run.metadata.sorted_tables):
                connection.execute(table.delete().where(table.c.get("run_id", table.c.id) == self.run.id))

    @contextmanager
    def _reading(self) -> Iterator[sa.Connection]:
        if self._connection is not None:
            yield self._connection
            return
        with self.database.engine.connect() as connection:
            yield connection
