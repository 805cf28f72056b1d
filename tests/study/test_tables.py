from dataclasses import replace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from crowdjury import CrowdjuryError
from crowdjury.database import open_database
from crowdjury.orchestrator.store.tables import SCHEMA, Row


def test_the_migrations_give_the_tables_that_the_code_uses(database):
    engine = open_database(database, replace(SCHEMA, tables=None))  # by migrating, and not from the models
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": SCHEMA.version_table})
        assert compare_metadata(context, Row.metadata) == []
    engine.dispose()


def test_a_database_from_a_later_release_is_refused(tmp_path):
    with open_database(tmp_path / "study.db", SCHEMA).begin() as connection:
        connection.execute(sa.text("UPDATE study_version SET version_num = '9999'"))
    with pytest.raises(CrowdjuryError, match="newer crowdjury"):
        open_database(tmp_path / "study.db", SCHEMA)
