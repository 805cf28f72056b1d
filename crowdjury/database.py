"""Opening and migrating a database: SQLite by path, PostgreSQL by URL."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from crowdjury.errors import InputError, ServiceError
from crowdjury.extras import require

_MIGRATION_LOCK = 0x63726F7764  # any number that all our processes agree on


@dataclass(frozen=True)
class Schema:
    """One half's tables. Its Alembic revisions are the files `NNNN_name.py` in `migrations`, with revision NNNN."""

    name: str
    migrations: Path

    @property
    def version_table(self) -> str:
        return f"{self.name}_version"

    @property
    def revisions(self) -> list[str]:
        return sorted(path.name[:4] for path in self.migrations.glob("[0-9][0-9][0-9][0-9]_*.py"))


class UTCDateTime(sa.TypeDecorator[datetime]):
    """An aware UTC time on both databases; SQLite alone would drop the zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def open_database(location: str | Path, schema: Schema, **engine_options: Any) -> sa.Engine:
    """Return an engine on a database that has `schema`'s newest tables, creating or migrating them if needed.

    Commits are durable. Use `writing(engine)` for a transaction that reads and then writes.
    """
    url = _url(location)
    engine = sa.create_engine(url, hide_parameters=True, **engine_options)
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", _configure_sqlite)
        sa.event.listen(engine, "begin", _begin_sqlite)
    try:
        with engine.connect() as connection:
            current = _revision(connection, schema)
        if current != schema.revisions[-1]:
            _migrate(engine, schema)
    except sa.exc.DBAPIError as error:
        where = url.database if engine.dialect.name == "sqlite" else url.render_as_string(hide_password=True)
        raise ServiceError(f"Cannot open the database {where}: {str(error.orig).strip()}") from error
    return engine


def writing(engine: sa.Engine) -> sa.Engine:
    """Return a view of `engine` whose SQLite transactions take the write lock at their start.

    SQLite refuses, without waiting, to turn a reader into a writer once another process has written.
    """
    return engine.execution_options(writing=True)


def _url(location: str | Path) -> sa.URL:
    if "://" not in str(location):
        return sa.URL.create("sqlite", database=str(location))
    try:
        url = sa.make_url(str(location))
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("The database URL is malformed. Write postgresql://USER@HOST/NAME, or a file path.") from None
    if url.get_backend_name() == "sqlite":
        return url
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError(f"{url.drivername} databases are not supported. Give a file path or a postgresql:// URL.")
    require("psycopg", extra="postgres")
    return url.set(drivername="postgresql+psycopg")


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # `_begin_sqlite` starts transactions, not the driver
    for pragma in ("busy_timeout=60000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: sa.Connection) -> None:
    options = connection.get_execution_options()
    if options.get("isolation_level") != "AUTOCOMMIT":
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writing") else "BEGIN")


def _revision(connection: sa.Connection, schema: Schema) -> str | None:
    if not sa.inspect(connection).has_table(schema.version_table):
        return None
    found: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {schema.version_table}"))
    if found is not None and found not in schema.revisions:
        raise InputError(f"This {schema.name} database was written by a newer crowdjury. Upgrade crowdjury to open it.")
    return found


def _migrate(engine: sa.Engine, schema: Schema) -> None:
    from alembic.config import Config
    from alembic.runtime.environment import EnvironmentContext
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(str(schema.migrations), version_locations=[str(schema.migrations)])

    def steps(current: Any, _context: Any) -> Any:
        return scripts._upgrade_revs("head", current)

    with writing(engine).begin() as connection, EnvironmentContext(Config(), scripts, fn=steps) as environment:
        if engine.dialect.name == "postgresql":  # several processes may start at once
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        environment.configure(connection, version_table=schema.version_table)
        environment.run_migrations()
