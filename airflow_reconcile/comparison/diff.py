"""Finds the differences that a proof points to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from airflow_reconcile.comparison import buckets, by_keys, multisets, suspects
from airflow_reconcile.comparison.findings import Diff, Known
from airflow_reconcile.comparison.lookup import Keys
from airflow_reconcile.comparison.proof import prove_partition
from airflow_reconcile.comparison.scan import Scan
from airflow_reconcile.comparison.side import Selection, Side
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.results import FINGERPRINT_MODULUS, Path, Plan, Proof, balances

_FIRST_LOOK = 16  # buckets, when a few differences are enough


def after_proof(
    sides: Sides, plan: Plan, proof: Proof, at_hand: Mapping[int, Keys], limit: int | None, known: Known | None
) -> Diff:
    """`at_hand` holds the suspects that partitions proven in this process have already found."""
    if absent := set(range(plan.partitions)) - {partition.index for partition in proof.partitions}:
        raise Refusal(Family.PARTITION_STRATEGY, f"Partition {min(absent) + 1} of {plan.partitions} has no proof.")
    rows = (proof.rows("source"), proof.rows("target"))
    if proof.matches:
        return Diff(sides, rows)
    if not sides.layout.keys:
        diff = Diff(sides, rows, known=known)
        _fill_keyless(diff, plan, proof)
        return diff
    wanted = {guard: _mismatched(proof, guard) for guard in (False, True)}
    look = _FIRST_LOOK if limit and plan.source_path is not Path.DIRECT else buckets.MAX_BUCKETS * 4
    while True:
        complete = all(len(each) <= look for each in wanted.values())
        found = [
            at_hand.get(plan.partitions - 1 if guard else 0)
            or suspects.in_buckets(sides, plan, each[: None if complete else look], guard)
            for guard, each in wanted.items()
            if each
        ]
        keys = Keys.united(sides.workspace, found)
        if not (complete and (plan.window is None or plan.guard)):  # the other side may have a key that it did not list
            keys = replace(keys, sided=False)
        diff = Diff(sides, rows, complete, known)
        diff.too_new = found[-1].too_new
        by_keys.fill(diff, keys, max(rows) if plan.window is None else None)
        if complete or diff.counts.differing_rows >= (limit or 0):
            return diff
        look *= 16


def _mismatched(proof: Proof, guard: bool) -> list[int | None]:
    partitions = (each for each in proof.partitions if each.is_guard is guard)
    return list(dict.fromkeys(bucket for each in partitions for bucket in each.mismatched_buckets))


def _fill_keyless(diff: Diff, plan: Plan, proof: Proof) -> None:
    """A row that has changed since the proof has left its bucket. Unless a recheck is to come, look for it again."""
    sides = diff.sides

    def fill(proof: Proof) -> tuple[Scan, Scan]:
        scans = sides.each(lambda side: _whole_rows(side, plan, _mismatched(proof, False)))
        for table in multisets.in_parts(sides, scans, lambda: diff.wants_cells):
            if not diff.add(table):
                sides.workspace.drop(table)
        if diff.table:
            total = f"case when count(imbalance) = count(*) then sum(imbalance) % {FINGERPRINT_MODULUS} end"
            diff.imbalance = sides.workspace.value(f"select {total} from {diff.table}")
        return scans

    scans = fill(proof)
    if diff.keys:
        return
    ours, theirs = (scan.total() for scan in scans)
    if not balances([ours - theirs], proof.imbalance):
        again = Proof(tuple(prove_partition(sides, plan, index)[0] for index in range(plan.partitions)))
        if not again.matches:
            fill(again)


def imbalance_now(sides: Sides, plan: Plan, proof: Proof) -> int:
    """The source's hashes less the target's, read afresh, wherever a row that differed can have found its match."""

    def total(side: Side) -> int:
        scan = side.scan(Selection(plan.window))
        if plan.buckets.column is None:  # an equal row in another spelling has another hash, and so another bucket
            return scan.total()
        return scan.where(*buckets.selecting(scan, plan.buckets, _mismatched(proof, False), by_index=False)).total()

    ours, theirs = sides.each(total)
    return ours - theirs


def _whole_rows(side: Side, plan: Plan, wanted: Sequence[int | None]) -> Scan:
    selection = Selection(plan.window, hashed=side.keys + side.values)
    scan = side.scan(selection)
    [predicate] = buckets.selecting(scan, plan.buckets, wanted, by_index=False)
    return scan.where(predicate) if scan.is_local else side.copied(selection, [predicate])
