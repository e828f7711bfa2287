from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_reconcile.model.errors import Family, MissingObject, Refusal
from tests.support.comparing import find

NANOS = 1_700_000_000_123_456_789
WIDE = "1234567890123456789012345678901234567890123456.5"


@pytest.fixture
def written(tmp_path):
    def write(name, options=None, **columns):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path, **(options or {}))
        return {"path": str(path)}

    return write


@pytest.mark.parametrize(
    ("kind", "value", "options"),
    [
        (pa.timestamp("ns"), NANOS, {}),
        (pa.timestamp("ns", "Europe/Berlin"), NANOS, {}),
        (pa.timestamp("ns"), NANOS, {"use_deprecated_int96_timestamps": True}),
        (pa.time64("ns"), 1001, {}),
        (pa.uint64(), 2**64 - 2, {}),
    ],
    ids=str,
)
def test_the_last_digit_counts(written, kind, value, options):
    source = written("a.parquet", options, id=[1, 2], v=pa.array([value, value], kind))
    target = written("b.parquet", options, id=[1, 2], v=pa.array([value, value + 1], kind))
    assert set(find(source, target, key=["id"]).by_key) == {("2",)}


def test_int96_reaches_the_year_9999(written, new_database):
    database = new_database("duckdb")
    database.run("create table t as select 1 id, timestamp '9999-12-31 23:59:59.999999' v")
    side = written("a.parquet", {"use_deprecated_int96_timestamps": True}, id=[1], v=[datetime.max])
    assert find(side, database, key=["id"]).differences == []


def test_a_decimal_over_38_digits_is_no_double(written, new_database, tmp_path):
    kind, values = pa.decimal256(60, 4), [Decimal(WIDE), Decimal(WIDE + "001"), None]
    lists = pa.array([[value] for value in values], pa.list_(kind))
    written("lake/part=007/a.parquet", id=[1, 2, 3], v=pa.array(values, kind), l=lists)
    database = new_database("postgres")
    database.run(
        "create table t (id int primary key, v numeric, l numeric[], part text default '007')",
        f"insert into t values (1, {WIDE}, '{{{WIDE}}}'), (2, {WIDE}, '{{{WIDE}}}'), (3, null, '{{null}}')",
    )
    assert find({"path": str(tmp_path / "lake")}, database).by_key == {("2",): ("changed", ["v", "l"])}


def test_a_folder_with_partitions_and_a_later_column(written, new_database, tmp_path):
    written("lake/zip=007/a.parquet", id=pa.array([1], pa.int32()))
    written("lake/zip=__HIVE_DEFAULT_PARTITION__/20240101_abc", id=[2], note=["x"])
    written("elsewhere/c.parquet", id=[3], note=[None])
    (tmp_path / "lake/zip=a%2Fb").symlink_to(tmp_path / "elsewhere")
    written("lake/zip=NULL/d.parquet", id=[4])
    written("lake/_temporary/zip=007/a.parquet", id=[9])
    database = new_database("duckdb")
    rows = "(1, null, '007'), (2, 'x', null), (3, null, 'a/b'), (4, null, 'NULL')"
    database.run(f"create table t as from (values {rows}) t(id, note, zip)")
    assert find({"path": str(tmp_path / "lake")}, database, key=["id"]).differences == []
    filtered = {"path": f"{tmp_path}/lake/zip=*", "where": "zip = '007'"}
    assert find(filtered, database, key=["id"]).counts.missing_in_source == 3


def test_a_glob_takes_in_the_folders_that_it_names(written, tmp_path):
    side = written("lake/a.parquet", id=[1])
    written("lake/b.parquet/part-0.parquet", id=[2])
    written("lake/old/c.parquet", id=[3])
    for glob, rows in (("*.parquet", 2), ("**/*.parquet", 3), ("**", 3), ("*/c.*", 1)):
        assert find({"path": f"{tmp_path}/lake/{glob}"}, side, key=["id"]).counts.source_rows == rows


def test_files_whose_types_would_be_rounded_together_are_refused(written, tmp_path):
    side = written("lake/a.parquet", id=[1], v=[2**53 + 1])
    written("lake/b.parquet", id=[2], v=[0.5])
    with pytest.raises(Refusal, match=r"'v' is BIGINT in some files .* and DOUBLE"):
        find({"path": str(tmp_path / "lake")}, side, key=["id"])


def test_bad_paths_name_their_cause(written, tmp_path):
    side = written("lake/a.parquet", id=[1])
    with pytest.raises(MissingObject, match="no data file"):
        find({"path": f"{tmp_path}/lake/*.csv"}, side)
    with pytest.raises(Refusal, match="no versions") as refusal:
        find({**side, "as_of": 1}, side)
    assert refusal.value.family is Family.SNAPSHOT_PIN
    with pytest.raises(Refusal, match="conn_id"):
        find({"path": "s3://bucket/a.parquet"}, side)
    (tmp_path / "lake/b.parquet").write_bytes((tmp_path / "lake/a.parquet").read_bytes()[:-20])
    with pytest.raises(Refusal, match=r"b\.parquet"):
        find({"path": str(tmp_path / "lake")}, side)
    (tmp_path / "lake/more.pdf").write_bytes(b"%PDF")
    with pytest.raises(Refusal, match=r"more\.pdf is not named as Parquet, CSV"):
        find({"path": str(tmp_path / "lake")}, side)


@pytest.mark.parametrize("where", ["f > 6", "f <> 5", "f + 0 <> 5"])
def test_a_filter_finds_nan_though_the_statistics_leave_it_out(written, where):
    source, target = (written(f"{note}.parquet", id=[1, 2], f=[float("nan"), 5.0], note=[note] * 2) for note in "ab")
    found = find(source | {"where": where}, target | {"where": where}, key=["id"])
    assert found.by_key == {("1",): ("changed", ["note"])}


def test_the_files_of_a_hudi_table_are_refused_but_not_those_beside_any_metadata(written, tmp_path):
    expected, _ = written("expected.parquet", id=[1]), written("orders/data/a.parquet", id=[1])
    written("orders/metadata/columns.parquet", column=["id"])
    assert find(expected, {"path": str(tmp_path / "orders/data")}, key=["id"]).differences == []
    (tmp_path / "orders/.hoodie").mkdir()
    with pytest.raises(Refusal, match="takes files of the Hudi table"):
        find(expected, {"path": str(tmp_path / "orders/data")}, key=["id"])


@pytest.mark.parametrize(
    "files",
    [
        {"year=1/region=EU/a": {"id": [1, 2], "region": ["EU", "US"]}},
        {"year=1/Region=EU/a": {"id": [1, 2], "region": ["EU", "US"], "year": ["1", "1"]}},
        {"year=1/region=EU/a": {"id": [1], "region": ["EU"], "year": ["1"]}, "year=1/region=US/a": {"id": [2]}},
        {"a": {"id": [1], "region": ["EU"], "year": ["1"]}, "year=1/region=US/a": {"id": [2]}},
    ],
)
def test_a_folder_gives_a_column_to_just_the_files_that_lack_it(written, tmp_path, files):
    for name, columns in files.items():
        written(f"lake/{name}.parquet", **columns)
    expected = written("expected.parquet", id=[1, 2], region=["EU", "US"], year=["1", "1"])
    assert find(expected, {"path": str(tmp_path / "lake")}, key=["id"]).differences == []
