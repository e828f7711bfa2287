"""Iceberg tables that pyiceberg wrote, by their path and through a catalog."""

import json
import shutil
import struct
import zlib
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.transforms import TruncateTransform
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType
from pyroaring import BitMap

from airflow_reconcile.cli.environment import resolve
from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.drafting.catalogues import catalogue
from airflow_reconcile.model.errors import Category, Family, Fault, MissingObject, Refusal
from airflow_reconcile.model.schema_mapping import SchemaMapping
from airflow_reconcile.runs.discovery import expand
from airflow_reconcile.workspace.database import Workspace
from tests.support import stores
from tests.support.comparing import find, is_refused_as_one, mapping_of
from tests.support.iceberg import Lakehouse, add_deletes, data_files, delete_file
from tests.support.servers import PASSWORD, wait_until

BY_POSITION, BY_VALUE = DataFileContent.POSITION_DELETES, DataFileContent.EQUALITY_DELETES
ROWS = pa.table({"id": pa.array([1, 2, 3], pa.int32()), "zip": ["007", "007", None]})


@pytest.fixture
def lake(tmp_path):
    return Lakehouse(tmp_path)


@pytest.fixture
def file(tmp_path):
    def side(rows):
        pq.write_table(rows, tmp_path / "expected.parquet")
        return {"path": str(tmp_path / "expected.parquet")}

    return side


def by_key(source, target):
    return find(source, target, key=["id"], resolver=resolve).by_key


def test_every_type_by_folder_by_file_and_by_catalog(lake, file):
    values = {
        "flag": pa.array([True]),
        "small": pa.array([-(2**31)], pa.int32()),
        "single": pa.array([0.1], pa.float32()),
        "double": pa.array([float("nan")]),
        "exact": pa.array([Decimal("1234567890123456789012345678.0123456789")]),
        "day": pa.array([date(1, 1, 1)]),
        "clock": pa.array([time(23, 59, 59, 999999)]),
        "local": pa.array([datetime(9999, 12, 31, 23, 59, 59, 999999)]),
        "seen": pa.array([datetime(1969, 3, 5, 10, 7, 9, 123456, UTC)]),
        "text": pa.array(["é\0 "]),
        "uuid": pa.array([UUID(int=7).bytes], pa.uuid()),
        "fixed": pa.array([b"\0\xff"], pa.binary(2)),
        "lines": pa.array([[{"n": 1}, None, {"n": None}]]),
        "tags": pa.array([[("a", {"n": 1})]], pa.map_(pa.string(), pa.struct({"n": pa.int64()}))),
        "place": pa.array([{"at": [[1], None]}]),
    }
    rows = pa.table(
        {"id": [1, 2]} | {name: pa.concat_arrays([each, pa.nulls(1, each.type)]) for name, each in values.items()}
    )
    table = lake.catalog.create_table("shop.t", rows.schema)
    pq.write_table(rows, lake.folder / "taken over.parquet")  # pyiceberg's own writer would lose the NULL list
    table.add_files([str(lake.folder / "taken over.parquet")])
    for side in (lake.by_path(), {"path": table.metadata_location.removeprefix("file://")}, lake.by_catalog()):
        assert by_key(side, file(rows)) == {}
    emptied = rows.set_column(rows.schema.get_field_index("lines"), "lines", pa.array([values["lines"][0].as_py(), []]))
    assert by_key(lake.by_path(), file(emptied)) == {("2",): ("changed", ["lines"])}


def test_columns_are_followed_through_renames_and_promotions(lake, file):
    table = lake.create(ROWS.append_column("lines", pa.array([[{"old": "a"}], [], [{"old": "b"}]])))
    first = table.current_snapshot().snapshot_id
    with table.update_schema() as change:
        change.rename_column("zip", "code").rename_column("lines.old", "new").update_column("id", LongType())
    with table.update_schema() as change:
        change.add_column("zip", StringType())
    now = {"id": [1, 2, 3], "code": ROWS["zip"], "lines": [[{"new": "a"}], [], [{"new": "b"}]]}
    expected = file(pa.table(now | {"zip": pa.nulls(3, pa.string())}))
    assert by_key(lake.by_path(), expected) == {}
    assert by_key(lake.by_path(where="id >= 2 and zip is null and code = '007'"), expected | {"where": "id = 2"}) == {}
    then = find(lake.by_path(as_of=first, where="zip = '007'"), file(ROWS[:2]), key=["id"], exclude=["lines"])
    assert (then.counts.source_rows, then.differences) == (2, [])


def test_as_of_a_snapshot_or_a_time(lake, file):
    table = lake.create(ROWS)
    first = table.current_snapshot()
    wait_until(lambda: datetime.now(UTC).timestamp() * 1000 > first.timestamp_ms + 10)
    table.delete("id = 2")
    between = datetime.fromtimestamp((first.timestamp_ms + 5) / 1000, UTC)
    for side in (lake.by_path, lake.by_catalog):
        assert by_key(file(ROWS), side()) == {("2",): ("missing_in_target", [])}
        for pin in (first.snapshot_id, between, between.replace(tzinfo=None)):
            assert by_key(file(ROWS), side(as_of=pin)) == {}
        for pin in (0, datetime(2001, 1, 1)):
            with pytest.raises(Refusal, match="no snapshot") as refusal:
                by_key(file(ROWS), side(as_of=pin))
            assert refusal.value.family is Family.SNAPSHOT_PIN
    Path(first.manifest_list.removeprefix("file://")).unlink()
    with pytest.raises(Refusal, match="is gone") as refusal:
        by_key(file(ROWS), lake.by_path(as_of=first.snapshot_id))
    assert refusal.value.family is Family.SNAPSHOT_PIN


def test_a_table_with_no_snapshot_is_empty(lake, file):
    lake.catalog.create_table("shop.t", ROWS.schema)
    assert len(by_key(file(ROWS), lake.by_path())) == 3


def test_a_copy_of_a_table_is_read_and_not_its_original(lake, tmp_path):
    [stored] = data_files(lake.create(ROWS))
    shutil.copytree(lake.by_path()["path"], tmp_path / "backup")
    sides = lake.by_path(), {"path": str(tmp_path / "backup")}
    assert by_key(*sides) == {}
    copy = tmp_path / "backup/data" / Path(stored).name
    damaged = pq.read_table(copy)
    pq.write_table(damaged.set_column(1, damaged.field(1), [["007", "7", None]]), copy)
    assert by_key(*sides) == {("2",): ("changed", ["zip"])}
    pq.write_table(damaged[:2], copy)
    with pytest.raises(Refusal, match="is not the file that"):
        by_key(*sides)


def test_a_copy_that_left_files_behind_is_refused(lake, tmp_path, file):
    lake.catalog.create_table("shop.t", ROWS.schema).add_files([file(ROWS)["path"]])
    shutil.copytree(lake.by_path()["path"], tmp_path / "backup")
    with pytest.raises(Refusal, match="moved or copied"):
        by_key(lake.by_path(), {"path": str(tmp_path / "backup")})


def test_a_folder_that_does_not_say_which_version_is_current(lake, file):
    latest = Path(lake.create(ROWS).metadata_location.removeprefix("file://"))
    rival = Path(shutil.copy(latest, latest.with_name("00001-lost.metadata.json")))
    with pytest.raises(Refusal, match="do not say which is current"):
        by_key(file(ROWS), lake.by_path())
    rival.unlink()
    lake.catalog.drop_table("shop.t")
    lake.catalog.create_table("shop.t", ROWS.schema)
    with pytest.raises(Refusal, match="do not say which is current"):
        by_key(file(ROWS), lake.by_path())


def test_a_folder_called_metadata_does_not_make_a_table(tmp_path, file):
    (tmp_path / "plain/metadata").mkdir(parents=True)
    pq.write_table(ROWS, tmp_path / "plain/metadata/a.parquet")
    assert by_key(file(ROWS), {"path": str(tmp_path / "plain")}) == {}
    with pytest.raises(MissingObject, match="no Iceberg table"):
        by_key(file(ROWS), {"path": str(tmp_path / "plain"), "format": "iceberg"})


def test_position_deletes_and_deletion_vectors(lake, file):
    rows = pa.table({"id": range(40_000)})
    [stored] = data_files(table := lake.create(rows))
    positions = {"file_path": [stored, stored, "other"], "pos": [0, 39_999, 5]}
    add_deletes(table, BY_POSITION, **delete_file(lake.folder / "d.parquet", positions, [2147483546, 2147483545]))
    assert set(by_key(file(rows), lake.by_path())) == {("0",), ("39999",)}

    vector = b"\xd1\xd3\x39\x64" + struct.pack("<QI", 1, 0) + BitMap([0, 20_000, 39_999]).serialize()
    blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    described = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1, "offset": 4}
    described |= {"length": len(blob), "properties": {"referenced-data-file": stored, "cardinality": "3"}}
    footer = json.dumps({"blobs": [described]}).encode()
    (lake.folder / "d.puffin").write_bytes(
        b"PFA1" + blob + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1"
    )
    add_deletes(table, BY_POSITION, file_path=f"{lake.folder}/d.puffin", file_format=FileFormat.PUFFIN, record_count=3)
    assert set(by_key(file(rows), lake.by_catalog())) == {("0",), ("20000",), ("39999",)}


def test_equality_deletes_take_earlier_rows_of_their_partition_whatever_the_filter(lake, file):
    def delete(columns, ids, **more):
        written = delete_file(lake.folder / f"{len(table.snapshots())}.parquet", columns, ids)
        add_deletes(table, BY_VALUE, equality_ids=ids[:1], **written, **more)

    def ids(**settings):
        found = by_key(lake.by_path(**settings), file(ROWS[:0]))
        return sorted(int(key) for (key,) in found)

    table, seven = lake.create(ROWS), struct.pack("<i", 7)
    delete({"zip": pa.nulls(1, pa.string()), "id": pa.array([7], pa.int32())}, [2, 1], lower_bounds={1: seven})
    assert ids() == ids(where="id < 5") == [1, 2]
    with table.update_spec() as spec:
        spec.add_identity("zip")
    table.append(pa.table({"id": [4, 5, 6], "zip": [None, "a", "b"]}, ROWS.schema))
    assert ids() == [1, 2, 4, 5, 6]
    delete({"id": pa.array([1, 5, 6], pa.int32())}, [1], partition=["a"])
    assert ids() == [1, 2, 4, 6]
    with table.update_schema() as change:
        change.update_column("id", LongType())
    table.append(pa.table({"id": [5], "zip": ["a"]}))
    assert ids() == [1, 2, 4, 5, 6]


def test_a_catalogs_table_is_read_afresh(lake, file):
    table = lake.create(ROWS[:2])
    with Comparison(mapping_of(file(ROWS), lake.by_catalog(), key=["id"])) as comparison:
        plan = comparison.plan(None, False)
        assert comparison.diff(plan, comparison.prove(plan)).counts.differing_rows == 1
        table.append(ROWS[2:])
        assert comparison.diff(plan, comparison.prove(plan)).counts.differing_rows == 0


def test_what_a_catalog_refuses(lake, file):
    lake.create(ROWS)
    assert is_refused_as_one(lake.by_catalog(), lake.by_catalog(table="shop.T"))
    assert is_refused_as_one(lake.by_path(), {"path": lake.by_path()["path"] + "/"})
    with pytest.raises(MissingObject, match="nearest table is 't'"):
        by_key(file(ROWS), lake.by_catalog(table="shop.tt"))
    with pytest.raises(Refusal, match="runs no `query`"):
        by_key(file(ROWS), lake.by_catalog(table=None, query="select 1"))
    with pytest.raises(Refusal, match="names no Iceberg catalog"):
        by_key(file(ROWS), lake.by_catalog(url="iceberg://unknown"))


def test_a_namespace_is_a_schema(lake):
    lake.create(ROWS)
    side = {"url": lake.url, "schema": "shop"}
    assert [each.target.table for each in expand(SchemaMapping(name="s", source=side, target=side), None)] == ["shop.t"]


@pytest.mark.warehouse("stores")
@pytest.mark.usefixtures("providers")
@pytest.mark.parametrize("store_class", [stores.S3, stores.Gcs, stores.Azure])
def test_a_table_in_a_store(lake, file, started, store_class):
    lake.create(ROWS).delete("id = 2")
    store = started(store_class)
    store.upload(Path(lake.by_path()["path"]), "iceberg/")
    shutil.rmtree(lake.by_path()["path"])
    assert by_key(file(ROWS), stores.side_on(store, "iceberg")) == {("2",): ("missing_in_target", [])}


@pytest.mark.warehouse("stores")
@pytest.mark.usefixtures("providers")
def test_a_rest_catalog_that_lends_its_keys(tmp_path, file, started, monkeypatch):
    store = started(stores.S3)
    keys = {"s3.endpoint": store.url, "s3.access-key-id": "lent", "s3.secret-access-key": "x", "s3.region": "us-east-1"}
    table = Lakehouse(tmp_path, warehouse="s3://lake/rest", **keys).create(ROWS)

    def catalog(request):
        if request.path.endswith("/oauth/tokens"):
            granted = f"client_secret={PASSWORD}".encode() in request.body
            answer = {"access_token": "granted", "token_type": "bearer"} if granted else {"error": "invalid_client"}
            return 200 if granted else 401, {}, json.dumps(answer).encode()
        assert request.headers["Authorization"] == "Bearer granted"
        loaded = {
            "metadata-location": table.metadata_location,
            "metadata": json.loads(table.metadata.model_dump_json()),
        }
        answer = {"defaults": {}, "overrides": {}} if "/config" in request.path else loaded | {"config": keys}
        return 200, {}, json.dumps(answer).encode()

    with stores.gateway(store, catalog) as url:
        login = {"conn_type": "iceberg", "host": url, "login": "reader"}
        monkeypatch.setenv("AIRFLOW_CONN_REST", json.dumps(login | {"password": PASSWORD}))
        assert by_key(file(ROWS[:2]), {"conn_id": "rest", "table": "shop.t"}) == {("3",): ("missing_in_source", [])}
        monkeypatch.setenv("AIRFLOW_CONN_REST", json.dumps(login | {"password": "wrong"}))
        with pytest.raises(Fault) as fault:
            by_key(file(ROWS), {"conn_id": "rest", "table": "shop.t"})
    assert fault.value.category is Category.AUTHENTICATION


@pytest.mark.warehouse("trino")
def test_trinos_tables_with_their_deletes_and_hidden_partitions(trino_server):
    database = trino_server.create_database("iceberg")
    columns = (
        "n as id, cast(n as decimal(9, 2)) / 7 as amount, 'v' || cast(n % 13 as varchar) as code, "
        "cast(timestamp '2024-02-28 23:00:00.000001 UTC' + n * interval '7' minute as timestamp(6) with time zone) "
        "as seen, if(n % 3 = 0, null, array[cast(row(n) as row(a bigint))]) as lines, "
        "cast('00000000-0000-0000-0000-00000000000a' as uuid) as ref from unnest(sequence(1, 600)) as s(n)"
    )
    parts = "partitioning = array['day(seen)', 'bucket(id, 3)', 'truncate(code, 2)']"
    [(first,)] = database.run(
        f"create table t with (format = 'PARQUET', {parts}) as select {columns}",
        'select max_by(snapshot_id, committed_at) from "t$snapshots"',
    )
    [(stored,)] = database.run(
        "delete from t where id % 7 = 0",
        "update t set amount = 0 where id % 11 = 0",
        "alter table t rename column code to label",
        'select min(file_path) from "t$files"',
    )
    folder = {"path": stored.removeprefix("file://").partition("/data/")[0]}
    filters = {None: 515, "id in (6, 7, 8)": 2, "label = 'v1'": 40, "seen >= timestamp '2024-03-02 00:00:00'": 155}
    for where, rows in filters.items():
        found = find(database.side(where=where), folder | {"where": where}, key=["id"])
        assert (found.counts.target_rows, found.differences) == (rows, [])
    found = find(database.side(as_of=first), folder | {"as_of": first}, key=["id"])
    assert (found.counts.target_rows, found.differences) == (600, [])
    [(stored,)] = database.run(
        "create table o with (format = 'ORC') as select 1 as id", 'select file_path from "o$files"'
    )
    with pytest.raises(Refusal, match="is not Parquet"):
        find(database.side("o"), {"path": stored.removeprefix("file://").partition("/data/")[0]}, key=["id"])


def test_init_can_describe_a_namespace(lake):
    lake.create(ROWS)
    with (
        closing(Workspace()) as workspace,
        catalogue("target", lake.url, "shop", resolve, workspace).opened("t") as table,
    ):
        assert table.names == ["id", "zip"]


def test_a_query_reads_the_rows_that_are_left(lake, file):
    lake.create(ROWS).delete("id = 2")
    assert by_key(lake.by_path(query="select id from file"), file(pa.table({"id": [1, 3]}))) == {}


def after_a_while():
    start = datetime.now(UTC)
    wait_until(lambda: (datetime.now(UTC) - start).total_seconds() > 0.01, interval=0.01)
    return datetime.now(UTC) - timedelta(milliseconds=5)


def test_an_expired_snapshot_is_not_replaced_by_an_older_one(lake, file):
    table, moments = lake.create(ROWS[:1]), []
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "month_end").commit()
    for rows in ROWS[1:2], ROWS[2:], ROWS:
        table.append(rows)
        moments.append(after_a_while())
    table.maintenance.expire_snapshots().by_id(table.snapshots()[1].snapshot_id).commit()
    with pytest.raises(Refusal, match="may have expired") as refusal:
        by_key(file(ROWS[:1]), lake.by_catalog(as_of=moments[0]))
    assert refusal.value.family is Family.SNAPSHOT_PIN
    assert by_key(file(ROWS), lake.by_catalog(as_of=moments[1])) == {}


def test_as_of_a_time_before_a_rollback(lake, file):
    table = lake.create(ROWS[:1])
    table.append(ROWS[1:])
    before = after_a_while()
    table.manage_snapshots().rollback_to_snapshot(table.snapshots()[0].snapshot_id).commit()
    assert by_key(file(ROWS), lake.by_catalog(as_of=before)) == {}
    assert by_key(file(ROWS[:1]), lake.by_catalog(as_of=after_a_while())) == {}


def test_a_file_that_was_taken_over_may_hold_lists_of_a_fixed_size(lake, file):
    rows = pa.table({"id": [1, 2], "vector": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2))})
    lake.catalog.create_table("shop.t", rows.schema).add_files([file(rows)["path"]])
    assert by_key(lake.by_path(), file(rows)) == {}


def test_its_files_are_not_taken_for_its_rows(lake, file):
    lake.create(ROWS).delete("id > 0")
    with pytest.raises(Refusal, match="takes files of the Iceberg table"):
        by_key(file(ROWS), {"path": f"{lake.by_path()['path']}/data"})


def test_a_filter_finds_the_lowest_integer_in_the_partition_that_it_overflowed_to(lake, file, tmp_path):
    lowest = {"id": pa.array([-(2**31)], pa.int32())}
    table = lake.catalog.create_table("shop.t", pa.table(lowest).schema)
    table.update_spec().add_field("id", TruncateTransform(10), "tens").commit()
    written = delete_file(tmp_path / "rows.parquet", lowest, [1]) | {"file_size_in_bytes": 1}
    rows = DataFile.from_args(content=DataFileContent.DATA, partition=Record(2**31 - 2), **written)
    rows.spec_id = table.spec().spec_id
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(rows)
    assert by_key(lake.by_path(where="id < 0"), file(pa.table(lowest))) == {}
