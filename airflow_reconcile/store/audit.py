"""Who did what."""

from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, insert, select

from airflow_reconcile.model.results import Record
from airflow_reconcile.model.run import utcnow
from airflow_reconcile.store.tables import audit


class AuditEntry(Record):
    at: datetime
    who: str
    action: str
    mapping: str | None
    run_id: str | None
    facts: dict[str, Any]


def record(
    db: Connection, who: str, action: str, mapping: str | None = None, run_id: str | None = None, **facts: Any
) -> None:
    row = {"at": utcnow(), "who": who, "action": action, "mapping": mapping, "run_id": run_id}
    db.execute(insert(audit), {**row, "facts": to_jsonable_python(facts)})


def read(db: Connection, run_id: str) -> list[AuditEntry]:
    rows = db.execute(select(audit).where(audit.c.run_id == run_id).order_by(audit.c.id))
    return [AuditEntry.model_validate(row._asdict()) for row in rows]
