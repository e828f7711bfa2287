"""Rechecks what has no keys to be read again by: a mismatch that is unaccounted for, and rows past the listing."""

import sys
from collections import Counter
from collections.abc import Iterator

from airflow_reconcile.comparison.diffing.findings import Diff
from airflow_reconcile.model.judging import accounting
from airflow_reconcile.model.judging.accounting import Gap
from airflow_reconcile.model.judging.suspects import ACCEPTED, AGREED, OPEN, Chunk, Suspect, Tally
from airflow_reconcile.model.report import RecheckSection
from airflow_reconcile.model.results import Counts, Proof
from airflow_reconcile.runs.phases.diff import save_in_bulk
from airflow_reconcile.runs.phases.pacing import Pace
from airflow_reconcile.runs.phases.rereading import KeyedReread
from airflow_reconcile.runs.work import Work, required
from airflow_reconcile.store import bulk, runs, suspects

_FEWEST_PROOFS = 4
_SECONDS_FOR_A_BUSY_TABLE = 10  # of proving it in the hope of a quiet moment


def suspect_chunks(work: Work) -> Iterator[tuple[int, Chunk]]:
    numbers = work.ctx.store.query(suspects.chunks, work.run.id)
    for number in numbers:
        chunk = work.ctx.store.query(suspects.read, work.run.id, number)
        yield number, chunk


def counts_contradict(work: Work, section: RecheckSection) -> bool:
    """Whether the run is about to pass, on a gap in the counts that neither its differences nor lag explain."""
    found = section.standing or section.in_flight or section.unlisted.differing_rows
    if found or required(work.report.schemas).scd_violations or not (section.accounted and section.complete):
        return False
    proof = work.ctx.store.query(runs.proof, work.run.id)
    if proof.matches or section.counts_checked:
        return False
    return not accounting.counts_allow(required(work.report.plan), proof, _listed(work).counts, work.comparison.counts)


def follow_unaccounted(work: Work, section: RecheckSection, reread: KeyedReread, pace: Pace) -> RecheckSection:
    """Such a mismatch is judged as a row is: by a later reading that agrees, or by standing still for a round."""
    if section.accounted or section.standing:
        return section
    if (
        section.catching_up
        and section.proofs_again >= _FEWEST_PROOFS
        and section.seconds_looking > _SECONDS_FOR_A_BUSY_TABLE
    ):
        return section
    if reread.proof.matches:
        replace_proof(work, reread.proof)
        return section.model_copy(update={"accounted": True, "resolved": max(section.resolved, 1)})
    section = _after_proof(section, reread.proof, reread.first_proof)
    if section.catching_up or not pace.ends_round or section.pending or pace.overdue or work.mapping.readiness.max_lag:
        return section
    if section.sides_changed and section.proofs_again < _FEWEST_PROOFS and work.mapping.expects_lag:
        return section  # the target may have moved in between
    listed = _listed(work).counts
    least = accounting.unexplained(reread.proof, accounting.surplus(listed))
    if least.changed_rows and (listed.differing_rows or section.sides_changed):
        return section  # a healthy row that keeps changing looks just so
    changes: dict[str, object] = {"standing": least.differing_rows}
    if not listed.differing_rows and (rows := reread.rows_for(least.differing_rows)):
        with work.write() as db:
            work.keep(db, recheck=section.model_copy(update={"read_at": None}))
            number = max(suspects.chunks(db, work.run.id), default=-1) + 1
            suspects.save(db, work.run.id, number, Chunk.of(Suspect(row, OPEN) for row in rows))
    else:
        changes["unexplained"] = least
    return section.model_copy(update=changes)


def _after_proof(section: RecheckSection, proof: Proof, first: Proof) -> RecheckSection:
    changes = {
        "proofs_again": section.proofs_again + 1,
        "sides_changed": section.sides_changed or not _is_unchanged(proof, first),
        "catching_up": section.catching_up or accounting.is_catching_up(first.totals, proof.totals),
    }
    return section.model_copy(update=changes)


def replace_proof(work: Work, proof: Proof) -> None:
    with work.write() as db:
        for partition in proof.partitions:
            runs.save_proof(db, work.run.id, partition)
        work.update(db, counts=Counts(source_rows=proof.rows("source"), target_rows=proof.rows("target")))


def recount(work: Work, section: RecheckSection) -> None:
    """Rows that were only counted are counted again, now that the target has had its time. The lower count stands."""
    if not (section.unlisted.differing_rows and work.mapping.expects_lag and section.rounds):
        return
    if section.standing or any(ACCEPTED in chunk.fates for _, chunk in suspect_chunks(work)):
        changes = _counted_again(work, section)
    elif section.resolved or section.in_flight:  # all that could be listed was lag, each time
        changes = {"unlisted": Counts(), "unlisted_columns": {}, "unlisted_in_flight": section.unlisted.differing_rows}
    else:
        return
    with work.write() as db:
        work.keep(db, recheck=section.model_copy(update=changes))


def _counted_again(work: Work, section: RecheckSection) -> dict[str, object]:
    plan = required(work.report.plan)
    first = work.ctx.store.query(runs.proof, work.run.id)
    if _is_unchanged(proof := work.comparison.prove(plan), first):
        return {}
    diff, listed = work.comparison.diff(plan, proof, known=(), keeps=sys.maxsize), _listed(work)
    before = _in_bulk(work)
    if before.shapes and not diff.unread:
        _drop_what_agrees(work, diff)
    kept = _in_bulk(work)
    counts = section.unlisted.plus(before.counts, -1).plus(kept.counts)
    columns = Counter(section.unlisted_columns) - before.columns + kept.columns
    later = Counts(**{name: max(count, 0) for name, count in diff.counts.plus(listed.counts, -1)})
    # Not kind by kind: a missing row that has arrived wrong would count in neither.
    if (0 if diff.unread else kept.counts.differing_rows) <= later.differing_rows <= counts.differing_rows:
        counts = later.model_copy(update={"source_rows": 0, "target_rows": 0})
        columns = Counter(diff.column_counts) - listed.columns
    return {"unlisted": counts, "unlisted_columns": dict(columns)}


def _in_bulk(work: Work) -> Tally:
    tally = Tally()
    for shape, rows in work.ctx.store.query(bulk.rows_by_shape, work.run.id).items():
        tally.shapes[shape] = rows
    return tally


def _drop_what_agrees(work: Work, later: Diff) -> None:
    """From the run's bulk."""
    with work.ctx.store.read() as db:
        standing = later.still_differing(part for part, _ in bulk.parts(db, work.run.id))
    with work.write() as db:  # void until the caller has kept the new counts
        work.keep(db, recheck=required(work.report.recheck).model_copy(update={"read_at": None}))
        bulk.clear(db, work.run.id)
    save_in_bulk(work, standing)


def _listed(work: Work) -> Tally:
    """The listed rows that the proof saw, and that still differ."""
    tally = Tally()
    for _, chunk in suspect_chunks(work):
        tally.add(
            chunk.rows, [fate != AGREED and inside for fate, inside in zip(chunk.fates, chunk.in_window, strict=True)]
        )
    return tally


def _is_unchanged(proof: Proof, first: Proof) -> bool:
    gap = Gap.of(first.partitions)
    return gap.hashes is not None and gap == Gap.of(proof.partitions) and proof.totals == first.totals
