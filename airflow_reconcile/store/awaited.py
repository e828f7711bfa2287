"""The keys that a scope's target lacked while their rows were too new to compare, and since when."""

from sqlalchemy import Connection, select

from airflow_reconcile.model.run import Run
from airflow_reconcile.store.database import upsert
from airflow_reconcile.store.tables import awaited


def read(db: Connection, run: Run) -> dict[str, float]:
    query = select(awaited.c.since).where(awaited.c.mapping == run.mapping, awaited.c.scope == run.scope)
    return db.scalar(query) or {}


def save(db: Connection, run: Run, since: dict[str, float]) -> None:
    upsert(db, awaited, mapping=run.mapping, scope=run.scope, since=since)
