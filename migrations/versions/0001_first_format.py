"""The first storage format."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "decisions",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("scan_id", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("mailbox", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("queue_id", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("probability", sa.Double(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_decisions"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_decisions_created", "decisions", ["created"])
    op.create_index("ix_decisions_mailbox", "decisions", ["mailbox", "id"])
    op.create_table(
        "decision_slices",
        sa.Column("segment", sa.BigInteger(), nullable=False),
        sa.Column("slice", sa.Integer(), nullable=False),
        sa.Column("bits", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("segment", "slice", name="pk_decision_slices"),
    )
    op.create_table(
        "decision_tallies",
        sa.Column("segment", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("band", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("segment", "day", "verdict", "band", name="pk_decision_tallies"),
    )
    op.create_table(
        "feedback",
        sa.Column("id", SERIAL, autoincrement=False, nullable=False),
        sa.Column("mailbox", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("spam", sa.Boolean(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("authenticated", sa.Boolean(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_feedback"),
        sa.UniqueConstraint("identity", "mailbox", name="uq_feedback_identity"),
    )
    op.create_index("ix_feedback_mailbox", "feedback", ["mailbox", "id"])
    op.create_index("ix_feedback_source", "feedback", ["source", "spam", "created"])
    op.create_table(
        "held_messages",
        sa.Column("scan_id", sa.Text(), nullable=False),
        sa.Column("sketch", sa.LargeBinary(), nullable=True),
        sa.Column("raw", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("scan_id", name="pk_held_messages"),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_leases"),
    )
    op.create_table(
        "list_entries",
        sa.Column("mailbox", sa.Text(), nullable=False),
        sa.Column("pattern", sa.Text(), nullable=False),
        sa.Column("allow", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("mailbox", "pattern", name="pk_list_entries"),
    )
    progress = op.create_table(
        "progress",
        sa.Column("site", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("last_label", sa.BigInteger(), nullable=False),
        sa.Column("removals", sa.BigInteger(), nullable=False),
        sa.Column("forgettings", sa.BigInteger(), nullable=False),
        sa.Column("retrains", sa.BigInteger(), nullable=False),
        sa.Column("preferences", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("site", name="pk_progress"),
    )
    op.create_table(
        "secrets",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_secrets"),
    )
    op.create_table(
        "thresholds",
        sa.Column("mailbox", sa.Text(), nullable=False),
        sa.Column("quarantine", sa.Double(), nullable=False),
        sa.Column("spam", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("mailbox", name="pk_thresholds"),
    )
    op.create_table(
        "unreported",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("mailbox", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("sender_hash", sa.BigInteger(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_unreported"),
    )
    op.create_index("ix_unreported_created", "unreported", ["created"])
    op.create_index("ix_unreported_identity", "unreported", ["identity"])
    op.create_table(
        "held",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("scan_id", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("mailbox", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("envelope", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("probability", sa.Double(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("points", sa.Double(), nullable=False),
        sa.Column("told", sa.Boolean(), nullable=False),
        sa.Column("claimed_until", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["scan_id"], ["held_messages.scan_id"], name="fk_held_scan_id"),
        sa.PrimaryKeyConstraint("id", name="pk_held"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_held_created", "held", ["created"])
    op.create_index("ix_held_identity", "held", ["identity"])
    op.create_index("ix_held_mailbox", "held", ["mailbox", "probability"])
    op.create_index("ix_held_scan", "held", ["scan_id"])
    counters = dict.fromkeys(("last_label", "removals", "forgettings", "retrains", "preferences"), 0)
    op.bulk_insert(progress, [{"site": secrets.randbits(62) + 1, **counters}])
