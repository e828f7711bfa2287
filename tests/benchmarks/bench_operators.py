"""The peers' workloads in a real Airflow, as a DAG with a task for each phase and as one operator."""

import argparse
import re
from contextlib import ExitStack
from pathlib import Path

from tests.benchmarks.bench_airflow import DEFAULTS, seconds_of, timed_runs
from tests.benchmarks.bench_peers import start_servers
from tests.benchmarks.workloads import HEADLINE, SHAPES, WIDE, Tables
from tests.support.airflow import Airflow

USUAL = "postgres-(postgres-(equal|few|many|all|empty|many-uuid|many-keyless)|(mysql|parquet)-few)$"
DAGS = """
from airflow_reconcile import ReconcileOperator
for name, settings in MAPPINGS.items():
    globals()[name] = ReconcileDag(TableMapping(name=f"{name}.dag", **settings), f"{name}.dag")
    with DAG(f"{name}.operator"):
        ReconcileOperator(task_id="all", mapping=TableMapping(name=f"{name}.operator", **settings))
"""


def mapping_of(workload, tables):
    """A side on a server goes by a connection, which is named after its role."""
    engines = {"source": workload.source, "target": workload.target}
    sides = {
        role: {"conn_id": f"{workload.name}.{role}", "table": "orders"} if engine in tables.servers else side
        for (role, engine), side in zip(engines.items(), tables.sides(workload), strict=True)
    }
    return {**sides, "key": SHAPES[workload.shape][1], "recheck": {"settle": "0s"}}


def cell(airflow, dag_id, planted):
    (run,), seconds = timed_runs(airflow, dag_id)
    run = airflow.ended(run["id"])
    assert run["counts"]["changed_rows"] + run["counts"]["missing_in_target"] == planted, run
    in_phases = sum(seconds_of(step["ended_at"]) - seconds_of(step["started_at"]) for step in run["steps"])
    return f"{seconds:.1f} s ({in_phases:.1f} s)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--only", default=USUAL, help="a regular expression for the names of workloads")
    parser.add_argument("--keep", type=Path, help="as for bench_peers")
    options = parser.parse_args()
    workloads = [each for each in HEADLINE + WIDE if not each.kind and re.search(options.only, each.name)]
    airflow = Airflow(settings=DEFAULTS)
    with ExitStack() as stack:
        if kept := options.keep and options.keep.resolve():
            kept.mkdir(parents=True, exist_ok=True)
        tables = Tables(start_servers(stack, kept), kept or airflow.home, options.rows)
        mappings = {workload.name: mapping_of(workload, tables) for workload in workloads}
        tables.flush()
        airflow.add_dag("workloads", f"MAPPINGS = {mappings!r}{DAGS}")
        stack.enter_context(airflow)
        print("| Workload | `ReconcileDag` (in its phases) | `ReconcileOperator` (in its phases) |\n|---|---|---|")
        for workload in workloads:
            connections = filter(None, (mappings[workload.name][role].get("conn_id") for role in ("source", "target")))
            for conn_id, database in zip(connections, tables.databases(workload), strict=True):
                airflow.add_connection(conn_id, database)
            tables.warm(workload)
            cells = [cell(airflow, f"{workload.name}.{way}", tables.planted(workload)) for way in ("dag", "operator")]
            print(f"| {' | '.join([workload.name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
