"""The Airflow plugin. Every Airflow process imports it, so it loads nothing heavy."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from airflow_reconcile.provider import listeners
from airflow_reconcile.provider.links import MOUNT, TAG
from airflow_reconcile.provider.priority import RunPriority


def _tab(destination: str, page: str) -> Any:
    return {
        "name": "Reconcile",
        "href": f"{MOUNT}/{page}",  # relative, so that a base_url prefix is kept
        "destination": destination,
        "url_route": f"reconcile-{destination.replace('_', '-')}",
        "applies_to": {"dag.tags.name": [TAG]},
    }


class _Pages:
    """Builds the web app on its first request: only the API server ever needs it."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        from airflow_reconcile.provider.api.app import serve

        await serve(scope, receive, send)


class ReconcilePlugin(AirflowPlugin):
    name = "reconcile"

    def __init__(self) -> None:
        self.fastapi_apps = [{"app": _Pages(), "url_prefix": f"/{MOUNT}", "name": "Reconcile"}]
        self.external_views = [
            {"name": "Reconcile", "href": f"{MOUNT}/", "destination": "nav", "url_route": MOUNT, "nav_top_level": True},
            _tab("dag", "runs?dag_id={DAG_ID}"),
            _tab("dag_run", "dag-run?dag_id={DAG_ID}&dag_run_id={RUN_ID}"),
        ]
        self.listeners = [listeners]
        self.priority_weight_strategies = [RunPriority]
