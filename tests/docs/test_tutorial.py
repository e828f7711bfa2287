"""docs/tutorial.md does what it says."""

import re

import pytest

from airflow_reconcile.provider.demo.local_airflow import LocalAirflow
from tests.docs.terminal import TUTORIAL, Terminal

COMMAND_LINE, IN_AIRFLOW = TUTORIAL.read_text().split("## 6. Run it as a DAG")


def test_from_two_tables_to_a_green_run(tmp_path):
    terminal = Terminal(tmp_path)

    terminal.follow(COMMAND_LINE)

    assert terminal.typed == re.findall(r"(?m)^\$ (.*)", COMMAND_LINE)
    assert (tmp_path / "reconcile.db").exists()


@pytest.mark.slow
@pytest.mark.wide
def test_the_same_as_a_dag_with_its_page(tmp_path):
    before, after = IN_AIRFLOW.split("$ airflow standalone\n")
    Terminal(tmp_path).follow(f"{COMMAND_LINE}{before}```")

    # The same four components as `airflow standalone`, whose log servers would listen on every interface.
    with LocalAirflow(tmp_path) as airflow:

        def trigger():
            dag_run = airflow.trigger("reconcile_orders")
            airflow.finish("reconcile_orders", dag_run)
            tasks = airflow.api("GET", f"dags/reconcile_orders/dagRuns/{dag_run}/taskInstances")["task_instances"]
            runs = airflow.client().get("/reconcile/api/v1/runs").json()["items"]
            page = airflow.client().get(f"/reconcile/runs/{runs[0]['id']}").text
            return {task["task_id"]: task["state"] for task in tasks}, [run["status"] for run in runs], page

        green = dict.fromkeys(["readiness", "proof", "diff", "recheck", "verdict"], "success")
        states, history, page = trigger()
        assert states == green | {"verdict": "failed"}
        assert history == ["fail_count", "pass_clean", "fail_count"]
        assert all(text in page for text in ("Issue detected", "amount_cents", "Initech", "Hooli", "<mark"))

        Terminal(tmp_path).follow(after)

        states, history, page = trigger()
        assert (states, history[0]) == (green, "pass_clean")
        assert "Pass · Clean" in page
