"""Times whole processes, ours and the peers' in turn, and checks that each found the planted differences."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.benchmarks.workloads import HEADLINE, SHAPES, WIDE, Tables
from tests.support.servers import MariaDB, Postgres

HOME = Path(".bench").resolve()
PROGRAM = HOME / "ours/bin/airflow-reconcile"
ENVIRONMENTS = {
    "ours": ["-c", "constraints.txt", "-e", ".[postgres,mysql]"],
    "reladiff": ["reladiff[postgresql,mysql,duckdb]==0.6.0"],
    "datacompy": ["datacompy==1.1.0", "connectorx", "polars", "pyarrow", "duckdb"],
}


@dataclass
class Timing:
    seconds: float
    megabytes: float
    moved: float  # megabytes over loopback
    output: str


def timed(command, limit=None):
    """None if the process outlasts the limit."""
    loopback = lambda: psutil.net_io_counters(pernic=True)["lo"].bytes_sent  # noqa: E731
    with tempfile.TemporaryFile("w+") as output:
        sent, started = loopback(), time.monotonic()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        timer = threading.Timer(limit or 86400, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        timer.cancel()
        output.seek(0)
        timing = Timing(seconds, usage.ru_maxrss / 1024, (loopback() - sent) / 2**20, output.read())
    return None if limit and os.WIFSIGNALED(status) and seconds >= limit else timing


def install(name):
    python = HOME / name / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", HOME / name], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *ENVIRONMENTS[name]], check=True)


def ours(source, target, key, limit):
    """A recorded run with default settings, but for the minute that it would wait for a live replica to settle."""
    mapping = {"name": "orders", "source": source, "target": target, "key": key, "recheck": {"settle": "0s"}}
    with tempfile.TemporaryDirectory() as folder:
        file, store = Path(folder) / "orders.yaml", ["--store", f"sqlite:///{folder}/store.db"]
        file.write_text(json.dumps(mapping))
        subprocess.run([PROGRAM, "db", "upgrade", *store], check=True, capture_output=True)
        timing = timed([PROGRAM, "run", file, "--json", *store])
    counts = json.loads(timing.output.splitlines()[-1])["counts"]
    return timing, counts["changed_rows"] + counts["missing_in_target"]


def reladiff(source, target, key, limit):
    keys = [argument for name in key for argument in ("-k", name)]
    tuned = ["-j", "2", "--assume-unique-key", "--skip-sort-results", "--allow-empty-tables"]
    timing = timed(
        [HOME / "reladiff/bin/reladiff", source["url"], "orders", target["url"], "orders", *keys, "-c", "%", *tuned],
        limit,
    )
    return timing, timing and (None if "ERROR" in timing.output else len(re.findall(r"^- ", timing.output, re.M)))


def datacompy(source, target, key, limit):
    script = Path(__file__).with_name("datacompy_peer.py")
    timing = timed([HOME / "datacompy/bin/python", script, json.dumps([source, target, key])], limit)
    last = timing and timing.output.splitlines()[-1]
    return timing, int(last) if last and last.isdigit() else None


def contenders(workload):
    engines = {workload.source, workload.target}
    reladiff_can = engines <= {"postgres", "mysql", "duckdb"} and SHAPES[workload.shape][1]
    return [ours, datacompy, *([reladiff] if reladiff_can else [])]


def measure(workload, tables, repeats, alone):
    """A peer is stopped, and not run again, once it is clear that it is not the faster one."""
    arguments = (*tables.sides(workload), SHAPES[workload.shape][1])
    timings, notes = {tool: [] for tool in contenders(workload)[: 1 if alone else None]}, {}
    for _ in range(repeats):
        for tool in [tool for tool in timings if tool not in notes]:
            best = min(
                (each.seconds for peer in timings if peer not in (ours, tool) for each in timings[peer]), default=None
            )
            limit = best and best * 1.1 + 1
            if limit and tool is reladiff:
                limit = max(limit, timings[ours][0].seconds * workload.reladiff_ratio * 1.1)
            if best and tool is not ours and timings[tool] and timings[tool][0].seconds > limit:
                continue
            timing, found = tool(*arguments, limit)
            if timing is None:
                notes[tool] = f"over {limit:.0f} s"
            elif found == tables.planted(workload):
                timings[tool].append(timing)
            elif tool is ours:
                raise SystemExit(f"{workload.name}: we found {found}, not {tables.planted(workload)}\n{timing.output}")
            else:
                notes[tool] = "failed" if found is None else f"wrong: {found:,} rows"
    medians = {tool: statistics.median(each.seconds for each in runs) for tool, runs in timings.items() if runs}

    def cell(tool):
        if tool not in medians:
            return notes.get(tool, "")
        return f"{medians[tool]:.1f} s, {max(each.megabytes for each in timings[tool]):,.0f} MB"

    fastest = min((seconds for tool, seconds in medians.items() if tool is not ours), default=None)
    ratio = f"{fastest / medians[ours]:.1f}x" if fastest else ""
    moved = f"{timings[ours][-1].moved:.2f} MB"
    target = f"{workload.target_ratio}x" + f", and {workload.reladiff_ratio}x reladiff" * bool(workload.reladiff_ratio)
    return [workload.name, cell(ours), moved, cell(reladiff), cell(datacompy), ratio, target]


def start_servers(stack):
    return {
        "postgres": stack.enter_context(Postgres(shared_buffers="2GB", max_wal_size="8GB")),
        "mysql": stack.enter_context(MariaDB(innodb_buffer_pool_size="3G", innodb_log_file_size="1G")),
    }


def report(workloads, tables, repeats, alone):
    print("| Workload | Ours | We moved | reladiff | connectorx + datacompy | Ratio | Target |")
    print("|---" * 7 + "|")
    for workload in workloads:
        print(f"| {' | '.join(measure(workload, tables, repeats, alone))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--wide", action="store_true", help="other keys, shapes and engines than the headline ones")
    parser.add_argument("--only", default="", help="a regular expression for workload names")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in ["ours"] if options.alone else ENVIRONMENTS:
        install(name)
    workloads = [each for each in (WIDE if options.wide else HEADLINE) if re.search(options.only, each.name)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        report(workloads, Tables(start_servers(stack), folder, options.rows), options.repeats, options.alone)


if __name__ == "__main__":
    main()
