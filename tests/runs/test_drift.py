"""Schema drift and history tables."""

import sqlite3
from functools import partial

import psycopg2
import pytest

from airflow_reconcile.engines.endpoint import Endpoint
from airflow_reconcile.model.gate import gate
from airflow_reconcile.runs.accepting import accept_schema
from airflow_reconcile.runs.context import EventKind
from tests.runs.harness import FULL


def accept_live_schema(bench, mapping=None):
    with bench.context(mapping) as ctx:
        return accept_schema(ctx, "ada")


def effects(bench, run):
    return {(change.side, change.column): change.effect for change in bench.report(run).schemas.changes}


def test_a_new_column_with_a_partner_is_compared_at_once_over_the_whole_table(bench):
    bench.run()
    bench.both("alter table {} add extra integer")
    bench.sql("update target set extra = 1 where id = 1")

    run = bench.run()

    assert (run.status, run.window_mode, run.review_pending, bench.keys()) == ("fail_field", "full", True, [1])
    assert (bench.run().review_pending, bench.heard(EventKind.SCHEMA_REVIEW)) == (True, 1)
    assert accept_live_schema(bench) is None
    assert (bench.run().review_pending, bench.state.schema_changes, bench.keys()) == (False, None, [1])


@pytest.mark.parametrize("in_target", ["unrelated text", "extra bytea"])
def test_a_new_column_that_cannot_be_compared_never_halts_and_is_named(bench, in_target):
    bench.run()
    bench.sql("alter table source add extra date", f"alter table target add {in_target}")

    run = bench.run()

    assert (run.passed, run.review_pending, effects(bench, run)["source", "extra"]) == (True, True, "not_compared")
    assert "'extra' was added, and is not compared" in run.message
    assert "extra" in accept_live_schema(bench)
    assert bench.run().status == "config_error"
    assert bench.run(bench.mapping(exclude=["extra"])).clean


@pytest.mark.parametrize(
    "change", ["target alter amount type bigint", "source drop note", "target drop note", "target rename note to memo"]
)
def test_a_dropped_or_retyped_column_halts_or_is_left_out(bench, change):
    bench.run()
    before = bench.watermark
    bench.put(6, 60)
    bench.sql(f"alter table {change}")

    halted = bench.run()
    assert (str(halted.display), halted.exit_code, bench.watermark) == ("Schema drift · Not compared", 2, before)
    lenient = bench.mapping(on_drift="continue_excluding")
    passed = bench.run(lenient)
    assert (str(passed.display), passed.clean, gate(passed).passes) == (
        "Schema drift · Available data passed",
        False,
        True,
    )
    bench.sql("delete from target where id = 1")
    assert bench.shown(lenient) == "Schema drift · Available data failed"


def test_accepting_a_retyped_column_lets_runs_go_on(bench):
    bench.run()
    bench.sql("alter table target alter amount type bigint")
    assert "from integer to bigint" in bench.run().message

    accept_live_schema(bench)

    assert bench.shown() == "Pass · Clean"


def test_a_drifted_key_cannot_be_left_out(bench):
    bench.run()
    bench.sql("alter table target alter id type bigint")

    assert bench.shown(bench.mapping(on_drift="continue_excluding")) == "Schema drift · Not compared"


def test_columns_that_are_not_compared_may_come_and_go(bench):
    bench.sql("alter table target add loaded_at timestamp")
    mapping = bench.mapping(exclude=["note"])
    bench.run(mapping)
    bench.sql("alter table target drop loaded_at", "alter table source alter note type varchar(9)")

    run = bench.run(mapping)

    assert (run.clean, set(effects(bench, run).values())) == (True, {"none"})


def test_a_rename_that_the_mapping_follows_is_no_halt(bench):
    bench.run()
    bench.sql("alter table target rename amount to total")

    assert bench.shown(bench.mapping(columns={"amount": {"target": "total"}})) == "Pass · Clean"


def test_a_mapping_pointed_at_another_table_starts_a_new_baseline(bench):
    bench.run()
    bench.sql("create table other as select id, amount::bigint, note, at from target")

    run = bench.run(bench.mapping(target={"table": "other"}))

    assert (run.clean, run.review_pending) == (True, False)


def through_a_plain_driver(bench, connect, **settings):
    """A mapping whose target is on a connection that no engine claims."""
    bench.resolver = lambda conn_id: Endpoint("unheard_of", conn_id, connect=connect)
    return bench.mapping(target={"url": None, "conn_id": "other"}, watermark=None, **settings)


def test_a_catalogue_that_cannot_be_read_counts_as_an_issue_or_halts(bench, postgres_server):
    target = postgres_server.create_database()
    target.run(
        "create table target as select n as id, n * 10 as amount from generate_series(1, 5) n",
        "revoke select on information_schema.columns from public",
    )
    connect = partial(psycopg2.connect, target.url)
    mapping = through_a_plain_driver(bench, connect, exclude=["note", "at"])

    run = bench.run(mapping)

    assert (str(run.display), run.exit_code, gate(run).passes) == ("Pass · Schema unverified", 1, False)
    assert "target's schema was not verified" in run.message
    halted = bench.run(mapping.model_copy(update={"on_unverifiable_schema": "halt"}))
    assert (str(halted.display), halted.reason) == ("Schema unverified · Not compared", "schema_unverified")


def test_an_engine_without_a_catalogue_passes_amber(bench, new_database):
    target = new_database("sqlite")
    target.run("create table target (id, amount)", *(f"insert into target values ({n}, {n}0)" for n in range(1, 6)))
    connect = partial(sqlite3.connect, target.name, check_same_thread=False)

    run = bench.run(through_a_plain_driver(bench, connect, exclude=["note", "at"]))

    assert (str(run.display), run.tone, gate(run).passes) == ("Pass · Schema not verifiable", "amber", True)


@pytest.fixture
def history(bench):
    bench.sql(
        "alter table target drop constraint target_pkey",
        "alter table target add valid_from date default '2024-02-01', add valid_to date",
        "insert into target values (1, 9, 'old', '2024-01-01', '2024-01-01', '2024-02-01')",
    )
    return bench.mapping(target={"scd": {"valid_from": "valid_from", "valid_to": "valid_to", "check_overlap": True}})


def test_overlapping_versions_are_an_issue_whatever_the_data(bench, history):
    assert bench.shown(history) == "Pass · Clean"
    bench.sql("update target set valid_to = '2024-02-15' where note = 'old'")

    run = bench.run(history)

    assert (str(run.display), run.exit_code, gate(run).passes) == ("SCD invariant violated · Data passed", 1, False)
    assert bench.report(run).schemas.scd_violations == {"target.overlap": 1}
    bench.damage(2)
    assert bench.shown(history, parameters=FULL) == "SCD invariant violated · Data failed"
    assert bench.heard(EventKind.SCD_VIOLATED) == 1


def test_two_current_rows_violate_the_invariant(bench, history):
    bench.sql("update target set valid_to = null")

    run = bench.run(history)

    assert run.display.headline == "SCD invariant violated"
    assert bench.report(run).schemas.scd_violations["target.one_current_row"] == 1


@pytest.mark.parametrize("change", ["drop column tax", "alter column tax type numeric"])
def test_a_new_column_that_was_compared_cannot_take_its_issues_away_with_it(bench, change):
    bench.run()
    bench.both("alter table {} add column tax integer default 1")
    bench.sql("update target set tax = 2 where id = 1")
    assert bench.run().status == "fail_field"

    bench.sql(f"alter table target {change}")

    assert [bench.shown(), bench.shown()] == ["Schema drift · Not compared"] * 2
    assert bench.keys() == [1]
