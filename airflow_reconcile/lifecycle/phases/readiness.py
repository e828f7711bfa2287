"""Waits until the target has caught up, and keeps the trail and the hold episode."""

from sqlalchemy import Connection

from airflow_reconcile.lifecycle.events import Kind
from airflow_reconcile.lifecycle.work import Wait, Work, earlier
from airflow_reconcile.model.cards import ReadinessCard
from airflow_reconcile.model.readiness import Evaluation, ToolLine
from airflow_reconcile.model.run import Trigger
from airflow_reconcile.model.status import Status
from airflow_reconcile.model.windows import fixed_window
from airflow_reconcile.readiness.evaluation import Occasion, evaluate
from airflow_reconcile.readiness.watermark import note
from airflow_reconcile.store import mappings

_TRAIL_ENDS = 100  # evaluations kept from each end of a longer trail
_UNATTENDED = (Trigger.SCHEDULED, Trigger.ASSET, Trigger.BACKFILL)


def await_readiness(work: Work) -> Wait | None:
    window = fixed_window(work.mapping, work.run)
    if work.run.bypass_readiness:
        _bypass(work)
        return None
    before = earlier(work.cards.readiness)
    occasion = Occasion(work.ctx.clock(), work.ctx.resolver, work.run.trigger in _UNATTENDED, window and window.end)
    evaluation = evaluate(work.mapping, work.comparison, occasion, before.state)
    with work.write() as db:
        _record(work, db, before, evaluation)
        _follow_episode(work, db, evaluation.ready)
        if evaluation.ready:
            return None
        if evaluation.wait_seconds is None:
            work.end(db, status=Status.READINESS_ERROR, reason=evaluation.reason, message=evaluation.message)
            return None
    return Wait(evaluation.wait_seconds, evaluation.message)


def _bypass(work: Work) -> None:
    card = ReadinessCard(tool_line=ToolLine.not_asked("readiness was bypassed"))
    if work.mapping.watermark:
        noted = note(work.comparison, work.ctx.clock(), work.mapping.readiness.max_lag)
        card = card.model_copy(update={"source_watermark": noted.source, "target_ahead": noted.target_ahead})
    with work.write() as db:
        work.keep(db, readiness=card)
        work.decide(db, "readiness_bypassed")


def _record(work: Work, db: Connection, before: ReadinessCard, evaluation: Evaluation) -> None:
    trail = (*before.trail, evaluation.entry)
    card = ReadinessCard(
        trail=trail[:_TRAIL_ENDS] + trail[_TRAIL_ENDS:][-_TRAIL_ENDS:],
        evaluations=before.evaluations + 1,
        tool_line=evaluation.tool_line,
        source_watermark=evaluation.window_end,
        target_ahead=evaluation.target_ahead,
        state=evaluation.state,
    )
    work.keep(db, readiness=card)
    if evaluation.ready:
        waited = int((trail[-1].at - trail[0].at).total_seconds())
        work.decide(db, "ready", evaluations=card.evaluations, waited_seconds=waited)
    elif not before.trail or before.trail[-1].reason != evaluation.reason:
        work.decide(db, "not_ready", reason=evaluation.reason, evaluations=card.evaluations)


def _follow_episode(work: Work, db: Connection, ready: bool) -> None:
    """An episode spans consecutive held runs. One that lasts gets one warning, and one all-clear."""
    state, now = mappings.state(db, work.run.mapping), work.ctx.clock()
    since = None if ready else state.hold_since or now
    warned = since is not None and (state.hold_warned or now - since >= work.mapping.readiness.alert_after)
    if (since, warned) != (state.hold_since, state.hold_warned):
        mappings.save(db, state.name, hold_since=since, hold_warned=warned)
    if warned != state.hold_warned:
        work.announce(Kind.HOLD_WARNING if warned else Kind.ALL_CLEAR)
