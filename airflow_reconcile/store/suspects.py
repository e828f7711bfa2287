"""A live run's working set of mismatches, in chunks that bound the memory that it takes."""

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, delete, select

from airflow_reconcile.model.results import Difference, make_all
from airflow_reconcile.model.run import Run
from airflow_reconcile.model.suspects import Prior, Suspect
from airflow_reconcile.store.database import upsert
from airflow_reconcile.store.tables import runs, suspects


def chunks(db: Connection, run_id: str) -> list[int]:
    return list(db.scalars(select(suspects.c.chunk).where(suspects.c.run_id == run_id).order_by("chunk")))


def read(db: Connection, run_id: str, chunk: int) -> list[Suspect]:
    query = select(suspects.c.packed).where(suspects.c.run_id == run_id, suspects.c.chunk == chunk)
    if not (columns := from_json(db.execute(query).scalar_one())):
        return []
    *row, fates, in_window, seen, priors = columns
    rows, priors = make_all(Difference, zip(*row, strict=True)), [prior and Prior(*prior) for prior in priors]
    return make_all(Suspect, zip(rows, fates, in_window, seen, priors, strict=True))


def save(db: Connection, run_id: str, chunk: int, members: list[Suspect]) -> None:
    """By column, which is several times faster to write and to read than by row."""
    rows, *rest = zip(*members, strict=True) if members else [()]
    upsert(db, suspects, run_id=run_id, chunk=chunk, packed=to_json([*zip(*rows, strict=True), *rest]).decode())


def clear(db: Connection, run_id: str) -> None:
    db.execute(delete(suspects).where(suspects.c.run_id == run_id))


def clear_overtaken(db: Connection, verdict: Run) -> None:
    """Drops those of the scope's unfinished runs, which can no longer be restarted."""
    in_scope = runs.c.mapping == verdict.mapping, runs.c.scope == verdict.scope, runs.c.ended_at < verdict.ended_at
    db.execute(delete(suspects).where(select(runs).where(runs.c.id == suspects.c.run_id, *in_scope).exists()))
