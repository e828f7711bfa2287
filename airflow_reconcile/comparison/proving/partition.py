"""Proves one partition, by the method that the plan names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from airflow_reconcile.comparison import checks
from airflow_reconcile.comparison.proving import carrying, direct, sample, totals
from airflow_reconcile.comparison.proving import guard as guarding
from airflow_reconcile.comparison.reading import buckets, splits
from airflow_reconcile.comparison.reading.lookup import Keys
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.model.results import PartitionProof, Path, SideProof

_Outcome = tuple[SideProof, SideProof, Sequence[int | None]]  # the last are the mismatched buckets


def scan_of(scanner: Scanner, side: Side, guard: bool) -> Scan:
    """The rows that the plan's partitions cover, or those that its guard does."""
    # A key that is spelled otherwise later only mismatches its bucket.
    scan = replace(scanner.in_database(side, scanner.plan.window), keys=scanner.stored_keys(side))
    return (
        guarding.narrowed(scanner.open(guarding.outside(scan, scanner.plan)), scanner.plan)
        if guard
        else scanner.open(scan)
    )


def prove_partition(scanner: Scanner, index: int) -> tuple[PartitionProof, Keys | None]:
    """Also gives the suspect keys, where the proof is a join that finds them anyway."""
    plan, read_at, suspects = scanner.plan, datetime.now(UTC).isoformat(), None
    guard = plan.guard and index == plan.partitions - 1
    scan = partial(_partition, scanner, index=index, guard=guard)
    mismatched: Sequence[int | None]
    if plan.source_path is Path.DIRECT:
        suspects, source, target = direct.prove(scanner, scanner.each(scan), guard)
        mismatched = [0] if suspects.count or suspects.too_new or source.rows != target.rows else []
    else:
        source, target, mismatched = _of_guard(scanner, scan) if guard else _of_rows(scanner, scan, index)
    whole = None
    if index == 0 and _rows_can_move(scanner):
        ours, theirs = scanner.each(partial(_of_all_keys, scanner))
        whole, mismatched = (ours[1].rows, theirs[1].rows), list({*mismatched, *totals.mismatched(ours, theirs)})
    proof = PartitionProof(
        index=index,
        is_guard=guard,
        source=source,
        target=target,
        matches=not mismatched,
        mismatched_buckets=tuple(sorted(mismatched, key=lambda bucket: bucket or 0)),
        read_at=read_at,
        whole_rows=whole,
    )
    return proof, suspects


def _rows_can_move(scanner: Scanner) -> bool:
    plan, mapping = scanner.plan, scanner.mapping
    return isinstance(mapping.partitions, tuple) and plan.partitions - plan.guard > 1 and not mapping.is_static


def _of_all_keys(scanner: Scanner, side: Side) -> totals.Reading:
    """A row that changes its partition between two scans is in neither, so the keys are proven in one statement."""
    return totals.summed(scanner, replace(scan_of(scanner, side, guard=False), values=()))


def _partition(scanner: Scanner, side: Side, index: int, guard: bool) -> Scan:
    plan, given = scanner.plan, scanner.mapping.partitions
    scan, count = scan_of(scanner, side, guard), plan.partitions - plan.guard
    if guard or count == 1:
        return scan
    if isinstance(given, tuple):
        return scan.where(*checks.partition_predicates(scanner.relations[side.role], given[index : index + 1]))
    return scan.where(buckets.partition_sql(scan, plan.buckets, index, count))


def _of_rows(scanner: Scanner, scan: Callable[[Side], Scan], index: int) -> _Outcome:
    if scanner.plan.proof == "empty":
        source, target = scanner.each(lambda side: sample.counted(scanner, scan(side)))
        if not (source.rows and target.rows):
            return source, target, [0] * (source.rows != target.rows)
        scanner = scanner.replanned(has_two_sides=True)
    if scanner.plan.proof == "sample":
        scanner = scanner.replanned(sample=sample.differing(scanner, scan, index))
    if scanner.plan.proof == "pages":
        pages = sample.of_pages(scanner, scan)
        scanner = scanner.replanned(sample=(sum(map(any, pages)), len(pages)))
    if scanner.plan.proof == "count" and not scanner.plan.buckets.are_ranges:
        source, target = scanner.each(lambda side: sample.counted(scanner, scan(side)))
        return source, target, buckets.every(scanner.plan.buckets)
    if scanner.plan.proof == "count":
        source, target, filled = sample.count(scanner, scan)
        if (scanner := scanner.replanned(filled=filled)).plan.proof == "count":
            return source, target, filled
    if scanner.plan.carried and (outcome := carrying.prove(scanner, scan, scanner.plan.carried)):
        return outcome
    return _by_bucket(scanner, scan, guard=False)


def _of_guard(scanner: Scanner, scan: Callable[[Side], Scan]) -> _Outcome:
    """Without buckets a guard costs half as much, and they are needed only to say where it failed."""
    ours, theirs = scanner.each(lambda side: totals.of_whole_guard(scanner, scan(side)))
    return _by_bucket(scanner, scan, guard=True) if totals.mismatched(ours, theirs) else (ours[1], theirs[1], [])


def _by_bucket(scanner: Scanner, scan: Callable[[Side], Scan], guard: bool) -> _Outcome:
    def read(side: Side) -> totals.Reading:  # a database hashes while the other side is still being copied
        return totals.added(splits.on_each(scanner, side, scan(side), partial(totals.by_bucket, scanner, guard=guard)))

    ours, theirs = scanner.each(read)
    return ours[1], theirs[1], totals.mismatched(ours, theirs)
