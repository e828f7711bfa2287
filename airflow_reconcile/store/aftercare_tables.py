"""The tables of what follows a verdict. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import BigInteger, Column, Date, Float, ForeignKey, Index, Integer, Table, Text

from airflow_reconcile.store.tables import Instant, Json, Serial, metadata, run_key

# What people were last told of each subject of a mapping, so that only a change is told again.
alerts = Table(
    "reconcile_alerts",
    metadata,
    Column("mapping", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("told", Text, nullable=False),
)

outbox = Table(
    "reconcile_outbox",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("mapping", Text, nullable=False),
    Column("topic", Text, nullable=False),
    Column("group_run_id", Text),
    Column("notice", Json, nullable=False),
    Column("reached", Json, nullable=False),  # the places of the routes that have had it
    Column("claimed_at", Instant),
    Column("tries", Integer, nullable=False),
    Column("sent_at", Instant),
    Index("reconcile_outbox_by_mapping", "mapping"),
    Index("reconcile_outbox_by_group_run", "group_run_id"),
)

measures = Table(
    "reconcile_measures",
    metadata,
    run_key(),
    Column("mapping", Text, nullable=False),
    Column("kind", Text, nullable=False),  # runs of one kind are alike
    Column("at", Instant, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("seconds", Float, nullable=False),
    Index("reconcile_measures_by_kind", "mapping", "kind", "at"),
)

anomalies = Table(
    "reconcile_anomalies",
    metadata,
    run_key(),
    Column("metric", Text, primary_key=True),
    Column("mapping", Text, nullable=False),
    Column("dag_id", Text),
    Column("at", Instant, nullable=False),
    Column("value", Float, nullable=False),
    Column("mean", Float, nullable=False),
    Column("samples", Integer, nullable=False),
    Index("reconcile_anomalies_by_time", "at"),
)

# What is left of purged runs. The sums are over those with a verdict.
daily_totals = Table(
    "reconcile_daily_totals",
    metadata,
    Column("mapping", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("runs", "verdicts", "passes", "rows", "differing_rows")),
    Column("seconds", Float, nullable=False),
    Column("open_issues", BigInteger, nullable=False),  # the most that a run of the day left open
)

repairs = Table(
    "reconcile_repairs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run_id", Text, ForeignKey("reconcile_runs.id", ondelete="CASCADE"), nullable=False),
    Column("mapping", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("changed_at", Instant, nullable=False),
    Column("repair", Json, nullable=False),
    Index("reconcile_repairs_by_run", "run_id"),
)

# A plan's model.repair.Changes, packed in large chunks: they are only ever read in order.
repair_changes = Table(
    "reconcile_repair_changes",
    metadata,
    Column("repair_id", Text, ForeignKey("reconcile_repairs.id", ondelete="CASCADE"), primary_key=True),
    Column("chunk", Integer, primary_key=True),
    Column("packed", Text, nullable=False),
)
