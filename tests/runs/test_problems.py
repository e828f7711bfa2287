"""A refusal tells all of a mapping's problems, each with the YAML that mends it."""

import re

import pytest
import yaml

from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.run import Request
from airflow_reconcile.model.schema_mapping import merged
from airflow_reconcile.runs.context import Context
from airflow_reconcile.runs.local_runner import run_locally
from airflow_reconcile.runs.one_off import compare


def test_a_run_names_every_problem_and_their_mends_make_it_pass(new_database, store):
    source, target = new_database("postgres"), new_database("postgres")
    source.run(
        "create table orders (id int, amount int, note text, at date, memo text, seen int)",
        "insert into orders values (1, 1, 'a', null, 'x', 1), (1, 1, 'a', null, 'x', 1)",
    )
    target.run(
        "create table orders (id int, amount_eur int, note text, at bytea, seen int, gone boolean)",
        "insert into orders values (1, 1, 'a', null, 1, false), (1, 1, 'a', null, 1, false)",
    )
    settings = {
        "name": "t",
        "source": source.side("order"),
        "target": target.side("orders", soft_delete="gonne"),
        "key": ["idd"],
        "mask": ["notes"],
        "columns": {"id": {"tolerance": 1}},
        "recheck": {"settle": 0},
    }
    [run] = run_locally([(Context(store, TableMapping(**settings)), Request())])
    head, *problems = run.message.splitlines()
    assert (run.status, head) == ("config_error", "The mapping has 8 problems."), run.message
    for problem in problems:
        for mend in re.findall("`(.+?)`", problem.partition("To mend it: ")[2]) or [None]:
            settings = merged(settings, yaml.safe_load(mend))
    result = compare(TableMapping(**settings))
    assert (result.clean, result.policy.excluded) == (True, ("at", "memo")), result.message


def test_a_problem_with_no_known_cure_does_not_hide_the_next(new_database):
    source, target = new_database("postgres"), new_database("postgres")
    source.run("create table t (id int primary key, a int)")
    target.run("create table t (id int primary key)")
    result = compare(TableMapping(name="t", source=source.side(where="nonsense > 1"), target=target.side(), mask="zzz"))
    _, bad_filter, bad_mask, unpaired = result.message.splitlines()
    assert result.reason == "filter_sql" and "To mend it" not in bad_filter + bad_mask
    assert unpaired.endswith("To mend it: `exclude: [a]`")


@pytest.mark.parametrize("columns", [{}, {"a": {"tolerance": 1}}])
def test_doing_without_a_key_is_offered_only_where_it_would_work(new_database, columns):
    source, target = new_database("duckdb"), new_database("duckdb")
    for side in source, target:
        side.run("create table t as from (values (1, 1), (1, 2)) v(id, a)")
    result = compare(TableMapping(name="t", source=source.side(), target=target.side(), key="id", columns=columns))
    assert result.reason == "duplicate_keys" and "problems" not in result.message
    assert ("key: []" in result.message) == (not columns)
