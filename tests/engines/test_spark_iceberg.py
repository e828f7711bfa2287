"""Time travel in a real Iceberg table on a real Spark, which a pipe leads to in place of Spark Connect."""

import io
import os
import pickle
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pyarrow as pa
import pytest

from airflow_reconcile.engines.spark.session import Spark
from airflow_reconcile.model.errors import Family, MissingObject, Refusal
from tests.support.comparing import find
from tests.support.distrust import distrust
from tests.support.servers import installed

pytestmark = [pytest.mark.slow, pytest.mark.wide, pytest.mark.xdist_group("spark-iceberg")]
SIDE = {"url": "spark://127.0.0.1", "table": "lake.shop.t"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home, folder, turn = installed("spark-iceberg"), tmp_path_factory.mktemp("iceberg"), threading.Lock()
    command = [sys.executable, "-P", Path(__file__).parents[1] / "support/spark_iceberg.py", home, folder]
    place = {"PYTHONPATH": str(home), "SPARK_HOME": str(home / "pyspark"), "SPARK_LOCAL_IP": "127.0.0.1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def run(sql):
        with turn:
            pickle.dump(sql, spark.stdin)
            spark.stdin.flush()
            answer = pickle.load(spark.stdout)
        if isinstance(answer, Exception):
            raise answer
        return [pa.Table.from_batches([batch]) for batch in answer]

    with subprocess.Popen(command, env=os.environ | place, cwd=folder, **pipes) as spark:
        yield run


@pytest.fixture(scope="module")
def snapshots(run):
    """The id and time of each. The second changes row 2, and the third row 3 and the columns."""
    for statement in (
        "create table lake.shop.t as select id, 'a' v, timestamp '2024-03-05 06:00:00.5Z' m from range(1, 4)",
        "update lake.shop.t set v = 'b' where id = 2",
        "alter table lake.shop.t rename column v to w",
        "delete from lake.shop.t where id = 3",
    ):
        run(statement)
    [listed] = run("select snapshot_id, unix_millis(committed_at) from lake.shop.t.snapshots order by 2")
    return [(id, datetime.fromtimestamp(at / 1000, UTC)) for id, at in zip(*listed.to_pydict().values(), strict=True)]


@pytest.fixture
def source(new_database, run, snapshots, monkeypatch):
    monkeypatch.setattr(Spark, "log_in", lambda _: io.BytesIO())
    monkeypatch.setattr(Spark, "run", lambda _, connection, sql: (table for table in run(sql)))
    database = new_database("postgres")
    values = "n as id, 'a' as v, timestamptz '2024-03-05 06:00:00.5Z' as m"
    database.run(f"create table t as select {values} from generate_series(1, 3) n")
    return database


@pytest.mark.parametrize("path", ["portable", "reference"])
def test_a_pin_reads_the_rows_and_columns_of_its_snapshot(source, snapshots, monkeypatch, path):
    if path == "reference":
        distrust(monkeypatch, "spark")
    (first, _), (second, moment), _ = snapshots
    moment, changed = moment.astimezone(timezone(timedelta(hours=2))), {("2",): ("changed", ["v"])}
    for pin, expected in ((first, {}), (second, changed), (moment, changed), (moment - timedelta(milliseconds=1), {})):
        found = find(source, SIDE | {"as_of": pin}, key=["id"])
        assert (found.plan.target_path.value, found.counts.target_rows, found.by_key) == (path, 3, expected)


@pytest.mark.parametrize("pin", [7, datetime(2001, 1, 1, tzinfo=UTC)])
def test_a_pin_with_no_snapshot_is_refused(source, pin):
    with pytest.raises(Refusal, match=r"cannot be met.*Cannot find (a )?snapshot") as refusal:
        find(source, SIDE | {"as_of": pin}, key=["id"])
    assert refusal.value.family is Family.SNAPSHOT_PIN


def test_mistakes_are_named_although_this_spark_states_no_sqlstate(source):
    with pytest.raises(MissingObject):
        find(source, SIDE | {"table": "lake.shop.absent"}, key=["id"])
    with pytest.raises(Refusal) as refusal:
        find(source, {"url": SIDE["url"], "query": "select absent from lake.shop.t"}, key=["id"])
    assert refusal.value.family is Family.FILTER_SQL
