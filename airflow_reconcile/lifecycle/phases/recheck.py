"""Reads the suspects again once the target has had time, until each has agreed, stood, or proved restless."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from itertools import compress

from airflow_reconcile.lifecycle.phases.diff import batches_of, collect, position_now, read_again
from airflow_reconcile.lifecycle.work import Wait, Work, earlier
from airflow_reconcile.model.cards import RecheckCard
from airflow_reconcile.model.readiness import HoldReason
from airflow_reconcile.model.results import ROLES, Difference, Mismatch
from airflow_reconcile.model.status import Status
from airflow_reconcile.model.suspects import (
    AGREED,
    IN_FLIGHT,
    OPEN,
    PENDING,
    Chunk,
    Suspect,
    allow_lag,
    judge,
    judge_keyless,
)
from airflow_reconcile.model.watermark import to_text
from airflow_reconcile.model.windows import too_new
from airflow_reconcile.readiness.positions import has_passed
from airflow_reconcile.store import runs, suspects

MAX_ROUNDS = 3
MAX_PASSES = 3

Ending = Callable[[Suspect], Suspect]


def recheck(work: Work) -> Wait | None:
    while work.run.live:
        card = earlier(work.cards.recheck)
        if card.read_at is None:
            _compare_again(work, card)
        elif _only_unknown_keys_remain(card):
            _compare_again(work, card.model_copy(update={"passes": card.passes + 1}))
        elif not card.pending:
            break
        elif wait := _time_for_target(work, card.position, card.read_at):
            return wait
        elif work.run.live:
            _read_round(work, card)
    return None


def _only_unknown_keys_remain(card: RecheckCard) -> bool:
    """No listed difference has stood, and the rest may be lag just as those were, or may not."""
    unknown = not card.complete or card.unlisted.differing_rows > 0
    return unknown and not card.pending and not card.standing and card.passes < MAX_PASSES


def _compare_again(work: Work, card: RecheckCard) -> None:
    with work.write() as db:
        work.keep(db, recheck=card.model_copy(update={"read_at": None}))
        work.decide(db, "compared_again", passes=card.passes)
    collect(work, work.comparison.prove(earlier(work.cards.plan)), card)


def _time_for_target(work: Work, position: str | None, read_at: datetime) -> Wait | None:
    """What is left to wait since the last reading. A target that is known to stay behind ends the run as held."""
    mapping, waited = work.mapping, work.ctx.clock() - read_at
    if not mapping.recheck.settle or any(map(work.comparison.is_static, ROLES)):
        return None
    passed = has_passed(mapping, work.comparison, position, work.ctx.resolver, work.ctx.clock()) if position else None
    if passed is None:
        left = (mapping.recheck.settle - waited).total_seconds()
        return Wait(left, "Giving the mismatched rows time to reach the target.") if left > 0 else None
    if passed:
        return None
    if waited < max(mapping.readiness.timeout, mapping.recheck.settle):
        seconds = min(max(waited.total_seconds() / 2, 0.2), mapping.readiness.interval.total_seconds())
        return Wait(seconds, "Waiting for the target to get as far as the source was when the rows were read.")
    message = "Replication fell behind during the run, so lag could not be told from damage. No verdict was reached."
    with work.write() as db:
        work.end(db, status=Status.READINESS_ERROR, reason=HoldReason.REPLICATION_LATENCY, message=message)
    return None


def _read_round(work: Work, card: RecheckCard) -> None:
    with work.write() as db:
        work.keep(db, recheck=card.model_copy(update={"read_at": None}))
        chunks = suspects.chunks(db, work.run.id)
    last_round = card.rounds + 1 >= MAX_ROUNDS or not work.mapping.recheck.settle
    keyless = None if earlier(work.cards.pairing).key else _WindowReading(work, is_first=not card.rounds)
    allow = _allowance(work) if work.mapping.readiness.max_lag else None
    fates = Counter[tuple[str, bool]]()
    for number in chunks:
        with work.ctx.store.read() as db:
            chunk = suspects.read(db, work.run.id, number)
        if keyless:
            keyless.meet(chunk)
        if PENDING not in chunk.fates:
            continue
        judged = keyless.judged(chunk, allow) if keyless else _judged_by_key(work, chunk, last_round, allow)
        endings = zip(judged.fates, judged.in_window, strict=True)
        fates.update(compress(endings, [fate == PENDING for fate in chunk.fates]))
        if AGREED in judged.fates:
            judged = Chunk.of(suspect for suspect in judged if suspect.fate != AGREED or suspect.prior)
        with work.write() as db:
            suspects.save(db, work.run.id, number, judged)
    if keyless and not (card.standing or fates[OPEN, True]) and (new := keyless.new_suspects(last_round)):
        fates.update((suspect.fate, True) for suspect in new)
        with work.write() as db:
            suspects.save(db, work.run.id, max(chunks) + 1, Chunk.of(new))
    _record_round(work, card, fates)


def _judging(chunk: Chunk, ending: Ending, allow: Ending | None) -> Chunk:
    judged = (lambda suspect: allow(ending(suspect))) if allow else ending
    return Chunk.of(judged(suspect) if suspect.fate == PENDING else suspect for suspect in chunk)


def _all_standing(chunk: Chunk, allow: Ending | None) -> Chunk:
    return _judging(chunk, lambda suspect: suspect.ends(OPEN), allow) if allow else chunk.standing()


def _judged_by_key(work: Work, chunk: Chunk, last_round: bool, allow: Ending | None) -> Chunk:
    pending = chunk.rows.among([fate == PENDING for fate in chunk.fates])
    if work.comparison.are_unchanged(pending):
        return _all_standing(chunk, allow)
    readings = read_again(work.comparison, pending.fields["key"])
    return _judging(chunk, lambda suspect: judge(suspect, readings.get(suspect.row.key), last_round), allow)


def _allowance(work: Work) -> Ending:
    """Under `max_lag`, a change that may not be due in the target yet is in flight, however long it has stood still."""
    card, now = earlier(work.cards.window), work.ctx.clock()
    due = card.planned_at - earlier(work.mapping.readiness.max_lag)
    with work.ctx.store.read() as db:
        runs_since_due = runs.verdicts_since(db, work.run, due)
    may_have_left_lately = card.watermark_before is not None  # a delete has no time, but it came after the last run
    if not may_have_left_lately and work.mapping.watermark and not earlier(work.cards.pairing).key:
        # Without a key, the target's copy of a row that has just changed looks like a row that was deleted.
        may_have_left_lately = too_new(work.comparison.highest_watermark("source", to_text(now)), due, now)

    def may_be_young(row: Difference) -> bool:
        if row.kind == Mismatch.MISSING_IN_SOURCE:
            return may_have_left_lately
        return row.source_watermark != row.target_watermark and too_new(row.source_watermark, due, now)

    return lambda suspect: allow_lag(suspect, runs_since_due) if may_be_young(suspect.row) else suspect


class _WindowReading:
    """A keyless row cannot be looked up, so the whole window is read again, unless hashes show no change."""

    def __init__(self, work: Work, is_first: bool) -> None:
        plan, comparison = earlier(work.cards.plan), work.comparison
        with work.ctx.store.read() as db:
            proof = runs.proof(db, work.run.id)
        self._unchanged = is_first and comparison.still_differ_by(earlier(work.cards.diff).imbalance, plan, proof)
        self._rows: dict[str, Difference] = {}
        if not self._unchanged:
            diff = comparison.diff(plan, comparison.prove(plan))
            self._rows = {row.key: row for batch in batches_of(work, diff) for row in batch}
            self._truncated = diff.keys_truncated
        self._unmet = set(self._rows)

    def judged(self, chunk: Chunk, allow: Ending | None) -> Chunk:
        def ending(suspect: Suspect) -> Suspect:
            return judge_keyless(suspect, self._rows.get(suspect.row.key, suspect.row if self._truncated else None))

        return _all_standing(chunk, allow) if self._unchanged else _judging(chunk, ending, allow)

    def meet(self, chunk: Chunk) -> None:
        self._unmet.difference_update(compress(chunk.rows.fields["key"], [fate != AGREED for fate in chunk.fates]))

    def new_suspects(self, last_round: bool) -> list[Suspect]:
        """A suspect that has gone may not have arrived: it may have changed into one of these."""
        fate = IN_FLIGHT if last_round else PENDING
        return [Suspect(row, fate) for key, row in self._rows.items() if key in self._unmet]


def _record_round(work: Work, card: RecheckCard, fates: Counter[tuple[str, bool]]) -> None:
    pending, resolved = (fates[fate, True] + fates[fate, False] for fate in (PENDING, AGREED))
    changes = {
        "rounds": card.rounds + 1,
        "pending": pending,
        "resolved": card.resolved + fates[AGREED, True],
        "standing": card.standing + fates[OPEN, True],
        "position": position_now(work) if pending else None,
        "read_at": work.ctx.clock(),
    }
    with work.write() as db:
        work.keep(db, recheck=card.model_copy(update=changes))
        counts = {"rechecked": card.pending, "resolved": resolved, "pending": pending}
        work.decide(db, "rechecked", round=card.rounds + 1, by_position=card.position is not None, **counts)
