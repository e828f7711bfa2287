"""From mismatched buckets to the keys whose rows may differ, by listing each key with its row hash.

The key is inside the hash, so a row whose hash the other side lacks is a suspect.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from airflow_reconcile.comparison import checks
from airflow_reconcile.comparison.diffing import packed, sieve
from airflow_reconcile.comparison.proving import direct, sample
from airflow_reconcile.comparison.proving.partition import scan_of
from airflow_reconcile.comparison.reading import splits
from airflow_reconcile.comparison.reading.lookup import Keys
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.model.judging.accounting import Gap
from airflow_reconcile.model.results import Path


def in_buckets(scanner: Scanner, wanted: Sequence[int | None], guard: bool, proved: Gap | None) -> tuple[Keys, Scanner]:
    """An index is believed only if its rows make the gap that was `proved`. Also gives the plan that it ended on."""
    if scanner.plan.source_path is Path.DIRECT:
        return direct.prove(scanner, scanner.each(lambda side: scan_of(scanner, side, guard)), guard)[0], scanner
    scanner = scanner.replanned(mismatched=wanted, in_guard=guard, unaccounted=False)
    if any(choice.name == "suspects" and "every" in choice.others for choice in scanner.plan.choices):
        scanner = scanner.replanned(density=packed.density(scanner))
    if scanner.plan.listing == "every":
        return Keys.spanning(packed.span(scanner)), scanner
    scan = partial(scan_of, scanner, guard=guard)
    if scanner.plan.listing == "sieve" and all(side.finds_keys_cheaply for side in scanner.plan.sides):
        rows = list(chain.from_iterable(sample.of_pages(scanner, scan)))
        scanner = scanner.replanned(density=sum(rows) / max(len(rows), 1))
    if scanner.plan.listing == "sieve":
        made = sieve.make(scanner, scanner.each(scan), wanted)
        if (found := _joined(scanner, made)[0]).count:
            return replace(found, sieve=made), scanner
        scanner = scanner.replanned(unaccounted=True)
    found, gap = packed.suspects(scanner) if scanner.plan.listing == "packed" else _joined(scanner)
    if scanner.plan.listing == "scan" or (gap and found.count and (not proved or proved.is_met_by(gap))):
        return found, scanner
    scanner = scanner.replanned(unaccounted=True)
    return _joined(scanner)[0], scanner


def _joined(scanner: Scanner, through: sieve.Sieve | None = None) -> tuple[Keys, Gap]:
    workspace, plan, width, guard = scanner.workspace, scanner.plan, len(scanner.layout.keys), scanner.facts.in_guard

    def listing(side: Side) -> str:
        """The keys, then for a guard whether the row is too new to count, and then the row's hash."""
        scan, by_index = scan_of(scanner, side, guard), plan.of(side.role).by_index
        texts = (scan if scan.is_local else replace(scan, keys=side.keys)).key_texts
        columns = [*texts, *([direct.beyond(scan, plan.window)] if guard else [])]
        types = ["varchar"] * width + ["bigint"] * guard
        table = workspace.new_table([*types, "bigint"])

        def append(part: Scan) -> None:
            scanner.append_hashed(part, columns, types, table)

        for predicate in sieve.or_buckets(through, scan, plan.buckets, scanner.facts.mismatched, by_index):
            if by_index:
                append(scan.where(predicate))
            else:
                splits.on_each(scanner, side, scan.where(predicate), append)
        checks.refuse_repeats(scanner, side, table)
        return table

    listings = scanner.each(listing)
    names, digest = ", ".join(f"r{place}" for place in range(width + guard)), f"r{width + guard}"
    unmatched = " union all ".join(
        f"select {names}, {lone} as lone from {a} a anti join {b} b using ({digest})"
        for lone, (a, b) in ((1, listings), (-1, listings[::-1]))
    )
    found = Keys.selected(workspace, f"select columns('^r'), sign(sum(lone)) as lone from ({unmatched}) group by all")
    if guard:
        found = Keys.of_guard(workspace, found.table, width)
    [ours], [theirs] = (workspace.rows(f"select count(*), coalesce(sum({digest}), 0) from {each}") for each in listings)
    workspace.drop(*listings)
    return replace(found, sided=True), Gap(ours[0] - theirs[0], ours[1] - theirs[1])
