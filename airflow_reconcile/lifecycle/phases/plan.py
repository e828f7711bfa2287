"""Checks the schemas against the baseline, chooses the window, and plans the proof."""

from sqlalchemy import Connection

from airflow_reconcile.lifecycle.events import Kind
from airflow_reconcile.lifecycle.work import Work, earlier
from airflow_reconcile.model import windows
from airflow_reconcile.model.cards import SchemaCard, WindowCard
from airflow_reconcile.model.definition import digest
from airflow_reconcile.model.errors import Refusal
from airflow_reconcile.model.results import ROLES, Pairing, Plan
from airflow_reconcile.model.state import Baseline
from airflow_reconcile.model.status import VERDICTS, Overlay, Reason, Status
from airflow_reconcile.model.verdict import caveats
from airflow_reconcile.store import mappings, runs, tables


def plan_run(work: Work) -> None:
    pairing = _check_schemas(work)
    if pairing is None:
        return
    choice, card = _choose_window(work, pairing)
    plan = work.comparison.plan(choice.window, guard=choice.guard)
    with work.write() as db:
        work.keep(db, window=card, plan=plan)
        start, end = (choice.window.start, choice.window.end) if choice.window else (None, None)
        work.update(db, window_mode=choice.mode, window_start=start, window_end=end, progress=0.0)
        _record_plan(work, db, choice, plan)


def _check_schemas(work: Work) -> Pairing | None:
    """Returns None if that ended the run."""
    from airflow_reconcile.lifecycle import drift  # pairing is slow to import

    with work.ctx.store.read() as db:
        state = mappings.state(db, work.run.mapping)
    objects = earlier(work.cards.definition).objects
    known = state.baseline.types if state.baseline and state.baseline.objects == objects else {}
    schemas = dict(zip(ROLES, work.ctx.comparison().schemas(), strict=True))
    card = drift.check_drift(work.mapping, known, schemas, state.pairing.key if state.pairing else ())
    unverifiable = bool(card.unverified) and work.mapping.on_unverifiable_schema == "halt"
    drifted = any(change.effect == "halts" for change in card.changes)
    if drifted or unverifiable:
        with work.write() as db:
            _record_schemas(work, db, card, first_run=not known, halted=True)
            reason = None if drifted else Reason.SCHEMA_UNVERIFIED
            work.end(db, status=Status.SCHEMA_DRIFT_ERROR, reason=reason, message=" ".join(caveats(card)))
        return None
    card = drift.without_new_columns(card, _incomparable_newcomers(work, card))
    comparison = work.ctx.comparison(card.left_out)
    pairing = comparison.pairing()
    found = {"scd_violations": comparison.scd_violations(), "reduced_fidelity": tuple(comparison.reduced_fidelity())}
    with work.write() as db:
        _record_schemas(work, db, card.model_copy(update=found), first_run=not known, halted=False)
        _record_scd(work, db)
        work.keep(db, pairing=pairing)
        if not card.changes:  # else the baseline stands as it is, and so does a review that someone has just accepted
            types = {**known, **drift.verified_types(schemas)}
            mappings.save(db, state.name, baseline=Baseline(objects=objects, types=types))
        mappings.save(db, state.name, pairing=pairing)
    return pairing


def _incomparable_newcomers(work: Work, card: SchemaCard) -> list[str]:
    """A new column never halts a run, not even one whose partner's type it cannot be compared with."""
    new = [change.column for change in card.changes if (change.side, change.effect) == ("source", "compared")]

    def pairs_with(*kept: str) -> bool:
        try:
            work.ctx.comparison(tuple(sorted({*card.left_out, *new} - {*kept}))).pairing()
        except Refusal:
            return False
        return True

    return [] if not new or pairs_with(*new) else [name for name in new if not pairs_with(name)]


def _record_schemas(work: Work, db: Connection, card: SchemaCard, *, first_run: bool, halted: bool) -> None:
    work.keep(db, schemas=card)
    work.update(db, drift=bool(card.changes), review_pending=bool(card.changes))
    counts = {"changes": len(card.changes), "left_out": len(card.left_out), "unverified_sides": len(card.unverified)}
    work.decide(db, "drift_checked", first_run=first_run, halted=halted, **counts)
    under_review = mappings.state(db, work.run.mapping).schema_changes or ()
    if card.changes != under_review:
        mappings.save(db, work.run.mapping, schema_changes=card.changes or None)
    if not set(card.changes) <= set(under_review):
        work.announce(Kind.SCHEMA_REVIEW)


def _record_scd(work: Work, db: Connection) -> None:
    if not (work.mapping.source.scd or work.mapping.target.scd):
        return
    violations = earlier(work.cards.schemas).scd_violations
    work.decide(db, "scd_checked", violations=sum(violations.values()))
    if violations:
        run = tables.runs.c
        last = runs.newest(db, run.mapping == work.run.mapping, run.status.in_(VERDICTS))
        if not (last and Overlay.SCD_INVARIANT_VIOLATED in last.overlays):
            work.announce(Kind.SCD_VIOLATED)


def _choose_window(work: Work, pairing: Pairing) -> tuple[windows.Choice, WindowCard]:
    with work.ctx.store.read() as db:
        scope = mappings.scope(db, work.run.mapping, work.run.scope)
    columns = sorted(
        (column.source, column.target, column.source_type, column.target_type) for column in pairing.columns
    )
    signature = digest([earlier(work.cards.definition).signature, pairing.key, columns])
    changed = scope.signature not in (None, signature)
    is_time = bool(work.mapping.watermark) and work.comparison.watermark_is_time()
    windows.check_kind(windows.fixed_window(work.mapping, work.run), is_time)
    noted, now = earlier(work.cards.readiness), work.ctx.clock()
    choice = windows.choose_window(windows.Situation(work.mapping, work.run, scope, noted, changed, is_time, now))
    before = None if changed else scope.watermark
    after = (noted.source_watermark or before) if choice.mode in windows.MOVING_MODES else before
    marks = {"watermark_before": before, "watermark_after": after}
    return choice, WindowCard(
        mode=choice.mode, cause=choice.cause, signature=signature, supersedes=changed, planned_at=now, **marks
    )


def _record_plan(work: Work, db: Connection, choice: windows.Choice, plan: Plan) -> None:
    work.decide(
        db,
        "window_chosen",
        mode=choice.mode,
        cause=choice.cause,
        depth=work.run.depth,
        span_seconds=windows.span_seconds(choice.window),
        delete_guard=plan.guard,
    )
    for side in plan.self_check_failed:
        work.decide(db, "self_check_failed", side=side)
    work.decide(
        db,
        "proof_planned",
        source_path=plan.source_path,
        target_path=plan.target_path,
        partitions=plan.partitions,
        buckets=plan.buckets.count,
        key_ranges=plan.buckets.width is not None,
    )
