"""The tables of the Prolific recruiter."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(kind: type[sa.types.TypeEngine], names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: type[sa.types.TypeEngine], names: str) -> list[sa.Column]:
    return [sa.Column(name, kind) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "market_prolific_campaign",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("requester_id", sa.String, sa.ForeignKey("market_requester.id"), nullable=False),
        *_required(sa.String, "audience state api public_url workspace project title description filters status"),
        *_required(sa.BigInteger, "created pay worth debited reconciled_pay adjustment checked"),
        *_required(sa.Integer, "minutes minimum_hourly markup places open_places"),
        *_required(sa.Boolean, "signed may_restart"),
        *_optional(sa.String, "study_id problem"),
    )
    op.create_table(
        "market_prolific_sitting",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("campaign_id", sa.String, sa.ForeignKey("market_prolific_campaign.id"), nullable=False, index=True),
        sa.Column("person", sa.String, nullable=False, index=True),
        sa.Column("worker_id", sa.String, sa.ForeignKey("market_worker.id"), index=True),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("after_seq", sa.Integer, nullable=False),
        sa.Column("last_seq", sa.Integer),
        sa.Column("released", sa.Boolean, nullable=False),
        sa.Column("settled", sa.BigInteger, nullable=False),
        *_optional(sa.String, "code outcome refusal"),
        *_optional(sa.BigInteger, "arrived seen ended asked"),
    )
    op.create_table(
        "market_prolific_bonus",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("sitting_id", sa.String, sa.ForeignKey("market_prolific_sitting.id"), nullable=False, index=True),
        sa.Column("earlier", sa.Integer, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        *_required(sa.BigInteger, "cents cost created"),
    )
