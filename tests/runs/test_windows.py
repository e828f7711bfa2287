"""Windows, watermarks, rechecks and open issues."""

from datetime import timedelta
from functools import partial

import pytest

from airflow_reconcile.model.gate import gate
from airflow_reconcile.model.history.issues import IssueState
from airflow_reconcile.model.run import Parameters, Phase
from airflow_reconcile.runs.context import EventKind
from airflow_reconcile.runs.driver import advance
from tests.runs.harness import FULL, START, on_both_stores
from tests.support.servers import free_port


def explicit(start, end):
    return Parameters(window="explicit", start=start, end=end)


def test_the_first_run_is_full_and_the_next_starts_a_lookback_before_its_watermark(bench):
    first = bench.run()
    bench.put(6, 60)
    second = bench.run()

    assert (first.window_mode, first.counts.source_rows) == ("full", 5)
    assert (second.window_mode, second.window_start, second.counts.source_rows) == (
        "incremental",
        "2024-03-10 10:00:00",
        2,
    )
    assert (bench.watermark, second.window_end) == ("2024-03-10 12:00:02", None)


FAULTS = {
    "changed cell": (6, lambda bench: (bench.put(6, 60), bench.damage(6))),
    "lost insert": (6, lambda bench: (bench.put(6, 60, ["source"]), bench.put(7, 70))),
    "lost update": (1, lambda bench: (bench.put(1, 11, ["source"]), bench.put(7, 70))),
    "lost delete of an old row": (1, lambda bench: bench.sql("delete from source where id = 1")),
    "lost delete of the newest row": (6, lambda bench: bench.put(6, 60, ["target"])),
    "lost delete of the watermark's row": (5, lambda bench: bench.sql("delete from source where id = 5")),
    "late commit": (6, lambda bench: bench.put(6, 60, ["source"], at=bench.ago(minutes=90))),
    "very late commit": (6, lambda bench: bench.put(6, 60, ["source"], at=bench.ago(days=30))),
    "null watermark": (6, lambda bench: (bench.put(6, 60, at=None), bench.damage(6))),
    "future watermark": (6, lambda bench: (bench.put(6, 60, at=bench.ago(days=-400)), bench.damage(6))),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_reported_by_the_next_run_stays_open_and_resolves(bench, fault):
    key, plant = FAULTS[fault]
    bench.run()
    plant(bench)

    found = bench.run()
    assert (found.window_mode, found.display.headline, bench.keys()) == ("incremental", "Issue detected", [key])
    assert found.counts.differing_rows == 1
    assert (bench.shown(), bench.keys()) == ("No new data · Open issues", [key])
    bench.replicate()
    assert (bench.shown(), bench.keys()) == ("No new data · Issues resolved", [])
    assert bench.watermark <= f"{bench.now:%Y-%m-%d %H:%M:%S}"


def test_lost_newest_rows_hold_the_run_and_the_watermark(bench):
    bench.run()
    before = bench.watermark
    bench.put(6, 60, ["source"])

    run = bench.run(bench.mapping(readiness={"timeout": "1m"}))

    assert (str(run.display), run.exit_code, bench.watermark) == ("Readiness hold · Replication stalled", 3, before)
    assert len(bench.report(run).readiness.trail) == 3
    assert (bench.shown(bypass_readiness=True), bench.keys()) == ("Issue detected · Missing rows", [6])


@pytest.mark.parametrize(
    ("readiness", "reason"),
    [
        ({}, "Replication latency"),
        ({"marker": {"sql": "exists (select from target where id = 99)"}}, "Load incomplete"),
        ({"replication": {"tool": "kafka_connect", "connectors": "c", "mode": "strict"}}, "Replication status unknown"),
        ({"replication": {"tool": "postgres_logical"}}, "Configuration issue"),
    ],
)
def test_a_held_run_says_why_and_moves_nothing(bench, readiness, reason):
    def crawl():
        bench.put(6, 60, at=bench.ago(minutes=30))

    if "connectors" in readiness.get("replication", ()):
        readiness = {"replication": {**readiness["replication"], "url": f"http://127.0.0.1:{free_port()}"}}
    bench.put(7, 70, ["source"])

    run = bench.run(bench.mapping(readiness={"timeout": "1m", **readiness}), while_waiting=crawl)

    assert (str(run.display), run.exit_code, bench.watermark) == (f"Readiness hold · {reason}", 3, None)
    assert run.next_step in run.message
    assert bench.report(run).readiness.tool_line.text


def test_a_held_run_still_reports_the_open_issues(bench):
    bench.damage(1)
    bench.run()
    bench.put(6, 60, ["source"])

    held = bench.run(bench.mapping(readiness={"timeout": 0}))

    assert (held.status, held.open_issues, held.exit_code) == ("readiness_error", 1, 3)


def test_a_hold_across_three_runs_sends_one_warning_and_one_all_clear(bench):
    mapping = bench.mapping(readiness={"timeout": "20m", "interval": "10m"})
    bench.put(6, 60, ["source"])

    warnings = []
    for _ in range(3):
        bench.run(mapping)
        warnings.append(bench.heard(EventKind.HOLD_WARNING))
    assert bench.shown(mapping, while_waiting=bench.replicate) == "Pass · Clean"
    bench.run(mapping)

    assert (warnings, bench.heard(EventKind.HOLD_WARNING), bench.heard(EventKind.ALL_CLEAR)) == ([0, 1, 1], 1, 1)


def test_the_delete_guard_can_be_thinned_out(bench):
    mapping = bench.mapping(delete_check_every="6h")
    bench.run(mapping)
    bench.sql("delete from source where id = 1")

    assert bench.run(mapping).passed
    bench.tick(hours=6)
    assert bench.run(mapping).status == "fail_count"


@on_both_stores
def test_prior_issues_are_tallied_and_a_break_that_returns_is_new(bench):
    bench.damage(1, 2)
    first = bench.run()
    bench.replicate("id = 1")

    partly = bench.run()

    assert str(partly.display) == "No new data · Some resolved, some still open"
    assert dict(bench.report(partly).verdict.prior) == {"rechecked": 2, "resolved": 1, "still_failing": 1}
    assert (gate(partly).passes, partly.exit_code) == (False, 1)
    bench.damage(1)
    again = bench.run(parameters=FULL)
    assert bench.report(again).verdict.prior.rechecked == 1
    assert {issue.key[0]: (issue.opened_run_id, bool(issue.recurring)) for issue in bench.issues()} == {
        "1": (again.id, True),
        "2": (first.id, False),
    }
    assert bench.keys(IssueState.RESOLVED) == [1]
    assert bench.reload(first) == first


def test_a_clean_window_does_not_open_the_gate_over_an_old_issue(bench):
    bench.damage(1)
    bench.run()
    bench.put(6, 60)

    run = bench.run()

    assert (run.status, run.open_issues, run.exit_code, run.clean) == ("pass_clean", 1, 1, False)
    assert not gate(run).passes


def heat(bench):
    """Changes row 2 in the source alone, while replication goes on carrying row 9."""
    bench.put(2, len(bench.waits), ["source"])
    bench.put(9, len(bench.waits))


@pytest.mark.parametrize(
    ("delay", "deletes", "shown"),
    [
        (5, True, "Pass · Resolved on recheck"),
        (999, True, "Readiness hold · Replication latency"),
        (999, False, "Pass · Rows still in flight"),
    ],
)
def test_a_delay_that_begins_in_mid_run_and_outlasts_settle_raises_no_issue(bench, delay, deletes, shown):
    def catch_up_late():
        if bench.now > START + timedelta(minutes=delay):
            bench.replicate()

    with bench.context(bench.mapping(readiness={"timeout": "10m", "interval": "2m"})) as ctx:
        run = advance(ctx, bench.open(ctx).id, Phase.READINESS).run
        bench.put(2, 21, ["source"])
        bench.sql(f"delete from source where id = 1 and {deletes}")

        assert (str(bench.finish(ctx, run, catch_up_late).display), bench.keys()) == (shown, [])


def test_a_hot_row_agrees_when_the_target_holds_a_version_that_was_seen(bench):
    def one_step_behind():
        bench.replicate()
        heat(bench)

    bench.damage(2)

    assert bench.shown(while_waiting=one_step_behind) == "Pass · Resolved on recheck"


def outrun(bench):
    """Row 2 is carried, but has changed again by the time that anyone looks."""
    bench.put(2, 1000 + len(bench.waits))
    heat(bench)


def test_a_hot_row_whose_copy_stands_still_is_an_issue_in_the_first_run(bench):
    bench.damage(2)

    assert (bench.shown(while_waiting=lambda: heat(bench)), bench.keys()) == ("Issue detected · Wrong values", [2])


def test_a_hot_row_is_in_flight_for_as_long_as_its_copy_moves(bench):
    bench.damage(2)

    assert [bench.shown(while_waiting=lambda: outrun(bench)) for _ in range(3)] == ["Pass · Rows still in flight"] * 3
    assert (bench.keys(), bench.keys(IssueState.IN_FLIGHT)) == ([], [2])
    assert bench.shown(while_waiting=lambda: heat(bench)) == "Issue detected · Wrong values"


@pytest.mark.parametrize("ticking", [False, True])
def test_a_hot_row_under_a_coarse_watermark_is_not_taken_for_corrupted(bench, ticking):
    def outrun_within_one_tick():
        if ticking:
            bench.put(5, 0)
        bench.both(f"update {{}} set amount = {1000 + len(bench.waits)} where id = 5")
        bench.sql("update source set amount = -amount where id = 5")

    bench.damage(5)

    assert {bench.shown(while_waiting=outrun_within_one_tick) for _ in range(2)} == {"Pass · Rows still in flight"}
    assert (bench.keys(), bench.keys(IssueState.IN_FLIGHT)) == ([], [5])


def test_a_hot_row_that_differs_at_equal_watermarks_becomes_an_issue(bench):
    def corrupting_replication():
        bench.put(5, len(bench.waits) * 10)
        bench.both("update {} set at = at - interval '0.25 s' where id = 5")
        bench.damage(5)

    bench.damage(5)

    assert bench.shown(while_waiting=corrupting_replication) == "Pass · Rows still in flight"
    assert bench.shown(while_waiting=corrupting_replication) == "Issue detected · Wrong values"


def test_a_row_in_flight_that_arrives_leaves_no_trace(bench):
    bench.damage(2)
    assert bench.shown(while_waiting=lambda: outrun(bench)) == "Pass · Rows still in flight"
    bench.replicate()

    assert bench.shown() == "Pass · Clean"
    assert [bench.keys(state) for state in IssueState] == [[]] * len(IssueState)


def test_a_batch_loader_gets_its_max_lag_for_a_changed_old_row(bench):
    mapping = bench.mapping(readiness={"max_lag": "30m"})
    bench.put(1, 11, ["source"])

    assert bench.shown(mapping) == "Pass · Rows still in flight"
    bench.put(6, 60)
    bench.tick(minutes=31)
    assert (bench.shown(mapping), bench.keys()) == ("Issue detected · Wrong values", [1])


def test_max_lag_does_not_excuse_a_hot_row_whose_copy_has_stood_still_for_longer(bench):
    mapping = bench.mapping(readiness={"max_lag": "30m"})
    headlines = []
    for _ in range(5):
        bench.put(1, len(headlines), ["source"])
        headlines.append(bench.run(mapping).display.headline)
        bench.tick(minutes=8)

    assert (headlines, bench.keys()) == (["Pass"] * 4 + ["Issue detected"], [1])


def run_amid(bench, mapping, writes):
    """The writes begin once the window's end is noted."""
    with bench.context(mapping) as ctx:
        ready = advance(ctx, bench.open(ctx).id, Phase.READINESS).run
        writes()
        return bench.finish(ctx, ready, writes)


def keep_changing(bench):
    bench.put(8, len(bench.waits), ["source"])
    bench.put(9, len(bench.waits))


@pytest.mark.parametrize("runs_before", [0, 1])
@pytest.mark.parametrize("settings", [{}, {"window": "full"}, {"prove_all_up_to": 100}, {"key": []}])
@pytest.mark.parametrize("writes", [keep_changing, heat], ids=["lost", "stale"])
def test_a_wrong_row_that_is_always_newer_than_the_run_fails_that_run(bench, writes, settings, runs_before):
    mapping = bench.mapping(**settings)
    for _ in range(runs_before):
        bench.run(mapping)
    bench.put(9, 0)

    assert run_amid(bench, mapping, partial(writes, bench)).display.headline == "Issue detected"


def test_under_max_lag_a_lost_row_that_is_never_due_is_suspected_by_the_second_run(bench):
    def run():
        bench.tick(hours=1)
        return run_amid(bench, bench.mapping(readiness={"max_lag": "30m"}), partial(keep_changing, bench))

    assert run().coverage.up_to_max_lag
    assert str(run().display) == "Pass · Rows still in flight"
    assert (run().status, bench.keys()) == ("fail_count", [8])


@pytest.mark.parametrize("settle", ["1m", "0s"])
def test_a_row_written_during_the_run_is_no_issue_until_the_target_has_a_later_one(bench, settle):
    mapping = bench.mapping(recheck={"settle": settle}, readiness={"timeout": "2m"})

    run = run_amid(bench, mapping, partial(bench.put, 6, 1, ["source"]))

    assert (str(run.display), run.exit_code) == ("Pass · Rows still in flight", 0)
    bench.put(7, 70)
    assert (bench.run(mapping).status, bench.keys()) == ("fail_count", [6])


def test_under_max_lag_new_rows_that_arrive_in_time_are_never_suspected(bench):
    mapping = bench.mapping(readiness={"max_lag": "30m"})
    for turn in range(1, 8):
        run = run_amid(bench, mapping, partial(bench.put, 10 + turn, 1, ["source"]))
        assert (run.passed, run.overlays, bench.waits) == (True, (), [])
        if turn % 3 == 0:
            bench.replicate()
        bench.tick(minutes=8)


def test_max_lag_goes_on_excusing_a_hot_row_that_the_loader_carries(bench):
    mapping = bench.mapping(readiness={"max_lag": "30m"})
    for amount in range(4):
        bench.replicate()
        bench.put(1, amount, ["source"])
        assert bench.shown(mapping) == "Pass · Rows still in flight"
        bench.tick(minutes=25)


def test_a_batch_loader_gets_its_max_lag_for_a_delete(bench):
    mapping = bench.mapping(readiness={"max_lag": "30m"})
    bench.run(mapping)
    bench.sql("delete from source where id in (1, 2)")

    assert bench.shown(mapping) == "Pass · Rows still in flight"
    bench.replicate("id = 1")
    bench.tick(minutes=31)
    assert (bench.shown(mapping), bench.keys()) == ("Issue detected · Missing rows", [2])


def test_a_first_run_does_not_take_a_delete_of_any_age_for_lag(bench):
    bench.sql("delete from source where id = 1")

    assert bench.run(bench.mapping(readiness={"max_lag": "30m"})).status == "fail_count"


@pytest.mark.parametrize(("lost", "shown"), [(False, "Pass · Resolved on recheck"), (True, "Issue detected")])
def test_a_delete_is_waited_for_while_later_writes_have_not_arrived_either(bench, lost, shown):
    def replicate_after_five_minutes():
        bench.put(9, len(bench.waits), ["source"])
        if bench.now > START + timedelta(minutes=5):
            bench.replicate("id = 9" if lost else "true")

    bench.sql("delete from source where id = 1")

    assert bench.shown(while_waiting=replicate_after_five_minutes).startswith(shown)


def test_a_run_that_does_not_wait_for_readiness_still_lets_mismatches_settle(bench):
    with bench.context(bench.mapping(readiness={"timeout": 0})) as ctx:
        run = advance(ctx, bench.open(ctx).id, Phase.READINESS).run
        bench.put(2, 21, ["source"])

        assert bench.finish(ctx, run, bench.replicate).status == "pass_resolved_lag"


def test_a_data_interval_does_not_wait_for_the_first_rows_of_the_next(bench):
    midnight = START.replace(hour=0)
    bench.put(6, 60, ["source"], at=midnight)
    bench.sql("delete from target where id = 5")

    run = bench.run(bench.mapping(window="data_interval"), data_interval=(midnight - timedelta(days=1), midnight))

    assert (run.status, run.counts.source_rows, bench.waits) == ("pass_clean", 1, [])


def test_an_explicit_window_compares_only_its_rows_and_moves_no_watermark(bench):
    bench.damage(1, 3)

    run = bench.run(parameters=explicit("2024-03-07T12:00:00+01:00", "2024-03-08 11:00"))

    assert (run.counts.source_rows, bench.keys(), bench.watermark) == (2, [3], None)
    assert (bench.run().window_mode, bench.keys()) == ("full", [1, 3])


def test_an_explicit_window_closes_an_open_one_only_if_it_covers_it(bench):
    mapping = bench.mapping(key=[])
    bench.damage(2)
    bench.run(mapping, parameters=explicit("2024-03-07", "2024-03-08"))
    bench.replicate()

    assert not bench.run(mapping, parameters=explicit("2024-03-08", "2024-03-09")).passed
    assert bench.run(mapping, parameters=explicit("2024-03-06", "2024-03-09")).passed


@pytest.mark.parametrize("bounds", [("soon", "later"), ("2024-03-09", "2024-03-08"), ("1", "2024-03-08"), ("1", "2")])
def test_bad_bounds_are_never_compared(bench, bounds):
    run = bench.run(parameters=explicit(*bounds))

    assert (run.status, run.reason) == ("config_error", "watermark")


def test_a_numeric_watermark_works_and_its_guard_finds_older_keys(bench):
    mapping = bench.mapping(watermark="id")
    bench.run(mapping)
    bench.put(10, 100)
    bench.sql("delete from target where id = 2")

    run = bench.run(mapping)

    assert (run.window_start, run.window_end, bench.keys()) == ("5", None, [2])


def test_a_window_holds_its_bounds_in_single_precision_too(bench):
    bench.both("alter table {} add w real")
    bench.both("update {} set w = case id when 1 then 0.7 when 2 then 1.1 else 9 end")
    mapping = bench.mapping(watermark="w")
    bench.run(mapping)
    bench.sql("update target set amount = -1")
    bench.run(mapping, parameters=Parameters(window="explicit", start="0.7", end="1.1"))
    assert bench.keys() == [1, 2]


def test_data_intervals_are_half_open_scopes_of_their_own(bench):
    mapping = bench.mapping(window="data_interval")
    at_row_2 = START - timedelta(days=3, hours=1)
    days = [(at_row_2 + timedelta(days=n), at_row_2 + timedelta(days=n + 1)) for n in range(2)]
    bench.damage(2)

    tuesday, wednesday = (bench.run(mapping, data_interval=day) for day in days)

    assert (tuesday.counts.source_rows, tuesday.passed, wednesday.clean, bench.state.open_issues) == (1, False, True, 1)
    assert bench.run(mapping, data_interval=(START, START)).reason == "watermark"
    bench.replicate()
    assert (bench.run(mapping, data_interval=days[0]).clean, bench.state.open_issues) == (True, 0)


def test_a_rendering_is_a_scope_but_an_edit_supersedes(bench):
    def filtered(where):
        return bench.mapping(source={"where": where}, target={"where": where})

    template = filtered("id = {{ day }}")
    bench.damage(1, 2)
    assert not bench.run(filtered("id = 1"), template=template).passed
    assert bench.run(filtered("id = 3"), template=template).clean
    assert not bench.run(filtered("id > 1")).passed

    edited = bench.run(filtered("id > 2"))

    assert (edited.clean, bench.report(edited).window.cause) == (True, "mapping_changed")
    assert (bench.keys(), bench.keys(IssueState.SUPERSEDED)) == ([1], [2])


def test_soft_deleted_rows_are_absent_in_every_phase(bench):
    bench.sql("alter table target add gone boolean default false", "delete from source where id = 1")
    mapping = bench.mapping(target={"soft_delete": "gone"})
    assert bench.run(mapping).status == "fail_count"
    bench.sql("update target set gone = true where id = 1")

    assert bench.shown(mapping) == "No new data · Issues resolved"


def test_a_url_that_is_pointed_at_another_database_is_compared_in_full(bench, postgres_server, monkeypatch):
    other = postgres_server.create_database()
    other.run("create table target (id integer primary key, amount integer, note text, at timestamp)")
    for key, amount, note, at in bench.sql("select * from source"):
        other.run(f"insert into target values ({key}, {amount + (key == 1)}, '{note}', '{at}')")
    mapping = bench.mapping(target={"url": "${TARGET_URL}"})
    monkeypatch.setenv("TARGET_URL", bench.database.url)
    assert bench.run(mapping).clean

    monkeypatch.setenv("TARGET_URL", other.url)
    run = bench.run(mapping)

    assert (run.status, bench.keys(), bench.report(run).window.supersedes) == ("fail_field", [1], False)


def test_a_missing_table_is_named_by_the_hold_of_a_mapping_with_a_watermark(bench):
    run = bench.run(bench.mapping(target={"table": "odrers"}))

    assert (run.status, run.reason, bench.waits) == ("readiness_error", "configuration_issue", [])
    assert "odrers" in run.message
