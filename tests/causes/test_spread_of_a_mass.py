"""The chart of a mass takes its axis from the plan's buckets, and still places every row."""

import pytest

from airflow_reconcile.causes import spread
from airflow_reconcile.causes.explaining import explained_diff
from airflow_reconcile.comparison.session import Comparison
from tests.support.comparing import mapping_of


@pytest.mark.slow
@pytest.mark.parametrize(("mass", "first_edge"), [(10**6, "1"), (10, "0")])
def test_every_row_is_placed(new_database, monkeypatch, mass, first_edge):
    monkeypatch.setattr(spread, "_MASS", mass)
    source, target = new_database("postgres"), new_database("postgres")
    for database, value in ((source, "n"), (target, "case when n <= 200 then n + 7 else n end")):
        rows = f"select n, {value} from generate_series(1, 400) n"
        database.run("create table t (id int primary key, n int)", f"insert into t {rows}")
    with Comparison(mapping_of(source, target)) as comparison:
        chart = explained_diff(comparison, plan := comparison.plan(), comparison.prove(plan)).spread
    [counts] = chart.rows.values()
    assert (chart.edges[0], sum(counts), sum(counts[len(counts) * 3 // 5 :])) == (first_edge, 200, 0)
