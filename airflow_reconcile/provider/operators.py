"""The tasks that compare, and the gate."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Asset, AssetAlias, Context, TriggerRule

from airflow_reconcile.model.gate import FailOn, gate
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.run import Phase, Run
from airflow_reconcile.provider.base import RunTask, param_prefix
from airflow_reconcile.provider.compat.sdk import AirflowFailException, TaskDeferred
from airflow_reconcile.provider.links import Manifest

if TYPE_CHECKING:
    from airflow_reconcile.provider.execution.run import TaskRun


def clean_run_alias(name: str) -> AssetAlias:
    return AssetAlias(f"reconcile/{name}/clean")


class PhaseOperator(RunTask):
    """Takes a mapping's run through `phase`, doing any earlier phase that is left, and defers whenever it must wait."""

    _work: TaskRun | None = None

    def execute(self, context: Context) -> Any:
        return self.execute_complete(context, None)

    def execute_complete(self, context: Context, event: str | None) -> Any:
        """After a deferral, the `event` is the run's id."""
        from airflow_reconcile.provider.execution.run import TaskRun, task_errors

        with task_errors():
            work = TaskRun(self, context)
            return self.conclude(work, self._advance(work, event))

    def _advance(self, work: TaskRun, run_id: str | None, more_follow: bool = False) -> Run:
        """Defers if the run must wait."""
        from airflow_reconcile.provider.triggers import RunTrigger

        self._work = work
        run, wait, note = work.advance(run_id)
        self.reconcile_run = run
        work.report(run, more_follow)
        if wait is None:
            return run
        self.log.info("Deferring for %.0f s: %s", wait, note)
        trigger = RunTrigger(run.id, list(work.attempt), time.time() + wait, bool(self.notifiers))
        raise TaskDeferred(trigger=trigger, method_name="execute_complete")

    def on_kill(self) -> None:
        if self._work:
            self._work.interrupt()

    def conclude(self, work: TaskRun, run: Run) -> Any:
        """What the task returns once its phase is done, or the run has ended."""
        if not (run.live or run.has_verdict):
            raise AirflowFailException(gate(run).message)
        if work.phase is Phase.VERDICT:
            work.pass_the_gate(run, self.mapping.fail_on)
        return run.id


class PlanOperator(PhaseOperator):
    """Checks the schemas, chooses the window, and returns the partitions for `ProofOperator` to be mapped over."""

    phase = Phase.PLAN

    def conclude(self, work: TaskRun, run: Run) -> list[int]:
        super().conclude(work, run)
        return work.partitions(run)


class ProofOperator(PhaseOperator):
    """Fingerprints both sides inside their databases: one `partition`, or all of them."""

    phase = Phase.PROOF

    def __init__(self, mapping: TableMapping, *, partition: int | None = None, **kwargs: Any) -> None:
        super().__init__(mapping=mapping, **kwargs)
        self.partition = partition


class DiffOperator(PhaseOperator):
    """Finds the keys and cells that differ, in the buckets whose fingerprints do."""

    phase = Phase.DIFF


class VerdictOperator(PhaseOperator):
    """Stores the verdict, and fails without retry unless the tasks downstream may use the data.

    It runs however the tasks before it ended, to record that. `outlets` get their event only from a clean run.
    """

    phase = Phase.VERDICT
    _lineage: Any = None

    def __init__(
        self,
        mapping: TableMapping | dict[str, Any],
        *,
        fail_on: Any = None,
        outlets: Sequence[Asset | AssetAlias] | Asset | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(mapping=mapping, **{"trigger_rule": TriggerRule.ALL_DONE, **kwargs})
        self.minds_upstream = "trigger_rule" not in kwargs
        self._fail_on = None if fail_on is None else FailOn.model_validate(fail_on)
        given = [outlets] if isinstance(outlets, Asset) else list(outlets or ())
        # Airflow fires a static outlet on every success, amber ones too, so the events go through an alias.
        self.outlets = [alias for alias in given if isinstance(alias, AssetAlias)] or [
            clean_run_alias(self.mapping.name)
        ]
        self._assets = [asset for asset in given if isinstance(asset, Asset)]
        manifest = Manifest(self.definition, param_prefix(self.get_dag())).to_markdown()
        self.doc_md = "\n\n".join(filter(None, [self.doc_md, manifest]))

    @property
    def fail_on(self) -> FailOn | None:
        return self.mapping.fail_on if self._fail_on is None else self._fail_on

    @classmethod
    def partial(cls, **kwargs: Any) -> Any:
        return super().partial(**{"outlets": [clean_run_alias(kwargs["task_id"])], **kwargs})

    def conclude(self, work: TaskRun, run: Run) -> dict[str, Any]:
        summary = work.summary(run)
        self._lineage = work.publish(run, self._lineage)
        if work.pass_the_gate(run, self.fail_on).clean:
            for asset in (Asset(f"reconcile/{run.mapping}"), *self._assets):
                work.context["outlet_events"][self.outlets[0]].add(asset, {"run_id": run.id, **summary["counts"]})
        return summary

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        """OpenLineage calls this in a fork, where looking up a connection can hang, so the answer is ready made."""
        return task_instance.task._lineage  # older versions call this on the task as parsed, not on the copy that ran


class ReconcileOperator(VerdictOperator):
    """A whole run in one task, which defers whenever it waits.

    Only `find_tables` gives it the runs that it has `begun`, and `more` mappings, whose runs have passed there.
    """

    def __init__(
        self,
        mapping: TableMapping | dict[str, Any],
        *,
        begun: Sequence[str] = (),
        more: Sequence[dict[str, Any]] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(mapping=mapping, **kwargs)
        self.begun = begun
        self._mappings = [self.mapping, *map(TableMapping.model_validate, more)]
        self.tables_label = self.mapping.name + (f" and {len(more)} more" if more else "")

    def execute_complete(self, context: Context, event: str | None) -> Any:
        if len(self._mappings) == 1:
            return super().execute_complete(context, event)
        from airflow_reconcile.provider.execution.run import task_errors

        with task_errors():
            ended = sorted(self._one_by_one(context, event), key=lambda each: not each[1].passed)
            summaries = []
            for work, run in ended:
                self.mapping, self.reconcile_run = work.mapping, run
                summaries.append(self.conclude(work, run))
            self.reconcile_run = None  # so that its link leads to all of them
            return summaries

    def _one_by_one(self, context: Context, awaited: str | None) -> Iterator[tuple[TaskRun, Run]]:
        """A first try finds them ended. A later one compares them again: up to the `awaited` run, it already has."""
        from airflow_reconcile.provider.execution.run import TaskRun

        for mapping in self._mappings:
            self.mapping = mapping
            work = TaskRun(self, context)
            run_id = work.latest_id() if awaited else None
            awaited = None if run_id == awaited else awaited
            yield work, self._advance(work, run_id, more_follow=mapping is not self._mappings[-1])
        if awaited:
            raise AirflowFailException(f"Run {awaited} has been deleted, or another has taken its place.")
