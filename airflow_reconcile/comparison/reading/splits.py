"""Shares one side's scan among connections, for an engine that would run it on one core.

Each side is cut in its own key order, and its splits are put together again, so collations need not agree.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side, as_stored
from airflow_reconcile.comparison.threads import together
from airflow_reconcile.values.types import Kind

T = TypeVar("T")


def on_each(scanner: Scanner, side: Side, scan: Scan, work: Callable[[Scan], T]) -> list[T]:
    """Every row of the scan is in exactly one split."""
    splits, rest, known = [], scan, ("bounds", side.role, scanner.plan.of(side.role).splits)
    if known not in scanner.seen:
        scanner.seen[known] = _bounds(scanner, side, scan.relation)
    for bound in scanner.seen[known]:
        splits.append(rest.where(f"{side.keys[0].sql} < {bound}"))
        rest = rest.where(f"{side.keys[0].sql} >= {bound}")
    return together([partial(work, split) for split in (*splits, rest)], scanner.stop)


def _bounds(scanner: Scanner, side: Side, relation: str) -> list[str]:
    dialect, splits, bounds = side.dialect, scanner.plan.of(side.role).splits, list[str]()
    step = (side.schema.row_estimate or 0) // splits
    while len(bounds) < splits - 1:
        key = side.keys[0]
        onwards = [f"{key.sql} >= {bound}" for bound in bounds[-1:]]
        row = dialect.select({"split_at": key.sql}, relation, onwards, order_by=[key.sql], limit=1, offset=step)
        select = dialect.select([dialect.text(key.column, "split_at")], dialect.derived(row, "stepped"))
        found = scanner.session(side.role).rows(select)
        bound = dialect.key_literal(as_stored(key) if key.kind is Kind.TEXT else key, found[0][0]) if found else None
        if bound is None:
            break
        bounds.append(bound)
    return bounds
