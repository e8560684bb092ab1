"""What running a site needs: fuller decisions."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("recipient", "sender_name", "grounds", "rival"):
        op.add_column("decisions", sa.Column(name, sa.Text(), nullable=False, server_default=""))
