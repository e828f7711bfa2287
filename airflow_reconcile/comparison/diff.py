"""Finds the differences that a proof points to, or that stand on given keys."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from airflow_reconcile.comparison import buckets, checks, join, lookup, suspects
from airflow_reconcile.comparison.findings import Diff
from airflow_reconcile.comparison.lookup import Keys
from airflow_reconcile.comparison.scan import Scan
from airflow_reconcile.comparison.side import Selection, Side
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.results import Path, Plan, Proof

_FIRST_LOOK = 16  # buckets, when a few differences are enough


def after_proof(sides: Sides, plan: Plan, proof: Proof, known: Mapping[int, Keys], limit: int | None) -> Diff:
    """`known` holds the suspects that partitions proven in this process have already found."""
    if absent := set(range(plan.partitions)) - {partition.index for partition in proof.partitions}:
        raise Refusal(Family.PARTITION_STRATEGY, f"Partition {min(absent) + 1} of {plan.partitions} has no proof.")
    rows = (proof.rows("source"), proof.rows("target"))
    if proof.matches:
        return Diff.of_nothing(sides, rows)
    wanted = {
        guard: list(
            {bucket: 0 for each in proof.partitions if each.is_guard is guard for bucket in each.mismatched_buckets}
        )
        for guard in (False, True)
    }
    if not sides.layout.keys:
        return Diff.of(
            sides, join.as_multisets(sides, sides.each(lambda side: _whole_rows(side, plan, wanted[False]))), rows
        )
    look = _FIRST_LOOK if limit and plan.source_path is not Path.DIRECT else buckets.MAX_BUCKETS * 4
    while True:
        complete = all(len(each) <= look for each in wanted.values())
        found = [
            known.get(plan.partitions - 1 if guard else 0)
            or suspects.in_buckets(sides, plan, each[: None if complete else look], guard)
            for guard, each in wanted.items()
            if each
        ]
        keys = (
            found[0]
            if len(found) == 1
            else Keys.selected(sides.workspace, " union ".join(f"from {each.table}" for each in found))
        )
        sides.progress("Comparing rows", 0, keys.count)
        table_rows = max(rows) if plan.window is None else None
        diff = Diff.of(sides, _compare_keys(sides, keys, table_rows)[0], rows, complete)
        if complete or diff.counts.differing_rows >= (limit or 0):
            return diff
        look *= 16


def _whole_rows(side: Side, plan: Plan, wanted: Sequence[int | None]) -> Scan:
    selection = Selection(plan.window)
    scan = side.scan(selection)
    [predicate] = buckets.selecting(scan, plan.buckets, wanted, by_index=False)
    return scan.where(predicate) if scan.is_local else side.copied(selection, [predicate])


def _compare_keys(sides: Sides, keys: Keys, table_rows: int | None) -> tuple[str, tuple[Scan, Scan]]:
    def read(side: Side) -> Scan:
        scan = lookup.rows_of(side, keys, table_rows)
        checks.refuse_duplicate_keys(side, scan)  # a second row may lie outside the window, or be new
        return scan

    scans = sides.each(read)
    return join.by_key(sides, scans), scans


def stage_keys(sides: Sides, keys: Iterable[str]) -> Keys:
    import pyarrow as pa

    width, workspace = len(sides.layout.keys), sides.workspace
    if not width:
        raise Refusal(Family.OBJECT, "Rows without a key cannot be read again one by one.")
    asked, remaining = workspace.new_table(["varchar"]), iter(keys)
    while chunk := list(islice(remaining, 100_000)):
        if len(json.loads(chunk[0])) != width:
            raise Refusal(Family.OBJECT, "These keys were recorded under another `key` setting.")
        workspace.append(asked, pa.record_batch({"key": pa.array(chunk, pa.string())}))
    parts = ", ".join(f"json_extract_string(r0, {index}) as r{index}" for index in range(width))
    return Keys.selected(sides.workspace, f"select {parts} from (select distinct r0 from {asked})")


def of_keys(sides: Sides, wanted: Keys) -> Diff:
    if not wanted.count:
        return Diff.of_nothing(sides, (0, 0))
    estimates = [side.origin.schema.row_estimate for side in (sides.source, sides.target)]
    table, (source, target) = _compare_keys(sides, wanted, None if None in estimates else max(filter(None, estimates)))
    return replace(Diff.of(sides, table, (source.count(), target.count())), scans=(source, target))
