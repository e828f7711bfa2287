"""Counting locks with a queue: higher priority first, then first come."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, or_, select, update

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


_lock = locks.c
_IN_ORDER = (
    select(locks, runs.c.mapping)
    .join(runs)
    .order_by(_lock.name, _lock.granted.desc(), _lock.priority.desc(), _lock.since, _lock.run_id, _lock.holder)
)
_NAMED = _IN_ORDER.where(_lock.name.in_(bindparam("names")))
_DROP_SILENT = delete(locks).where(_lock.seen_at < bindparam("limit"), or_(_lock.holder != WHOLE_RUN, ~_lock.granted))


def read(db: Connection, *conditions: ColumnElement[bool]) -> list[LockRow]:
    """By lock: its holders, then its queue in order."""
    return _lock_rows(db.execute(_IN_ORDER.where(*conditions)))


def _lock_rows(rows: Iterable[Row[Any]]) -> list[LockRow]:
    return [LockRow.model_validate(row._asdict()) for row in rows]


def acquire(db: Connection, run: Run, holder: str, claims: Sequence[Claim], now: datetime) -> list[LockRow]:
    """Takes all the claims or none. Returns who is in the way: if anyone is, the claims stay queued."""
    db.execute(_DROP_SILENT, {"limit": now - _SILENCE})
    rows = _lock_rows(db.execute(_NAMED, {"names": [claim.name for claim in claims]}))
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
    db.execute(update(locks).where(_lock.run_id == run_id, _lock.holder == holder).values(seen_at=now))


def release(db: Connection, run_id: str, holder: str | None = None) -> None:
    """Gives up what one holder has or waits for, or else all of the run's."""
    db.execute(delete(locks).where(_lock.run_id == run_id, *([_lock.holder == holder] if holder else [])))
