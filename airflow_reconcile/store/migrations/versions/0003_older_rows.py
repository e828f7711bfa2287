"""The rows outside a run's window that its match is a share of."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("reconcile_runs", sa.Column("older_rows", sa.BigInteger, nullable=False, server_default="0"))
