"""An Airflow as a managed host runs it: the API server has a disk of its own, and no way into the two databases."""

from types import SimpleNamespace

import pytest

from airflow_reconcile.cli.main import main
from airflow_reconcile.model.errors import Refusal
from airflow_reconcile.store.database import Store
from tests.support.airflow_site import Site
from tests.web.harness import Site as WebSite
from tests.web.history import Copy

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("airflow")]

API = "/reconcile/api/v1"
DAG = """
from airflow_reconcile import ReconcileOperator
with DAG("orders"):
    ReconcileOperator(task_id="all", mapping={mapping})
"""


class ManagedHost(Site):
    """The connections are in the environment of the workers alone."""

    def __init__(self, connections):
        super().__init__(settings={"core.parallelism": 2})
        self.connections = {f"AIRFLOW_CONN_{name.upper()}": url for name, url in connections.items()}
        self.components = {name: self.components[name] for name in ("dag-processor", "scheduler", "api-server")}

    def start(self, *names):
        shared = self.environment
        own_disk = {"AIRFLOW_HOME": str(self.home / "api-server")}
        own_disk["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = f"sqlite:///{self.home}/airflow.db"
        for name in names:
            self.environment = shared | (own_disk if name == "api-server" else self.connections)
            super().start(name)
        self.environment = shared


@pytest.mark.wide
def test_tasks_do_all_that_needs_the_databases_and_a_store_that_is_not_shared_is_refused(postgres_server, mysql_server):
    source, target = postgres_server.create_database(), mysql_server.create_database()
    host = ManagedHost({"shop": source.url, "warehouse": target.url, "writer": target.as_writer().url})
    host.source, host.target = source, target
    host.add_dag("orders", DAG.format(mapping=host.add_table("orders", write_conn_id="writer")))
    target.run("update orders set amount = 0 where id = 1", "delete from orders where id = 2")

    def run():
        return host.finish("orders", host.trigger("orders"))

    def refusal(path):
        reply = host.client().post(f"{API}/{path}")
        return reply.status_code, reply.json()["detail"]

    with host:
        assert run() == "failed"
        assert "at one PostgreSQL database" in host.task_logs("orders")
        assert not host.runs()

        host.stop("scheduler", "api-server", grace=2)
        host.configure({"reconcile.store_url": postgres_server.create_database().as_admin().url})
        host.start("scheduler", "api-server")
        assert (run(), host.open_keys("orders")) == ("failed", [1, 2])
        assert host.api("GET", "connections")["total_entries"] == 0

        repair = f"runs/{host.runs()[0]['id']}/repair"
        status, words = refusal(repair)
        assert (status, "dag = JobsDag()" in words) == (409, True)
        host.add_dag("jobs", "from airflow_reconcile import JobsDag\nall, own = JobsDag(), JobsDag(for_dag='orders')")
        host.wait_for_dag("reconcile.jobs.orders")
        host.api("PATCH", "dags/reconcile.jobs.orders", {"is_paused": True})
        assert "reconcile.jobs.orders does this, and that DAG is paused" in refusal(repair)[1]
        host.api("PATCH", "dags/reconcile.jobs.orders", {"is_paused": False})

        plan = host.rest("POST", repair, user="user")
        assert (plan["planned"], plan["planned_by"]) == ({"inserts": 1, "updates": 1, "deletes": 0}, "user")
        assert "INSERT INTO" in host.client().get(f"{API}/repairs/{plan['id']}/sql").text
        host.rest("POST", f"repairs/{plan['id']}/apply")
        host.wait(lambda: host.rest("GET", f"repairs/{plan['id']}")["ended_at"], "the repair to end")
        assert target.run("select amount from orders where id < 3 order by id") == [(10,), (20,)]

        for database in (source, target):
            database.run("alter table orders drop column note")
        assert host.rest("POST", "mappings/orders/accept-schema", user="user") == {"warning": None}
        assert (run(), host.runs()[0]["overlays"]) == ("success", [])

        host.stop("scheduler", grace=2)
        job = host.client().post(f"{API}/{repair}", headers={"Prefer": "respond-async"}).json()
        assert "Waiting for a worker" in host.client().get(job["page"]).text
        host.api("PATCH", f"dags/{job['dag_id']}/dagRuns/{job['dag_run_id']}", {"state": "failed"})
        assert host.rest("GET", f"jobs/{job['id']}")["state"] == "failed"
        for path in ("", "mappings/orders", f"repairs/{plan['id']}", f"api/v1/runs/{plan['run_id']}/export"):
            assert host.client().get(f"/reconcile/{path}").status_code == 200, path


@pytest.fixture
def process(airflow_here, monkeypatch):
    """Opens a store as a new process of Airflow's would. The Variable is kept here."""
    from airflow_reconcile.provider import store

    kept = {}
    monkeypatch.setattr(store, "Variable", SimpleNamespace(get=lambda key, default: kept.get(key, default)))
    monkeypatch.setattr(store, "set_variable", lambda key, value, _: kept.update({key: value}))

    def start(url, api_server=False):
        monkeypatch.setattr(store, "configured_url", lambda: url)
        if api_server:
            store.claim_for_api_server()
        store._checked_store.__wrapped__(0).close()

    return start


def test_a_store_is_left_freely_until_it_is_used_and_then_only_for_its_copy(process, new_database, tmp_path):
    first, second = (f"sqlite:///{tmp_path}/{name}.db" for name in ("first", "second"))
    fresh, copy = (new_database("postgres").as_admin().url for _ in range(2))
    process(first, api_server=True)
    process(second, api_server=True)
    with Store.open(second) as store:
        WebSite(store).run(Copy(tmp_path).table("t"))
    process(second)
    for url in (first, fresh):
        with pytest.raises(Refusal, match="db copy"):
            process(url, api_server=True)

    assert main(["db", "copy", "--store", second, "--to", copy]) == 0

    process(second)
    process(copy)
    with pytest.raises(Refusal, match="not the one"):
        process(second)


def test_sqlite_on_a_network_file_system_is_refused(process, tmp_path, monkeypatch):
    mounts = {"/": "ext4", tmp_path: "fuse.gcsfuse", tmp_path / "local": "xfs"}
    listed = [SimpleNamespace(mountpoint=str(folder), fstype=kind) for folder, kind in mounts.items()]
    monkeypatch.setattr("airflow_reconcile.provider.store.psutil", SimpleNamespace(disk_partitions=lambda all: listed))

    with pytest.raises(Refusal, match=r"network file system \(gcsfuse\)"):
        process(f"sqlite:///{tmp_path}/data/reconcile.db")
    process(f"sqlite:///{tmp_path}/local/reconcile.db")
