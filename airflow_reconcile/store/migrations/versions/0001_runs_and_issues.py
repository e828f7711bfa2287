"""Runs, issues, watermarks, baselines, locks and the audit trail."""

from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "reconcile_audit",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("mapping", sa.Text),
        sa.Column("run_id", sa.Text),
        sa.Column("facts", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("reconcile_audit_by_run", "reconcile_audit", ["run_id"])
    op.create_table(
        "reconcile_group_runs",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("dag_id", sa.Text),
        sa.Column("dag_run_id", sa.Text),
        sa.Column("requested_at", sa.DateTime, nullable=False),
        sa.Column("mappings", sa.JSON, nullable=False),
        sa.Column("left_out", sa.JSON),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("reconcile_group_runs_by_time", "reconcile_group_runs", ["requested_at"])
    op.create_table("reconcile_identity", sa.Column("id", sa.Text, nullable=False), sa.PrimaryKeyConstraint("id"))
    op.create_table(
        "reconcile_issues",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("mapping", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("columns", sa.Text, nullable=False),
        sa.Column("source_digest", sa.Text),
        sa.Column("target_digest", sa.Text),
        sa.Column("unmoved_runs", sa.Integer, nullable=False),
        sa.Column("opened_run_id", sa.Text, nullable=False),
        sa.Column("opened_at", sa.DateTime),
        sa.Column("recurring", sa.Boolean),
        sa.Column("closed_run_id", sa.Text),
        sa.Column("closed_at", sa.DateTime),
        sa.Column("accepted_by", sa.Text),
        sa.Column("accepted_reason", sa.Text),
        sa.Column("accepted_until", sa.DateTime),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("reconcile_issues_by_mapping", "reconcile_issues", ["mapping", "state", "id"])
    op.create_table(
        "reconcile_mappings",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("group", sa.Text),
        sa.Column("dag_id", sa.Text),
        sa.Column("definition", sa.JSON),
        sa.Column("pairing", sa.JSON),
        sa.Column("baseline", sa.JSON),
        sa.Column("schema_changes", sa.JSON),
        sa.Column("latest_run_id", sa.Text),
        sa.Column("last_proven_at", sa.DateTime),
        sa.Column("open_issues", sa.BigInteger, nullable=False),
        sa.Column("hold_since", sa.DateTime),
        sa.Column("hold_warned", sa.Boolean, nullable=False),
        sa.Column("errors_in_a_row", sa.Integer, nullable=False),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "reconcile_runs",
        sa.Column("seq", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("mapping", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("display_status", sa.Text, nullable=False),
        sa.Column("trigger", sa.Text, nullable=False),
        sa.Column("depth", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("activity", sa.Text),
        sa.Column("group", sa.Text),
        sa.Column("group_run_id", sa.Text),
        sa.Column("dag_id", sa.Text),
        sa.Column("dag_run_id", sa.Text),
        sa.Column("source_label", sa.Text),
        sa.Column("target_label", sa.Text),
        sa.Column("source_connection", sa.Text),
        sa.Column("target_connection", sa.Text),
        sa.Column("requested_at", sa.DateTime, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("deadline", sa.DateTime),
        sa.Column("heartbeat_at", sa.DateTime),
        sa.Column("source_rows", sa.BigInteger, nullable=False),
        sa.Column("target_rows", sa.BigInteger, nullable=False),
        sa.Column("changed_rows", sa.BigInteger, nullable=False),
        sa.Column("changed_cells", sa.BigInteger, nullable=False),
        sa.Column("missing_in_target", sa.BigInteger, nullable=False),
        sa.Column("missing_in_source", sa.BigInteger, nullable=False),
        sa.Column("open_issues", sa.BigInteger, nullable=False),
        sa.Column("resolved_issues", sa.BigInteger, nullable=False),
        sa.Column("tolerated_rows", sa.BigInteger, nullable=False),
        sa.Column("drift", sa.Boolean, nullable=False),
        sa.Column("review_pending", sa.Boolean, nullable=False),
        sa.Column("counts_partial", sa.Boolean, nullable=False),
        sa.Column("too_few_rows", sa.Boolean, nullable=False),
        sa.Column("bypass_readiness", sa.Boolean, nullable=False),
        sa.Column("skippable", sa.Boolean, nullable=False),
        sa.Column("priority", sa.Integer, nullable=False),
        sa.Column("map_index", sa.Integer, nullable=False),
        sa.Column("restarts", sa.Integer, nullable=False),
        sa.Column("progress", sa.Float),
        sa.Column("window_mode", sa.Text),
        sa.Column("window_start", sa.Text),
        sa.Column("window_end", sa.Text),
        sa.Column("process", sa.Text),
        sa.Column("requested_by", sa.Text),
        sa.Column("cancelled_by", sa.Text),
        sa.Column("schedule", sa.Text),
        sa.Column("owner", sa.Text),
        sa.Column("overlays", sa.JSON),
        sa.Column("parameters", sa.JSON),
        sa.Column("data_interval", sa.JSON),
        sa.Column("task_ids", sa.JSON),
        sa.Column("superseded_tries", sa.JSON),
        sa.Column("notes", sa.Text),
        sa.Column("message", sa.Text),
        sa.Column("detail", sa.Text),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("reconcile_runs_by_dag_run", "reconcile_runs", ["dag_id", "dag_run_id"])
    op.create_index("reconcile_runs_by_display_status", "reconcile_runs", ["display_status", "requested_at"])
    op.create_index("reconcile_runs_by_group_run", "reconcile_runs", ["group_run_id"])
    op.create_index("reconcile_runs_by_mapping", "reconcile_runs", ["mapping", "requested_at", "dag_id"])
    op.create_index("reconcile_runs_by_status", "reconcile_runs", ["status", "requested_at"])
    op.create_index("reconcile_runs_by_time", "reconcile_runs", ["requested_at", "dag_id", "display_status"])
    op.create_table(
        "reconcile_scopes",
        sa.Column("mapping", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("signature", sa.Text),
        sa.Column("watermark", sa.Text),
        sa.Column("last_full_at", sa.DateTime),
        sa.Column("last_guard_at", sa.DateTime),
        sa.Column("open_window", sa.JSON),
        sa.Column("unlisted_issues", sa.BigInteger, nullable=False),
        sa.Column("open_issues", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("mapping", "scope"),
    )
    op.create_table(
        "reconcile_cards",
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("card", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["reconcile_runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "name"),
    )
    op.create_table(
        "reconcile_decisions",
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("phase", sa.Text, nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("facts", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["reconcile_runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "seq"),
    )
    op.create_table(
        "reconcile_evidence",
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("columns", sa.Text, nullable=False),
        sa.Column("cells", sa.Text),
        sa.Column("copies", sa.BigInteger, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["reconcile_runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "seq"),
    )
    op.create_table(
        "reconcile_locks",
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("units", sa.Integer, nullable=False),
        sa.Column("capacity", sa.Integer, nullable=False),
        sa.Column("granted", sa.Boolean, nullable=False),
        sa.Column("priority", sa.Integer, nullable=False),
        sa.Column("since", sa.DateTime, nullable=False),
        sa.Column("seen_at", sa.DateTime, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["reconcile_runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "holder", "name"),
    )
    op.create_index("reconcile_locks_by_name", "reconcile_locks", ["name"])
    op.create_table(
        "reconcile_proofs",
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("part", sa.Integer, nullable=False),
        sa.Column("proof", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["reconcile_runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "part"),
    )
    op.create_table(
        "reconcile_steps",
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("phase", sa.Text, nullable=False),
        sa.Column("part", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("try_id", sa.Text, nullable=False),
        sa.Column("task_id", sa.Text),
        sa.Column("map_index", sa.Integer, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("retries", sa.Integer, nullable=False),
        sa.Column("interruptions", sa.Integer, nullable=False),
        sa.Column("note", sa.Text),
        sa.ForeignKeyConstraint(["run_id"], ["reconcile_runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "phase", "part"),
    )
    op.create_table(
        "reconcile_suspects",
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("chunk", sa.Integer, nullable=False),
        sa.Column("packed", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["reconcile_runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "chunk"),
    )
    op.bulk_insert(sa.table("reconcile_identity", sa.column("id")), [{"id": uuid4().hex}])
