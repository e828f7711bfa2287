"""Many mappings in one DAG run, rolled up."""

from datetime import datetime
from typing import Any

from airflow_reconcile.model.results import Record
from airflow_reconcile.model.run import Run
from airflow_reconcile.model.status import Status


class GroupRun(Record):
    id: str
    name: str
    dag_id: str | None
    dag_run_id: str | None
    requested_at: datetime
    mappings: tuple[str, ...]
    left_out: tuple[str, ...] | None = None  # what a whole schema's patterns keep from being compared
    runs: tuple[Run, ...]  # the newest of each mapping that has one
    abandoned: bool = False  # the tables without a run will never get one

    @property
    def total(self) -> int:
        return len(self.mappings)

    @property
    def done(self) -> int:
        return sum(not run.live for run in self.runs)

    @property
    def failed(self) -> int:
        return sum(not (run.live or run.passed or run.status is Status.SKIPPED) for run in self.runs)

    @property
    def not_passed(self) -> list[str]:
        passed = {run.mapping for run in self.runs if run.passed}
        return [name for name in self.mappings if name not in passed]

    @property
    def status(self) -> str:
        if any(run.live for run in self.runs) or (self.done < self.total and not self.abandoned):
            return "Running"
        endings = {run.status for run in self.runs if not run.passed}
        if not self.not_passed:
            return "Completed"
        if len(self.not_passed) < self.total:
            return "Partially failed"
        return {frozenset({Status.SKIPPED}): "Skipped", frozenset({Status.CANCELLED}): "Cancelled"}.get(
            frozenset(endings), "Failed"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            **self.model_dump(mode="json", exclude={"runs", "abandoned"}),
            "status": self.status,
            "tables": {"total": self.total, "done": self.done, "failed": self.failed},
            "runs": [{**run.to_json(), "match_percent": run.match_percent} for run in self.runs],
        }
