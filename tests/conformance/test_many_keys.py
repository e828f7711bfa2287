"""What is done for many keys at once gives the answer that each key would get alone."""

import json
from copy import copy
from dataclasses import replace
from random import Random
from uuid import UUID

import pytest

from airflow_reconcile.comparison.diffing import by_keys, counting, keyless
from airflow_reconcile.comparison.reading import lookup
from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.engines.clickhouse.sql import ClickHouseSql
from airflow_reconcile.engines.dialect import Dialect
from airflow_reconcile.engines.mysql.sql import MySqlSql
from airflow_reconcile.engines.postgres.sql import PostgresSql
from airflow_reconcile.engines.snowflake.sql import SnowflakeSql
from airflow_reconcile.engines.trino.sql import TrinoSql
from airflow_reconcile.model.results import Window
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import ENUM, Column, CommonType, Kind
from tests.support.comparing import find, listed, mapping_of

pytestmark = pytest.mark.slow
KEYS = {"bigint": str, "varchar(12)": "k-{:04}".format, "uuid": lambda number: str(UUID(int=number))}


@pytest.fixture(params=[(engine, key) for engine in ("postgres", "mysql") for key in KEYS], ids="-".join)
def pair(request, new_database, monkeypatch):
    """Two equal tables, in which `seen` numbers the keys."""
    monkeypatch.setattr("airflow_reconcile.comparison.planning.diffing.KEYS_PER_JOIN", 30)
    monkeypatch.setattr(counting, "KEYS_PER_COUNT", 100)
    engine, key = request.param
    rows = ", ".join(f"('{KEYS[key](number)}', 0, {number})" for number in range(400))
    databases = [new_database("postgres"), new_database(engine)]
    for database in databases:
        create = database.typed(f"create table t (id {key} primary key, v int, seen int)")
        database.run(create, f"insert into t values {rows}")
    return databases


def counted(pair, window=None, guard=False, **settings):
    with Comparison(mapping_of(*pair, watermark="seen", **settings)) as comparison:
        plan = comparison.plan(window, guard)
        found = comparison.diff(plan, comparison.prove(plan), known=[])
        return found.counts, found.column_counts


@pytest.mark.parametrize(
    ("window", "guard"),
    [
        (None, False),
        (Window(start="20", end="500"), False),
        (Window(start="20", end="500", include_null=True), True),
        (Window(end="500", include_null=True), True),
    ],
)
def test_a_key_outside_the_window_of_one_side_is_not_counted_as_missing(pair, window, guard):
    source, target = pair
    target.run("delete from t where seen < 200", "update t set v = 1 where seen between 200 and 209")
    target.run("update t set seen = 5 where seen between 300 and 304")
    source.run("delete from t where seen >= 390", "update t set seen = 900 where seen between 350 and 352")
    counts, columns = counted(pair, window, guard, issue_limit=10)
    assert (counts, columns) == counted(pair, window, guard)
    assert (counts.missing_in_source, counts.changed_rows) == (10, 18)


def test_missing_keys_past_the_limit_are_not_looked_up(pair, monkeypatch):
    pair[0].run("delete from t where seen >= 390")
    pair[1].run("delete from t where seen < 300")
    monkeypatch.delattr(counting, "_by_columns")
    counts, _ = counted(pair, issue_limit=10)
    assert (counts.missing_in_target, counts.missing_in_source) == (300, 10)


def test_keys_are_numbered_without_a_gap_across_row_groups(new_database):
    database = new_database("postgres")
    database.run("create table t (id text primary key)")
    numbers = Random(0).sample(range(300_000), 300_000)
    with Comparison(mapping_of(database, database)) as comparison:
        scanner = comparison.on_scanner(lambda scanner: scanner)
        keys = by_keys._numbered(scanner, by_keys.stage_keys(scanner, (json.dumps([str(each)]) for each in numbers)))
        assert scanner.workspace.value(f"select count_if(n::varchar = r0) from {keys.table}") == 300_000


def test_lookups_stay_within_the_size_of_a_statement(new_database, monkeypatch):
    source, target = new_database("postgres"), new_database("postgres")
    for database, value in ((source, "0"), (target, "(n % 5 = 0)::int")):
        database.run(
            f"create table t as select 'a' || n a, repeat('''', n) b, {value} v from generate_series(1, 200) n"
        )
    made, sound = [], lookup.predicates_for

    def predicates_for(scanner, side, keys):
        limited = copy(side.dialect)
        limited.capabilities = replace(side.can, max_lookup_bytes=2000)
        made.append(sound(scanner, replace(side, dialect=limited), keys))
        return made[-1]

    monkeypatch.setattr(lookup, "predicates_for", predicates_for)
    assert sorted(int(a[1:]) for a, _ in find(source, target, key=["a", "b"]).by_key) == list(range(5, 201, 5))
    assert 1000 < max(len(each) for lookups in made for each in lookups.predicates) < 2400


@pytest.mark.parametrize("engine", ["postgres", "mysql", "sqlite"])
def test_keyless_rows_give_the_same_differences_in_parts(new_database, monkeypatch, engine):
    source, target = new_database("postgres"), new_database(engine)
    for database, numbers, spacing in ((source, [*range(300), 7, 7], ""), (target, [*range(200, 340), 250], " ")):
        rows = ", ".join(f"({number}, '[1,{spacing * (number % 2)}2]')" for number in numbers)
        database.run("create table t (v int, body json)", f"insert into t values {rows}")

    def differences():
        with Comparison(mapping_of(source, target, watermark="v", diff_limit=30)) as comparison:
            plan = comparison.plan()
            found = comparison.diff(plan, comparison.prove(plan))
            assert (found.counts.missing_in_target, found.counts.missing_in_source) == (202, 41)
            return listed(found)

    whole = differences()
    monkeypatch.setattr(keyless, "ROWS_PER_PART", 20)
    in_parts = differences()
    extra = [each for each in in_parts if each.kind == "missing_in_source"]
    assert [each for each in in_parts if each.cells] == list(dict.fromkeys(in_parts[:30] + extra[:7]))
    assert len(in_parts) == 241
    assert [each._replace(imbalance=None) for each in in_parts] == [each._replace(imbalance=None) for each in whole]


ODD = [None, "", "a\nb", "1\n2", "it's", "a\\", "é", "\0", "a ", "x" * 65, "9" * 18, "9" * 19, "-" + "9" * 18, "1.0"]
ODD += ["invalid UTF-16: 3DD8"]


@pytest.mark.parametrize(
    "dialect",
    [Dialect(), PostgresSql(), PostgresSql("LATIN1"), MySqlSql(), TrinoSql(), ClickHouseSql(), SnowflakeSql()],
)
@pytest.mark.parametrize(
    ("kind", "common_type", "plain"),
    [
        (Kind.INTEGER, CommonType.NUMBER, ["0", "-5", "9" * 17, "-" + "9" * 17]),
        (Kind.UUID, CommonType.UUID, [str(UUID(int=0)), str(UUID(int=2**128 - 1))]),
        (Kind.TEXT, CommonType.TEXT, ["plain-key", "A b/c@d.e", "x" * 64]),
    ],
)
def test_a_batch_of_constants_is_spelled_as_each_would_be(dialect, kind, common_type, plain):
    for facts in ({}, {"padded": True}, {"traits": frozenset({ENUM})}):
        cell = Cell(Column("id", "any", kind, **facts), "id", common_type, kind)
        for texts in (plain, *([*plain, odd] for odd in ODD)):
            alone = [None if text is None else dialect.key_literal(cell, text) for text in texts]
            assert dialect.key_literals(cell, texts) == alone
