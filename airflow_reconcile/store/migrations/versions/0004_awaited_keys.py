"""The keys that a target lacked while their rows were too new to compare."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "reconcile_awaited",
        sa.Column("mapping", sa.Text, primary_key=True),
        sa.Column("scope", sa.Text, primary_key=True),
        sa.Column("since", sa.JSON, nullable=False),
    )
