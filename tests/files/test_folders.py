"""A folder's files are read as each would be alone, and its Hive-style names mean the same in every format."""

import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from openpyxl import Workbook

from airflow_reconcile.model.errors import Refusal
from tests.support.comparing import find


@pytest.fixture
def folder(tmp_path_factory):
    """A side of those files. Each is its text, or one row."""

    def make(files, **csv):
        root = tmp_path_factory.mktemp("side")
        for name, content in files.items():
            (path := root / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(content)
            elif path.suffix == ".parquet":
                pq.write_table(pa.Table.from_pylist([content]), path)
            elif path.suffix == ".jsonl":
                path.write_text(json.dumps(content))
            else:
                path.write_text("".join(",".join(map(str, row)) + "\n" for row in (content, content.values())))
        return {"path": str(root)} | ({"csv": csv} if csv else {})

    return make


def differing(source, target):
    return find(source, target, key=["id"]).by_key


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("k=1/t/K=2", "2"),
        ("k=CORP\\ann", "CORP\\ann"),
        ("k=YQ==", "YQ=="),
        ("k=a?b", "a?b"),
        ("K=caf%C3%A9", "caf\xe9"),
    ],
)
def test_a_folders_value(folder, suffix, place, value):
    target = folder({f"{place}/a.{suffix}": {"id": 1}, f"k=z/a.{suffix}": {"id": 2}})
    source = folder({"a.parquet": {"id": 1, "k": value}, "b.parquet": {"id": 2, "k": "y"}})
    assert differing(source, target) == {("2",): ("changed", ["k"])}


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_a_value_that_is_not_utf8_is_refused(folder, suffix):
    with pytest.raises(Refusal, match="not UTF-8"):
        differing(*(folder({f"k=caf%{byte}/a.{suffix}": {"id": 1}}) for byte in ("E8", "E9")))


@pytest.mark.parametrize("own", ["a", 7, {"a": 1}])
def test_one_json_files_own_member_leaves_the_others_their_folders(folder, own):
    def side(day):
        return folder({"day=x/a.jsonl": {"id": 1, "day": own}, f"DAY={day}/a.jsonl": {"id": 2}})

    assert differing(side("b"), side("b")) == {}
    assert differing(side("b"), side("c")) == {("2",): ("changed", ["day"])}


def test_a_json_object_with_no_members_is_a_row(folder, tmp_path):
    pq.write_table(pa.table({"id": pa.array([], pa.int64())}), empty := tmp_path / "empty.parquet")
    assert find({"path": str(empty)}, folder({"a.jsonl": "{}\n{}\n"}), key=[]).counts.missing_in_source == 2


def test_parquet_beside_its_folders_keeps_the_types_that_only_duckdb_reads(tmp_path):
    (place := tmp_path / "t/y=1/m=2").mkdir(parents=True)
    row = "select 1 as id, 9 as m, interval 3 day as span, [interval 1 month] as spans, 5::variant as v"
    duckdb.execute(f"copy ({row}) to '{place}/a.parquet'; copy ({row}, '1' as y) to '{tmp_path}/whole.parquet'")
    assert differing({"path": f"{tmp_path}/whole.parquet"}, {"path": f"{tmp_path}/t"}) == {}


def test_a_delta_tables_files_are_known_when_they_are_links(tmp_path):
    write_deltalake(tmp_path / "t", pa.table({"id": [1]}))
    [file] = (tmp_path / "t").glob("*.parquet")
    file.symlink_to(cached := file.rename(tmp_path / "cached.parquet"))
    with pytest.raises(Refusal, match="Delta"):
        differing({"path": str(cached)}, {"path": f"{tmp_path}/t/*.parquet"})


NAMED = {"columns": ["id", "a", "b"], "header": True}
UNLIKE = {
    "another order": ("id,a,b\n1,x,y\n", "id,b,a\n2,q,p\n", NAMED, "different headers"),
    "a lost header": ("id,a,b\n1,x,y\n", "3,r,s\n2,q,p\n", NAMED, "different headers"),
    "a lost title": ("t\nt\nid,a\n1,x\n", "id,a\n2,q\n", {"skip_rows": 2}, r"b\.csv has no header below"),
    "a guessed delimiter": ("1,x\n", "2,q;r\n", {"columns": ["id", "a"]}, r"set `csv\.delimiter`"),
    "thousands or decimals": ("id,n\n1,1.5\n", "id;n\n2;1.234\n", {}, "different delimiters"),
    "two marks": ("id,n\n1,1.5\n", "id;n\n2;2,5\n", {}, "different delimiters"),
}


@pytest.mark.parametrize("case", UNLIKE)
def test_csv_files_that_are_not_read_alike_are_refused(folder, case):
    first, second, settings, message = UNLIKE[case]
    target = folder({"a.csv": first, "b.csv": second}, **settings)
    with pytest.raises(Refusal, match=message):
        differing(folder({"a.parquet": {"id": 1, "n": 1.5} if ",n" in first else {"id": 1}}), target)


def test_csv_files_that_differ_harmlessly_are_read(folder):
    source = folder({"a.parquet": {"id": 1, "n": 1.5}, "b.parquet": {"id": 2, "n": 1.234}})
    files = {"a.csv": "t\nno,x\n1,1.5\n", "b.csv": "t\nNo; X\n2;1.234\n", "c.csv": "\n"}
    settings = {"columns": ["id", "n"], "header": True, "skip_rows": 1, "decimal": "."}
    assert differing(source, folder(files, **settings)) == {}


def test_a_sheet_that_skip_rows_would_swallow_is_refused(folder, tmp_path):
    for name, rows in (("a", [["t"], ["t"], ["id"], [1]]), ("b", [["id"], [2]])):
        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(tmp_path / f"{name}.xlsx")
    with pytest.raises(Refusal, match=r"b\.xlsx has no header below"):
        differing(folder({"a.parquet": {"id": 1}}), {"path": str(tmp_path), "csv": {"skip_rows": 2}})
