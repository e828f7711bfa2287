"""For how long the sides have held given rows as they are now."""

from collections.abc import Sequence

from airflow_reconcile.comparison.diffing import by_keys
from airflow_reconcile.comparison.reading import lookup
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side


def seconds_unchanged(scanner: Scanner, keys: Sequence[str], and_all_others: bool) -> float:
    """At the least, by the databases' own records. Zero if the source's cannot say.

    A target that can say is asked too, since a replay of old changes puts an old row back for a moment.
    """
    seconds = _seconds(scanner, scanner.source, keys, and_all_others)
    if not seconds:
        return 0
    in_target = _seconds(scanner, scanner.target, keys, and_all_others)
    return seconds if in_target is None else min(seconds, in_target)


def _seconds(scanner: Scanner, side: Side, keys: Sequence[str], and_all_others: bool) -> float | None:
    old = scanner.session(side.role).old_rows(scanner.relations[side.role].sql) if _has_a_row_a_key(side) else None
    if old is None:
        return None
    if old.seconds <= 0:
        return 0
    wanted = by_keys.stage_keys(scanner, keys)
    scanner = by_keys.planned_for(scanner, wanted)
    lookups, scan = lookup.predicates_for(scanner, side, wanted), scanner.in_database(side)
    if lookups is None or not (lookups.exact or scanner.plan.of(side.role).encodes):  # it may find a neighbour's row
        return None
    # The old ones are counted, since a row that has just been deleted is not there to be young.
    if sum(scanner.count(scan.where(each, old.condition)) for each in lookups.predicates) != wanted.count:
        return 0
    return 0 if and_all_others and scanner.count(scan.where(f"not ({old.condition})")) else old.seconds


def _has_a_row_a_key(side: Side) -> bool:
    """One stored row. What a query or an expression gives can change without it."""
    names = {key.column.name for key in side.keys}
    is_stored = not (side.table.query or side.expressions or side.is_derived)
    return is_stored and any(map(names.issuperset, side.schema.unique_keys))
