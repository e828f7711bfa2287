"""The columns that an issue's key comes from."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("reconcile_issues", sa.Column("key_columns", sa.Text))
