"""Counting locks with a queue: higher priority first, then first come."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, or_, select, update

from airflow_reconcile.model.results import Record
from airflow_reconcile.model.run import Run
from airflow_reconcile.store.database import upsert
from airflow_reconcile.store.tables import locks, runs

WHOLE_RUN = "run"  # the holder of what a run keeps until it ends
UNLIMITED = 1_000_000
_SILENCE = timedelta(minutes=2)  # after which a waiter, or a step that holds a lock, is taken for dead


class Claim(NamedTuple):
    name: str
    units: int = 1
    capacity: int = 1  # the lowest that any holder or waiter gives applies


class LockRow(Record):
    name: str
    run_id: str
    mapping: str
    holder: str
    units: int
    capacity: int
    granted: bool
    priority: int
    since: datetime
    seen_at: datetime


def read(db: Connection, *conditions: ColumnElement[bool]) -> list[LockRow]:
    """By lock: its holders, then its queue in order."""
    lock = locks.c
    order = lock.name, lock.granted.desc(), lock.priority.desc(), lock.since, lock.run_id, lock.holder
    rows = db.execute(select(locks, runs.c.mapping).join(runs).where(*conditions).order_by(*order))
    return [LockRow.model_validate(row._asdict()) for row in rows]


def acquire(db: Connection, run: Run, holder: str, claims: Sequence[Claim], now: datetime) -> list[LockRow]:
    """Takes all the claims or none. Returns who is in the way: if anyone is, the claims stay queued."""
    silent = locks.c.seen_at < now - _SILENCE, or_(locks.c.holder != WHOLE_RUN, ~locks.c.granted)
    db.execute(delete(locks).where(*silent))
    rows = read(db, locks.c.name.in_([claim.name for claim in claims]))
    mine = [row for row in rows if (row.run_id, row.holder) == (run.id, holder)]
    if mine and all(row.granted for row in mine):
        return []
    since = mine[0].since if mine else now
    place = -run.priority, since, run.id, holder
    ahead = [row for row in rows if row.granted or (-row.priority, row.since, row.run_id, row.holder) < place]
    blockers = [row for claim in claims for row in _in_the_way(claim, ahead)]
    request = {"run_id": run.id, "holder": holder, "priority": run.priority, "since": since, "seen_at": now}
    for claim in claims:
        upsert(db, locks, **request, **claim._asdict(), granted=not blockers)
    return blockers


def _in_the_way(claim: Claim, ahead: list[LockRow]) -> list[LockRow]:
    rivals = [row for row in ahead if row.name == claim.name]
    capacity = min([claim.capacity, *(row.capacity for row in rivals)])
    return rivals if claim.units + sum(row.units for row in rivals) > capacity else []


def touch(db: Connection, run_id: str, holder: str, now: datetime) -> None:
    db.execute(update(locks).where(locks.c.run_id == run_id, locks.c.holder == holder).values(seen_at=now))


def release(db: Connection, run_id: str, holder: str | None = None) -> None:
    """Gives up what one holder has or waits for, or else all of the run's."""
    db.execute(delete(locks).where(locks.c.run_id == run_id, *([locks.c.holder == holder] if holder else [])))
