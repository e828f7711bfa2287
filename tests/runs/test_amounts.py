"""The net and the absolute difference of numeric columns."""

from decimal import Decimal

import pyarrow as pa
import pytest

from airflow_reconcile import compare
from airflow_reconcile.store import causes
from tests.runs.harness import FULL
from tests.support.comparing import mapping_of


def figures(part):
    return part and (part.values, str(part.net), str(part.absolute))


def test_sums_are_exact_and_keep_tolerated_missing_and_extra_rows_apart(new_database):
    source, target = pair = new_database("postgres"), new_database("duckdb")
    for database in pair:
        database.run("create table t (id int primary key, price decimal(38, 4), shop_id int, same int, flag boolean)")
    huge = "1234567890123456789012345678901234"
    ours = {1: "10", 2: "10", 3: "10", 4: "null", 5: f"{huge}.0001", 6: "40"}
    theirs = {1: "10.01", 2: "9.98", 3: "20", 4: "-3", 5: "0", 7: "0.5"}
    for database, prices in zip(pair, (ours, theirs), strict=True):
        database.run(*(f"insert into t values ({key}, {price}, 7, null, true)" for key, price in prices.items()))

    result = compare(mapping_of(source, target, columns={"price": {"tolerance": 0.02}}))

    [price] = result.amounts.columns
    assert figures(price.changed) == (3, f"-{int(huge) - 7}.0001", f"{int(huge) + 13}.0001")
    assert figures(price.tolerated) == (2, "-0.01", "0.03")
    assert (str(price.net), str(price.absolute)) == (f"-{int(huge) - 7}.0101", f"{int(huge) + 13}.0301")
    assert (figures(price.missing_in_target), figures(price.missing_in_source)) == ((1, "-40", "40"), (1, "0.5", "0.5"))
    for hidden in ({"mask": ["price"]}, {"evidence": "keys"}):
        assert not compare(mapping_of(source, target, **hidden)).amounts


def test_floats_add_up_by_their_digits_and_a_nan_is_set_aside():
    source = pa.table({"id": [1, 2, 3, 4], "v": [0.1, 1e-30, float("nan"), 0.12345678901234566]})
    result = compare(source, pa.table({"id": [1, 2, 3, 4], "v": [0.3, 0.0, 1.0, 0.0]}), key="id")
    assert str(result.amounts["v"].absolute) == "0.323456789012345660000000000001"
    assert "no finite number: v 1." in str(result)


def test_text_counts_where_it_holds_numbers_and_copies_count_each(tmp_path):
    (a := tmp_path / "a.csv").write_text("id,v,zip,word\n1,1.50,01234,7\n2,2,1,x\n2,2,1,x\n2,2,1,x\n")
    (b := tmp_path / "b.csv").write_text("id,v,zip,word\n1,1.75,1234,8\n2,2,1,x\n")
    [v] = compare(a, b, key=[]).amounts.columns
    assert (figures(v.missing_in_target), figures(v.missing_in_source)) == ((3, "-5.5", "5.5"), (1, "1.75", "1.75"))

    a.write_text("id;v\n1;1.234,5\n")
    assert compare(a, pa.table({"id": [1], "v": [1234]}), key="id").amounts["v"].net == Decimal("-0.5")


def test_rows_that_are_only_counted_are_added_once_or_said_to_be_left_out(new_database, monkeypatch):
    monkeypatch.setattr("airflow_reconcile.comparison.planning.diffing.KEYS_PER_JOIN", 50)
    source, target = pair = new_database("postgres"), new_database("postgres")
    for database in pair:
        database.run(
            "create table t (id int primary key, v numeric, late int)",
            "insert into t select n, n, 0 from generate_series(1, 300) n",
        )
    target.run(
        "update t set v = v + case when id % 2 = 0 then 2 else -0.01 end, late = (id > 200)::int",
        "delete from t where id > 280",
    )
    result = compare(mapping_of(source, target, columns={"v": {"tolerance": 0.01}}, diff_limit=5))
    v = result.amounts["v"]
    assert (figures(v.changed), figures(v.tolerated)) == ((140, "280", "280"), (140, "-1.4", "1.4"))
    assert (result.amounts["late"].net, v.missing_in_target) == (80, None)
    assert "missing in target have no sums" in str(result)


def test_a_pass_shows_what_its_tolerance_let_through_until_the_column_is_masked(bench):
    bench.damage(1, 2)
    rules = {"columns": {"amount": {"tolerance": 1}}}
    run = bench.run(bench.mapping(**rules))
    assert run.passed and bench.read(causes.read, run.id).amounts["amount"].net == 2
    assert bench.read(causes.newest_run, "orders") is None

    bench.run(bench.mapping(**rules, mask=["amount"]))
    assert not bench.read(causes.read, run.id).amounts


@pytest.mark.parametrize(("arrived", "net"), [("id > 1", 1), ("true", None)])
def test_rows_that_were_only_lag_are_taken_out(bench, arrived, net):
    bench.damage(1, 2, 3)
    run = bench.run(while_waiting=lambda: bench.replicate(arrived), parameters=FULL)
    amounts = bench.read(causes.read, run.id).amounts
    assert ([each.net for each in amounts.columns], amounts.lagging) == ([net] if net else [], 0)


def test_a_little_lag_is_left_in_and_said_to_be(bench):
    bench.both("insert into {} select n, 0, 'n', '2024-01-01' from generate_series(6, 205) n")
    bench.damage(*range(6, 206))
    run = bench.run(while_waiting=lambda: bench.replicate("id = 6"), parameters=FULL)
    amounts = bench.read(causes.read, run.id).amounts
    assert (amounts["amount"].net, run.counts.changed_rows) == (200, 199)
    assert next(amounts.notes).endswith("have agreed since: 1.")
