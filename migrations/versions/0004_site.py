"""What running a site needs: fuller decisions."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("recipient", "sender_name", "grounds", "rival"):
        op.add_column("decisions", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    _index_decisions()
    _note_disputed_reports()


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
