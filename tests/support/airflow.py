"""A real Airflow for tests: scheduler, DAG processor, triggerer and API server."""

import copy
import shutil
import subprocess
import sys
import tempfile
import textwrap
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from airflow_reconcile.provider.demo.local_airflow import LocalAirflow, free_port
from tests.support.servers import PASSWORD

HEADER = """\
from datetime import datetime, timedelta
from airflow.sdk import DAG, task
from airflow_reconcile import ReconcileDag, ReconcileTaskGroup, Table, TableMapping
"""
FAB = "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"
FAB_SETTINGS = {"core.auth_manager": FAB, "fab.auth_rate_limited": False}
# Besides FAB's own roles, `guest` may work with the runs of the DAG `guests`, and of no other.
CREATE_FAB_USERS = """
import sys
from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder

password, *roles = sys.argv[1:]
guest = [
    (action, resource)
    for action in ("can_read", "can_edit")
    for resource in ("DAG:guests", "DAG Runs", "Task Instances")
]
with get_application_builder() as builder:
    builder.sm.sync_roles()
    for name in [*roles, "guest"]:
        role = builder.sm.find_role(name.title()) or builder.sm.add_role(name.title())
        for action, resource in [("can_read", "Plugins"), *(guest if name == "guest" else [])]:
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
            "core.min_serialized_dag_update_interval": 0,
            "dag_processor.dag_file_processor_timeout": 240,
            "dag_processor.bundle_refresh_check_interval": 1,
            "dag_processor.refresh_interval": 1,
        }
        home = Path(tempfile.mkdtemp(prefix="reconcile-airflow-"))
        super().__init__(home, prefix=prefix, settings={**quick, **(settings or {})})
        self.auth = auth
        self.store_url = f"sqlite:///{home}/reconcile.db"
        if auth == "fab":
            self.configure(FAB_SETTINGS)

    def __exit__(self, *_):
        self.close()
        shutil.rmtree(self.home, ignore_errors=True)

    def initialise(self):
        super().initialise()
        if self.auth == "fab":
            self.python(CREATE_FAB_USERS, self.password, *self.roles)

    @contextmanager
    def fab_api_server(self, prefix):
        """A second API server on the same DAGs and store, which signs users in through FAB."""
        other = copy.copy(self)
        other.port, other.processes, other._clients, other.environment = free_port(), {}, {}, dict(self.environment)
        other.url = f"http://127.0.0.1:{other.port}{prefix}"
        other.configure({**FAB_SETTINGS, "api.port": other.port, "api.base_url": f"{other.url}/"})
        try:
            other.command("fab-db", "migrate")
            other.python(CREATE_FAB_USERS, self.password, *self.roles)
            other.start("api-server")
            yield other
        finally:
            other.close()

    def python(self, source, *arguments):
        """Runs a script with this Airflow's settings, and returns what it printed."""
        command = [sys.executable, "-c", textwrap.dedent(source), *arguments]
        done = subprocess.run(command, env=self.environment, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def reconcile(self, *arguments):
        """What `airflow reconcile` prints. Airflow 3.1 takes no commands from providers."""
        if not version("apache-airflow").startswith("3.1."):
            # On Python 3.14, Airflow 3.2 and 3.3 log to standard output before any command, their own too.
            # Elsewhere nothing is dropped: `version` loads this provider as well, and would hide a print of ours.
            airflows_lines = self.command("version").stdout.count("\n") - 1 if sys.version_info >= (3, 14) else 0
            return self.command("reconcile", *arguments).stdout.split("\n", airflows_lines)[-1]
        return self.python("from airflow_reconcile.cli.main import program; program()", *arguments)

    def add_dag(self, dag_id, source):
        """Writes a DAG file. The usual names are already imported in it."""
        draft = self.home / f"{dag_id}.draft"
        draft.write_text(HEADER + textwrap.dedent(source))
        draft.rename(self.dags / f"{dag_id}.py")

    def add_connection(self, conn_id, database):
        """Makes one of `servers.Database` an Airflow connection."""
        fields = {"host": database.name}
        if server := database.server:
            fields = {"host": "127.0.0.1", "port": server.port, "login": database.user, "password": PASSWORD}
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

    def task_errors(self, dag_id):
        """For the message of a failed assertion."""
        lines = self.task_logs(dag_id).splitlines()
        return "\n".join(line[:1500] for line in lines if '"level":"error"' in line or '"level":"critical"' in line)

    def clear(self, dag_id, dag_run_id, *task_ids, **options):
        """Clears these tasks, or all of them, as Airflow's own Clear button does."""
        body = {"dag_run_id": dag_run_id, "task_ids": task_ids or None, "dry_run": False, "only_failed": False}
        self.api("POST", f"dags/{dag_id}/clearTaskInstances", {**body, **options})

    def wait_for_state(self, dag_id, dag_run_id, task, state):
        self.wait(lambda: self.states(dag_id, dag_run_id).get(task) == state, f"{dag_id} {task} to be {state}")

    def rest(self, method, path, body=None, user="admin", **query):
        """One call of the Reconcile REST API, which must succeed."""
        reply = self.client(user).request(method, f"/reconcile/api/v1/{path}", json=body, params=query)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def runs(self, **filters):
        """Newest first."""
        return self.rest("GET", "runs", **filters)["items"]

    def ended(self, run_id):
        """Waits for a run to end, and returns it with its steps and report."""

        def run():
            found = self.rest("GET", f"runs/{run_id}")
            return found["status"] != "running" and found

        return self.wait(run, f"run {run_id} to end")
