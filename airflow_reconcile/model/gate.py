"""Whether a run lets the tasks downstream of it go on."""

from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field, model_validator

from airflow_reconcile.model.settings.base import Settings, nearest
from airflow_reconcile.model.status import COUNT_AS_ISSUES, FAILS, ISSUES, PASSES, Status, Summary

_CLOSERS = frozenset({*Status, *COUNT_AS_ISSUES}) - PASSES - {Status.RUNNING}


def _closer(name: str) -> str:
    if name not in _CLOSERS:
        raise ValueError(f"'{name}' is not a failing status; the nearest is '{nearest(name, map(str, _CLOSERS))}'")
    return name


class FailOn(Settings):
    """Relaxes the gate. A bare list is read as `statuses`."""

    statuses: tuple[Annotated[str, AfterValidator(_closer)], ...] | None = Field(
        None, description="Only these statuses close the gate; by default all the failing ones do"
    )
    rows: int | None = Field(None, ge=0, description="Up to this many open issues leave the gate open")
    share: float | None = Field(None, ge=0, le=1, description="The same, as a share of the rows compared")

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, data: Any) -> Any:
        data = [data] if isinstance(data, str) else data
        return {"statuses": tuple(data)} if isinstance(data, list | tuple | set | frozenset) else data

    def tolerates(self, run: Summary) -> bool:
        """Whether the differing rows are within every limit that is set."""
        compared = max(run.counts.source_rows, run.counts.target_rows)
        limits = [limit for limit in (self.rows, self.share and self.share * compared) if limit is not None]
        return bool(limits) and not (run.counts_partial or run.too_few_rows) and run.open_issues <= min(limits)


class Gate(NamedTuple):
    passes: bool
    message: str


def _kinds_of_issue(run: Summary) -> frozenset[Status]:
    """A status names only the gravest difference in the window. Issues from earlier runs may be of any kind."""
    if run.status not in FAILS or run.open_issues > max(run.counts.differing_rows, 1):
        return ISSUES
    if run.status is Status.FAIL_COUNT and run.counts.changed_rows:
        return frozenset({Status.FAIL_COUNT, Status.FAIL_FIELD})
    return frozenset({run.status})


def gate(run: Summary, fail_on: FailOn | None = None) -> Gate:
    """Whether the tasks downstream of a run may go on."""
    fail_on = fail_on or FailOn()
    closers = _CLOSERS if fail_on.statuses is None else frozenset(fail_on.statuses)
    causes: set[str] = set(COUNT_AS_ISSUES.intersection(run.overlays))
    if not run.has_verdict:
        causes.add(run.status)
    elif run.data_failed and not fail_on.tolerates(run):
        causes |= _kinds_of_issue(run)
    passes = not run.live and closers.isdisjoint(causes)
    parts = [
        f"{run.mapping}: {run.display}.",
        run.message,
        f"Open issues: {run.open_issues:,}." if run.open_issues else None,
        "`fail_on` lets this pass." if passes and not run.passed else None,
    ]
    return Gate(passes, " ".join(filter(None, parts)))
