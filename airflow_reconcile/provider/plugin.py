"""The Airflow plugin. Every Airflow process imports it, so it loads nothing heavy."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from airflow_reconcile.provider import listeners
from airflow_reconcile.provider.links import MOUNT, TAG
from airflow_reconcile.provider.priority import RunPriority


def _view(destination: str, route: str, page: str, **more: Any) -> Any:
    """The addresses are relative, so that a base_url prefix is kept."""
    icons = {"icon": f"{MOUNT}/static/icon.svg", "icon_dark_mode": f"{MOUNT}/static/icon-dark.svg"}
    return {
        "name": "Reconcile",
        "href": f"{MOUNT}/{page}",
        "destination": destination,
        "url_route": route,
        **icons,
        **more,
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
        tab = {"applies_to": {"dag.tags.name": [TAG]}}
        self.external_views = [
            _view("nav", MOUNT, "", nav_top_level=True),
            _view("dag", f"{MOUNT}-dag", "runs?dag_id={DAG_ID}", **tab),
            _view("dag_run", f"{MOUNT}-dag-run", "dag-run?dag_id={DAG_ID}&dag_run_id={RUN_ID}", **tab),
        ]
        self.listeners = [listeners]
        self.priority_weight_strategies = [RunPriority]
