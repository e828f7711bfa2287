"""Takes the diff's causes to the verdict: counted over the differences that stood, and marked on their issues."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress

from sqlalchemy import Connection

from airflow_reconcile.causes.explaining import explained_recheck
from airflow_reconcile.model.amounts import Amounts
from airflow_reconcile.model.causes import KEYS_SHOWN, Cause, Pattern, numbered
from airflow_reconcile.model.errors import Fault, Refusal
from airflow_reconcile.model.history.bulk import Shape
from airflow_reconcile.model.history.causes import Explanation, Standing, inherited, mark_of
from airflow_reconcile.model.judging import attribution
from airflow_reconcile.model.judging.attribution import Attribution
from airflow_reconcile.model.judging.suspects import AGREED, IN_FLIGHT, OPEN, Chunk, Prior, Suspect, Tally
from airflow_reconcile.model.judging.verdict import Findings
from airflow_reconcile.model.results import Differences
from airflow_reconcile.runs.phases.unlisted import suspect_chunks
from airflow_reconcile.runs.work import Work, required
from airflow_reconcile.store import causes, evidence, mappings, runs

Version = tuple[str | None, ...]
_VERSION = "key", "source_digest", "target_digest"
_MOST_DRIFT = 0.01  # in a cause's rows since the diff, before its condition is no longer believed
_MOST_READ_AGAIN = 100_000  # rows


class Explainer:
    """Of one verdict. It may read the sides as it is made, so make it before the verdict's transaction."""

    def __init__(self, work: Work) -> None:
        self._work, found = work, work.ctx.store.query(causes.found, work.run.id)
        again = _explained_again(work, found)
        self._found, self._anew = again[0] if again else found, again and again[1]
        self._attribution = Attribution(self._found.causes)
        self._marks = lru_cache(maxsize=4096)(self._marks_of)
        self._mark: dict[str, str] = {}  # by signature
        self._before: Sequence[Standing] = ()

    def explained(self, chunk: Chunk) -> Chunk:
        """With the causes that were found last."""
        if self._anew is None:
            return chunk
        return _with_causes(chunk, [self._anew.get(version) for version in chunk.rows.pick(*_VERSION)])

    def marked(self, chunk: Chunk) -> Chunk:
        """With the marks that issues hold. One that the diff did not meet keeps its own, until its row changes."""
        rows = chunk.rows.pick("kind", "columns", "causes", "source_digest", "target_digest", "gist")
        marks = [
            prior.causes if prior and not row[2] and _still_stands(prior, *row[3:]) else self._marks(*row[:3])
            for row, prior in zip(rows, chunk.priors, strict=True)
        ]
        return _with_causes(chunk, marks)

    def marks_of(self, shape: Shape) -> str:
        return self._marks(shape.kind, shape.columns, shape.causes)

    def _marks_of(self, kind: str, columns: str, signatures: str | None) -> str:
        own = self._attribution.of(kind, columns, signatures)
        self._mark |= {cause.signature: self._mark_of(cause) for cause in own if cause.signature not in self._mark}
        return json.dumps(sorted({self._mark[cause.signature] for cause in own}), separators=(",", ":"))

    def _mark_of(self, cause: Cause) -> str:
        """The diff made its causes' marks before it hid their values."""
        found = next((each for each in self._found.causes if each.signature == cause.signature), None)
        return (found and self._found.marks.get(found.id)) or mark_of(found or cause)

    def save(self, db: Connection, findings: Findings) -> None:
        """The causes and the evidence. The scope's causes then await `issues.recount`, and after it `settle`."""
        recheck, run_id = required(self._work.report.recheck), self._work.run.id
        unlisted = attribution.within(self._found.unlisted, recheck.unlisted, recheck.unlisted_columns)
        unknown = attribution.of_unknown_rows(recheck.unexplained)
        counted = attribution.added(self._attribution.count(findings.tally), [*unlisted, *unknown])
        with_tolerated = self._attribution.count(findings.tally.plus(findings.tolerated))
        stood = {cause.signature: cause.rows for cause in attribution.added(with_tolerated, [*unlisted, *unknown])}
        judged = numbered(self._as_it_stood(each, stood[each.signature], findings) for each in counted)
        marks = {cause.id: self._mark_of(cause) for cause in judged}
        amounts = self._amounts(findings)
        causes.save(db, run_id, Explanation(causes=judged, spread=self._found.spread, amounts=amounts, marks=marks))
        evidence.save(db, run_id, findings.evidence, judged)
        self._before = self._stored_standing(db)
        self._save_standing(db, self._standing(set(marks.values())))

    def _amounts(self, findings: Findings) -> Amounts:
        """Without the rows that were lag, or else with their number."""
        amounts, recheck = self._found.amounts, required(self._work.report.recheck)
        left = findings.tally.counts.plus(findings.tolerated.counts).plus(recheck.unlisted).differing_rows
        if not left:
            return amounts.after_recheck(Amounts())
        lagging = required(self._work.report.diff).counts.differing_rows - left if self._anew is None else 0
        return amounts.model_copy(update={"lagging": max(lagging, 0)})

    def _as_it_stood(self, cause: Cause, rows: int, findings: Findings) -> Cause:
        found = self._attribution.known.get(cause.signature, cause)
        changes: dict[str, object] = {}
        if cause.reach != "scattered" and _has_drifted(found, rows):
            changes |= {"reach": "scattered", "where": None, "summary": cause.rule, "hint": None}
        if cause.pattern is Pattern.UNEXPLAINED and cause.rows != found.rows:
            keys = [json.loads(each.row.key) for each in findings.evidence if self._is_of(cause, each)]
            changes["keys"] = tuple(keys[:KEYS_SHOWN])
        return cause.model_copy(update=changes)

    def _is_of(self, cause: Cause, suspect: Suspect) -> bool:
        own = self._attribution.of(suspect.row.kind, suspect.row.columns, suspect.row.causes)
        return suspect.fate == OPEN and any(each.signature == cause.signature for each in own)

    def _standing(self, counted: set[str]) -> list[Standing]:
        run, standing = self._work.run, {each.mark: each for each in self._before}
        for signature, mark in self._mark.items():
            cause = self._attribution.known[signature]
            new = Standing(
                mark=mark, pattern=cause.pattern, column=cause.column, since_run_id=run.id, since=run.requested_at
            )
            standing.setdefault(mark, new)
        return [
            each.model_copy(update={"run_id": run.id}) if each.mark in counted else each for each in standing.values()
        ]

    def settle(self, db: Connection) -> None:
        if self._before:
            self._save_standing(db, inherited(self._before, self._stored_standing(db)))

    def _stored_standing(self, db: Connection) -> Sequence[Standing]:
        return mappings.scope(db, self._work.run.mapping, self._work.run.scope).causes or ()

    def _save_standing(self, db: Connection, standing: Sequence[Standing]) -> None:
        if standing:
            mappings.save_scope(db, self._work.run.mapping, self._work.run.scope, causes=standing)


def _explained_again(work: Work, found: Explanation) -> tuple[Explanation, dict[Version, str | None]] | None:
    """Where lag has taken part of a cause, what is left may have another condition, or at last show one."""
    recheck = required(work.report.recheck)
    if recheck.is_as_diffed or found.unlisted or not (found.causes and required(work.report.pairing).key):
        return None
    tally, keys, known = Tally(), list[str](), Attribution(found.causes)
    for _, chunk in suspect_chunks(work):
        stood = [fate != AGREED and inside for fate, inside in zip(chunk.fates, chunk.in_window, strict=True)]
        tally.add(chunk.rows, stood)
        keys += compress(chunk.rows.fields["key"], stood)
        if len(keys) > _MOST_READ_AGAIN:
            return None
    if not any(_has_drifted(known.known[each.signature], each.rows) for each in known.count(tally)):
        return None
    try:
        proof = work.ctx.store.query(runs.proof, work.run.id)
        diff = explained_recheck(work.comparison, required(work.report.plan), proof, keys)
        anew = {row[:-1]: row[-1] for batch in diff.batches() for row in batch.pick(*_VERSION, "causes")}
    except (Fault, Refusal):  # the verdict needs no more of the sides, and a cause must not keep it back
        return None
    amounts = found.amounts.after_recheck(diff.amounts)
    return Explanation(causes=diff.causes, spread=diff.spread, amounts=amounts, marks=diff.marks), anew


def _has_drifted(found: Cause, rows: int) -> bool:
    return abs(rows - found.rows) > found.rows * _MOST_DRIFT


def _with_causes(chunk: Chunk, texts: Sequence[str | None]) -> Chunk:
    return replace(chunk, rows=Differences(chunk.rows.fields | {"causes": texts}))


def _still_stands(prior: Prior, source: str | None, target: str | None, gist: int | None) -> bool:
    is_same = (source, target) == (prior.source_digest, prior.target_digest)
    return prior.state != IN_FLIGHT and (is_same or prior.has_gist(gist))
