"""The files that pages show, practice pages, and the worker site's language."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _key(name: str, *refers_to: str) -> sa.Column:
    return sa.Column(name, sa.String, *map(sa.ForeignKey, refers_to), primary_key=True)


def upgrade() -> None:
    op.add_column("market_settings", sa.Column("language", sa.String))
    op.add_column("market_settings", sa.Column("catalogue", sa.String))
    op.add_column("market_settings", sa.Column("requested_languages", sa.String, nullable=False, server_default="{}"))
    op.create_table(
        "market_file",
        _key("requester_id", "market_requester.id"),
        _key("file_id"),
        sa.Column("size", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "market_file_part",
        _key("requester_id", "market_requester.id"),
        _key("file_id"),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "market_practice", _key("id", "market_qualification_type.id"), sa.Column("xml", sa.String, nullable=False)
    )
    op.create_table(
        "market_practice_done",
        _key("practice_id", "market_practice.id"),
        _key("worker_id", "market_worker.id"),
        sa.Column("finished", sa.BigInteger, nullable=False),
    )
