import pytest

from airflow_reconcile.model.readiness import HoldReason

CONTROL = (
    "create table loads (day text, status text)",
    "insert into loads values ('mon', 'COMPLETE'), ('tue', 'RUNNING')",
)


@pytest.mark.parametrize(
    "marker",
    [
        {"table": "loads", "where": "day = 'tue' -- today"},
        {"table": "loads"},
        {"sql": "not exists (select 1 from loads where status = 'RUNNING')"},
        {"sql": "select count(*) from loads where day = 'tue' and status = 'complete'"},
        {"sql": "select 1 from loads where day = 'tue' and status = 'complete';"},
    ],
)
def test_a_marker_holds_until_the_load_is_complete(pair, marker):
    pair.target.run(*CONTROL)
    run = pair.waiter(marker=marker)
    assert run.evaluate().reason == HoldReason.LOAD_INCOMPLETE
    pair.target.run("update loads set status = 'complete'")
    assert run.evaluate(after=30).ready


def test_a_marker_on_another_connection(pair, new_database):
    control = new_database("duckdb")
    control.run('create table loads ("is done" boolean)', "insert into loads values (false)")
    run = pair.waiter(marker={"url": control.url, "table": "loads", "column": "is done", "value": True})
    assert run.evaluate().reason == HoldReason.LOAD_INCOMPLETE
    assert run.give_up().reason == HoldReason.LOAD_INCOMPLETE
    control.run('update loads set "is done" = true')
    assert run.evaluate().ready


def test_the_watermark_is_noted_after_the_load_which_may_create_the_table(pair, tmp_path):
    pair.target.run("alter table t rename to staging")
    run = pair.waiter(marker={"file": f"{tmp_path}/*/_SUCCESS"})
    assert run.evaluate().reason == HoldReason.LOAD_INCOMPLETE
    pair.target.run("alter table staging rename to t")
    pair.add("both", a="11:00")
    (tmp_path / "tue").mkdir()
    (tmp_path / "tue" / "_SUCCESS").touch()
    seen = run.evaluate(after=30)
    assert (seen.ready, seen.window_end) == (True, "2024-03-05 11:00:00")
    assert [result.check for result in seen.entry.checks] == ["marker", "watermark"]


@pytest.mark.parametrize(
    "marker",
    [
        {"table": "lodes"},
        {"table": "loads", "column": "no such"},
        {"table": "loads", "where": "dya = 1"},
        {"table": "loads", "where": '"dya" is not null'},
        {"sql": """not exists (select 1 from loads where "staus" = 'RUNNING')"""},
        {"sql": "select status from loads"},
        {"sql": "select 1; delete from loads"},
    ],
)
def test_a_wrong_marker_is_a_configuration_issue(pair, marker):
    pair.target.run(*CONTROL)
    held = pair.waiter(marker=marker).evaluate()
    assert (held.reason, held.wait_seconds) == (HoldReason.CONFIGURATION_ISSUE, None)


@pytest.mark.parametrize("change", [{"b": "10:00"}, {"a": "11:30"}])
def test_a_change_restarts_the_quiet_time(pair, change):
    pair.add("both", a="11:00")
    run = pair.waiter(quiet_for="1m")
    assert run.evaluate().reason == HoldReason.LOAD_INCOMPLETE
    pair.add("both", **change)
    assert not run.evaluate(after=60).ready
    assert not run.evaluate(after=59).ready
    assert run.evaluate(after=1).ready


def test_a_true_marker_is_met_on_an_engine_whose_booleans_are_numbers(pair):
    pair.target.run("create table loads (status boolean)", "insert into loads values (false)")
    run = pair.waiter(marker={"table": "loads", "value": True})
    assert not run.evaluate().ready
    pair.target.run("update loads set status = true")
    assert run.evaluate(after=30).ready
