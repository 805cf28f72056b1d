"""The market's first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "market_entry",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("key", sa.String, unique=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("cents", sa.BigInteger, nullable=False),
        sa.Column("currency", sa.String, nullable=False),
        sa.Column("requester_id", sa.String),
        sa.Column("worker_id", sa.String),
        sa.Column("assignment_id", sa.String),
        sa.Column("note", sa.String, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
    )
    op.execute("CREATE INDEX market_entry_of_assignment ON market_entry (assignment_id)")
    op.execute("CREATE INDEX market_entry_of_worker ON market_entry (worker_id)")
    op.create_table(
        "market_invite",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("token", sa.String, nullable=False, unique=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("country", sa.String, nullable=False),
        sa.Column("places", sa.Integer, nullable=False),
        sa.Column("joined", sa.Integer, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "market_request_token",
        sa.Column("requester_id", sa.String, primary_key=True),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("token", sa.String, primary_key=True),
        sa.Column("result", sa.String, nullable=False),
        sa.Column("expires", sa.BigInteger),
    )
    op.create_table(
        "market_requester",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("currency", sa.String, nullable=False),
        sa.Column("funded", sa.BigInteger, nullable=False),
        sa.Column("available", sa.BigInteger, nullable=False),
        sa.Column("held", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "market_settings",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("secret", sa.String, nullable=False),
        sa.Column("sandbox", sa.Boolean, nullable=False),
        sa.Column("url", sa.String),
        sa.Column("public_url", sa.String),
        sa.Column("test_tries", sa.Integer, nullable=False),
        sa.Column("consent", sa.String),
        sa.Column("stops", sa.Integer, nullable=False),
    )
    op.create_table(
        "market_worker",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("token", sa.String, unique=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("country", sa.String, nullable=False),
        sa.Column("recruiter", sa.String),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("consented", sa.BigInteger),
        sa.Column("erased", sa.BigInteger),
        sa.Column("adult_content", sa.Boolean, nullable=False),
        sa.Column("approved", sa.Integer, nullable=False),
        sa.Column("rejected", sa.Integer, nullable=False),
    )
    op.create_table(
        "market_batch",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("requester_id", sa.String, sa.ForeignKey("market_requester.id"), nullable=False),
    )
    op.create_table(
        "market_block",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("requester_id", sa.String, sa.ForeignKey("market_requester.id"), nullable=False),
        sa.Column("worker_id", sa.String, sa.ForeignKey("market_worker.id"), nullable=False),
        sa.Column("reason", sa.String, nullable=False),
    )
    op.execute("CREATE UNIQUE INDEX market_block_once ON market_block (worker_id, requester_id)")
    op.create_table(
        "market_hit_type",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("requester_id", sa.String, sa.ForeignKey("market_requester.id"), nullable=False),
        sa.Column("group_id", sa.String, nullable=False),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("description", sa.String, nullable=False),
        sa.Column("keywords", sa.String, nullable=False),
        sa.Column("reward", sa.BigInteger, nullable=False),
        sa.Column("duration", sa.Integer, nullable=False),
        sa.Column("approval_delay", sa.Integer, nullable=False),
        sa.Column("requirements", sa.String, nullable=False),
        sa.Column("deleted", sa.Boolean, nullable=False),
    )
    op.create_table(
        "market_key",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("requester_id", sa.String, sa.ForeignKey("market_requester.id"), nullable=False),
        sa.Column("secret", sa.String, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("revoked", sa.BigInteger),
    )
    op.create_table(
        "market_message",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("worker_id", sa.String, sa.ForeignKey("market_worker.id"), nullable=False),
        sa.Column("subject", sa.String, nullable=False),
        sa.Column("body", sa.String, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("seen", sa.Boolean, nullable=False),
    )
    op.execute("CREATE INDEX market_message_of_worker ON market_message (worker_id)")
    op.create_table(
        "market_qualification_type",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("requester_id", sa.String, sa.ForeignKey("market_requester.id"), nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("description", sa.String, nullable=False),
        sa.Column("keywords", sa.String),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("test", sa.String),
        sa.Column("answer_key", sa.String),
        sa.Column("test_duration", sa.BigInteger),
        sa.Column("retry_delay", sa.BigInteger),
        sa.Column("auto_granted", sa.Boolean, nullable=False),
        sa.Column("auto_granted_value", sa.Integer),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("deleted", sa.Boolean, nullable=False),
    )
    op.execute(
        "CREATE UNIQUE INDEX market_qualification_name ON market_qualification_type (requester_id, name)"
        " WHERE NOT deleted"
    )
    op.create_table(
        "market_hit",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("requester_id", sa.String, sa.ForeignKey("market_requester.id"), nullable=False),
        sa.Column("type_id", sa.String, sa.ForeignKey("market_hit_type.id"), nullable=False),
        sa.Column("type_seq", sa.Integer, nullable=False),
        sa.Column("group_id", sa.String, nullable=False),
        sa.Column("annotation", sa.String),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("expires", sa.BigInteger, nullable=False),
        sa.Column("expired", sa.Boolean, nullable=False),
        sa.Column("max_assignments", sa.Integer, nullable=False),
        sa.Column("available", sa.Integer, nullable=False),
        sa.Column("pending", sa.Integer, nullable=False),
        sa.Column("completed", sa.Integer, nullable=False),
        sa.Column("held", sa.BigInteger, nullable=False),
        sa.Column("is_open", sa.Boolean, nullable=False),
        sa.Column("status", sa.String, nullable=False),
    )
    op.execute("CREATE INDEX market_hit_due ON market_hit (expires) WHERE NOT expired")
    op.execute("CREATE INDEX market_hit_of_requester ON market_hit (requester_id, seq)")
    op.execute("CREATE INDEX market_hit_of_type ON market_hit (type_id, seq)")
    op.execute("CREATE INDEX market_hit_open ON market_hit (group_id, type_seq, seq, type_id) WHERE is_open")
    op.create_table(
        "market_qualification",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("type_id", sa.String, sa.ForeignKey("market_qualification_type.id"), nullable=False),
        sa.Column("worker_id", sa.String, sa.ForeignKey("market_worker.id"), nullable=False),
        sa.Column("value", sa.Integer, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("granted", sa.BigInteger, nullable=False),
    )
    op.execute("CREATE INDEX market_qualification_of_type ON market_qualification (type_id, seq)")
    op.execute("CREATE UNIQUE INDEX market_qualification_once ON market_qualification (worker_id, type_id)")
    op.create_table(
        "market_qualification_request",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("type_id", sa.String, sa.ForeignKey("market_qualification_type.id"), nullable=False),
        sa.Column("worker_id", sa.String, sa.ForeignKey("market_worker.id"), nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("test", sa.String),
        sa.Column("answer_key", sa.String),
        sa.Column("answer", sa.String),
        sa.Column("started", sa.BigInteger, nullable=False),
        sa.Column("deadline", sa.BigInteger),
        sa.Column("submitted", sa.BigInteger),
    )
    op.execute("CREATE UNIQUE INDEX market_request_once ON market_qualification_request (worker_id, type_id, attempt)")
    op.create_table(
        "market_requirement",
        sa.Column("qualification_type_id", sa.String, primary_key=True),
        sa.Column("type_id", sa.String, sa.ForeignKey("market_hit_type.id"), primary_key=True),
    )
    op.create_table(
        "market_assignment",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("hit_id", sa.String, sa.ForeignKey("market_hit.id"), nullable=False),
        sa.Column("worker_id", sa.String, sa.ForeignKey("market_worker.id"), nullable=False),
        sa.Column("requester_id", sa.String, nullable=False),
        sa.Column("type_id", sa.String, nullable=False),
        sa.Column("reward", sa.BigInteger, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("accepted", sa.BigInteger, nullable=False),
        sa.Column("deadline", sa.BigInteger, nullable=False),
        sa.Column("submitted", sa.BigInteger),
        sa.Column("approved", sa.BigInteger),
        sa.Column("rejected", sa.BigInteger),
        sa.Column("due", sa.BigInteger),
        sa.Column("answer", sa.String),
        sa.Column("feedback", sa.String),
    )
    op.execute("CREATE INDEX market_assignment_due ON market_assignment (due) WHERE due IS NOT NULL")
    op.execute("CREATE INDEX market_assignment_of_hit ON market_assignment (hit_id, worker_id, status)")
    op.execute("CREATE INDEX market_assignment_of_worker ON market_assignment (worker_id, status)")
    op.execute(
        "CREATE UNIQUE INDEX market_assignment_once ON market_assignment (hit_id, worker_id)"
        " WHERE status NOT IN ('Returned', 'Abandoned')"
    )
    op.create_table(
        "market_batch_row",
        sa.Column("batch_id", sa.String, sa.ForeignKey("market_batch.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("hit_id", sa.String, sa.ForeignKey("market_hit.id"), nullable=False),
        sa.Column("inputs", sa.String, nullable=False),
    )
    op.create_table(
        "market_question",
        sa.Column("id", sa.String, sa.ForeignKey("market_hit.id"), primary_key=True),
        sa.Column("xml", sa.String, nullable=False),
    )
