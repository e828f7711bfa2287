"""The task that finds a group's tables also compares the small ones, since a task costs more than they do.

A table that does not pass there gets its own task, which takes its run up and is its gate. Cancelling, restarting and
running again therefore work as for any other table. Those that passed share their gate tasks.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from airflow.sdk import Context

from airflow_reconcile.model.errors import Cancelled, Refusal
from airflow_reconcile.model.gate import gate
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.run import Run
from airflow_reconcile.model.status import UNFINISHED
from airflow_reconcile.model.templates import templates_of
from airflow_reconcile.provider.base import definition_of, param_prefix
from airflow_reconcile.provider.connections import resolve
from airflow_reconcile.provider.execution.request import attempt_of, for_mapping, render, request_of
from airflow_reconcile.provider.execution.wiring import probe, upstream_digest
from airflow_reconcile.provider.params import read_parameters
from airflow_reconcile.provider.store import open_store
from airflow_reconcile.runs.context import Context as RunContext
from airflow_reconcile.runs.opening import open_run
from airflow_reconcile.runs.quick import Job, QuickRuns, SharingResolver
from airflow_reconcile.store import runs

_LANES = 4
_SECONDS = 120.0  # for which the other tables' tasks may be kept waiting
_RUNS_A_GATE = 50  # Airflow gives itself five seconds to store all the Asset events of a task
_ABOUT_THE_TASK = re.compile(r"map_index|\btask(_id|_instance_key_str)?\b")


class SharedTask:
    def __init__(
        self, context: Context, gate_id: str, tables: Sequence[TableMapping], group_run_id: str | None
    ) -> None:
        self._context, self._tables, self._group_run_id = context, tables, group_run_id
        self._task: Any = context["task"]
        self._gate_id = gate_id
        self._store, self._resolver = open_store(), SharingResolver(resolve)
        timeout = self._task.execution_timeout
        self._quick = QuickRuns(self._lanes(), min(_SECONDS, timeout.total_seconds() / 4) if timeout else _SECONDS)
        self._interrupted = False

    def interrupt(self) -> None:
        self._interrupted = True
        self._quick.interrupt()

    def a_task_each(self) -> list[dict[str, Any]]:
        return [self._arguments([table], {}) for table in self._tables]

    def tasks(self) -> list[dict[str, Any]]:
        """Compares what it can, and returns the arguments of each task that is needed after this one."""
        unfinished = {table.name: run for table in self._tables if (run := self._unfinished(table))}
        begun = self._compare([table for table in self._tables if table.name not in unfinished])
        passed = [table for table in self._tables if _has_passed(begun.get(table.name))]
        tasks = [[table] for table in self._tables if not _has_passed(begun.get(table.name))]
        self._task.log.info("Passed in this task: %d. Left to tasks of their own: %d", len(passed), len(tasks))
        tasks += [passed[start : start + _RUNS_A_GATE] for start in range(0, len(passed), _RUNS_A_GATE)]
        self._hand_over(tasks, unfinished | begun)
        return [self._arguments(tables, begun) for tables in tasks]

    def _arguments(self, tables: Sequence[TableMapping], begun: Mapping[str, Run]) -> dict[str, Any]:
        first, *more = map(definition_of, tables)
        ids = [begun[table.name].id for table in tables if table.name in begun]
        return {"mapping": first, "more": more, "begun": ids, "group_run_id": self._group_run_id}

    def _lanes(self) -> int:
        """Whoever limits the tasks or the queries means to limit the load on the databases."""
        task = self._task
        limited = task.pool != "default_pool" or task.max_active_tis_per_dag or task.max_active_tis_per_dagrun
        if limited or any(table.max_queries for table in self._tables):
            return 1
        return int(min(_LANES, task.dag.max_active_tasks))

    def _unfinished(self, table: TableMapping) -> Run | None:
        """The run from an earlier try that is to go on, which is for the table's own task to see to."""
        ti = self._context["ti"]
        run = self._store.query(runs.find, ti.dag_id, ti.run_id, table.name)
        is_ours = run and set(run.task_ids) <= {ti.task_id, self._gate_id}
        return run if run and is_ours and (run.live or run.status in UNFINISHED) else None

    def _compare(self, tables: Sequence[TableMapping]) -> dict[str, Run]:
        begun = {}
        with closing(self._resolver), closing(self._quick.make(self._jobs(tables))) as left:
            for run in filter(None, left):
                self._task.log.info("%s: %s", run.mapping, "goes on in its own task" if run.live else run.display)
                begun[run.mapping] = run
        if self._interrupted:
            raise Cancelled
        return begun

    def _jobs(self, tables: Sequence[TableMapping]) -> list[Job]:
        """A refusal is left to the table's own task, which records it."""
        context, ti, jobs = self._context, self._context["ti"], list[Job]()
        fields = {"task_ids": (ti.task_id,), "group_run_id": self._group_run_id}
        request = request_of(context).model_copy(update={**fields, "upstream": upstream_digest(ti, ti.task_id)})
        for table in tables:
            if any(map(_ABOUT_THE_TASK.search, templates_of(table))):
                continue
            try:
                mapping = render(table, context)
                parameters = read_parameters(context["params"], param_prefix(context["dag"]))
            except Refusal:
                continue
            ctx = RunContext(self._store, mapping, resolver=self._resolver, probe=probe, attempt=attempt_of(ti))
            own = for_mapping(request, mapping, parameters=parameters)
            jobs.append((ctx, partial(open_run, ctx, own, table, afresh=True)))
        return jobs

    def _hand_over(self, tasks: Sequence[Sequence[TableMapping]], by_name: Mapping[str, Run]) -> None:
        with self._store.write() as db:
            for map_index, tables in enumerate(tasks):
                seen = [by_name[table.name] for table in tables if table.name in by_name]
                for run in filter(None, [runs.get(db, each.id) for each in seen]):
                    runs.save(db, run, task_ids=(self._gate_id,), map_index=map_index)


def _has_passed(run: Run | None) -> bool:
    return run is not None and run.passed and gate(run).passes
