"""A real Airflow for tests: scheduler, DAG processor, triggerer and API server."""

import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from airflow_reconcile.provider.demo.local_airflow import LocalAirflow
from tests.support.servers import PASSWORD

HEADER = """\
from datetime import datetime, timedelta
from airflow.sdk import DAG, task
from airflow_reconcile import ReconcileDag, ReconcileTaskGroup, Table, TableMapping
"""
FAB = "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"
CREATE_FAB_USERS = """
import sys
from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder

password, *roles = sys.argv[1:]
with get_application_builder() as builder:
    builder.sm.sync_roles()
    for name in roles:
        role = builder.sm.find_role(name.title()) or builder.sm.add_role(name.title())
        for action, resource in {"can_read": "Plugins"}.items():
            builder.sm.add_permission_to_role(role, builder.sm.create_permission(action, resource))
        assert builder.sm.add_user(name, name, name, f"{name}@example.org", role, password)
"""


class Airflow(LocalAirflow):
    """Use as a context manager. The users are `admin`, `op`, `user` and `viewer`, all with `password`."""

    roles = ("admin", "op", "user", "viewer")

    def __init__(self, *, auth="simple", prefix="", settings=None):
        quick = {
            "scheduler.scheduler_idle_sleep_time": 0.3,
            "workers.min_heartbeat_interval": 2,
            "core.dagbag_import_timeout": 180,
            "dag_processor.dag_file_processor_timeout": 240,
            "dag_processor.bundle_refresh_check_interval": 1,
            "dag_processor.refresh_interval": 1,
        }
        home = Path(tempfile.mkdtemp(prefix="reconcile-airflow-"))
        super().__init__(home, prefix=prefix, settings={**quick, **(settings or {})})
        self.auth = auth
        self.store_url = f"sqlite:///{home}/reconcile.db"
        if auth == "fab":
            self.configure({"core.auth_manager": FAB, "fab.auth_rate_limited": False})

    def __exit__(self, *_):
        self.close()
        shutil.rmtree(self.home, ignore_errors=True)

    def initialise(self):
        super().initialise()
        if self.auth == "fab":
            self.python(CREATE_FAB_USERS, self.password, *self.roles)

    def python(self, source, *arguments):
        """Runs a script with this Airflow's settings, and returns what it printed."""
        command = [sys.executable, "-c", textwrap.dedent(source), *arguments]
        done = subprocess.run(command, env=self.environment, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def add_dag(self, dag_id, source):
        """Writes a DAG file. The usual names are already imported in it."""
        draft = self.home / f"{dag_id}.draft"
        draft.write_text(HEADER + textwrap.dedent(source))
        draft.rename(self.dags / f"{dag_id}.py")

    def add_connection(self, conn_id, database):
        """Makes one of `servers.Database` an Airflow connection."""
        fields = {"host": database.name}
        if server := database.server:
            fields = {"host": "127.0.0.1", "port": server.port, "login": server.user, "password": PASSWORD}
            fields["schema"] = database.name
        self.api("POST", "connections", {"connection_id": conn_id, "conn_type": database.engine, **fields})
        return conn_id

    def tasks(self, dag_id, dag_run_id):
        """The task instances, by `task_id`, or by `task_id[map_index]` where they are mapped."""
        found = self.api("GET", f"dags/{dag_id}/dagRuns/{dag_run_id}/taskInstances", limit=100)["task_instances"]
        return {ti["task_id"] + (f"[{ti['map_index']}]" if ti["map_index"] >= 0 else ""): ti for ti in found}

    def states(self, dag_id, dag_run_id):
        return {name: ti["state"] for name, ti in self.tasks(dag_id, dag_run_id).items()}

    def task_logs(self, dag_id):
        logs = sorted((self.home / "logs" / f"dag_id={dag_id}").rglob("*.log"))
        return "\n".join(log.read_text() for log in logs)
