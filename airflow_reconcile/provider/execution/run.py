"""One try of one task: finds or opens its run, and takes it through its phases."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from airflow.sdk import Context

from airflow_reconcile.model.errors import Cancelled, Category, Family, Fault, ReconcileError, Refusal, WrongState
from airflow_reconcile.model.gate import FailOn, gate
from airflow_reconcile.model.history.causes import without_values
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.masking import hidden_in_run
from airflow_reconcile.model.run import Phase, Request, Run
from airflow_reconcile.model.status import UNFINISHED, Activity, Reason, Status
from airflow_reconcile.notifications.delivery import deliver, deliver_digest
from airflow_reconcile.provider.base import RunTask, param_prefix
from airflow_reconcile.provider.compat.sdk import AirflowException, AirflowFailException, AirflowSkipException
from airflow_reconcile.provider.compat.tasks import task_states
from airflow_reconcile.provider.compat.threads import allow_threads
from airflow_reconcile.provider.connections import resolve
from airflow_reconcile.provider.execution.control import apply_retention
from airflow_reconcile.provider.execution.request import attempt_of, for_mapping, render, request_of, selection
from airflow_reconcile.provider.execution.telemetry import lineage, send_metrics
from airflow_reconcile.provider.execution.wiring import (
    follows_a_plan,
    found_among,
    probe,
    stopped_by_upstream,
    tasks_of_the_run,
    upstream_digest,
)
from airflow_reconcile.provider.params import read_parameters
from airflow_reconcile.provider.store import open_store
from airflow_reconcile.runs.accepting import end_expired
from airflow_reconcile.runs.context import Context as RunContext
from airflow_reconcile.runs.context import Liveness, StoreContext
from airflow_reconcile.runs.discovery import expand
from airflow_reconcile.runs.driver import Outcome, advance
from airflow_reconcile.runs.holds import held_watermarks
from airflow_reconcile.runs.opening import open_group, open_run, record_failure, stored_mapping
from airflow_reconcile.runs.reaper import reap_as
from airflow_reconcile.store import causes, mappings, runs

_LOG_EVERY = 30  # seconds


@contextmanager
def task_errors() -> Iterator[None]:
    """Around a task's work. Turns our errors into Airflow's, without their `detail` or cause, which may hold values."""
    allow_threads()
    try:
        yield
    except (Refusal, WrongState) as refusal:
        raise AirflowFailException(refusal.message) from None
    except ReconcileError as error:
        raise AirflowException(error.message) from None


def open_declared_group(context: Context, mapping_name: str) -> str | None:
    """The id of the group run, if the DAG lists the mapping among others."""
    chosen = selection(context)
    for name, members in getattr(context["dag"], "mapping_groups", {}).items():
        if mapping_name in members:
            some = [each for each in members if not chosen or each in chosen]
            return open_group(
                open_store(), name, members, request_of(context), chosen=None if some == members else some
            )
    return None


class TaskRun:
    def __init__(self, task: RunTask, context: Context) -> None:
        self.task, self.context, self.mapping = task, context, task.mapping
        ti = context["ti"]
        self.attempt = attempt_of(ti)
        self.map_index = self.attempt.map_index if task.partition is None else -1  # partitions share their run
        self.task_ids = tasks_of_the_run(task)
        self.is_last = self.task_ids[-1] == ti.task_id
        if self.is_last and task.partition is not None:
            raise Refusal(Family.OTHER, "A partition's proof is no verdict: put a VerdictOperator after it.")
        # Where no gate follows, the last task is the gate, or its success would pass for a proof.
        self.phase = Phase.VERDICT if self.is_last and task.phase is not Phase.READINESS else task.phase
        self._live: RunContext | None = None
        self._interrupted = False
        self._logged = ("", 0.0)
        chosen = selection(context)
        if chosen and not task.group_run_id and self.mapping.name not in chosen:
            raise AirflowSkipException("This DAG run is for other mappings.")
        self.store = open_store()

    def advance(self, run_id: str | None) -> Outcome:
        """`run_id` is given after a deferral."""
        run = self._get(run_id) if run_id else self._find_or_open()
        if not run.live or self._awaits_a_new_plan(run):
            return Outcome(run)
        # Until a restart, the run keeps to its mapping, though the DAG file or a template's value may change.
        self.mapping = stored_mapping(self.store, run.id)
        with self._run_context() as self._live:
            if self._interrupted:
                raise Cancelled
            return advance(self._live, run.id, self.phase, self.task.partition)

    def latest_id(self) -> str | None:
        run = self._find()
        return run.id if run else None

    def interrupt(self) -> None:
        """Called in a signal handler, which must not wait for a lock that the interrupted code holds."""
        self._interrupted = True
        if self._live:
            threading.Thread(target=self._live.interrupt).start()

    def publish(self, run: Run, so_far: Any) -> Any:
        """What a gate does beside its verdict. Returns the run's lineage, with that of the gate's runs `so_far`."""
        send_metrics(run)
        facets = lineage(self.mapping, run)
        if facets and so_far:
            facets.inputs[:0] = so_far.inputs
        apply_retention()
        return facets or so_far

    def report(self, run: Run, more_follow: bool = False) -> None:
        """To the task's log and its notifiers. If `more_follow`, the task has other runs to report."""
        if watermarks := held_watermarks(self.store, run, may_show_keys=False):  # viewers may read the log
            self.task.log.info("%s", watermarks)
        if run.counts.differing_rows and (why := without_values(self.store.query(causes.read, run.id).causes)):
            self.task.log.info("%s", why)
        routes = self.task.notifiers.routes(self.context)
        deliver(self.store, routes, run.mapping)
        if run.group_run_id and not (routes or run.live or more_follow):
            deliver_digest(self.store, (), run.group_run_id)  # no task sends a digest, and notices must not pile up

    def pass_the_gate(self, run: Run, fail_on: FailOn | None) -> Run:
        """Fails the task unless those downstream may go on. Returns the run, with the issues that are open now."""
        if run.has_verdict:  # a gate that is cleared must not repeat a pass once a later run has found issues
            end_expired(StoreContext(self.store))
            open_now = self.store.query(mappings.scope, run.mapping, run.scope).open_issues
            run = run.model_copy(update={"open_issues": max(run.open_issues, open_now)})
        # `fail_on` forgives the data's faults. A green gate must never hide that the load before it failed.
        passes, message = gate(run, None if run.reason == Reason.UPSTREAM_FAILED else fail_on)
        if not passes:
            self.context["ti"].xcom_push("return_value", self.summary(run))
            raise AirflowFailException(f"{message} {run.next_step}")
        self.task.log.info("%s", message)
        return run

    def summary(self, run: Run) -> dict[str, Any]:
        """For XCom, which viewers may read."""
        return hidden_in_run(run).to_json()

    def withdraw(self, run: Run) -> None:
        with self.store.write() as db:
            runs.remove(db, run)

    def partitions(self, run: Run) -> list[int]:
        plan = self.store.query(runs.report, run.id).plan
        return list(range(plan.partitions if plan else 1))

    def _find(self) -> Run | None:
        ti = self.context["ti"]
        return self.store.query(runs.find, ti.dag_id, ti.run_id, self.mapping.name, (ti.task_id, self.map_index))

    def _find_or_open(self) -> Run:
        ti, run = self.context["ti"], self._find()
        if self.task.phase is Phase.VERDICT and (ended := self._after_trouble(run)):
            return ended
        if run and run.id in self.task.begun and ti.try_number == 1 and run.activity is not Activity.QUEUED:
            return run  # as it stands: only a later try is asked to compare again
        if self.task_ids[0] == ti.task_id:
            return run if run and self._is_cancelled_for_this_try(run) else self._open_on_this_load(run)
        if run is None or run.activity is Activity.QUEUED or (run.status in UNFINISHED and ti.try_number > 1):
            return self._open()  # the first task was passed over, or was not cleared with this one
        return run

    def _open_on_this_load(self, earlier: Run | None) -> Run:
        """A run does not go on once the tasks before it have run again: its proof is of the old data."""
        begun = earlier is not None and earlier.live and earlier.started_at is not None and not earlier.awaits_restart
        if earlier and begun and earlier.upstream != self._upstream:
            message = "The tasks before it may have run again, so a new run takes its place."
            reap_as(StoreContext(self.store), earlier, Liveness.STOPPED, message)
            return self._open(afresh=True)
        return self._open(resuming=earlier is not None and earlier.live and earlier.activity is not Activity.QUEUED)

    @cached_property
    def _upstream(self) -> str | None:
        return upstream_digest(self.context["ti"], self.task_ids[0])

    def _awaits_a_new_plan(self, run: Run) -> bool:
        """A restart has discarded the plan that this partition was of. The task after the partitions makes another."""
        if self.task.partition is None or not follows_a_plan(self.task):
            return False
        return self.store.query(runs.report, run.id).plan is None

    def _is_cancelled_for_this_try(self, run: Run) -> bool:
        """Opening it would restart it. A table that is found at run time can be cancelled before it has a task."""
        ti = self.context["ti"]
        while_starting = run.ended_at is not None and run.ended_at >= ti.start_date
        before_found = self.task.group_run_id is not None and ti.try_number == 1
        return run.status is Status.CANCELLED and (while_starting or before_found)

    def _after_trouble(self, run: Run | None) -> Run | None:
        """The gate runs however the tasks before it ended. Unless they all succeeded, no verdict stands for them."""
        ti = self.context["ti"]
        states = task_states(ti.dag_id, ti.run_id, self.task_ids[:-1], self.map_index)
        if not set(states.values()) <= {"success", "removed"}:
            first = states.get(self.task_ids[0] + (f"_{self.map_index}" if self.map_index >= 0 else ""))
        elif not (first := stopped_by_upstream(ti) if self.task.minds_upstream else None):
            return None
        if first == "skipped" and not (run and run.live):
            raise AirflowSkipException("The tasks before it were skipped.")
        if first in ("upstream_failed", "skipped"):
            return self._record(None)
        if run and run.live:
            with self._run_context() as ctx:
                return reap_as(ctx, run, Liveness.CRASHED)
        if run and not run.has_verdict:
            return run
        return self._record(Fault(Category.UNEXPECTED, "A task failed before it could open the run; see its log."))

    def _open(self, afresh: bool = False, resuming: bool = False) -> Run:
        try:
            template = self.task.mapping if resuming else self._current_mapping()
            self.mapping = render(template, self.context)
            parameters = read_parameters(self.context["params"], param_prefix(self.context["dag"]))
        except (Refusal, Fault) as error:
            return self._record(error)
        request = self._request().model_copy(update={"parameters": parameters, "upstream": self._upstream})
        with self._run_context() as opening:
            return open_run(opening, request, template, afresh)

    def _current_mapping(self) -> TableMapping:
        """A table that was found was given its mapping then, which a later try must not go by."""
        tables = found_among(self.task) if self.context["ti"].try_number > 1 else None
        if tables is None:
            return self.task.mapping
        for mapping in tables if isinstance(tables, list) else expand(tables, resolve):
            if mapping.name == self.task.mapping.name:
                return mapping
        home = "this group" if isinstance(tables, list) else f"'{tables.name}'"
        raise Refusal(Family.OBJECT, f"'{self.task.mapping.name}' is no longer a table of {home}.")

    def _record(self, error: ReconcileError | None) -> Run:
        with self._run_context() as recording:
            return record_failure(recording, self._request(), error)

    def _request(self) -> Request:
        request = request_of(self.context)
        group = self.task.group_run_id or open_declared_group(self.context, self.mapping.name)
        return for_mapping(request, self.mapping, task_ids=self.task_ids, map_index=self.map_index, group_run_id=group)

    def _get(self, run_id: str) -> Run:
        run = self.store.query(runs.get, run_id)
        if run is None:
            raise AirflowFailException(f"Run {run_id} has been deleted.")
        return run

    def _run_context(self) -> RunContext:
        return RunContext(
            self.store, self.mapping, resolver=resolve, probe=probe, progress=self._log_progress, attempt=self.attempt
        )

    def _log_progress(self, stage: str, done: int, total: int | None) -> None:
        last_stage, last_time = self._logged
        if stage != last_stage or time.monotonic() - last_time > _LOG_EVERY:
            self._logged = (stage, time.monotonic())
            self.task.log.info("%s%s", stage, f": {done:,} of {total:,}" if total else "")
