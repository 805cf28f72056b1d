"""Which rule a worker broke, and the length of a page's clips."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("study_hit", sa.Column("playing_seconds", sa.Float, nullable=False, server_default="0"))
    op.add_column("study_worker", sa.Column("rule", sa.String, nullable=False, server_default=""))
    op.execute(
        "UPDATE study_worker SET rule = CASE WHEN guessing THEN 'guessing' "
        "WHEN substr(failed, 1, 6) = 'missed' THEN 'checks' ELSE 'speed' END WHERE failed <> ''"
    )
    op.drop_column("study_worker", "guessing")
