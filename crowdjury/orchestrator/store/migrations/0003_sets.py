"""The order in which a worker saw the outputs of a set, and a run's practice pages."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("study_response", sa.Column("shown", sa.String))
    op.add_column("study_run", sa.Column("practice_sent", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("study_run", sa.Column("practised", sa.Integer))
