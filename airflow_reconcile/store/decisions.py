"""A run's engine decisions, in order."""

from sqlalchemy import Connection, delete, func, insert, select

from airflow_reconcile.model.decisions import MAX_DECISIONS, Decision, Fact, check_decision
from airflow_reconcile.model.run import utcnow
from airflow_reconcile.store.tables import decisions


def record(db: Connection, run_id: str, phase: str, code: str, /, **facts: Fact) -> None:
    check_decision(code, facts)
    seq = (db.scalar(select(func.max(decisions.c.seq)).where(decisions.c.run_id == run_id)) or 0) + 1
    if seq == MAX_DECISIONS:
        code, facts = "truncated", {}
    if seq <= MAX_DECISIONS:
        row = {"run_id": run_id, "seq": seq, "at": utcnow(), "phase": phase, "code": code, "facts": facts}
        db.execute(insert(decisions), row)


def read(db: Connection, run_id: str, after: int = 0, limit: int = 200) -> list[Decision]:
    query = select(decisions).where(decisions.c.run_id == run_id, decisions.c.seq > after)
    return [Decision.model_validate(row._asdict()) for row in db.execute(query.order_by("seq").limit(limit))]


def take_back(db: Connection, run_id: str, code: str) -> None:
    """Removes the run's last decision if it is this one, which turned out not to happen."""
    last = select(func.max(decisions.c.seq)).where(decisions.c.run_id == run_id).correlate(None).scalar_subquery()
    db.execute(delete(decisions).where(decisions.c.run_id == run_id, decisions.c.seq == last, decisions.c.code == code))
