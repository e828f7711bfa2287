"""How Airflow's pages lead to ours, and how we know our DAGs and tasks among Airflow's."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import urlencode

from airflow.sdk import BaseOperatorLink, conf

if TYPE_CHECKING:
    from airflow.sdk import BaseOperator
    from airflow.sdk.types import TaskInstanceKey

MOUNT = "reconcile"
TAG = "reconcile"  # the DAGs that carry it get the Reconcile tabs
BY_API = "reconcile_by_api"  # in the `conf` of a DAG run that Airflow's REST API started
RUN_TASKS = frozenset(
    {"ReadinessSensor", "PlanOperator", "ProofOperator", "DiffOperator", "RecheckSensor"}
    | {"VerdictOperator", "ReconcileOperator"}
)


def page_url(path: str) -> str:
    """Absolute where `[api] base_url` is."""
    base = conf.get("api", "base_url", fallback="") or ""
    return f"{base.rstrip('/')}/{MOUNT}/{path}"


class RunLink(BaseOperatorLink):
    """The button on a task that opens its run."""

    name = "Reconcile run"

    def get_link(self, operator: BaseOperator, *, ti_key: TaskInstanceKey) -> str:
        if run := getattr(operator, "reconcile_run", None):
            return page_url(f"runs/{run.id}")
        return page_url("dag-run?" + urlencode({"dag_id": ti_key.dag_id, "dag_run_id": ti_key.run_id}))
