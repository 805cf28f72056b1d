"""Copying a market, as it was at one moment, while it goes on serving."""

import tempfile
from pathlib import Path

import sqlalchemy as sa
from sqlmodel import select

from crowdjury.errors import InputError
from crowdjury.market import tables
from crowdjury.market.store import Market, open_market


def back_up(market: Market, destination: str | Path) -> int:
    """Copy everything into a new SQLite file or an empty PostgreSQL database, and return the number of rows.

    The copy is a market like any other, so the same call restores one, or moves one between the two databases.
    """
    if "://" in str(destination):
        return _copy(market, destination)
    path = Path(destination)
    if path.exists():
        raise InputError(f"{path} already exists. Give the backup a new name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # so that half a backup never has the name
        rows = _copy(market, draft := Path(folder) / "market.db")
        draft.replace(path)
    return rows


def _copy(market: Market, destination: str | Path) -> int:
    snapshot = {"isolation_level": "REPEATABLE READ"} if market.dialect == "postgresql" else {}
    copied = 0
    with (
        open_market(destination) as copy,
        copy.transaction() as tx,
        market.engine.execution_options(**snapshot).begin() as source,
    ):
        if tx.rows(select(tables.RequesterAccount.id).limit(1)) or tx.rows(select(tables.WorkerAccount.id).limit(1)):
            raise InputError("The destination already holds a market. Give an empty database.")
        tx.execute(sa.delete(tables.MarketSettings))
        for table in tables.MarketTable.metadata.sorted_tables:
            at_once = 8 if table.name == tables.FilePart.__tablename__ else 50
            for rows in source.execute(table.select().execution_options(yield_per=at_once)).mappings().partitions():
                tx.connection.execute(table.insert(), [dict(row) for row in rows])
                copied += len(rows)
            if copy.dialect == "postgresql" and (counter := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, counter.name)
                tx.connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(counter))))
    return copied
