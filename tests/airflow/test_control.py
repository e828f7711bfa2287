"""Cancel, restart, crashes, and what people do in Airflow's own pages."""

import os
import signal
import time

import pytest

from airflow_reconcile.runs.locking import POLL_SECONDS
from tests.support.airflow_site import mapping
from tests.support.servers import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("airflow")]


def held(site, dag_id, dag_run, task, name):
    site.wait_for_state(dag_id, dag_run, task, "deferred")
    return site.runs(mapping=name)[0]


def test_a_killed_worker_loses_and_repeats_nothing_in_any_phase(site):
    marker = {"marker": {"side": "source", "sql": "select count(*) > 0 from killed_view"}}
    killed = site.add_slow_table("killed", partitions=1, readiness=marker)
    site.add_dag(
        "killed",
        f"""
        import os, psycopg, sqlalchemy

        def die_as_the_verdict_is_written(connection, cursor, statement, *_):
            if statement.startswith("UPDATE reconcile_scopes"):  # by when its issues are in
                os.kill(os.getpid(), 9)

        def set_trap(context):
            if context["ti"].try_number > 1:
                return
            if context["ti"].task_id == "verdict":
                sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", die_as_the_verdict_is_written)
            else:
                with psycopg.connect({site.source.as_admin().url!r}) as source:
                    source.execute("insert into traps values ('killed')")

        dag = ReconcileDag({killed}, "killed", pre_execute=set_trap, retry_delay=timedelta(seconds=1))
        """,
    )
    site.target.run("update killed set amount = 0 where id in (2, 3)", "delete from killed where id = 19")
    dag_run = site.trigger("killed")

    for task in ("readiness", "plan", "proof[0]", "diff", "recheck"):
        site.wait(lambda: site.trapped("killed"), f"{task} to query")
        site.disarm("killed")
        instance = site.tasks("killed", dag_run)[task]
        assert instance["state"] == "running"
        queries = site.trapped("killed")
        os.kill(instance["pid"], signal.SIGKILL)
        wait_until(lambda queries=queries: not queries & site.trapped("killed"), what="its query to end")

    assert site.finish("killed", dag_run) == "failed"
    assert {task["try_number"] for task in site.tasks("killed", dag_run).values()} == {2}
    (run,) = site.runs(mapping="killed")
    assert (run["status"], run["open_issues"], site.open_keys("killed")) == ("fail_count", 3, [2, 3, 19])
    assert len(site.rest("GET", f"runs/{run['id']}/evidence")["items"]) == 3
    assert sum(step["interruptions"] for step in site.ended(run["id"])["steps"]) == 6


def test_cancel_kills_the_scan_and_restart_redoes_only_what_is_unfinished(site):
    scan = site.add_slow_table("scan")
    site.add_dag(
        "scan",
        f"""
        from airflow.providers.standard.operators.empty import EmptyOperator
        with DAG("scan"):
            ReconcileTaskGroup({scan}, "scan") >> EmptyOperator(task_id="publish")
            ReconcileTaskGroup([{site.add_held_table("sibling")}, {site.add_held_table("waiter")}], "others")
        """,
    )
    site.target.run("update scan set amount = 0 where id = 5")
    site.spring("scan")
    dag_run = site.trigger("scan")
    site.wait(lambda: site.trapped("scan"), "the scan to start")
    waiter = held(site, "scan", dag_run, "others.waiter", "waiter")
    (run,) = site.runs(mapping="scan")

    cancelled = site.rest("POST", f"runs/{run['id']}/cancel", {"reason": "month end"}, user="user")
    assert (cancelled["status"], cancelled["cancelled_by"]) == ("cancelled", "user")
    assert "month end" in cancelled["message"]
    assert site.states("scan", dag_run)["scan.verdict"] in ("failed", "upstream_failed")
    wait_until(lambda: not site.trapped("scan"), what="the query to be killed")
    assert site.rest("POST", f"runs/{waiter['id']}/cancel")["status"] == "cancelled"
    site.release("sibling")
    assert site.finish("scan", dag_run) == "failed"
    states = site.states("scan", dag_run)
    assert [states[task] for task in ("others.sibling", "others.waiter", "publish")] == [
        "success",
        "failed",
        "upstream_failed",
    ]
    assert site.client().post(f"/reconcile/api/v1/runs/{run['id']}/cancel").status_code == 409

    site.disarm("scan")
    site.release("waiter")
    for each in (run, waiter):
        assert site.rest("POST", f"runs/{each['id']}/restart", user="user")["status"] == "running"
    assert site.finish("scan", dag_run) == "failed"
    assert [(each["id"], each["status"]) for each in site.runs(mapping="scan")] == [(run["id"], "fail_field")]
    assert site.ended(waiter["id"])["status"] == "pass_clean"
    tasks = site.tasks("scan", dag_run)
    tries = [tasks[task]["try_number"] for task in ("scan.readiness", "scan.proof", "others.sibling")]
    assert tries == [1, 2, 1], site.task_errors("scan")
    assert tasks["publish"]["state"] == "upstream_failed"
    logged = site.api("GET", "eventLogs", dag_id="scan", event="reconcile.restart")["event_logs"]
    assert [entry["owner"] for entry in logged] == ["user", "user"]


def mark_failed_and_clear_the_failed(site, name, waiting_task):
    """Returns how the DAG run ends the second time, and its tasks' states."""
    site.target.run(f"delete from {name} where id = 1")
    dag_run = site.trigger(name)
    run = held(site, name, dag_run, waiting_task, name)

    site.api("PATCH", f"dags/{name}/dagRuns/{dag_run}", {"state": "failed"})
    assert site.ended(run["id"])["status"] == "cancelled"

    site.release(name)
    site.clear(name, dag_run, only_failed=True)
    state = site.finish(name, dag_run)
    assert site.ended(run["id"])["status"] == "fail_count"
    return state, site.states(name, dag_run)


def test_a_dag_run_marked_failed_never_turns_green_unearned(site):
    site.add_dag("ours", f"dag = ReconcileDag({site.add_held_table('ours')}, 'ours')")

    assert mark_failed_and_clear_the_failed(site, "ours", "readiness")[0] == "failed"


def test_in_someone_elses_dag_run_marked_failed_the_gate_stays_shut_and_their_tasks_untouched(site):
    site.add_dag(
        "marked",
        f"""
        from airflow.providers.standard.operators.empty import EmptyOperator
        with DAG("marked"):
            check = ReconcileTaskGroup({site.add_held_table("marked")}, "check")
            check >> EmptyOperator(task_id="publish", trigger_rule="none_failed")
        """,
    )

    _, states = mark_failed_and_clear_the_failed(site, "marked", "check.readiness")

    assert (states["check.verdict"], states["publish"]) == ("failed", "skipped")


def test_a_dag_run_that_times_out_leaves_no_task_skipped(site):
    late = site.add_held_table("late")
    site.add_dag("late", f"dag = ReconcileDag({late}, 'late', dagrun_timeout=timedelta(seconds=1))")
    dag_run = site.trigger("late")

    assert site.finish("late", dag_run) == "failed"
    assert set(site.states("late", dag_run).values()) <= {"upstream_failed", None}  # 3.1 skips only what is queued
    assert all(site.ended(run["id"])["status"] == "cancelled" for run in site.runs(mapping="late"))


def test_marking_and_clearing_in_airflow_leave_no_run_running(site):
    site.add_dag(
        "meddled",
        f"""
        from airflow_reconcile import ReconcileOperator
        with DAG("meddled"):
            ReconcileOperator(task_id="all", mapping={site.add_slow_table("meddled")})
        """,
    )
    site.spring("meddled")
    dag_run = site.trigger("meddled")

    def next_scan(last):
        return site.wait(lambda: not site.trapped("meddled") & last and site.trapped("meddled"), "only a new scan")

    scan = next_scan(set())
    site.clear("meddled", dag_run)
    scan = next_scan(scan)
    (run,) = site.runs(mapping="meddled")

    site.api("PATCH", f"dags/meddled/dagRuns/{dag_run}/taskInstances/all", {"new_state": "failed"})
    assert site.ended(run["id"])["status"] == "cancelled"
    assert site.finish("meddled", dag_run) == "failed"

    site.clear("meddled", dag_run)
    next_scan(scan)
    assert [(each["id"], each["status"]) for each in site.runs(mapping="meddled")] == [(run["id"], "running")]

    site.api("PATCH", f"dags/meddled/dagRuns/{dag_run}", {"state": "success"})
    assert site.ended(run["id"])["status"] == "cancelled"
    wait_until(lambda: not site.trapped("meddled"), what="the query to be killed")


def test_deleting_the_dag_ends_its_held_run(site):
    site.add_dag("deleted", f"dag = ReconcileDag({site.add_held_table('deleted')}, 'deleted')")
    run = held(site, "deleted", site.trigger("deleted"), "readiness", "deleted")

    site.api("DELETE", "dags/deleted")

    assert site.ended(run["id"])["display"] == {"headline": "System problem", "qualifier": "Lost visibility"}
    site.rest("DELETE", f"runs/{run['id']}")
    assert not site.runs(mapping="deleted")


def test_only_a_grant_bypasses_readiness(site):
    site.add_dag(
        "bypass", f"dag = ReconcileDag([{site.add_held_table('bypass')}, {site.add_table('unasked')}], 'bypass')"
    )
    conf = {"mappings": ["bypass"], "bypass_readiness": True, "reconcile_bypass_readiness": True, "bypass": True}
    run = held(site, "bypass", site.trigger("bypass", conf=conf), "bypass", "bypass")
    assert not run["bypass_readiness"]
    assert site.rest("POST", "mappings/bypass/trigger")["run"]["reason"] == "coalesced"
    site.rest("POST", f"runs/{run['id']}/cancel")

    granted = site.rest("POST", "mappings/bypass/trigger", {"bypass_readiness": True})["run"]
    assert site.finish("bypass", granted["dag_run_id"]) == "success"
    assert site.ended(granted["id"])["status"] == "pass_clean"
    assert site.states("bypass", granted["dag_run_id"])["unasked"] == "skipped"
    assert not site.runs(mapping="unasked")

    site.api("PATCH", "dags/bypass", {"is_paused": True})
    assert site.client().post("/reconcile/api/v1/mappings/bypass/trigger").status_code == 409


def test_a_task_queues_for_a_connection_in_the_triggerer(site):
    site.add_connection("narrow", site.source)
    site.add_connection("narrow_copy", site.target)
    site.add_slow_table("hog")
    site.add_table("queuer")
    hog, queuer = (
        mapping(
            name,
            source={"conn_id": "narrow", "table": table},
            target={"conn_id": "narrow_copy", "table": name},
            key=["id"],
            max_queries=1,
        )
        for name, table in (("hog", "hog_view"), ("queuer", "queuer"))
    )
    site.add_dag(
        "narrow",
        f"""
        import time, psycopg
        from airflow_reconcile import ReadinessSensor, ReconcileOperator, VerdictOperator

        def after_the_hog_has_the_connection(context):
            asleep = "select 1 from pg_stat_activity where application_name = 'trapped hog'"
            with psycopg.connect({site.source.as_admin().url!r}, autocommit=True) as source:
                while ("hog",) in source.execute("table traps") and not source.execute(asleep).fetchall():
                    time.sleep(0.3)

        with DAG("narrow"):
            ReadinessSensor(task_id="ready", mapping={queuer}) >> [
                ReconcileOperator(task_id="hog", mapping={hog}),
                VerdictOperator(task_id="rest", mapping={queuer}, pre_execute=after_the_hog_has_the_connection),
            ]
        """,
    )
    site.spring("hog")
    dag_run = site.trigger("narrow")
    waiter = held(site, "narrow", dag_run, "rest", "queuer")
    assert waiter["display"]["qualifier"] == "Throttled"
    time.sleep(3 * POLL_SECONDS)

    site.disarm("hog")
    site.rest("POST", f"runs/{site.runs(mapping='hog')[0]['id']}/cancel")

    assert site.ended(waiter["id"])["status"] == "pass_clean"
    assert site.task_logs("narrow").count("Deferring") == 1
