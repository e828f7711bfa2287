"""One try of a RepairOperator."""

import threading
from datetime import timedelta
from typing import Any

from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
from airflow.sdk import BaseOperator, Context

from airflow_reconcile.model.gate import gate
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.repair import Repair, RepairState
from airflow_reconcile.model.run import Run
from airflow_reconcile.model.status import COUNT_AS_ISSUES
from airflow_reconcile.provider.compat.sdk import AirflowFailException, AirflowSkipException, TaskDeferred
from airflow_reconcile.provider.compat.tasks import task_states
from airflow_reconcile.provider.connections import resolve
from airflow_reconcile.provider.execution.wiring import phase_of, probe
from airflow_reconcile.provider.store import open_store
from airflow_reconcile.repair import applying, planning
from airflow_reconcile.runs.context import Context as RunContext
from airflow_reconcile.store import mappings, repairs, runs


class TaskRepair:
    def __init__(self, task: BaseOperator, context: Context, mapping: TableMapping, hook: applying.Hook | None) -> None:
        self.task, self.ti, self.store = task, context["ti"], open_store()
        self.run, self._hook = self._verdict(mapping.name), hook
        mapping = planning.mapping_for(self.store, self.run.id, mapping)
        self._run_context = RunContext(self.store, mapping, resolver=resolve, probe=probe)

    def plan(self, delete_extra: bool | None) -> Repair | None:
        """The repair that an earlier try left unfinished, or else a new plan. None if there is no need of one."""
        with self.store.read() as db:
            unfinished = [repair for repair in repairs.of_run(db, self.run.id) if repair.live]
        if unfinished or self._is_sound():
            return next(iter(unfinished), None)
        who, by_hook = f"the DAG {self.ti.dag_id}", self._hook is not None
        with self._run_context as context:
            return planning.plan(context, self.run.id, who, delete_extra=delete_extra, by_hook=by_hook)

    def approve(self, repair_id: str, who: str) -> dict[str, Any]:
        applying.approve(self._run_context, repair_id, who)
        return self.apply(repair_id)

    def reject(self, repair_id: str, who: str) -> dict[str, Any]:
        return self.conclude(applying.reject(self._run_context, repair_id, who))

    def apply(self, repair_id: str) -> dict[str, Any]:
        with self._run_context as context:
            repair, wait, note = applying.apply(context, repair_id, self._hook, defers=True)
        if wait is None:
            return self.conclude(repair)
        self.task.log.info("Deferring for %.0f s: %s", wait, note)
        trigger = TimeDeltaTrigger(timedelta(seconds=wait))
        raise TaskDeferred(trigger=trigger, method_name="carry_on", kwargs={"repair_id": repair_id})

    def conclude(self, repair: Repair) -> dict[str, Any]:
        outcome = f"{repair.mapping}: {repair.label}. {repair.summary}"
        if repair.state is not RepairState.REPAIRED or not self._is_sound():
            self.ti.xcom_push("return_value", repair.to_json())
            raise AirflowFailException(f"{outcome} The target is not yet proven equal.")
        self.task.log.info("%s", outcome)
        return repair.to_json()

    def interrupt(self) -> None:
        threading.Thread(target=self._run_context.interrupt).start()

    def _is_sound(self) -> bool:
        """No issue is open, and nothing failed the run that writing rows cannot cure."""
        still_open = self.store.query(mappings.scope, self.run.mapping, self.run.scope).open_issues
        return not (still_open or self.run.too_few_rows or COUNT_AS_ISSUES.intersection(self.run.overlays))

    def _verdict(self, name: str) -> Run:
        """Of this DAG run, if tasks upstream reconcile the mapping; else the mapping's last."""
        ti = self.ti
        upstream = self.task.dag.get_task(ti.task_id).get_flat_relatives(upstream=True)
        ours = tuple(task.task_id for task in upstream if phase_of(task, name))
        states = set(task_states(ti.dag_id, ti.run_id, ours, -1).values())
        if states == {"skipped"}:
            raise AirflowSkipException("The run's tasks were skipped.")
        with self.store.read() as db:
            run = runs.find(db, ti.dag_id, ti.run_id, name) if ours else planning.last_verdict(db, name)
        if run is None or states == {"upstream_failed"} or (run.passed and "failed" in states):
            raise AirflowFailException(f"There is no verdict on {name} to repair from.")
        if not run.has_verdict:
            raise AirflowFailException(f"{gate(run).message} Without a verdict, nothing is repaired.")
        return run
