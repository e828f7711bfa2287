"""A sample of the buckets can fail a proof, and every bucket then counts as mismatched. It can never pass one."""

import time
from collections import defaultdict
from collections.abc import Callable
from random import Random
from typing import Any

from airflow_reconcile.comparison.proving import totals
from airflow_reconcile.comparison.reading import buckets
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.engines.statements import numbered
from airflow_reconcile.model.results import SideProof

_SAMPLE = 16


def differing(scanner: Scanner, scan_for: Callable[[Side], Scan], index: int) -> tuple[int, int]:
    """How many of a partition's sampled buckets differ, and how many they are."""
    plan = scanner.plan
    own = buckets.of_partition(plan.buckets, index, plan.partitions - plan.guard)
    sample = Random(index).sample(own, min(_SAMPLE, len(own)))

    def read(side: Side) -> totals.Reading:
        scan = scan_for(side)
        return totals.summed(scanner, scan.where(*buckets.selecting(scan, plan.buckets, sample, by_index=True)))

    return len(totals.mismatched(*scanner.each(read))), len(sample)


def of_pages(scanner: Scanner, scan_for: Callable[[Side], Scan]) -> list[list[bool]]:
    """For the rows on each of a few pages of the source, whether the target lacks them or has them otherwise."""
    ours, theirs = map(scan_for, scanner.facts.sides)
    columns, dialect = numbered([ours.row_hash, *ours.key_texts]), theirs.dialect
    sampled = ours.pages.sampled(ours.relation, _SAMPLE, lambda page: ours.where(page).select(columns))
    pages, keys = defaultdict(list), list[Any]()
    for page, digest, *texts in scanner.rows(ours, sampled):
        if None not in texts and None not in (key := list(map(dialect.key_literal, theirs.keys, texts))):
            pages[page].append(digest)
            keys.append(key)
    if not keys:
        return []
    among = theirs.where(dialect.row_in([key.sql for key in theirs.keys], list(zip(*keys, strict=True))))
    held = {digest for (digest,) in scanner.rows(among, among.select([among.row_hash]))}
    return [[digest not in held for digest in digests] for digests in pages.values()]


def counted(scanner: Scanner, scan: Scan) -> SideProof:
    started, rows = time.monotonic(), scanner.count(scan)
    return SideProof(rows=rows, fingerprint=None, seconds=time.monotonic() - started, sql=scan.select(["count(*)"]))


def count(scanner: Scanner, scan_for: Callable[[Side], Scan]) -> tuple[SideProof, SideProof, range]:
    """Each side's rows, and the buckets from the first key to the last."""

    def extent(side: Side) -> tuple[SideProof, list[int]]:
        started, scan = time.monotonic(), scan_for(side)
        rows, ends = scanner.indexed_extent(scan)
        seconds = time.monotonic() - started
        return SideProof(rows=rows, fingerprint=None, seconds=seconds, sql=scan.select(["count(*)"])), ends

    (source, ours), (target, theirs) = scanner.each(extent)
    ends = ours + theirs
    return source, target, buckets.between(scanner.plan.buckets, min(ends), max(ends)) if ends else range(0)
