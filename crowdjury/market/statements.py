"""Running SQLModel and SQLAlchemy statements, with typed results.

There is no ORM session, since its bookkeeping costs more than the market's queries do. A row is a snapshot: changing
it changes nothing stored. Building a statement also costs more than running it, so those that serve every request are
built once, with `bindparam`, and given their values as keyword arguments.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from operator import itemgetter
from typing import Any, TypeVar, TypeVarTuple, overload
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import ClassManager
from sqlmodel import select
from sqlmodel.sql.expression import Select, SelectOfScalar

from crowdjury.database import run_on_sqlite
from crowdjury.market import compiled
from crowdjury.market.tables import MarketTable

T = TypeVar("T")
RowT = TypeVar("RowT", bound=MarketTable)
SelectT = TypeVar("SelectT", bound=sa.Select)
Ts = TypeVarTuple("Ts")

_Reader = Callable[[Sequence[Any]], Any]
_readers: WeakKeyDictionary[sa.Select, tuple[sa.Select | None, _Reader]] = WeakKeyDictionary()


def locking(query: SelectT) -> SelectT:
    """Make a query lock its rows until the transaction ends. SQLite has one writer, so it needs no row locks."""
    # FOR NO KEY UPDATE lets other transactions go on adding rows that refer to the locked ones.
    return query.with_for_update(key_share=True)


def total(amount: Any) -> sa.ColumnElement[int]:
    """Sum whole numbers, giving 0 for no rows. PostgreSQL's own sum would be a decimal."""
    return sa.cast(sa.func.coalesce(sa.func.sum(amount), 0), sa.BigInteger)


def insert(table: type[MarketTable], dialect: str) -> sqlite.Insert | postgresql.Insert:
    """Return an INSERT that can be told what to do on a conflict."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


class Transaction:
    """An open transaction. Keyword arguments fill a statement's bind parameters.

    A query from `sqlmodel.select` gives what it selects: rows of a table, single values, or tuples of either.
    """

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.dialect = connection.dialect.name

    @overload
    def rows(self, query: SelectOfScalar[T], /, **parameters: object) -> list[T]: ...
    @overload
    def rows(self, query: Select[*Ts], /, **parameters: object) -> list[tuple[*Ts]]: ...
    def rows(self, query: sa.Select, /, **parameters: object) -> Any:
        flat, read = _reading(query)
        return [read(row) for row in compiled.run(self.connection, flat, parameters)[0]]

    @overload
    def first(self, query: SelectOfScalar[T], /, **parameters: object) -> T | None: ...
    @overload
    def first(self, query: Select[*Ts], /, **parameters: object) -> tuple[*Ts] | None: ...
    def first(self, query: sa.Select, /, **parameters: object) -> Any:
        """Return the first result, or None. All are read, so give a LIMIT to a query that may have many."""
        flat, read = _reading(query)
        found, _ = compiled.run(self.connection, flat, parameters)
        return read(found[0]) if found else None

    @overload
    def only(self, query: SelectOfScalar[T], /, **parameters: object) -> T: ...
    @overload
    def only(self, query: Select[*Ts], /, **parameters: object) -> tuple[*Ts]: ...
    def only(self, query: sa.Select, /, **parameters: object) -> Any:
        """Return the result of a query that always has exactly one, such as a count."""
        flat, read = _reading(query)
        found, _ = compiled.run(self.connection, flat, parameters)
        if len(found) != 1:
            raise sa.exc.MultipleResultsFound if found else sa.exc.NoResultFound
        return read(found[0])

    def records(self, kind: Callable[..., T], query: sa.Executable, /, **parameters: object) -> list[T]:
        """Return each row of a wide query as a `kind`, such as a dataclass, whose fields are the columns' labels."""
        return [kind(**row) for row in self.connection.execute(query, parameters).mappings()]

    def get(self, table: type[RowT], id: str, /, *, lock: bool = False) -> RowT | None:
        return self.first(_by_id(table, lock), id=id)

    def need(self, table: type[RowT], id: str, /, *, lock: bool = False) -> RowT:
        """Return a row that must exist, such as one that a foreign key names."""
        return self.only(_by_id(table, lock), id=id)

    def execute(self, statement: sa.Insert | sa.Update | sa.Delete, /, **parameters: object) -> int:
        """Run an INSERT, UPDATE or DELETE, and return how many rows it changed."""
        return compiled.run(self.connection, statement, parameters)[1]

    def command(self, sql: str, /) -> None:
        """Run a command that both databases spell alike and that takes no values, such as SAVEPOINT."""
        if self.dialect == "sqlite":
            run_on_sqlite(self.connection, sql)
        else:
            self.connection.exec_driver_sql(sql)

    def add(self, row: RowT, /) -> RowT:
        """Store a new row and return it, with its `seq`."""
        keys, _ = compiled.run(self.connection, _insert(type(row)), _values(row))
        return _stored(row, keys[0])

    def add_if_new(self, row: RowT, /) -> RowT | None:
        """Store a row and return it, or return None if a unique column says that it is already there."""
        keys, _ = compiled.run(self.connection, _insert_if_new(type(row), self.dialect), _values(row))
        return _stored(row, keys[0]) if keys else None

    def update(self, table: type[MarketTable], id: str, /, **values: object) -> None:
        compiled.run(self.connection, _update(table), {"row_id": id, **values})

    @contextmanager
    def editing(self, row: RowT, /) -> Iterator[RowT]:
        """Give a copy of a row to assign to, and store the columns that differ at the end of the block.

        This is `update` with values that mypy checks. The row must be locked, or it may be out of date.
        """
        before = _values(row)
        draft = _instance(type(row), before.items())
        yield draft
        if changes := {name: value for name, value in _values(draft).items() if value != before[name]}:
            self.update(type(row), before["id"], **changes)


@cache
def _columns(table: type[MarketTable]) -> sa.ColumnCollection[str, sa.Column[Any]]:
    return MarketTable.metadata.tables[str(table.__tablename__)].columns


@cache
def _names(table: type[MarketTable]) -> tuple[str, ...]:
    return tuple(_columns(table).keys())


@cache
def _manager(table: type[RowT]) -> ClassManager[RowT]:
    sa.orm.configure_mappers()
    return sa.orm.class_mapper(table).class_manager


def _instance(table: type[RowT], values: Iterable[tuple[str, Any]]) -> RowT:
    """Make a row as the ORM does when it loads one, without running `__init__`."""
    row = _manager(table).new_instance()
    vars(row).update(values)
    return row


def _values(row: MarketTable) -> dict[str, Any]:
    """Return a row's columns, less a `seq` that the database has yet to give it."""
    known = vars(row)
    values = {name: known[name] for name in _names(type(row))}
    if values.get("seq", 0) is None:
        del values["seq"]
    return values


def _stored(row: RowT, key: Sequence[Any]) -> RowT:
    if "seq" in vars(row):
        vars(row)["seq"] = key[0]
    return row


@cache
def _by_id(table: type[RowT], lock: bool) -> SelectOfScalar[RowT]:
    query = select(table).where(_columns(table)["id"] == sa.bindparam("id"))
    return locking(query) if lock else query


@cache
def _insert(table: type[MarketTable]) -> sa.Insert:
    return sa.insert(table).returning(*sa.orm.class_mapper(table).primary_key)


@cache
def _insert_if_new(table: type[MarketTable], dialect: str) -> sa.Insert:
    return insert(table, dialect).on_conflict_do_nothing().returning(*sa.orm.class_mapper(table).primary_key)


@cache
def _update(table: type[MarketTable]) -> sa.Update:
    return sa.update(table).where(_columns(table)["id"] == sa.bindparam("row_id"))


def _reading(query: sa.Select) -> tuple[sa.Select, _Reader]:
    """Return the query to run, and the function that turns its columns into what `query` selected."""
    if (known := _readers.get(query)) is None:
        known = _readers[query] = _new_reading(query)
    flat, read = known
    return query if flat is None else flat, read


def _new_reading(query: sa.Select) -> tuple[sa.Select | None, _Reader]:
    """The query is None where it needs no change, so that the cache does not keep its own key alive."""
    selected = query.column_descriptions
    if not any(isinstance(part["type"], type) for part in selected):
        return None, itemgetter(0) if isinstance(query, SelectOfScalar) else tuple
    if isinstance(query, SelectOfScalar):
        return None, _table_reader(selected[0]["type"], 0)
    # Tables are spelled out, since SQLAlchemy would drop those of their columns that were already selected.
    columns: list[Any] = []
    parts: list[_Reader] = []
    for part in selected:
        if isinstance(table := part["type"], type):
            parts.append(_table_reader(table, len(columns)))
            columns += [getattr(part["expr"], name) for name in _names(table)]
        else:
            parts.append(itemgetter(len(columns)))
            columns.append(part["expr"])
    return query.with_only_columns(*columns), lambda row: tuple([part(row) for part in parts])


def _table_reader(table: Any, start: int) -> _Reader:
    names = _names(table)
    return lambda row: _instance(table, zip(names, row[start : start + len(names)], strict=True))
