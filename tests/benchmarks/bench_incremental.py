"""Times recorded runs as whole processes: an incremental one against a full one, and a run on known damage.

python -m tests.benchmarks.bench_incremental [ROWS]
"""

import json
import os
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.benchmarks.bench_peers import PROGRAM, install, start_servers, timed
from tests.benchmarks.workloads import Tables, Workload

REPEATS = 3


def runner(tables, workload):
    """Runs one mapping on a store of its own. The tables have a row a second, so the lookback is a 1% window."""
    sides = dict(zip(("source", "target"), tables.sides(workload), strict=True))
    folder = Path(tempfile.mkdtemp(dir=tables.folder))
    settings = {"watermark": "updated_at", "lookback": tables.rows // 100, "recheck": {"settle": 0}}
    (folder / "orders.yaml").write_text(json.dumps({"name": "orders", **sides, **settings}))
    for side in sides.values():
        database = tables.servers["postgres"].database(side["url"].rpartition("/")[2])
        database.run("create index if not exists by_time on orders (updated_at)")

    def run(status, *options):
        store = f"sqlite:///{folder}/store.db"
        timing = timed([PROGRAM, "run", folder / "orders.yaml", "--json", "--store", store, *options])
        assert json.loads(timing.output.splitlines()[-1])["status"] == status, timing.output
        return timing

    return run


def incremental(tables):
    run = runner(tables, Workload("postgres", "postgres"))
    full = statistics.median(run("pass_clean", "--full").seconds for _ in range(REPEATS))
    window = statistics.median(run("no_new_data").seconds for _ in range(REPEATS))
    print(f"{tables.rows:,} rows: full run {full:.1f} s, 1% window with the delete guard {window:.2f} s")
    print(f"incremental / full: {window / full:.2f} (target: at most 0.20)")


def known_damage(tables):
    run = runner(tables, Workload("postgres", "postgres", "many"))
    for what in ("found", "found again"):
        timing = run("fail_field", "--full")
        print(f"5% of the rows {what}: {timing.seconds:.1f} s, {timing.megabytes:.0f} MB (target: 300 MB)")


def main(rows):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    install("ours")
    with ExitStack() as stack:
        tables = Tables(start_servers(stack), Path(stack.enter_context(tempfile.TemporaryDirectory())), rows)
        incremental(tables)
        known_damage(tables)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000)
