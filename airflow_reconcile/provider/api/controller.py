"""Starts, stops and clears tasks through Airflow's stable REST API, in process and as the calling user."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

import httpx
from anyio import from_thread
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import Request as HttpRequest

from airflow_reconcile.model.history.jobs import Job
from airflow_reconcile.model.run import Request, Run
from airflow_reconcile.provider import listeners
from airflow_reconcile.provider.compat import catalogue, triggering
from airflow_reconcile.provider.links import jobs_dag_id
from airflow_reconcile.provider.liveness import FINISHED, judge
from airflow_reconcile.provider.params import SELECTION, as_conf
from airflow_reconcile.provider.priority import new_dag_run_id
from airflow_reconcile.runs.context import Liveness
from airflow_reconcile.web.ports import Declared, HostError

_FORWARDED = ("authorization", "cookie", "referer")  # by the last, Airflow tells a page's request from a program's
_NO_JOBS_DAG = (
    f"A task of the DAG {jobs_dag_id()} does this, and Airflow has no such DAG. Add a file to the dags folder with "
    "`from airflow_reconcile import JobsDag` and `dag = JobsDag()`."
)

log = logging.getLogger(__name__)


class AirflowController:
    def __init__(self, airflow_app: Any, request: HttpRequest) -> None:
        self._app, self._request = airflow_app, request

    def declared(self) -> Sequence[Declared]:
        return [
            Declared(
                manifest.name,
                dag.dag_id,
                dag.paused,
                manifest.definition,
                manifest.is_schema,
                not manifest.param_prefix,
            )
            for dag in catalogue.current_dags()
            for manifest, *_ in dag.entries
        ]

    def new_dag_run_id(self, priority: int) -> str:
        return new_dag_run_id(priority)

    def start(self, request: Request, mappings: Sequence[str]) -> None:
        manifests = [entry.manifest for dag in catalogue.current_dags(request.dag_id) for entry in dag.entries]
        if not manifests:
            raise HostError(409, f"The DAG {request.dag_id} no longer reconciles anything.")
        prefix = manifests[0].param_prefix
        conf = as_conf(request.parameters, request.notes, prefix)
        if mappings and not prefix:
            conf[SELECTION] = list(mappings)
        # With a logical date, as from Airflow's own form, `{{ ds }}` and the data interval have a value.
        body = {"dag_run_id": request.dag_run_id, "logical_date": request.requested_at.isoformat(), "conf": conf}
        self._call("POST", f"{_quoted(request.dag_id)}/dagRuns", body)

    def jobs_dag(self, dag_id: str | None) -> str:
        for name in dict.fromkeys(map(jobs_dag_id, (dag_id, None))):
            paused = triggering.is_paused(name)
            if paused:
                raise HostError(409, f"A task of the DAG {name} does this, and that DAG is paused. Unpause it first.")
            if paused is not None:
                return name
        raise HostError(409, _NO_JOBS_DAG)

    def start_job(self, job: Job) -> None:
        """Not as the user, whose right is on the mapping's DAG and has been checked."""
        try:
            triggering.trigger(job.dag_id, job.dag_run_id, job.requested_by)
        except Exception as error:
            log.exception("Could not start job %s", job.id)
            raise HostError(502, f"Airflow did not start the DAG {job.dag_id}; see the API server's log.") from error

    def stop(self, run: Run) -> None:
        """In one transaction, or the scheduler would start the gate. In order, as marking a task clears later ones."""
        entities = [{"task_id": task_id, "map_index": index, "new_state": "failed"} for task_id, index in _pending(run)]
        if not entities or catalogue.shares_its_task(run):  # that task sees the run end, and goes on with the others
            return
        actions = [{"action": "update", "entities": [entity], "action_on_non_existence": "skip"} for entity in entities]
        path = f"{_quoted(run.dag_id)}/dagRuns/{_quoted(run.dag_run_id)}/taskInstances"
        for error in self._call("PATCH", path, {"actions": actions})["update"]["errors"]:
            if error["status_code"] != 409:  # that task has just failed by itself
                raise HostError(error["status_code"], f"Airflow did not stop the run's tasks: {error['error']}")
        # Airflow 3.2 answers that request with success and marks nothing. A task left alive could restart the run.
        for task_id, index in _pending(run):
            try:
                self._call("PATCH", f"{path}/{_quoted(task_id)}/{index}", {"new_state": "failed"})
            except HostError as refusal:
                if refusal.status not in (404, 409):  # it has just been expanded, or has failed by itself
                    raise

    def resume(self, run: Run) -> None:
        """Names the skipped tasks too: cleared without them, a cancelled DAG run would turn green."""
        tasks = _tasks(run)
        self._clear(run, [task for task, state in tasks.items() if state != "success"] or list(tasks)[-1:])

    def repeat(self, runs: Sequence[Run]) -> None:
        self._clear(runs[0], [task for run in runs for task in _tasks(run)])

    def probe(self, run: Run) -> Liveness:
        try:
            return judge(run, catalogue.task_states_of(run)) if run.dag_id else Liveness.ALIVE
        except SQLAlchemyError:
            log.exception("Could not ask Airflow about run %s", run.id)
            return Liveness.ALIVE

    def _clear(self, run: Run, tasks: list[tuple[str, int]]) -> None:
        body = {
            "dag_run_id": run.dag_run_id,
            "task_ids": [task_id if index < 0 else [task_id, index] for task_id, index in tasks],
            "include_downstream": True,
            "only_failed": False,
            "run_on_latest_version": True,  # of a versioned bundle, so that a corrected mapping is the one that runs
            "dry_run": False,
        }
        self._call("POST", f"{_quoted(run.dag_id)}/clearTaskInstances", body)

    def _call(self, method: str, path: str, body: dict[str, Any]) -> Any:
        reply = from_thread.run(self._send, method, f"/api/v2/dags/{path}", body)
        if reply.is_error:
            is_json = reply.headers.get("content-type") == "application/json"
            why = reply.json().get("detail") if is_json else reply.reason_phrase
            raise HostError(502 if reply.is_server_error else reply.status_code, f"Airflow refused: {why}")
        return reply.json()

    async def _send(self, method: str, path: str, body: dict[str, Any]) -> httpx.Response:
        headers = [(name, value) for name, value in self._request.headers.items() if name in _FORWARDED]
        transport = httpx.ASGITransport(self._app, raise_app_exceptions=False)
        base = f"{self._request.url.scheme}://{self._request.url.netloc}{self._app.root_path}"
        token = listeners.cancelling.set(True)
        try:
            async with httpx.AsyncClient(transport=transport, base_url=base, headers=headers, timeout=None) as client:
                return await client.request(method, path, json=body)
        finally:
            listeners.cancelling.reset(token)


def _pending(run: Run) -> list[tuple[str, int]]:
    return [task for task, state in catalogue.task_states_of(run).tasks.items() if state not in FINISHED]


def _tasks(run: Run) -> Mapping[Any, str | None]:
    if tasks := catalogue.task_states_of(run).tasks:
        return tasks
    raise HostError(409, f"Airflow has no tasks for this run of {run.mapping}. Trigger a new one.")


def _quoted(identifier: str | None) -> str:
    return quote(identifier or "", safe="")
