"""The advice on a run's page, followed in a real Airflow: edit the DAG, then restart or run again."""

import pytest

from tests.support.airflow_site import mapping

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("airflow")]

PIPELINE = """
    from airflow.providers.standard.operators.empty import EmptyOperator
    with DAG("{name}"):
        @task
        def load():
            pass

        load() >> ReconcileTaskGroup({mapping}, "check") >> EmptyOperator(task_id="publish")
"""


def add_pipeline(site, name, source):
    site.add_dag(name, PIPELINE.format(name=name, mapping=source))


def parse_again(site, dag_id, name, setting):
    """Waits until Airflow's pages know of the setting."""
    site.api("PUT", f"parseDagFile/{site.api('GET', f'dags/{dag_id}')['file_token']}")
    site.wait(lambda: setting in str(site.rest("GET", f"mappings/{name}")["definition"]), "the DAG to be parsed again")


def decided(site, run_id, code):
    return sum(each["code"] == code for each in site.rest("GET", f"runs/{run_id}/decisions")["items"])


def test_a_cancelled_hold_between_a_load_and_a_publish_gets_its_own_verdict(site):
    add_pipeline(site, "midway", site.add_held_table("midway"))
    dag_run = site.trigger("midway")
    site.wait_for_state("midway", dag_run, "check.readiness", "deferred")
    (run,) = site.runs(mapping="midway")
    site.rest("POST", f"runs/{run['id']}/cancel")
    assert site.finish("midway", dag_run) == "failed"

    site.clear("midway", dag_run, only_failed=True)  # as Airflow's own button does, which discards the tasks' state
    site.wait_for_state("midway", dag_run, "check.readiness", "deferred")
    site.rest("POST", f"runs/{run['id']}/cancel")
    assert site.finish("midway", dag_run) == "failed"
    site.api("PATCH", "dags/midway", {"is_paused": True})
    refused = site.client().post(f"/reconcile/api/v1/runs/{run['id']}/restart")
    assert (refused.status_code, "is paused" in refused.text) == (409, True)
    site.api("PATCH", "dags/midway", {"is_paused": False})
    site.release("midway")
    site.rest("POST", f"runs/{run['id']}/restart", user="user")

    assert site.finish("midway", dag_run) == "success", site.task_errors("midway")
    (ended,) = site.runs(mapping="midway")
    assert (ended["id"], ended["status"], ended["restarts"]) == (run["id"], "pass_clean", 2)
    assert (ended["trigger"], ended["requested_by"], ended["restarted_by"]) == ("api", "admin", "user")
    assert site.tasks("midway", dag_run)["load"]["try_number"] == 1


def test_a_timeout_is_cured_by_the_settings_that_its_page_names(site):
    site.add_table("cured")
    site.source.run("create view cured_view as select * from cured where (select pg_sleep(1)) is not null")
    site.target.run("update cured set amount = 0 where id = 5")
    settings = {"source": {"conn_id": "shop", "table": "cured_view"}, "key": ["id"]}
    add_pipeline(site, "cured", mapping("cured", **settings, statement_timeout="0.5s"))
    dag_run = site.trigger("cured")
    assert site.finish("cured", dag_run) == "failed"
    (run,) = site.runs(mapping="cured")
    assert run["reason"] == "query_timeout"

    add_pipeline(site, "cured", mapping("cured", **settings, statement_timeout="5m", partitions=2))
    parse_again(site, "cured", "cured", "partitions")
    site.rest("POST", f"runs/{run['id']}/restart")

    assert site.finish("cured", dag_run) == "failed"
    assert [(each["id"], each["status"]) for each in site.runs(mapping="cured")] == [(run["id"], "fail_field")]
    assert (site.open_keys("cured"), site.states("cured", dag_run)["check.proof[1]"]) == ([5], "success")


def test_partitions_that_were_proved_on_another_database_are_proved_again(site):
    site.add_table("moved")
    site.source.run(
        "create table moved_original as select * from moved",
        "create schema moved",
        "create table moved.moved as select * from public.moved",
        "update moved.moved set amount = 0 where id = 2",
        "grant usage on schema moved to public",
        "grant select on moved.moved to public",
    )
    site.add_connection("movable", site.source)
    sides = {
        "source": {"conn_id": "shop", "table": "moved_original"},
        "target": {"conn_id": "movable", "table": "moved"},
    }
    halves = mapping("moved", **sides, key=["id"], partitions=["id < 10", "id >= 10"])
    site.add_dag(
        "moved",
        f"""
        from airflow_reconcile.provider.compat.sdk import AirflowFailException

        def lose_the_second_partition(context):
            if context["ti"].map_index == 1 and context["ti"].try_number == 1:
                raise AirflowFailException("Its worker is gone.")

        dag = ReconcileDag({halves}, "moved", pre_execute=lose_the_second_partition)
        """,
    )
    dag_run = site.trigger("moved")
    assert site.finish("moved", dag_run) == "failed"
    (run,) = site.runs(mapping="moved")
    assert (run["status"], decided(site, run["id"], "partition_proved")) == ("system_error", 1)

    moved = {"connection_id": "movable", "conn_type": "postgres", "extra": '{"options": "-c search_path=moved"}'}
    site.api("PATCH", "connections/movable", moved, update_mask="extra")
    site.rest("POST", f"runs/{run['id']}/restart")

    assert site.finish("moved", dag_run) == "failed"
    assert (site.ended(run["id"])["status"], site.open_keys("moved")) == ("fail_field", [2]), site.task_errors("moved")
    assert decided(site, run["id"], "proof_planned") == 2


def test_a_table_of_a_whole_schema_is_restarted_under_the_schemas_new_settings(site):
    site.add_table("found_one")
    site.target.run("update found_one set amount = 0 where id = 3", "create table found_loads (status varchar(20))")

    def add_schema(**defaults):
        sides = {"source": {"conn_id": "shop"}, "target": {"conn_id": "warehouse"}}
        schema = {"name": "found", **sides, "tables": ["found_one"], "defaults": {"recheck": {"settle": 0}, **defaults}}
        site.add_dag(
            "found", f"import airflow_reconcile as it\ndag = ReconcileDag(it.SchemaMapping(**{schema}), 'found')"
        )

    add_schema(readiness={"interval": "1s", "marker": {"table": "found_loads"}})
    dag_run = site.trigger("found")
    site.wait_for_state("found", dag_run, "reconcile[0]", "deferred")
    (run,) = site.runs(mapping="found.found_one")
    site.rest("POST", f"runs/{run['id']}/cancel")
    assert site.states("found", dag_run)["reconcile[0]"] == "failed"
    assert site.finish("found", dag_run) == "failed"

    add_schema()
    site.rest("POST", f"runs/{run['id']}/restart")

    assert site.ended(run["id"])["status"] == "fail_field"


def test_a_refusal_is_run_again_for_its_own_day_once_its_database_is_back(site):
    site.add_table("absent")
    site.add_connection("absent", site.target)
    connection = {"connection_id": "absent", "conn_type": "mysql"}
    site.api("PATCH", "connections/absent", {**connection, "schema": "gone"}, update_mask="schema")
    day = {"table": "absent", "where": "id <= {{ logical_date.day }}"}
    add_pipeline(
        site, "absent", mapping("absent", source={"conn_id": "shop", **day}, target={"conn_id": "absent", **day})
    )
    dag_run = site.trigger("absent", logical_date="2025-01-07T00:00:00Z")
    assert site.finish("absent", dag_run) == "failed"
    (refused,) = site.runs(mapping="absent")
    assert refused["status"] == "config_error"

    site.api("PATCH", "connections/absent", {**connection, "schema": site.target.name}, update_mask="schema")
    again = site.rest("POST", f"runs/{refused['id']}/rerun", user="user")["run"]

    assert site.finish("absent", dag_run) == "success", site.task_errors("absent")
    listed = [(run["id"], run["status"], run["counts"]["source_rows"]) for run in site.runs(mapping="absent")]
    assert listed == [(again["id"], "pass_clean", 7), (refused["id"], "config_error", 0)]
    assert site.tasks("absent", dag_run)["load"]["try_number"] == 1
    assert site.client().post(f"/reconcile/api/v1/runs/{refused['id']}/rerun").status_code == 409
