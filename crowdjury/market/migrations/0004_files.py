"""The files that pages show, and their parts."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _file_key() -> list[sa.Column]:
    return [
        sa.Column("requester_id", sa.String, sa.ForeignKey("market_requester.id"), primary_key=True),
        sa.Column("file_id", sa.String, primary_key=True),
    ]


def upgrade() -> None:
    op.create_table("market_file", *_file_key(), sa.Column("size", sa.BigInteger, nullable=False))
    op.create_table(
        "market_file_part",
        *_file_key(),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
