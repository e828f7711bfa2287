"""Times recorded runs as whole processes: an incremental one against a full one, and the store's share of a bad day.

python -m tests.benchmarks.bench_incremental [ROWS]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.servers import Postgres

COMMAND = str(Path(sys.executable).with_name("airflow-reconcile"))
REPEATS = 3


def fill(database, rows):
    """A row a second, so that a lookback of 1% as many seconds is a 1% window."""
    database.run(
        """create table source (
            id bigint primary key, customer_id int, status varchar(16), amount numeric(12,2), qty int,
            weight double precision, note varchar(120), is_gift boolean, order_date date, updated_at timestamp(6))""",
        "create table target (like source including all)",
        f"""insert into source
            select i, i * 7919 % 1000003, 'state ' || i % 4, i % 99991 / 100.0, i % 17, i % 811 / 8.0, md5(i::text),
                i % 3 = 0, date '2020-01-01' + (i % 2000)::int, timestamp '2024-01-01' + i * interval '1 second'
            from generate_series(1::bigint, {rows}) i""",
        "insert into target select * from source",
        *(f"create index on {side} (updated_at)" for side in ("source", "target")),
        "vacuum analyze",
    )


def timed(*arguments):
    """Seconds, peak megabytes, and the run's JSON."""
    started = time.perf_counter()
    with subprocess.Popen([COMMAND, *map(str, arguments), "--json"], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return time.perf_counter() - started, usage.ru_maxrss / 1024, json.loads(output)


def median_seconds(status, *arguments):
    results = [timed(*arguments) for _ in range(REPEATS)]
    assert all(run["status"] == status for *_, run in results), results
    return statistics.median(seconds for seconds, *_ in results)


def main(rows):
    with Postgres(shared_buffers="1GB") as server, tempfile.TemporaryDirectory() as folder:
        database, file = server.create_database(), Path(folder) / "orders.yaml"
        fill(database, rows)
        sides = {side: database.side(side) for side in ("source", "target")}
        settings = {"watermark": "updated_at", "lookback": rows // 100, "recheck": {"settle": 0}}
        file.write_text(json.dumps({"name": "orders", **sides, **settings}))
        run = ("run", file, "--store", f"sqlite:///{folder}/store.db")

        full = median_seconds("pass_clean", *run, "--full")
        incremental = median_seconds("no_new_data", *run)
        print(f"{rows:,} rows: full run {full:.1f} s, 1% window with the delete guard {incremental:.1f} s")
        print(f"incremental / full: {incremental / full:.2f} (target: at most 0.20)")

        database.run("update target set amount = amount + 1 where hashint8(id) % 20 = 0", "vacuum analyze target")
        for what in ("found", "found again"):
            seconds, megabytes, result = timed(*run, "--full")
            print(f"{result['open_issues']:,} issues {what}: {seconds:.1f} s, {megabytes:.0f} MB (target: 300 MB)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000)
