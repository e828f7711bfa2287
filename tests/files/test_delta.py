import json
import shutil
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from airflow_reconcile.model.errors import Family, MissingObject, Refusal
from tests.support.comparing import find
from tests.support.servers import wait_until

SEEN = datetime(2024, 3, 5, 10, 7, 9, 123456, UTC)


@pytest.fixture
def lake(tmp_path):
    """Version 0 has three rows, and version 1 lacks the second."""
    rows = {"id": [1, 2, 3], "zip": ["007", "007", None], "n": [Decimal("0.10")] * 3, "seen": [SEEN] * 3}
    write_deltalake(path := tmp_path / "delta lake", pa.table(rows), partition_by=["zip"])
    first = next(DeltaTable(path).history())["timestamp"] / 1000
    wait_until(lambda: datetime.now(UTC).timestamp() > first + 0.01)
    DeltaTable(path).delete("id = 2")
    return {"path": str(path)}, datetime.fromtimestamp(first + 0.005, UTC)


@pytest.fixture
def database(new_database):
    database = new_database("postgres")
    database.run(
        "create table t (id int primary key, zip text, n numeric default 0.1, seen timestamptz)",
        "insert into t values (1, '007'), (2, '007'), (3, null)",
        f"update t set seen = '{SEEN}'",
    )
    return database


def test_the_latest_version_and_pinned_ones(lake, database):
    side, between = lake
    assert find(database, side).by_key == {("2",): ("missing_in_target", [])}
    for pin in (0, between):
        assert find(database, {**side, "as_of": pin}).differences == []
    assert find(side, {**side, "as_of": 0, "where": "zip = '007'"}, key=["id"]).counts.differing_rows == 2


@pytest.mark.parametrize("pin", [2, -1, datetime(2001, 1, 1)], ids=str)
def test_a_pin_with_no_version_is_refused(lake, database, pin):
    with pytest.raises(Refusal) as refusal:
        find(database, {**lake[0], "as_of": pin})
    assert refusal.value.family is Family.SNAPSHOT_PIN


def test_a_vacuumed_version_gives_no_verdict(lake, database):
    DeltaTable(lake[0]["path"]).vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(Refusal, match="after a vacuum") as refusal:
        find(database, {**lake[0], "as_of": 0})
    assert refusal.value.family is Family.SNAPSHOT_PIN


def test_a_missing_table(database, tmp_path):
    with pytest.raises(MissingObject, match="no Delta table"):
        find(database, {"path": str(tmp_path), "format": "delta"})


def with_log(side, version, edit):
    commit = Path(side["path"], "_delta_log", f"{version:020}.json")
    actions = map(edit, map(json.loads, commit.read_text().splitlines()))
    commit.write_text("\n".join(map(json.dumps, filter(None, actions))))


def test_a_commit_with_no_time_is_refused_only_where_it_may_be_the_one(lake, database):
    side, between = lake
    with_log(side, 0, lambda action: "commitInfo" not in action and action)
    assert find(database, {**side, "as_of": datetime.now(UTC)}).counts.differing_rows == 1
    with pytest.raises(Refusal, match="does not say when it was made"):
        find(database, {**side, "as_of": between})


@pytest.mark.parametrize("feature", ["typeWidening", "somethingNew"])
def test_a_feature_that_the_library_lacks_is_refused(lake, database, feature):
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": [feature], "writerFeatures": [feature]}
    with_log(lake[0], 0, lambda action: {"protocol": protocol} if "protocol" in action else action)
    with pytest.raises(Refusal, match=f"(?i){feature}") as refusal:
        find(database, lake[0])
    assert refusal.value.family is Family.ENGINE_REQUIREMENT


def test_a_filter_may_name_a_far_date(lake, database):
    found = find(database, {**lake[0], "where": "seen < '2999-12-31'"})
    assert found.by_key == {("2",): ("missing_in_target", [])}


def test_arrows_extension_types(new_database, tmp_path):
    ids = pa.array([UUID(int=1).bytes, UUID(int=2).bytes], pa.uuid())
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 2)))
    rows = pa.table({"id": ids, "inside": pa.StructArray.from_arrays([ids], ["id"]), "tensor": tensors})
    for name, count in ("all", 2), ("first", 1):
        write_deltalake(tmp_path / name, rows[:count])
    assert (
        find({"path": str(tmp_path / "all")}, {"path": str(tmp_path / "first")}, key=["id"]).counts.differing_rows == 1
    )
    database = new_database("postgres")
    database.run("create table t (id uuid primary key)", f"insert into t values ('{UUID(int=1)}'), ('{UUID(int=2)}')")
    assert find(database, {"path": str(tmp_path / "all")}).differences == []


def test_periods_of_two_lengths_are_not_taken_for_one(tmp_path):
    for length in "MD":
        periods = pd.DataFrame({"id": [1], "at": pd.PeriodIndex.from_ordinals([600], freq=length)})
        write_deltalake(tmp_path / length, pa.Table.from_pandas(periods))
    with pytest.raises(Refusal, match=r"period\[M\].*period\[D\]"):
        find({"path": str(tmp_path / "M")}, {"path": str(tmp_path / "D")}, key=["id"])


@pytest.mark.parametrize(
    "path", ["lake", "lake/ord*", "lake/orders/*/*.parquet", "lake/orders/day=1", "lake.zip", "day=1"]
)
def test_its_files_are_not_taken_for_its_rows(tmp_path, path):
    rows = pa.table({"id": [1, 2], "day": ["1", "1"]})
    pq.write_table(rows, tmp_path / "before.parquet")
    write_deltalake(tmp_path / "lake/orders", rows, partition_by=["day"])
    DeltaTable(tmp_path / "lake/orders").delete()
    (tmp_path / "day=1").symlink_to(tmp_path / "lake/orders/day=1")
    shutil.make_archive(tmp_path / "lake", "zip", tmp_path / "lake")
    before, files = {"path": str(tmp_path / "before.parquet")}, {"path": str(tmp_path / path)}
    with pytest.raises(Refusal, match=r"takes files of the Delta Lake table in .*orders, which"):
        find(before, files, key=["id"])
    assert find(before, files | {"format": "parquet"}, key=["id"]).differences == []
