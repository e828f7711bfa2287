"""Finds the differences that a proof points to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from airflow_reconcile.comparison import gathering
from airflow_reconcile.comparison.diffing import by_keys, keyless, one_side, sieve, suspects
from airflow_reconcile.comparison.diffing.findings import Diff, Known
from airflow_reconcile.comparison.reading import buckets
from airflow_reconcile.comparison.reading.lookup import Keys
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.history import bulk
from airflow_reconcile.model.judging import accounting
from airflow_reconcile.model.judging.accounting import Gap
from airflow_reconcile.model.results import ROLES, Path, Plan, Proof

_FIRST_BUCKETS = 16  # buckets, when a few differences are enough


def after_proof(
    scanner: Scanner,
    proof: Proof,
    at_hand: Mapping[int, Keys],
    limit: int | None,
    known: Known | None,
    for_causes: bool,
    keeps: int,
) -> Diff:
    """`at_hand` holds the suspects that partitions proven in this process have already found."""
    plan = scanner.plan
    if absent := set(range(plan.partitions)) - {partition.index for partition in proof.partitions}:
        raise Refusal(Family.PARTITION_STRATEGY, f"Partition {min(absent) + 1} of {plan.partitions} has no proof.")
    rows = (proof.rows("source"), proof.rows("target"))
    new_diff = partial(Diff, rows=rows, known=known, for_causes=for_causes, keeps=keeps)
    sized = {"rows": max(rows) if plan.window is None else None, "counts_will_do": known is not None}
    if any(rows) and (alone := scanner.replanned(has_empty_side=not all(rows))).plan.listing == "one_side":
        may_count = known is not None or limit is not None
        wanted_keys = min(max(rows), bulk.MASS + 1) if may_count else max(rows)
        diff = new_diff(gathering.with_canonical_keys(alone).replanned(suspects=wanted_keys, **sized))
        full, empty = scanner.facts.sides[:: 1 if rows[0] else -1]
        one_side.fill(diff, full, empty, may_count)
        return diff
    if proof.matches or not scanner.layout.keys:
        diff = new_diff(scanner)
        diff.accounted = proof.matches or _fill_keyless(diff, proof)
        return diff
    wanted = {guard: each for guard in (False, True) if (each := _mismatched(proof, guard))}
    if plan.buckets.modulus:  # the first few should have rows, whichever sign the keys have
        wanted = {guard: sorted(each, key=lambda bucket: abs(bucket or 0)) for guard, each in wanted.items()}
    scanner = gathering.with_canonical_keys(scanner.replanned(**sized))
    most = _FIRST_BUCKETS if limit and plan.source_path is not Path.DIRECT else buckets.MAX_BUCKETS * 4
    while True:
        complete = all(len(each) <= most for each in wanted.values())
        found = []
        for guard, each in wanted.items():
            if not (keys := at_hand.get(plan.partitions - 1 if guard else 0)):
                proved = _gap(plan, proof, guard) if complete else None
                keys, scanner = suspects.in_buckets(scanner, each[:most], guard, proved)
            found.append(keys)
        keys = Keys.united(scanner.workspace, found)
        if not (complete and (plan.window is None or plan.guard)):  # the other side may have a key that it did not list
            keys = replace(keys, sided=False)
        diff = new_diff(scanner.replanned(suspects=keys.count, is_sieved=bool(keys.sieve)), complete=complete)
        diff.too_new = found[-1].too_new
        by_keys.fill(diff, keys)
        if complete or diff.counts.differing_rows >= (limit or 0):
            diff.accounted = not diff.unfound  # a row that has left the source may never have reached the target
            if (
                keys.span and not diff.keys
            ):  # as where JSON is spelled otherwise: only a listing shows what made the mismatch
                scanner = scanner.replanned(needs_listing=True)
                continue
            if keys.span:  # nothing has held what an index gave against the proof
                diff.accounted = accounting.surplus(diff.counts) == proof.surplus
            return diff
        most *= 16


def _gap(plan: Plan, proof: Proof, guard: bool) -> Gap:
    return Gap.of((each for each in proof.partitions if each.is_guard is guard), summed=not (plan.chained or guard))


def _mismatched(proof: Proof, guard: bool) -> list[int | None]:
    partitions = (each for each in proof.partitions if each.is_guard is guard)
    return list(dict.fromkeys(bucket for each in partitions for bucket in each.mismatched_buckets))


def _fill_keyless(diff: Diff, proof: Proof) -> bool:
    """Returns whether it accounts for the mismatch. A row that has changed since the proof has left its bucket."""
    wanted, proved = _mismatched(proof, False), Gap.of(proof.partitions)
    scanner = diff.scanner = diff.scanner.replanned(mismatched=wanted, rows=max(map(proof.rows, ROLES)))
    scans: Sequence[Scan] = ()
    accounted = False
    if scanner.plan.diff != "whole":
        made = None
        if scanner.plan.diff == "sieve":
            made = sieve.make(scanner, scanner.each(lambda side: scanner.scan(side, scanner.plan.window)), wanted)
        scans = ours, theirs = scanner.each(partial(_whole_rows, scanner, wanted, made))
        # No row leaves the tail, so reading it again is a later reading of the very same rows.
        accounted = wanted == [None] or proved.is_met_by(
            Gap(scanner.count(ours) - scanner.count(theirs), scanner.total(ours) - scanner.total(theirs))
        )
    if not accounted:
        scanner = diff.scanner = scanner.replanned(unaccounted=True)
    if scanner.plan.diff == "whole":
        scans, accounted = scanner.each(partial(_whole_rows, scanner, range(scanner.plan.buckets.count), None)), True
    if scans:
        keyless.fill(diff, scans)
    return accounted


def source_holds(scanner: Scanner, hashes: Collection[int]) -> bool:
    """Whether it has a row with each of these hashes. False too, if they are more than one scan can ask for."""
    scan = scanner.scan(scanner.source, scanner.plan.window)
    if len(hashes) > scan.dialect.capabilities.max_lookup:
        return False
    among = scan.where(scan.dialect.among_integers(scan.row_hash, ", ".join(map(str, hashes))))
    return bool(scanner.rows(scan, among.select([f"count(distinct {scan.row_hash})"]))[0][0] == len(hashes))


def imbalance_now(scanner: Scanner, proof: Proof) -> int:
    """The source's hashes less the target's, read afresh, wherever a row that differed can have found its match."""

    def total(side: Side) -> int:
        scan, chosen = scanner.scan(side, scanner.plan.window), scanner.plan.buckets
        if chosen.column is None:  # an equal row in another spelling has another hash, and so another bucket
            return scanner.total(scan)
        return scanner.total(scan.where(*buckets.selecting(scan, chosen, _mismatched(proof, False), by_index=False)))

    ours, theirs = scanner.each(total)
    return ours - theirs


def _whole_rows(scanner: Scanner, wanted: Sequence[int | None], through: sieve.Sieve | None, side: Side) -> Scan:
    scan = scanner.scan(side, scanner.plan.window)
    scan = scan.where(*sieve.or_buckets(through, scan, scanner.plan.buckets, wanted, by_index=False))
    return scan if scan.is_local else scanner.copy(scan, hashed=scan.cells)
