"""What running a site needs: fuller decisions, and what became of held mail."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("recipient", "sender_name", "grounds", "rival"):
        op.add_column("decisions", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    _index_decisions()
    _note_disputed_reports()
    _follow_held_mail()
    _note_refusals()


def _index_decisions() -> None:
    op.create_table(
        "decision_words",
        sa.Column("segment", sa.BigInteger(), nullable=False),
        sa.Column("bucket", sa.Integer(), nullable=False),
        sa.Column("postings", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("segment", "bucket", name="pk_decision_words"),
    )


def _note_disputed_reports() -> None:
    """What the model thought of an older report is known only from the message's decision."""
    op.add_column("labels", sa.Column("disputed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute(
        """UPDATE labels SET disputed = true
        WHERE mailbox != '' AND source NOT IN ('train', 'settled') AND EXISTS (
            SELECT 1 FROM decisions WHERE identity = labels.identity AND reason IN ('model', 'neighbours')
            AND CASE WHEN labels.spam THEN probability < 0.01 ELSE probability > 0.99 END)"""
    )
    columns = ["disputed", "id", "mailbox", "source", "created", "spam"]
    op.create_index("ix_labels_disputed", "labels", columns)


def _note_refusals() -> None:
    op.add_column("held", sa.Column("refusals", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("held", sa.Column("retry_at", sa.Double(), nullable=False, server_default="0"))
    for name in ("refusal", "digest_refusal"):
        op.add_column("held", sa.Column(name, sa.Text(), nullable=False, server_default=""))


def _follow_held_mail() -> None:
    """The daemon fills in the sender and the campaign of what is held already."""
    for name in ("sender_name", "campaign"):
        op.add_column("held", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    for name in ("authenticated", "hidden"):
        op.add_column("held", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.drop_index("ix_held_mailbox", "held")
    op.create_index("ix_held_mailbox", "held", ["mailbox", "hidden", "probability"])
    op.create_index("ix_held_campaign", "held", ["campaign", "hidden", "mailbox", "id"])
    op.create_index("ix_held_hidden", "held", ["hidden", "id"])

    op.create_table(
        "campaign_keys",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("campaign", sa.Text(), nullable=False),
        sa.Column("seen", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_campaign_keys"),
    )
    op.create_index("ix_campaign_keys_seen", "campaign_keys", ["seen"])

    op.create_table(
        "fates",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("held_id", sa.BigInteger(), nullable=False),
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("scan_id", "mailbox", "recipient", "fate", "actor")
        ),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("deed", sa.Text(), nullable=False),
        sa.Column("label", sa.BigInteger(), nullable=False),
        sa.Column("earlier", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_fates"),
        sqlite_autoincrement=True,
    )
    for name, column in (("scan", "scan_id"), ("deed", "deed"), ("created", "created")):
        op.create_index(f"ix_fates_{name}", "fates", [column])
