"""Group runs. Their status is never stored: it is rolled up from their runs."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, insert, select, update

from airflow_reconcile.model.groups import GroupRun
from airflow_reconcile.model.run import Request, utcnow
from airflow_reconcile.store import runs, tables
from airflow_reconcile.store.tables import group_runs

# A group none of whose runs has been live for this long is no longer waiting for the rest to start.
_PATIENCE = timedelta(hours=1)


def save(db: Connection, group_run_id: str, request: Request, **contents: Any) -> None:
    """A group run that exists keeps its origin."""
    if not db.execute(update(group_runs).where(group_runs.c.id == group_run_id).values(contents)).rowcount:
        origin = request.model_dump(include={"dag_id", "dag_run_id", "requested_at"})
        db.execute(insert(group_runs), {"id": group_run_id, **origin, **contents})


def get(db: Connection, group_run_id: str) -> GroupRun | None:
    if not group_run_id.isprintable():
        return None
    group = db.execute(select(group_runs).where(group_runs.c.id == group_run_id)).first()
    if not group:
        return None
    rows = db.execute(select(tables.runs).where(tables.runs.c.group_run_id == group_run_id))
    newest = {row.mapping: row for row in sorted(rows, key=lambda row: row.seq)}
    members = [runs.from_row(newest[name]) for name in group.mappings if name in newest]
    last_news = max([group.requested_at, *(run.ended_at or utcnow() for run in members)])
    return GroupRun.model_validate({**group._asdict(), "runs": members, "abandoned": utcnow() - last_news > _PATIENCE})
