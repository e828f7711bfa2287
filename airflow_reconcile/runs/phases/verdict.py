"""Stores the status, the issues and the new watermark, in one transaction."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection

from airflow_reconcile.model import windows
from airflow_reconcile.model.history.bulk import Bulk, Shape
from airflow_reconcile.model.history.state import Scope
from airflow_reconcile.model.judging import accounting, verdict
from airflow_reconcile.model.judging.suspects import AGREED, IN_FLIGHT
from airflow_reconcile.model.judging.verdict import Findings
from airflow_reconcile.model.report import VerdictSection
from airflow_reconcile.model.results import Counts, Window
from airflow_reconcile.model.status import Status
from airflow_reconcile.runs.phases import sibling_scopes
from airflow_reconcile.runs.phases.causes import Explainer
from airflow_reconcile.runs.phases.coverage import record_coverage
from airflow_reconcile.runs.work import Work, required
from airflow_reconcile.store import bulk, issues, mappings, runs, suspects


def give_verdict(work: Work) -> None:
    recheck, schemas = required(work.report.recheck), required(work.report.schemas)
    too_few, empty = _too_few_rows(work), _nothing_compared(work)
    fixed = sibling_scopes.find_fixed(work)
    explainer = Explainer(work)
    with work.write() as db:
        scope = mappings.scope(db, work.run.mapping, work.run.scope)
        findings = _update_issues(work, db, scope, explainer)
        counts = _counts(work, findings)
        in_flight = findings.in_flight + recheck.unlisted_in_flight
        in_bulk = _marked_bulk(work, db, explainer)
        explainer.save(db, findings)
        window_open = _move_scope(work, db, scope, counts, findings, in_bulk.total())
        open_issues = issues.recount(db, work.run.mapping, work.run.scope)
        explainer.settle(db)
        _record(work, db, findings, window_open)
        overlays = verdict.overlays(schemas, empty, counts, recheck.accounted, findings.accepted, in_flight)
        equal = verdict.proves(overlays) and not (too_few or counts.differing_rows or open_issues)
        tolerated = findings.accepted + in_flight
        elsewhere = sibling_scopes.close_proven(work, db, fixed, equal and not tolerated)
        work.end(
            db,
            status=Status.FAIL_COUNT if too_few else _status(work, findings, counts, open_issues),
            overlays=overlays,
            counts=counts,
            counts_partial=not recheck.complete or recheck.unexplained.differing_rows > 0,
            too_few_rows=bool(too_few),
            open_issues=open_issues,
            resolved_issues=findings.prior.resolved + elsewhere.resolved + _resolved_in_bulk(work, scope, findings),
            accepted_issues=findings.accepted,
            superseded_issues=(scope.open_issues if required(work.report.window).supersedes else 0)
            + elsewhere.superseded,
            tolerated_rows=tolerated,
            older_rows=_older_rows(work, db, scope, tolerated + open_issues - counts.differing_rows),
            coverage=record_coverage(work, db, scope, equal),
            message=" ".join([*too_few, *_limits(work, findings, in_bulk), *verdict.caveats(schemas)]) or None,
        )
        if work.run.passed and not empty:
            mappings.save(db, work.run.mapping, last_passed_at=work.run.ended_at)


def _update_issues(work: Work, db: Connection, scope: Scope, explainer: Explainer) -> Findings:
    run, now, findings = work.run, work.ctx.clock(), Findings(work.mapping.diff_limit, work.mapping.issue_limit)
    if required(work.report.window).supersedes:
        issues.supersede(db, run, now)
    still_open = _in_flight_though_open(db, run.id, scope.bulk)
    for number in suspects.chunks(db, run.id):
        chunk = suspects.read(db, run.id, number).opened(still_open)
        chunk = explainer.marked(findings.add(explainer.explained(chunk)))
        issues.add(db, run, chunk, required(work.report.pairing).key, now)
        issues.mark_anew(db, run, chunk)
        issues.fill_digests(db, chunk)
        altered = [suspect for suspect in chunk if suspect.alters_prior] if any(chunk.priors) else []
        issues.resolve(db, run, [required(suspect.prior).id for suspect in altered if suspect.fate == AGREED], now)
        issues.refresh(db, run, [suspect for suspect in altered if suspect.fate != AGREED], now)
    issues.mark_recurring(db, run)
    return findings


def _in_flight_though_open(db: Connection, run_id: str, replaced: Bulk | None) -> set[str]:
    """Lag excuses no issue, and the run has taken the keys of the bulk that it replaces for new."""
    if not replaced:
        return set()
    chunks = (suspects.read(db, run_id, number) for number in suspects.chunks(db, run_id))
    keys = [each.row.key for chunk in chunks if IN_FLIGHT in chunk.fates for each in chunk if each.fate == IN_FLIGHT]
    return bulk.held(db, replaced.run_id, keys) if keys else set()


def _marked_bulk(work: Work, db: Connection, explainer: Explainer) -> Counter[Shape]:
    """Returns its keys."""
    if not required(work.report.recheck).unlisted.differing_rows:
        return Counter()
    bulk.mark(db, work.run.id, explainer.marks_of)
    return bulk.rows_by_shape(db, work.run.id)


def _resolved_in_bulk(work: Work, scope: Scope, findings: Findings) -> int:
    """At least, since new differences may have taken the place of others."""
    recheck = required(work.report.recheck)
    if required(work.report.window).supersedes:
        return 0
    doubtful = findings.new_issues + findings.in_flight + recheck.unlisted.differing_rows + recheck.unlisted_in_flight
    return max(scope.in_bulk - doubtful, 0) if recheck.complete and recheck.accounted else 0


def _counts(work: Work, findings: Findings) -> Counts:
    recheck = required(work.report.recheck)
    counts = work.run.counts.plus(findings.tally.counts).plus(recheck.unlisted).plus(recheck.unexplained)
    tolerated, explained = findings.tolerated.counts, recheck.accounted and recheck.complete
    all_known = required(work.report.plan).window is None or not (
        counts.differing_rows or findings.fates.keys() - {(AGREED, None)}
    )
    if not (explained and all_known) or recheck.unlisted_in_flight or required(work.report.schemas).scd_violations:
        return counts
    return accounting.with_lag_resolved(counts, accounting.surplus(counts.plus(tolerated)))


def _too_few_rows(work: Work) -> list[str]:
    rows, wanted = work.run.counts.source_rows, work.mapping.min_rows
    if (
        wanted and rows < wanted and work.run.window_mode != "data_interval"
    ):  # a data interval is the whole of its scope
        rows = work.comparison.count("source")
    return verdict.too_few_rows(rows, wanted)


def _nothing_compared(work: Work) -> bool:
    run = work.run
    if run.counts.source_rows or run.counts.target_rows:
        return False
    if run.window_mode == "incremental" and run.window_start and work.comparison.count("source"):
        return False  # its window holds only what is new
    had_rows = work.ctx.store.query(mappings.scope, run.mapping, run.scope).known_rows > 0
    expected = had_rows or bool(run.window_start or run.window_end)
    return verdict.nothing_compared(work.mapping, run.counts, lambda: expected or work.comparison.hides_rows())


def _older_rows(work: Work, db: Connection, scope: Scope, uncounted: int) -> int:
    """The rows outside the window, if the delete guard failed on them or `uncounted` differences may be theirs."""
    run = work.run
    if guards := [part for part in runs.proof(db, run.id).partitions if part.is_guard]:
        return guards[0].source.rows if uncounted > 0 or not guards[0].matches else 0
    return max(scope.known_rows - run.counts.source_rows, 0) if uncounted > 0 and run.window_start else 0


def _by_key(work: Work) -> bool:
    return bool(required(work.report.pairing).key) and work.run.depth == "full"


def _status(work: Work, findings: Findings, counts: Counts, open_issues: int) -> Status:
    window, recheck = required(work.report.window), required(work.report.recheck)
    unlisted = recheck.unlisted.plus(recheck.unexplained).differing_rows
    nothing_new = not findings.new_issues and not unlisted and recheck.complete
    moved = windows.has_moved(window.watermark_before, window.watermark_after)
    if window.mode == "incremental" and not moved and nothing_new:
        return verdict.no_new_data(findings.prior, open_issues)
    lagged = recheck.resolved or counts.target_rows != work.run.counts.target_rows
    return verdict.failure(counts, _by_key(work)) or (Status.PASS_RESOLVED_LAG if lagged else Status.PASS_CLEAN)


def _move_scope(work: Work, db: Connection, scope: Scope, counts: Counts, findings: Findings, in_bulk: int) -> bool:
    """Returns whether this run leaves its window open."""
    run, section, plan = work.run, required(work.report.window), required(work.report.plan)
    recheck, keyless = required(work.report.recheck), not required(work.report.pairing).key
    is_cut_short = not (recheck.complete or section.supersedes)
    older = scope.open_window if is_cut_short else windows.still_open(scope.open_window, section.mode, plan.window)
    # A keyless row's further copies share its issue.
    unlisted = recheck.unlisted.plus(recheck.unexplained).differing_rows + findings.unkept
    unlisted = counts.differing_rows - findings.open if keyless else unlisted
    unlisted += min(scope.unlisted_issues, recheck.unlisted_in_flight)  # they may be the same rows
    window_open = unlisted > 0 or (counts.differing_rows > 0 and not _by_key(work))
    changes: dict[str, Any] = {
        "label": required(work.report.definition).scope_label,
        "signature": section.signature,
        "watermark": section.watermark_after,
        "open_window": windows.widest(_doubtful_window(work, db), older) if window_open else older,
        "unlisted_issues": max(unlisted, scope.unlisted_issues if older else 0),
        "bulk": None,
    }
    if in_bulk:
        changes["bulk"] = Bulk(
            run_id=run.id,
            found_at=work.ctx.clock(),
            revision=issues.next_revision(db, run.mapping),
            rows=in_bulk,
            key_columns=required(work.report.pairing).key,
            closes_window=in_bulk >= unlisted and _by_key(work),
        )
    bulk.keep_only(db, run.mapping, run.scope, changes["bulk"] and changes["bulk"].run_id)
    if plan.guard or plan.window is None or plan.window.start is None:
        changes["last_guard_at"] = section.planned_at
    mappings.save_scope(db, run.mapping, run.scope, **changes)
    return window_open


def _doubtful_window(work: Work, db: Connection) -> Window:
    """Where the differences with unknown keys lie: anywhere at all, if the delete guard saw some."""
    window = required(work.report.plan).window
    guard_failed = any(part.is_guard and not part.matches for part in runs.proof(db, work.run.id).partitions)
    return Window(include_null=True) if window is None or guard_failed else window


def _record(work: Work, db: Connection, findings: Findings, window_open: bool) -> None:
    section = VerdictSection(
        column_counts=dict(findings.tally.columns + Counter(required(work.report.recheck).unlisted_columns)),
        prior=findings.prior,
        new_issues=findings.new_issues,
        accepted=findings.accepted,
        in_flight=findings.in_flight,
        window_open=window_open,
    )
    work.keep(db, verdict=section)
    if section.prior.rechecked:
        work.decide(db, "prior_issues", **section.prior.model_dump())


def _limits(work: Work, findings: Findings, in_bulk: Counter[Shape]) -> list[str]:
    diff, recheck, mapping = required(work.report.diff), required(work.report.recheck), work.mapping
    copies_in_bulk = sum(shape.copies * keys for shape, keys in in_bulk.items())
    unkept = findings.unkept or recheck.unlisted.differing_rows > copies_in_bulk
    is_empty = 0 in (diff.counts.source_rows, diff.counts.target_rows)
    kept = (
        "A side is empty, so only the first keys are kept, and"
        if is_empty
        else f"Only {mapping.issue_limit:,} keys are kept (`issue_limit`), so"
    )
    applied = {
        "This proof-only run stopped at its first differences; there may be more.": not diff.complete,
        f"Only {mapping.diff_limit:,} rows keep their values (`diff_limit`).": diff.evidence_truncated,
        f"{kept} the window stays open.": unkept,
        accounting.UNEXPLAINED: recheck.unexplained.differing_rows,
    }
    return [sentence for sentence, did in applied.items() if did]
