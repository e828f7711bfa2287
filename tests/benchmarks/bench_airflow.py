"""From trigger to verdict in a real Airflow: one tiny table, a schema of 200, and 200 holds."""

import argparse
import statistics
import time
from datetime import datetime

from tests.support.airflow import Airflow
from tests.support.servers import Postgres

# Airflow's own defaults, in place of the tests' more eager ones.
DEFAULTS = {
    "core.parallelism": 32,
    "scheduler.scheduler_idle_sleep_time": 1,
    "workers.min_heartbeat_interval": 5,
    "dag_processor.bundle_refresh_check_interval": 5,
    "dag_processor.refresh_interval": 300,
}
DAGS = """
from airflow_reconcile import SchemaMapping
one = ReconcileDag(TableMapping(name="one", source=Table("t0", conn_id="a"), target=Table("t0", conn_id="b")), "one")
many = ReconcileDag(SchemaMapping(name="many", source={"conn_id": "a"}, target={"conn_id": "b"}), "many")
hold = {"readiness": {"marker": {"sql": "false"}}}
held = ReconcileDag(SchemaMapping(name="held", source={"conn_id": "a"}, target={"conn_id": "b"}, defaults=hold), "held")
"""


def seconds_to_verdicts(airflow, dag_id, tables):
    airflow.wait_for_dag(dag_id)
    start = time.time()
    dag_run = airflow.trigger(dag_id)
    while airflow.api("GET", f"dags/{dag_id}/dagRuns/{dag_run}")["state"] in ("queued", "running"):
        time.sleep(3)
    runs = airflow.runs(dag_run_id=dag_run, limit=200)
    assert [run["status"] for run in runs] == ["pass_clean"] * tables, runs
    return max(datetime.fromisoformat(run["ended_at"]).timestamp() for run in runs) - start


def cost_of_holding(airflow, tables):
    """Over a minute, in which each run is checked twice: the most worker slots in use, and the triggerer's stalls."""
    airflow.trigger("held")

    def pool():
        time.sleep(2)
        return airflow.api("GET", "pools/default_pool")

    def stalls():
        return (airflow.home / "triggerer.log").read_text().count("async thread was blocked")

    airflow.wait(lambda: pool()["deferred_slots"] == tables, "every run to be held", timeout=1800)
    before = stalls()
    slots = max(pool()["occupied_slots"] for _ in range(30))
    return slots, stalls() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, choices=range(1, 201), metavar="1..200")
    tables = parser.parse_args().tables
    airflow = Airflow(settings=DEFAULTS)
    airflow.add_dag("bench", DAGS)
    with Postgres() as server, airflow:
        for conn_id in "ab":
            database = server.create_database()
            rows = "select i as id, 'row ' || i as name from generate_series(1, 100) i"
            database.run(
                *(f"create table t{n} as {rows}; alter table t{n} add primary key (id)" for n in range(tables))
            )
            airflow.add_connection(conn_id, database)
        one = statistics.median(seconds_to_verdicts(airflow, "one", 1) for _ in range(3))
        print(f"A tiny clean run, trigger to verdict: {one:.1f} s (target 10 s)", flush=True)
        many = seconds_to_verdicts(airflow, "many", tables)
        print(f"{tables} tiny tables in a group: {many:.0f} s (target 180 s for 200)", flush=True)
        slots, stalls = cost_of_holding(airflow, tables)
        print(f"{tables} held runs: {slots} worker slots, triggerer blocked {stalls} times (targets 0 and 0)")


if __name__ == "__main__":
    main()
