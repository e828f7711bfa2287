"""`compare` and `assert_equal` on frames, paths and tables."""

from datetime import UTC, date, datetime, time

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from airflow_reconcile import Table, TableMapping, assert_equal, compare

DATA = {"id": [1, 2, 3], "name": ["a", "<b>", None], "amount": [1.5, 2.5, 3.5]}
FRAMES = {
    "pandas": lambda data: pd.DataFrame(data, index=[7, 3, 5]),  # as a filter leaves it
    "pandas by its index": lambda data: pd.DataFrame(data).set_index("id").astype({"name": "category"}),
    "polars": lambda data: pl.DataFrame(data).with_columns(pl.col("name").cast(pl.Categorical)),
    "duckdb": lambda data: duckdb.from_arrow(pa.table(data)),
    "stream": lambda data: pa.table(data).to_reader(max_chunksize=1),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_against_a_frame_a_file_and_a_table(frame, new_database, tmp_path):
    (tmp_path / "t.csv").write_text("id,name,amount\n1,a,1.50\n2,<b>,2.5\n3,,3.5\n")
    database = new_database("postgres")
    database.run(
        "create table t as select * from (values (1, 'a', 1.5), (2, '<b>', 2.5), (3, null, 3.5)) t (id, name, amount)"
    )
    for other in (pl.DataFrame(DATA), tmp_path / "t.csv", str(tmp_path / "t.csv"), Table(**database.side())):
        assert assert_equal(frame(DATA), other, key="id", spill_dir=str(tmp_path)).counts.source_rows == 3
    assert not compare(frame(DATA | {"amount": [1.5, 2.5, 3.51]}), pl.DataFrame(DATA))
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_the_result_as_a_table_as_text_and_in_a_notebook():
    source, target = pa.table(DATA), pa.table({"id": [1, 2], "name": ["a", "<i>"], "amount": [1.5, 2.51]})
    result = compare(source, target, key="id")
    lines = result.to_arrow().select(["id", "kind", "column", "source", "target"]).to_pylist()
    assert [tuple(line.values()) for line in lines] == [
        ("2", "changed", "name", "<b>", "<i>"),
        ("2", "changed", "amount", "2.5", "2.51"),
        ("3", "missing_in_target", "id", "3", None),
        ("3", "missing_in_target", "name", None, None),
        ("3", "missing_in_target", "amount", "3.5", None),
    ]
    assert set(result.to_arrow()["cause"].to_pylist()) == {cause.id for cause in result.causes}
    assert "&lt;i&gt;" in result._repr_html_() and "<i>" not in result._repr_html_()
    with pytest.raises(AssertionError, match=r"(?s)Missing rows.*rows are missing.*amount +2\.5 +2\.51"):
        assert_equal(source, target, key="id")
    with pytest.warns(UserWarning, match="1 more rows differ"):
        compare(source, target, key="id", diff_limit=1).to_arrow()
    assert compare(source, source).to_arrow().num_rows == 0


def test_settings_apply_and_a_refusal_fails_an_assertion():
    source, target = pa.table(DATA), pa.table(DATA | {"amount": [1.5, 2.5, 3.51]})
    assert_equal(source, target, key="id", columns={"amount": {"tolerance": 0.02}})
    with pytest.raises(AssertionError, match="To mend it: `key: \\[id\\]`"):
        assert_equal(source, target, key="idd")
    with pytest.raises(TypeError, match="The target is a LazyFrame"):
        compare(source, pl.LazyFrame(DATA))


@pytest.mark.parametrize(
    "objects",
    [
        [date(2024, 1, 1), datetime(2024, 1, 1, 5)],
        [datetime(2024, 1, 1), datetime(2024, 1, 1, tzinfo=UTC)],
        [pd.Timestamp(1)],
        [time(1, tzinfo=UTC)],
        ["a", b"a"],
        [1, "a"],
        [[pd.Timestamp(1)]],
        [{"at": date(2024, 1, 1)}, {"at": datetime(2024, 1, 1, 5)}],
        [[time(1, tzinfo=UTC)]],
        pd.Categorical([date(2024, 1, 1), datetime(2024, 1, 1, 5)]),
    ],
)
def test_objects_that_arrow_would_change_are_refused(objects):
    frame = pd.DataFrame({"v": pd.Series(objects, dtype=getattr(objects, "dtype", object))})
    with pytest.raises(TypeError, match=r"The source, a DataFrame, gives no exact Arrow table.*column '?v"):
        compare(frame, frame)


def test_objects_of_one_type_are_kept_and_an_offset_is_not_dropped():
    frame = pd.DataFrame({"day": [date(2024, 1, 1), None], "raw": [b"a", None]})
    assert_equal(frame, duckdb.sql("from (values (date '2024-01-01', 'a'::blob), (null, null)) t (day, raw)"))
    with pytest.raises(TypeError, match="column 'v' holds times of day with an offset"):
        compare(frame, duckdb.sql("select [timetz '01:00:00+01'] as v"))


def test_nested_times_that_arrow_holds_are_kept():
    rows = [{"at": [datetime(2024, 1, 1, 5), None], "n": float("nan")}, {"n": 1.5}, None]
    days = [pd.date_range("2024-01-01", periods=2, unit="ns").to_numpy()] * 3
    frame = pd.DataFrame(
        {"id": range(3), "v": rows, "days": days, "day": pd.Categorical([date(2024, 1, 1), None, None])}
    )
    assert_equal(frame, frame, key="id")


def test_what_would_wrap_around_does_not():
    end, start = (duckdb.sql(f"select time '{hour}:00:00' as v") for hour in ("24", "00"))
    assert not compare(end, start) and compare(end, end)
    with pytest.raises(TypeError, match="128 bits"):
        compare(duckdb.sql(f"select {2**128 - 1}::uhugeint as v"), duckdb.sql("select -1 as v"))


def test_an_index_of_days_is_compared_although_it_has_no_name():
    source, target = (pd.DataFrame({"v": [1]}, index=pd.to_datetime([day])) for day in ("2024-01-01", "2025-01-01"))
    assert compare(source, target, key="v").column_counts == {"index": 1}
    assert_equal(source.set_index("v", drop=False), pa.table({"v": [1]}))


def test_a_mapping_is_still_taken_by_position_or_by_name(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("id\n1\n")
    mapping = TableMapping(name="m", source=Table(path=tmp_path / "a.csv"), target=Table(path=tmp_path / "b.csv"))
    assert compare(mapping, lambda conn_id: None).clean and compare(mapping=mapping).clean
