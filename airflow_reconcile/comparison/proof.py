"""The proof: one scan a side, giving a count and a sum of row hashes for each bucket."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from airflow_reconcile.comparison import buckets, checks, direct
from airflow_reconcile.comparison.lookup import Keys
from airflow_reconcile.comparison.scan import Scan
from airflow_reconcile.comparison.side import Selection, Side
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.comparison.threads import together
from airflow_reconcile.engines.dialect import Chain
from airflow_reconcile.model.results import PartitionProof, Path, Plan, SideProof
from airflow_reconcile.model.schema import Kind

Totals = dict[int | None, tuple[int, int]]
_NO_ROWS = (0, 0)
# Primes and factors just over 2^31: every engine then computes in 64 bits, and no product overflows them.
_MIXERS = ((2147483659, 3474701543), (2147483693, 3037000493))


def scan_of(side: Side, plan: Plan, guard: bool) -> Scan:
    """The rows that the plan's partitions cover, or the keys that its guard does."""
    scan = side.scan(Selection(plan.window, outside=guard))
    return replace(scan, values=()) if guard else scan


def prove_partition(sides: Sides, plan: Plan, index: int) -> tuple[PartitionProof, Keys | None]:
    """Also gives the suspect keys, where the proof is a join that finds them anyway."""
    guard = plan.guard and index == plan.partitions - 1
    read_at = datetime.now(UTC).isoformat()
    if plan.source_path is Path.DIRECT:
        suspects, source, target = direct.prove(
            sides, sides.each(lambda side: scan_of(side, plan, guard)), plan.window if guard else None
        )
        mismatched: list[int | None] = [0] if suspects.count else []
        rows = max(source.rows, target.rows) if mismatched else 0
    else:
        suspects = None
        scans = sides.each(lambda side: _partition(sides, side, plan, index, guard))
        # Without buckets a guard costs half as much, and they are needed only to say where it failed.
        for statement in (_guard_total_sql, _totals_sql) if guard else (_totals_sql,):
            (ours, source), (theirs, target) = _totals_of(sides, scans, partial(statement, plan, guard))
            if ours == theirs:
                break
        mismatched = [bucket for bucket in ours.keys() | theirs.keys() if ours.get(bucket) != theirs.get(bucket)]
        rows = sum(max(ours.get(bucket, _NO_ROWS)[0], theirs.get(bucket, _NO_ROWS)[0]) for bucket in mismatched)
    proof = PartitionProof(
        index=index,
        is_guard=guard,
        source=source,
        target=target,
        matches=not mismatched,
        mismatched_buckets=tuple(sorted(mismatched, key=lambda bucket: bucket or 0)),
        mismatched_rows=rows,
        read_at=read_at,
    )
    return proof, suspects


def _partition(sides: Sides, side: Side, plan: Plan, index: int, guard: bool) -> Scan:
    scan, count = scan_of(side, plan, guard), plan.partitions - plan.guard
    if guard or count == 1:
        return scan
    if isinstance(sides.mapping.partitions, tuple):
        return scan.where(checks.partition_predicates(side, sides.mapping.partitions[index : index + 1])[0])
    return scan.where(buckets.partition_sql(scan, plan.buckets, index, count))


def _guard_total_sql(plan: Plan, guard: bool, scan: Scan) -> str:
    return f"select 0 as bucket, count(*) as n, {scan.dialect.total(_digest(scan, plan, guard))} as total{scan.tail}"


def _digest(scan: Scan, plan: Plan, guard: bool) -> str:
    integers = plan.buckets.width and len(scan.keys) == 1 and scan.keys[0].kind is scan.keys[0].partner is Kind.INTEGER
    return _key_checksum(scan) if guard and integers and not scan.native else scan.row_hash


def _totals_sql(plan: Plan, guard: bool, scan: Scan) -> str:
    dialect, width = scan.dialect, plan.buckets.width
    if width and plan.chained and not guard:
        row = dialect.encode(scan.cells)
        span, is_source = buckets.key_span(plan.buckets), scan.role == "source"
        return dialect.chained(Chain(row, scan.integer_key, width, span, scan.relation, scan.conditions, is_source))
    if width or (scan.keys and scan.values):
        bucket, digest, tail = buckets.bucket_sql(scan, plan.buckets), _digest(scan, plan, guard), scan.tail
    else:  # one hash serves as both
        bucket, digest = buckets.of_hash(scan, plan.buckets, "digest"), "digest"
        tail = f" from ({dialect.once(f'select {scan.row_hash} as digest{scan.tail}')}) hashed"
    return f"select {bucket} as bucket, count(*) as n, {dialect.total(digest)} as total{tail} {dialect.group_by('1')}"


def _totals_of(sides: Sides, scans: Sequence[Scan], statement: Callable[[Scan], str]) -> list[tuple[Totals, SideProof]]:
    return together([partial(_totals, scan, statement(scan)) for scan in scans], sides.stop)


def _totals(scan: Scan, sql: str) -> tuple[Totals, SideProof]:
    started = time.monotonic()
    totals: Totals = {
        None if number is None else int(number): (int(rows), int(total or 0)) for number, rows, total in scan.rows(sql)
    }
    return totals, SideProof(
        rows=sum(rows for rows, _ in totals.values()),
        fingerprint=str(sum(total for _, total in totals.values())),
        seconds=time.monotonic() - started,
        sql=sql,
    )


def _key_checksum(scan: Scan) -> str:
    """Far cheaper than a hash, and unlike a sum of keys it is not fooled by 1 + 4 = 2 + 3."""
    remainder = scan.dialect.remainder
    first, second = (
        remainder(f"({remainder(scan.integer_key, prime)} * {factor} + 1)", prime) for prime, factor in _MIXERS
    )
    return f"coalesce({first} * {second}, 0)"
