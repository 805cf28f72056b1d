"""Copying a study's rows into a SQLite file, from either kind of database."""

from pathlib import Path

import sqlalchemy as sa

from crowdjury.database import open_database, writing
from crowdjury.orchestrator.store.database import Database
from crowdjury.orchestrator.store.tables import SCHEMA, Run


def copy_runs(database: Database, destination: Path) -> None:
    """Write every run of the study into a new file, which a study with the default storage can use as it is."""
    run_ids = [run.id for run in database.runs()]
    copy = open_database(destination, SCHEMA)
    try:
        with database.engine.connect() as source, writing(copy).begin() as target:
            for table in Run.metadata.sorted_tables:
                query = table.select().where(table.c.get("run_id", table.c.id).in_(run_ids)).order_by(table.c.id)
                for rows in source.execute(query.execution_options(yield_per=2000)).mappings().partitions():
                    target.execute(table.insert(), [dict(row) for row in rows])
            target.execute(sa.update(Run).values(study=""))
    finally:
        copy.dispose()
