"""Takes the first reading of every suspect: the keys that differ in the window, and those that earlier runs left."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from airflow_reconcile.causes.explaining import explained_diff
from airflow_reconcile.comparison.diffing.findings import Diff
from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.lazy import pa
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.history.causes import Explanation
from airflow_reconcile.model.judging.attribution import Attribution, added
from airflow_reconcile.model.judging.prior_issues import PriorIssueIndex
from airflow_reconcile.model.judging.suspects import (
    OPEN,
    PENDING,
    Chunk,
    Prior,
    Suspect,
    Tally,
    fixed_suspect,
    known_suspect,
    with_copies,
)
from airflow_reconcile.model.report import DiffSection, RecheckSection
from airflow_reconcile.model.results import Difference, Differences, Mismatch, Proof
from airflow_reconcile.model.windows import still_open
from airflow_reconcile.runs.phases.overdue import overdue_keys
from airflow_reconcile.runs.phases.pacing import new_round
from airflow_reconcile.runs.work import Work, required
from airflow_reconcile.store import bulk, causes, issues, mappings, runs, suspects

CHUNK_KEYS = 8_000
_CHUNKS_PER_SCAN = 4  # where each chunk's recheck scans a table, larger ones are worth their memory
_PROOF_ONLY_SUSPECTS = 100  # enough that one is likely to survive its recheck


def find_differences(work: Work) -> None:
    proof = work.ctx.store.query(runs.proof, work.run.id)
    if len(proof.partitions) != required(work.report.plan).partitions:  # here too, since a match needs no connection
        raise Refusal(Family.PARTITION_STRATEGY, "A partition has no proof.")
    collect(work, proof, RecheckSection())


def collect(work: Work, proof: Proof, so_far: RecheckSection) -> None:
    """Replaces the run's suspects with those of this proof."""
    with work.write() as db:
        suspects.clear(db, work.run.id)
        bulk.clear(db, work.run.id)
        issues.reopen_expired(db, work.run, work.ctx.clock())
        scope = mappings.scope(db, work.run.mapping, work.run.scope)
        if scope.bulk and not _replaces_bulk(work, proof):
            issues.unpack(db, scope, work.ctx.clock())
    prior_issues = PriorIssueIndex(_known_issues(work))
    diff = None if proof.matches else _diff(work, proof, first_pass=so_far.passes == 1)
    found, explained = _sections(work, diff)
    is_cut = bool(diff and diff.keys_truncated)
    plan, too_new = required(work.report.plan), diff.too_new_keys() if diff else iter(())
    overdue = overdue_keys(work, too_new) if plan.guard and plan.window and plan.window.end else set()
    chunks = chain(_in_window(work, diff, prior_issues) if diff else (), _left_over(work, prior_issues, found))
    listed, fates = Tally(), Counter[tuple[str, bool]]()
    for number, chunk in enumerate(_with_overdue(work, chunks, overdue)):
        if is_cut:
            listed.add(chunk.rows, chunk.in_window)
        if work.mapping.is_static:  # nothing is in flight between two files
            chunk = chunk.confirmed()
        fates.update(zip(chunk.fates, chunk.in_window, strict=True))
        with work.write() as db:
            suspects.save(db, work.run.id, number, chunk)
    pending = fates[PENDING, True] + fates[PENDING, False]
    section = RecheckSection(
        passes=so_far.passes,
        resolved=so_far.resolved,
        pending=pending,
        standing=fates[OPEN, True],
        complete=found.complete,
        accounted=found.accounted,
        read_at=work.ctx.clock(),
    )
    if pending or not found.accounted:
        section = new_round(work, section)
    if is_cut:
        differences = found.counts.model_copy(update={"source_rows": 0, "target_rows": 0})
        columns = Counter(found.column_counts) - listed.columns
        unlisted = {"unlisted": differences.plus(listed.counts, -1), "unlisted_columns": dict(columns)}
        section = section.model_copy(update=unlisted)
        rest = added(explained.causes, Attribution(explained.causes).count(listed), -1)
        explained = explained.model_copy(update={"unlisted": tuple(rest)})
    _record(work, found, explained, section)


def _sees_every_row(work: Work) -> bool:
    """A bulk's keys are not read again, so one could otherwise leave a window unseen, or pass for a recent change."""
    return not (required(work.report.plan).window or work.mapping.readiness.max_lag)


def _replaces_bulk(work: Work, proof: Proof) -> bool:
    may_stop = work.run.depth == "proof_only" and not proof.matches
    return required(work.report.window).supersedes or (_sees_every_row(work) and not may_stop)


def _known_issues(work: Work) -> Iterator[tuple[str, int]]:
    if not required(work.report.window).supersedes:
        with work.ctx.store.read() as db:
            yield from issues.unresolved(db, work.run)


def _diff(work: Work, proof: Proof, first_pass: bool) -> Diff:
    """A later pass comes when no listed difference has stood, so it lists all that it may."""
    limit = _PROOF_ONLY_SUSPECTS if work.run.depth == "proof_only" and first_pass else None
    known = (key for key, _ in _known_issues(work))  # so that none counts both as an issue and as unlisted
    keeps = work.mapping.issue_limit if first_pass and _sees_every_row(work) else 0
    return explained_diff(work.comparison, required(work.report.plan), proof, limit, known, keeps)


def _sections(work: Work, diff: Diff | None) -> tuple[DiffSection, Explanation]:
    if diff is None:
        return DiffSection(counts=work.run.counts, column_counts={}), Explanation()
    section = DiffSection.model_validate(diff, from_attributes=True)
    section = section.model_copy(update={"keys_truncated": bool(diff.unread) or diff.keys > work.mapping.issue_limit})
    return section, Explanation(causes=diff.causes, spread=diff.spread, amounts=diff.amounts, marks=diff.marks)


def _with_overdue(work: Work, chunks: Iterable[Chunk], overdue: set[str]) -> Iterator[Chunk]:
    """The chunks, and then the overdue keys that are in none of them."""
    for chunk in chunks:
        if overdue:
            overdue.difference_update(chunk.rows.fields["key"])
        yield chunk
    keys = sorted(overdue)
    for start in range(0, len(keys), CHUNK_KEYS):
        rows = read_again(work.comparison, keys[start : start + CHUNK_KEYS]).values()
        if absent := [Suspect(row, in_window=False) for row in rows if row.kind == Mismatch.MISSING_IN_TARGET]:
            yield Chunk.of(absent)


def batches_of(work: Work, diff: Diff) -> Iterator[Differences]:
    batches = diff.batches(_chunk_size(work, diff.keys))
    return (
        batches if required(work.report.pairing).key else (Differences.of(map(with_copies, each)) for each in batches)
    )


def _in_window(work: Work, diff: Diff, prior_issues: PriorIssueIndex) -> Iterator[Chunk]:
    """The rest goes to the bulk, before any later reading takes the diff away."""
    listed = 0
    for rows in batches_of(work, diff):
        listed += len(rows)
        yield Chunk.found(rows, _priors(work, prior_issues.meet(rows.fields["key"])))
    save_in_bulk(work, diff.in_bulk(listed))


def save_in_bulk(work: Work, parts: Iterable[pa.RecordBatch]) -> None:
    for number, part in enumerate(map(bulk.pack, parts)):
        with work.write() as db:
            bulk.save(db, work.run, number, part)


def _left_over(work: Work, prior_issues: PriorIssueIndex, found: DiffSection) -> Iterator[Chunk]:
    keyed = bool(required(work.report.pairing).key)
    ids = prior_issues.unmet() if keyed else _cleared_keyless(work, prior_issues.unmet(), found)
    size = _chunk_size(work, len(ids))
    for start in range(0, len(ids), size):
        priors = _priors(work, ids[start : start + size])
        differing = read_again(work.comparison, list(priors)) if keyed else {}
        yield Chunk.of(
            known_suspect(row, prior, False) if (row := differing.get(key)) else fixed_suspect(key, prior)
            for key, prior in priors.items()
        )


def _cleared_keyless(work: Work, unmet: list[int], found: DiffSection) -> list[int]:
    """A keyless row cannot be looked up, so its issue stays as it is unless the diff would have listed it."""
    window, mode = required(work.report.plan).window, required(work.report.window).mode
    if not found.complete:
        return []
    if window is None or window.start is None or mode == "data_interval":
        return unmet
    with work.ctx.store.read() as db:
        open_window = mappings.scope(db, work.run.mapping, work.run.scope).open_window
        if open_window is None or still_open(open_window, mode, window):
            return []
        return sorted(issues.never_accepted(db, work.run).intersection(unmet))  # an accepted one lets its window close


def _priors(work: Work, ids: list[int]) -> dict[str, Prior]:
    return work.ctx.store.query(issues.priors, ids)


def read_again(comparison: Comparison, keys: Sequence[str]) -> dict[str, Difference]:
    """The keys that still differ. One that is missing from the answer agrees."""
    return {row.key: row for diff in diffs_of(comparison, keys) for batch in diff.batches() for row in batch}


def diffs_of(comparison: Comparison, keys: Sequence[str]) -> Iterator[Diff]:
    """As many as it takes for none to be cut short. Each is gone once the next is read."""
    diff = comparison.recheck(keys)
    if diff.keys_truncated and len(keys) > 1:
        yield from diffs_of(comparison, keys[: len(keys) // 2])
        yield from diffs_of(comparison, keys[len(keys) // 2 :])
    else:
        yield diff


def _chunk_size(work: Work, keys: int) -> int:
    scans = keys > CHUNK_KEYS and required(work.report.pairing).key and not work.comparison.finds_keys_cheaply()
    return CHUNK_KEYS * _CHUNKS_PER_SCAN if scans else CHUNK_KEYS


def _record(work: Work, found: DiffSection, explained: Explanation, section: RecheckSection) -> None:
    with work.write() as db:
        work.keep(db, diff=found, recheck=section)
        causes.save_found(db, work.run.id, explained)
        if found.counts.differing_rows:
            kinds = {"missing_in_target", "missing_in_source", "changed_rows"}
            work.decide(db, "mismatches_found", **found.counts.model_dump(include=kinds))
        if found.evidence_truncated:
            work.decide(db, "limit_applied", limit="diff_limit", rows=work.mapping.diff_limit)
        if found.keys_truncated:
            work.decide(db, "limit_applied", limit="issue_limit", rows=work.mapping.issue_limit)
