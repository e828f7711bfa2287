"""Notifications, anomalies, daily totals and repairs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _goes_with(name: str, table: str) -> sa.Column[Any]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "reconcile_alerts",
        *_required(sa.Text, "mapping", "subject", "told"),
        sa.PrimaryKeyConstraint("mapping", "subject"),
    )
    op.create_table(
        "reconcile_outbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *_required(sa.DateTime, "at"),
        *_required(sa.Text, "mapping", "topic"),
        sa.Column("group_run_id", sa.Text),
        *_required(sa.JSON, "notice", "reached"),
        sa.Column("claimed_at", sa.DateTime),
        *_required(sa.Integer, "tries"),
        sa.Column("sent_at", sa.DateTime),
    )
    op.create_index("reconcile_outbox_by_mapping", "reconcile_outbox", ["mapping"])
    op.create_index("reconcile_outbox_by_group_run", "reconcile_outbox", ["group_run_id"])
    op.create_table(
        "reconcile_measures",
        _goes_with("run_id", "reconcile_runs"),
        *_required(sa.Text, "mapping", "kind"),
        *_required(sa.DateTime, "at"),
        *_required(sa.BigInteger, "rows"),
        *_required(sa.Float, "seconds"),
        sa.PrimaryKeyConstraint("run_id"),
    )
    op.create_index("reconcile_measures_by_kind", "reconcile_measures", ["mapping", "kind", "at"])
    op.create_table(
        "reconcile_anomalies",
        _goes_with("run_id", "reconcile_runs"),
        *_required(sa.Text, "metric", "mapping"),
        sa.Column("dag_id", sa.Text),
        *_required(sa.DateTime, "at"),
        *_required(sa.Float, "value", "mean"),
        *_required(sa.Integer, "samples"),
        sa.PrimaryKeyConstraint("run_id", "metric"),
    )
    op.create_index("reconcile_anomalies_by_time", "reconcile_anomalies", ["at"])
    op.create_table(
        "reconcile_daily_totals",
        *_required(sa.Text, "mapping"),
        *_required(sa.Date, "day"),
        *_required(sa.BigInteger, "runs", "verdicts", "passes", "rows", "differing_rows"),
        *_required(sa.Float, "seconds"),
        *_required(sa.BigInteger, "open_issues"),
        sa.PrimaryKeyConstraint("mapping", "day"),
    )
    op.create_table(
        "reconcile_repairs",
        sa.Column("id", sa.Text, primary_key=True),
        _goes_with("run_id", "reconcile_runs"),
        *_required(sa.Text, "mapping", "state"),
        *_required(sa.DateTime, "changed_at"),
        *_required(sa.JSON, "repair"),
    )
    op.create_index("reconcile_repairs_by_run", "reconcile_repairs", ["run_id"])
    op.create_table(
        "reconcile_repair_changes",
        _goes_with("repair_id", "reconcile_repairs"),
        *_required(sa.Integer, "chunk"),
        *_required(sa.Text, "packed"),
        sa.PrimaryKeyConstraint("repair_id", "chunk"),
    )
