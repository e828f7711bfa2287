"""Past `diff_limit`, every kind and column that a run counts still has rows, wherever their keys lie."""

from collections import Counter

import pytest

from airflow_reconcile import TableMapping, compare
from airflow_reconcile.model.run import Request
from airflow_reconcile.runs.context import Context
from airflow_reconcile.runs.local_runner import run_locally
from airflow_reconcile.store import evidence
from airflow_reconcile.store.database import Store

ROWS = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000) select i, 'a', 'b' from n"
DAMAGE = (
    "update t set a = 'wrong' where id <= 900",
    "update t set b = 'rare' where id in (901, 902)",
    "delete from t where id > 950",
    "insert into t values (5000, 'extra', 'row')",
)


def recorded(mapping, tmp_path):
    with Store.open(f"sqlite:///{tmp_path}/store") as store, Context(store, mapping) as context:
        [run] = run_locally([(context, Request())])
        with store.read() as db:
            return run.counts, evidence.read(db, run.id)


def one_off(mapping, _):
    result = compare(mapping)
    return result.counts, result.differences


@pytest.mark.parametrize("way", [recorded, one_off])
@pytest.mark.parametrize(
    ("engine", "settings"),
    [
        ("duckdb", {}),
        ("sqlite", {"evidence": "keys"}),
        ("sqlite", {"issue_limit": 60}),
        pytest.param("postgres", {}, marks=pytest.mark.slow),
        pytest.param("postgres", {"issue_limit": 60}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_every_kind_and_column_keeps_rows(new_database, tmp_path, monkeypatch, engine, settings, way):
    monkeypatch.setattr(
        "airflow_reconcile.comparison.planning.diffing.KEYS_PER_JOIN", 300
    )  # as for a large diff, whose later parts carry no cells
    source, target = new_database(engine), new_database(engine)
    for side in (source, target):
        side.run("create table t (id integer primary key, a text, b text)", f"insert into t {ROWS}")
    target.run(*DAMAGE)
    sides = {"source": source.side(), "target": target.side()}

    counts, rows = way(TableMapping(name="t", **sides, diff_limit=40, recheck={"settle": 0}, **settings), tmp_path)

    assert (counts.changed_rows, counts.missing_in_target, counts.missing_in_source) == (902, 50, 1)
    kept = Counter((row.columns or [row.kind])[0] for row in rows)
    assert (len(rows), kept["b"], kept["missing_in_source"]) == (40, 2, 1)
    assert min(kept["a"], kept["missing_in_target"]) >= 10
    cells = {row.key[0]: row.cells for row in rows}
    if settings.get("evidence") == "keys":
        assert set(cells.values()) == {None}
    else:
        assert (cells["902"], cells["5000"]["a"]) == ({"b": ("b", "rare")}, (None, "extra"))
        assert cells["951"]["a"] == ("a", None)


@pytest.mark.parametrize("way", [recorded, one_off])
def test_a_keyless_table_keeps_rows_of_its_rarer_kind(new_database, tmp_path, way):
    source, target = new_database("duckdb"), new_database("duckdb")
    source.run("create table t as select range as v from range(2000)")
    target.run("create table t as select -1 as v")
    mapping = TableMapping(name="t", source=source.side(), target=target.side(), diff_limit=5, recheck={"settle": 0})
    rows = way(mapping, tmp_path)[1]
    assert [row.cells for row in rows if row.kind == "missing_in_source"] == [{"v": (None, "-1")}]
    assert len(rows) == 5
