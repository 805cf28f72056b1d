"""Running a statement that SQLAlchemy has compiled straight on SQLite's driver.

SQLite answers most of the market's queries in about a tenth of the time that SQLAlchemy takes to prepare a call and
wrap its result. So a statement that is run repeatedly is compiled once. All others take SQLAlchemy's usual way.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from crowdjury.database import run_on_sqlite

Statement: TypeAlias = sa.Select | sa.CompoundSelect | sa.Insert | sa.Update | sa.Delete
Rows = Sequence[Sequence[Any]]


@dataclass(frozen=True, slots=True)
class _Compiled:
    sql: str
    order: tuple[str, ...]  # of the parameters
    constants: dict[str, object]
    booleans: tuple[int, ...]  # the result's columns that SQLite gives as 0 or 1


_seen: WeakKeyDictionary[Statement, dict[tuple[str, ...], _Compiled | None]] = WeakKeyDictionary()


def run(connection: sa.Connection, statement: Statement, parameters: Mapping[str, object]) -> tuple[Rows, int]:
    """Return a statement's rows, and how many it changed."""
    compiled = _if_repeated(statement, tuple(parameters), connection.dialect)
    if compiled is None:
        result = connection.execute(statement, parameters, execution_options={"preserve_rowcount": True})
        return result.all() if result.returns_rows else [], result.rowcount
    values = {**compiled.constants, **parameters}
    rows, changed = run_on_sqlite(connection, compiled.sql, [values[name] for name in compiled.order])
    if compiled.booleans:
        return [_with_booleans(list(row), compiled.booleans) for row in rows], changed
    return rows, changed


def _if_repeated(statement: Statement, names: tuple[str, ...], dialect: sa.Dialect) -> _Compiled | None:
    if dialect.name != "sqlite":
        return None
    variants = _seen.get(statement)
    if variants is None:  # most are built for one call, and compiling would not repay its cost
        _seen[statement] = {}
        return None
    if names not in variants:
        variants[names] = _compile(statement, names, dialect)
    return variants[names]


def _compile(statement: Statement, names: tuple[str, ...], dialect: sa.Dialect) -> _Compiled | None:
    """Return None for a statement that needs work at each call: a given list to expand, a default or a conversion."""
    compiled = statement.compile(dialect=dialect, column_keys=list(names))
    if not isinstance(compiled, SQLCompiler) or compiled.prefetch:
        return None
    if any(bind.required for bind in compiled.post_compile_params) or compiled.literal_execute_params:
        return None
    columns = [column.type for column in statement.exported_columns]
    for kind in (*columns, *(bind.type for bind in compiled.bind_names)):
        native = kind.dialect_impl(dialect)
        if not isinstance(kind, sa.Boolean) and (
            native.bind_processor(dialect) or native.result_processor(dialect, None)
        ):
            return None
    expanded = compiled.construct_expanded_state(dict.fromkeys(names))  # writes out each constant list
    return _Compiled(
        sql=expanded.statement,
        order=tuple(expanded.positiontup or ()),
        constants={name: value for name, value in expanded.parameters.items() if name not in names},
        booleans=tuple(place for place, kind in enumerate(columns) if isinstance(kind, sa.Boolean)),
    )


def _with_booleans(row: list[object], places: tuple[int, ...]) -> list[object]:
    for place in places:
        if row[place] is not None:
            row[place] = bool(row[place])
    return row
