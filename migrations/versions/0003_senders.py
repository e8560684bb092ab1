"""What outgoing mail teaches. The reason `genuine` is gone."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "progress", sa.Column("correspondents", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.execute("UPDATE decisions SET reason = 'trusted-sender' WHERE reason = 'genuine'")
    op.create_table(
        "correspondents",
        sa.Column("key", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("mailbox", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("since", "expires")),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_correspondents"),
    )
    op.create_index("ix_correspondents_serial", "correspondents", ["serial"])
    op.create_index("ix_correspondents_expires", "correspondents", ["expires"])
    op.create_table(
        "outgoing_spam",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("mailbox", sa.Text(), nullable=False),
        sa.Column("recipients", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_outgoing_spam"),
    )
