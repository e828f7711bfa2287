"""What each of the planner's special paths buys: a comparison as planned, and with that one choice forced otherwise."""

import argparse
import re
import statistics
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path

from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.results import Window
from tests.benchmarks.bench_peers import start_servers
from tests.benchmarks.workloads import SHAPES, Tables, Workload

PG, MY = "postgres", "mysql"
# Each workload, and the plain alternative to each special path that it takes.
TRIALS = {
    Workload(PG, PG, "few"): {"native hash": {"hash": "md5"}, "index ranges": {"suspects": "scan"}},
    Workload(PG, PG, "many"): {
        "sample": {"proof": "hash"},
        "packed listing": {"suspects": "index"},
        "batches": {"diff": "one_join"},
    },
    Workload(PG, PG, "all"): {"counting past the limit": {"diff": "batches"}},
    Workload(PG, MY, "equal"): {"guard's checksum": {"guard": "hash"}},
    Workload(PG, PG, "few", "sparse"): {"remainder": {"buckets": "key"}},
    Workload(PG, PG, "few", "keyless"): {"varied column": {"buckets": "row"}},
    Workload(PG, MY, "few"): {"chained": {"fingerprint": "summed"}},
    Workload(PG, MY, "many"): {"sample": {"proof": "hash"}},
    Workload(PG, MY, "few", "uuid"): {"end bytes": {"bucket number": "hash"}, "splits": {"target scan": "whole"}},
    Workload(PG, MY, "few", "text"): {"end bytes": {"bucket number": "hash"}, "splits": {"target scan": "whole"}},
    Workload(PG, "csv", "few"): {"chained": {"fingerprint": "summed"}, "bitmap": {"target duplicates": "grouping"}},
    Workload(PG, "parquet", "few"): {"mirrored hash": {"hash": "sha256"}},
    Workload(PG, PG, "many", "uuid"): {"sample of pages": {"proof": "hash"}, "sieve": {"suspects": "scan"}},
    Workload(PG, PG, "many", "keyless"): {"sieve": {"diff": "buckets"}},
    Workload("parquet", "parquet", "few"): {
        "join in order": {"proof": "join"},
        "bitmap": {"source duplicates": "grouping", "target duplicates": "grouping"},
    },
    Workload("csv", "csv", "few"): {
        "shared lines": {"lines": "all"},
        "bitmap": {"source duplicates": "grouping", "target duplicates": "grouping"},
    },
}


def timed(mapping, window, forced, planted):
    """The seconds that the plan, the proof and the diff take, and the values of the choices."""
    started = time.monotonic()
    with Comparison(mapping) as comparison:
        plan = comparison.plan(window, guard=bool(window), forced=forced)
        diff = comparison.diff(plan, comparison.prove(plan), known=[])
    seconds = time.monotonic() - started
    found = diff.counts.changed_rows + diff.counts.missing_in_target
    assert found == planted, f"found {found}, not {planted}"
    return seconds, {choice.name: choice.value for choice in diff.scanner.plan.choices}


def report(workload, sides, planted, rows, repeats):
    """Equal tables get an incremental run over their last hundredth. A fifth of the rows can be issues."""
    window = Window(start=str(datetime(2024, 1, 1) + timedelta(seconds=rows * 99 // 100))) if not planted else None
    settings = {"key": SHAPES[workload.shape][1], "watermark": window and "updated_at", "issue_limit": rows // 5}
    mapping = TableMapping(name="orders", source=sides[0], target=sides[1], **settings)
    ways = {None: {}, **TRIALS[workload]}
    _, planned = timed(mapping, window, {}, planted)  # which also warms the caches
    seconds = {name: [] for name in ways}
    for _ in range(repeats):
        for name, forced in ways.items():
            took, chosen = timed(mapping, window, forced, planted)
            assert all(planned[each] != chosen[each] == value for each, value in forced.items()), (name, planned)
            seconds[name].append(took)
    ours = statistics.median(seconds.pop(None))
    for name, others in seconds.items():
        without = statistics.median(others)
        print(f"| {name} | {workload.name} | {ours:.2f} s | {without:.2f} s | {1 - ours / without:.0%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="a regular expression for workload names")
    options = parser.parse_args()
    print("| Path | Workload | With it | Without | Saves |\n" + "|---" * 5 + "|")
    with ExitStack() as stack:
        tables = Tables(start_servers(stack), Path(stack.enter_context(tempfile.TemporaryDirectory())), options.rows)
        for workload in TRIALS:
            if re.search(options.only, workload.name):
                report(workload, tables.sides(workload), tables.planted(workload), options.rows, options.repeats)


if __name__ == "__main__":
    main()
