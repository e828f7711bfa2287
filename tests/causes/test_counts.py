"""Every difference has one cause, on each path that the diff can take."""

from collections import Counter

import pytest

from airflow_reconcile.causes.explaining import explained_diff
from airflow_reconcile.comparison.session import Comparison
from tests.causes.tables import brief, explained, files
from tests.support.comparing import mapping_of

DAMAGED = (
    "select id, shop, seen - interval '5 hours' as seen, "
    "case when id in (2917, 2944, 2990) then 0 else amount end as amount, "
    "case when id > 2000 and shop = 2 then upper(note) else note end as note from s where shop <> 13"
)
EXPECTED = [
    ("shifted", "seen", 2850, "all"),
    ("missing", None, 150, "shop = 13"),
    ("case", "note", 50, "id >= 2002 and shop = 2"),
    ("unexplained", "amount", 3, "scattered"),
]


@pytest.fixture(scope="module")
def sides(postgres_server):
    database = postgres_server.create_database()
    database.run(
        "create table s as select i as id, i % 20 as shop, timestamp '2024-01-01' + i * 7919 % 3001 * interval '1 min' "
        "as seen, i * 3.5 as amount, 'n' || md5(i::text) as note from generate_series(1, 3000) i",
        f"create table t as {DAMAGED}",
        *(f"alter table {name} add primary key (id)" for name in "st"),
        "analyze",
    )
    return database.side("s"), database.side("t")


@pytest.mark.parametrize("keys_per_join", [20_000, 200], ids=["one join", "only counted"])
@pytest.mark.parametrize("partitions", [None, 3])
def test_they_are_exact_past_the_limits_and_evidence_has_rows_of_each(sides, monkeypatch, keys_per_join, partitions):
    monkeypatch.setattr("airflow_reconcile.comparison.planning.diffing.KEYS_PER_JOIN", keys_per_join)
    result = explained(*sides, diff_limit=40, partitions=partitions)
    assert [each[:3] for each in brief(result)] == [each[:3] for each in EXPECTED]
    assert [each.reach for each in result.causes] == ["all", "where", "where", "scattered"]
    shown = Counter(cause for row in result.differences if row.cells for cause in row.causes)
    assert min(shown[each.id] for each in result.causes) >= 3


def test_each_cell_is_marked_with_its_cause(sides):
    result = explained(*sides)
    marked = Counter(pair for row in result.differences for pair in zip(row.columns or [None], row.causes, strict=True))
    assert marked == {(each.column, each.id): each.rows for each in result.causes}


def test_without_a_key_a_changed_row_is_paired_with_its_old_self(sides):
    result = explained(*sides, key=[], diff_limit=40)
    assert [each[:3] for each in brief(result)] == [each[:3] for each in EXPECTED]
    assert [each.paired for each in result.causes] == [True, False, True, True]
    assert {cause for row in result.differences if row.cells for cause in row.causes} == {1, 2, 3, 4}


def test_without_a_key_a_copy_that_is_there_refutes_a_condition(tmp_path):
    columns = {"id": "i % 100", "shop": "i % 10"}
    assert brief(explained(*files(tmp_path, columns, lost="shop = 3"), key=[])) == [("missing", None, 30, "shop = 3")]
    some = explained(*files(tmp_path, columns, lost="shop = 3 and i > 100"), key=[])
    assert brief(some) == [("missing", None, 20, "scattered")]


def test_an_empty_target(tmp_path):
    assert brief(explained(*files(tmp_path, {}, lost="true"))) == [("missing", None, 300, "all")]


def test_a_proof_that_stopped_early_claims_no_reach(sides):
    result = explained(*sides, depth="proof_only")
    assert result.counts_partial == all(each.reach == "scattered" for each in result.causes)


def test_hundreds_of_columns(tmp_path):
    columns = {f"c{at}": (f"i * {at + 2}", "v * (i > 3)::int" if at else "-v") for at in range(200)}
    result = explained(*files(tmp_path, columns, rows=30))
    assert brief(result)[:2] == [("scaled", "c0", 30, "all"), ("unexplained", "c1", 3, "scattered")]
    assert [len(set(row.causes)) for row in result.differences[2:4]] == [200, 1]


@pytest.mark.parametrize(
    ("key", "column", "edges"),
    [("i", "id", ("1", "9")), ("md5(i::varchar)", "seen", ("2024-01-01 01:00:00", "2024-01-01 08:28:30"))],
    ids=["by key", "by watermark"],
)
def test_the_spread_says_where_each_causes_rows_lie(tmp_path, key, column, edges):
    columns = {"id": key, "seen": "timestamp '2024-01-01' + to_hours(i)", "qty": ("i", "v * (1 + (i > 290)::int)")}
    with Comparison(mapping_of(*files(tmp_path, columns, lost="i <= 20"), key="id", watermark="seen")) as comparison:
        diff = explained_diff(comparison, plan := comparison.plan(), comparison.prove(plan))
    missing, scaled = (diff.spread.rows[each.signature] for each in diff.causes)
    assert (diff.spread.column, diff.spread.edges[:2], len(diff.spread.edges)) == (column, edges, len(missing) + 1)
    assert (sum(missing), sum(missing[:3]), sum(scaled), sum(scaled[-2:])) == (20, 20, 10, 10)
