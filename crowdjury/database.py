"""Opening and migrating a database: SQLite by path, PostgreSQL by URL."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from sqlalchemy.util import LRUCache

from crowdjury.errors import InputError, ServiceError
from crowdjury.extras import require

_MIGRATION_LOCK = 0x63726F7764  # any number that all our processes agree on
_POSTGRES_DISK_FULL = "53100"
_TO_WRITE = ("busy_timeout=60000", "journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON")
_TO_READ = ("busy_timeout=60000", "query_only=ON")


class SharedSQLiteDialect(SQLiteDialect_pysqlite):
    """SQLite's dialect, with all instances equal, so that every engine of a process can use one statement cache.

    SQLAlchemy keys a compiled statement by its dialect, and would compile it again each time a database is opened.
    """

    supports_statement_cache = True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SharedSQLiteDialect)

    def __hash__(self) -> int:
        return hash(SharedSQLiteDialect)


registry.register("sqlite.shared", __name__, SharedSQLiteDialect.__name__)
_SQLITE_STATEMENTS: LRUCache[Any, Any] = LRUCache(2000)


class DiskFullError(ServiceError):
    """A database could not be written for want of space. Its transaction was undone."""


@dataclass(frozen=True)
class Schema:
    """One half's tables. Its Alembic revisions are the files `NNNN_name.py` in `migrations`, with revision NNNN."""

    name: str
    migrations: Path
    tables: sa.MetaData | None = None  # as they are after the last revision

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
        return None if value is None else value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=UTC)


def open_database(
    location: str | Path, schema: Schema, *, read_only: bool = False, durable: bool = True, **engine_options: Any
) -> sa.Engine:
    """Return an engine on a database that has `schema`'s newest tables, creating or migrating them if needed.

    Use `writing(engine)` for a transaction that reads and then writes. Unless `durable`, a SQLite commit does not wait
    for the disk: it survives a killed process, and a power cut may undo it but leaves the file sound.

    A `read_only` engine refuses to write, and works in a folder that cannot be written. Of a SQLite file with older
    tables it reads a migrated copy, which lasts until `engine.dispose()`. PostgreSQL is migrated in place even then.
    """
    url = _url(location)
    try:
        if read_only and (path := sqlite_path(location)):
            return _open_sqlite_to_read(path, schema, engine_options)
        engine = _engine(url, engine_options, (*_TO_WRITE, "synchronous=FULL" if durable else "synchronous=NORMAL"))
        if not _is_current(engine, schema):
            _migrate(engine, schema)
    except (sa.exc.DBAPIError, sqlite3.Error) as error:
        cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
        raise _explain(cause, url) or ServiceError(
            f"Cannot open the database {_name(url)}: {str(cause).strip()}"
        ) from error
    return engine.execution_options(postgresql_readonly=True) if read_only else engine


def sqlite_path(location: str | Path) -> Path | None:
    """Return the file that a path or URL names, or None for a database on a server."""
    url = _url(location)
    return Path(url.database or "").resolve() if url.get_backend_name() == "sqlite" else None


def is_writable(path: Path) -> bool:
    """Whether a SQLite file and its folder may be written. Permissions count even for the superuser."""
    return all(os.access(each, os.W_OK) and each.stat().st_mode & 0o222 for each in (path, path.parent))


def _explain(error: BaseException | None, url: sa.URL) -> ServiceError | None:
    """Return the user's error for a driver's that means a full or unwritable disk, and otherwise None."""
    code = getattr(error, "sqlite_errorcode", 0)
    if code == sqlite3.SQLITE_FULL or getattr(error, "sqlstate", None) == _POSTGRES_DISK_FULL:
        problem = "is full"
    elif code in (
        sqlite3.SQLITE_IOERR_WRITE,
        sqlite3.SQLITE_IOERR_SHMSIZE,
        sqlite3.SQLITE_IOERR_SHMOPEN,
        sqlite3.SQLITE_IOERR_FSYNC,
    ):
        problem = "is full, over its quota or failing"  # SQLite does not say which
    elif code & 0xFF == sqlite3.SQLITE_READONLY:
        return ServiceError(
            f"The database {_name(url)} is read-only or was moved. Work on a copy that you can write to."
        )
    else:
        return None
    return DiskFullError(
        f"The disk that holds {_name(url)} {problem}, so this step was not saved. Free some space and try again."
    )


def run_on_sqlite(
    connection: sa.Connection, sql: str, values: Sequence[object] = ()
) -> tuple[list[tuple[Any, ...]], int]:
    """Return a statement's rows and how many it changed, straight from the driver, with SQLAlchemy's errors."""
    try:
        cursor = connection.connection.dbapi_connection.execute(sql, values)  # type: ignore[union-attr]
        return cursor.fetchall(), cursor.rowcount
    except sqlite3.Error as error:
        raise _explain(error, connection.engine.url) or sa.exc.DBAPIError.instance(
            sql, None, error, sqlite3.Error
        ) from error


def writing(engine: sa.Engine) -> sa.Engine:
    """Return a view of `engine` whose SQLite transactions take the write lock at their start.

    SQLite refuses, without waiting, to turn a reader into a writer once another process has written.
    """
    return engine.execution_options(writing=True)


def scrub(engine: sa.Engine) -> None:
    """Rewrite a SQLite file so that nothing deleted lingers in it or in its log. PostgreSQL is left as it is."""
    if engine.dialect.name == "sqlite":
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM")  # secure_delete misses the old cells of a page that was rebalanced
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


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


def _name(url: sa.URL) -> str:
    return str(url.database) if url.get_backend_name() == "sqlite" else url.render_as_string(hide_password=True)


def _engine(url: sa.URL, options: dict[str, Any], pragmas: tuple[str, ...]) -> sa.Engine:
    def configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None  # `_begin_sqlite` starts transactions, not the driver
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")

    if url.get_backend_name() == "sqlite":
        url = url.set(drivername="sqlite+shared")
        options = options | {"execution_options": {"compiled_cache": _SQLITE_STATEMENTS}}
    engine = sa.create_engine(url, hide_parameters=True, **options)
    sa.event.listen(engine, "handle_error", lambda failure: _explain(failure.original_exception, url), retval=True)
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", configure_sqlite)
        sa.event.listen(engine, "begin", _begin_sqlite)
    return engine


def _open_sqlite_to_read(path: Path, schema: Schema, options: dict[str, Any]) -> sa.Engine:
    if not path.is_file():
        raise InputError(f"There is no database at {path}.")
    url = sa.URL.create("sqlite", database=str(path))
    uri = _reading_uri(path)
    if uri:
        reader = {"creator": lambda: sqlite3.connect(uri, uri=True, check_same_thread=False)}
        engine = _engine(url, options | reader, _TO_READ)
        try:
            if _is_current(engine, schema):
                return engine
        except DiskFullError:  # even a reader makes an index file beside the database
            uri = None
        engine.dispose()

    folder = tempfile.TemporaryDirectory()
    copy = Path(folder.name) / path.name
    if uri:
        with closing(sqlite3.connect(uri, uri=True)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
    else:
        shutil.copyfile(path, copy)
        if Path(f"{path}-wal").exists():
            shutil.copyfile(f"{path}-wal", f"{copy}-wal")
    open_database(copy, schema).dispose()
    engine = _engine(url, options | {"creator": lambda: sqlite3.connect(copy, check_same_thread=False)}, _TO_READ)
    sa.event.listen(engine, "engine_disposed", lambda _engine: folder.cleanup())
    return engine


def _reading_uri(path: Path) -> str | None:
    """Return how to read a file in place and leave its folder as it was, or None if only a copy can be read.

    A database that is in use has both of its side files, so one that has to be copied is not being written.
    """
    has_log, has_index = (Path(f"{path}-{side}").exists() for side in ("wal", "shm"))
    if has_log and has_index:
        return f"{path.as_uri()}?mode=ro" if is_writable(path) else f"{path.as_uri()}?mode=ro&readonly_shm=1"
    if not has_log and is_writable(path):
        return f"{path.as_uri()}?mode=rw"  # only such a connection removes the side files that it makes
    return None


def _begin_sqlite(connection: sa.Connection) -> None:
    options = connection.get_execution_options()
    if options.get("isolation_level") != "AUTOCOMMIT":
        run_on_sqlite(connection, "BEGIN IMMEDIATE" if options.get("writing") else "BEGIN")


def _is_current(engine: sa.Engine, schema: Schema) -> bool:
    with engine.connect() as connection:
        if not sa.inspect(connection).has_table(schema.version_table):
            return False
        found: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {schema.version_table}"))
    if found is not None and found not in schema.revisions:
        raise InputError(f"This {schema.name} database was written by a newer crowdjury. Upgrade crowdjury to open it.")
    return found == schema.revisions[-1]


def _migrate(engine: sa.Engine, schema: Schema) -> None:
    with writing(engine).begin() as connection:
        if engine.dialect.name == "postgresql":  # several processes may start at once
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        if schema.tables is None or sa.inspect(connection).has_table(schema.version_table):
            run_revisions(connection, schema)
        else:
            _create(connection, schema, schema.tables)


def _create(connection: sa.Connection, schema: Schema, tables: sa.MetaData) -> None:
    """Make the newest tables at once, and mark them as Alembic would. Loading Alembic takes longer than this does."""
    number = sa.Column("version_num", sa.String(32), primary_key=True)
    version = sa.Table(schema.version_table, sa.MetaData(), number)
    tables.create_all(connection, checkfirst=False)
    version.create(connection)
    connection.execute(version.insert().values(version_num=schema.revisions[-1]))


def run_revisions(connection: sa.Connection, schema: Schema) -> None:
    """Apply the Alembic revisions that a database lacks."""
    from alembic.config import Config
    from alembic.runtime.environment import EnvironmentContext
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(str(schema.migrations), version_locations=[str(schema.migrations)])

    def steps(current: Any, _context: object) -> Any:
        return scripts._upgrade_revs("head", current)

    with EnvironmentContext(Config(), scripts, fn=steps) as environment:
        environment.configure(connection, version_table=schema.version_table)
        environment.run_migrations()
