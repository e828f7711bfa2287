"""Counts the differences past those that are listed. They need no digest, so less than their whole rows will do."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

from airflow_reconcile.comparison import checks
from airflow_reconcile.comparison.diffing import join, table
from airflow_reconcile.comparison.diffing.findings import Diff
from airflow_reconcile.comparison.diffing.table import DIFFERS, KEY, KIND, VALUE, Field
from airflow_reconcile.comparison.proving import direct
from airflow_reconcile.comparison.reading import lookup
from airflow_reconcile.comparison.reading.lookup import Keys
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.comparison.threads import in_order
from airflow_reconcile.model.results import Mismatch, Path

KEYS_PER_COUNT = 100_000
_CELLS_PER_COUNT = 400_000
_SIDES = {Mismatch.MISSING_IN_TARGET: "lone > 0", Mismatch.MISSING_IN_SOURCE: "lone < 0"}
_SORT, _SORTS, _UNSURE = Field("sort", "tinyint"), {kind: number for number, kind in enumerate(Mismatch)}, -1


class _Part(NamedTuple):
    table: str  # no more than it takes: `_SORT`, the key's texts, and the cells that were read
    rows: str  # those of it that are sure, as the diff's `table` has them


def count_off(diff: Diff, keys: Keys, first: int) -> Keys:
    """Counts the numbered keys from `first` on. Returns those that must be read whole after all."""
    assert diff.known
    scanner, workspace = diff.scanner, diff.scanner.workspace
    names = [f"r{place}" for place in range(len(scanner.layout.keys))]
    listed = ", ".join(names)

    def is_among(listing: str | None) -> str:
        filled = listing and workspace.value(f"select count(*) from {listing}")
        return f"{lookup.key_json(names)} in (select r0 from {listing})" if filled else "false"

    is_lone = f"lone <> 0 and not {is_among(diff.too_new)}" if keys.sided else "false"
    is_known = is_among(diff.known())
    scarce = [kind for kind in _SIDES if diff.counts.by_kind[kind] < diff.sample_size]  # their first rows are listed
    for kind in scarce if keys.sided else ():
        some = f"select {lookup.key_json(names)} as r0 from {keys.table} where n >= {first} and {is_lone}"
        samples = workspace.keep(f"{some} and {_SIDES[kind]} order by n limit {diff.sample_size}")
        is_known = f"({is_known} or {is_among(samples)})"
    left = workspace.keep(
        f"select {listed} from {keys.table} where n >= {first} and {is_known} and {keys.span is None}"
    )
    if keys.sided:
        diff.count(_missing(scanner, f"{keys.table} where n >= {first} and not {is_known} and {is_lone}"))
    differing = set(diff.column_counts)
    size = min(KEYS_PER_COUNT, _CELLS_PER_COUNT // (len(names) + len(differing) + 1))
    size = keys.count if scanner.plan.diff == "narrow" else size

    def count_part(start: int) -> _Part | None:
        some = keys.part(workspace, start, size, f"not {is_known} and not ({is_lone})")
        counted = _by_columns(diff, some, differing) if some.count else None
        some.drop(workspace)
        return counted

    starts = range(first, keys.count, size)
    parts = [partial(count_part, start) for start in starts]
    with closing(in_order(parts, scanner.mapping.parallelism, scanner.stop)) as results:
        for start, part in zip(starts, results, strict=True):
            if part:
                if keys.span and is_known != "false":
                    workspace.rows(f"update {part.table} set {_SORT} = {_UNSURE} where {is_known}")
                scarce = [kind for kind in scarce if not _set_aside(diff, part.table, kind)]
                workspace.rows(f"insert into {left} select {listed} from {part.table} where {_SORT} = {_UNSURE}")
                diff.count(part.rows)
                workspace.drop(part.table)
            scanner.progress("Comparing rows", min(start + size, keys.count), keys.count)
    return Keys.held_in(workspace, left)


def _set_aside(diff: Diff, part: str, kind: Mismatch) -> bool:
    """Leaves a sample of that kind to be read whole. Returns whether there was one."""
    first = f"select rowid from {part} where {_SORT} = {_SORTS[kind]} limit {diff.sample_size}"
    return bool(diff.scanner.workspace.value(f"update {part} set {_SORT} = {_UNSURE} where rowid in ({first})"))


def _missing(scanner: Scanner, lone_keys: str) -> str:
    """A key that only one side listed, as after a load that stopped, needs no second look to be counted."""
    kind = f"case when lone > 0 then '{Mismatch.MISSING_IN_TARGET}' else '{Mismatch.MISSING_IN_SOURCE}' end"
    key = lookup.key_json([f"r{place}" for place in range(len(scanner.layout.keys))])
    return f"({table.select(len(scanner.layout.pairs), {KEY: key, KIND: kind})} from {lone_keys})"


def _read(scanner: Scanner, keys: Keys, shown: Sequence[bool]) -> tuple[Scan, Scan]:
    """With the values that are `shown`. What stands for the rest is a hash, or between two local sides the values."""
    plan, hidden = scanner.plan, [True] * len(scanner.layout.keys) + [not each for each in shown]

    def read(side: Side) -> Scan:
        cells = tuple(compress(side.values, shown)) if plan.of(side.role).in_place else None
        if side.table.is_static and plan.window is None:  # the plan has seen all its keys
            return lookup.rows_of(scanner, side, keys, cells)
        return checks.unique_rows(scanner, side, keys, cells)

    def narrowed(scan: Scan, place: int) -> Scan:
        if plan.of(scan.role).in_place:
            return scan
        rest = scan.hash_of(list(compress(scan.cells, hidden)))
        if plan.source_path is Path.DIRECT:
            pairs = compress(zip(scans[0].cells, scans[1].cells, strict=True), hidden)
            rest = f"row({', '.join(direct.operands(scans, pair, False)[place] for pair in pairs)})"
        return replace(scan, values=tuple(compress(scan.values, shown)), held_hash=rest)

    scans = scanner.each(read)
    return narrowed(scans[0], 0), narrowed(scans[1], 1)


def _by_columns(diff: Diff, keys: Keys, differing: Collection[str]) -> _Part:
    """Reads the columns that have differed so far, and a hash of the rest. A row is unsure if those hashes differ."""
    scanner, layout = diff.scanner, diff.scanner.layout
    narrow = replace(layout, values=tuple(pair for pair in layout.values if pair.name in differing))
    narrowed = replace(scanner, facts=replace(scanner.facts, layout=narrow))

    scans = _read(scanner, keys, [pair.name in differing for pair in layout.values])
    diff.summer.note_tolerated(narrowed, scans)
    ours, theirs = join.ROW_HASH.values()
    sure = f"({ours} is not null and {ours} is not distinct from {theirs})"
    sort = (
        f"case when {join.PRESENT['target']} is null then {_SORTS[Mismatch.MISSING_IN_TARGET]} "
        f"when {join.PRESENT['source']} is null then {_SORTS[Mismatch.MISSING_IN_SOURCE]} "
        f"when {sure} then {_SORTS[Mismatch.CHANGED]} else {_UNSURE} end"
    )
    names = [Field("r")[place] for place in range(len(layout.keys))]  # as in Keys
    cells = {
        field[layout.pairs.index(pair)]: field[at]
        for at, pair in enumerate(narrow.values, start=len(names))
        for field in (DIFFERS, *VALUE.values())
    }
    held = table.select_list({_SORT: sort, **dict(zip(names, join.key_texts(scanner), strict=True)), **cells})
    flags = "".join(f" or {DIFFERS[at]}" for at in range(len(names), len(narrow.pairs)))
    rows = join.side_by_side(narrowed, scans, scanner.plan.diff == "counted" and join.are_aligned(narrowed, scans))
    kept = scanner.workspace.keep(f"select {held} from ({rows}) where {join.IS_ONE_SIDED} or not {sure}{flags}")
    if scanner.plan.diff == "counted":  # a whole side may be read again
        scanner.workspace.drop(*(scan.relation for scan in scans))
    kinds = " ".join(f"when {number} then '{kind}'" for kind, number in _SORTS.items())
    key = lookup.integer_json(names[0]) if keys.span else lookup.key_json(list(map(str, names)))
    fields = {KEY: key, KIND: f"case {_SORT} {kinds} end"}
    select = table.select(len(layout.pairs), fields | {field: field for field in cells})
    return _Part(kept, f"({select} from {kept} where {_SORT} <> {_UNSURE})")
