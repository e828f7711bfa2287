"""Each verdict and overlay, reached by a real run."""

import subprocess
import sys

import pytest

from airflow_reconcile import Table, TableMapping, compare
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.model.errors import NotFound, Refusal
from airflow_reconcile.model.gate import FailOn, gate
from airflow_reconcile.model.history.issues import IssueState
from airflow_reconcile.model.run import Parameters
from airflow_reconcile.runs.accepting import accept
from airflow_reconcile.store import runs
from tests.runs.harness import FULL, on_both_stores
from tests.support.servers import PASSWORD, free_port

PROOF_ONLY = Parameters(depth="proof_only")


@on_both_stores
def test_equal_tables_pass_without_waiting(bench):
    run = bench.run(bench.mapping(watermark=None))

    assert (str(run.display), run.exit_code, run.tone, run.match_percent) == ("Pass · Clean", 0, "green", 100)
    assert gate(run).passes
    assert bench.waits == []
    assert [decision.code for decision in bench.decisions(run)] == [
        *("ready", "drift_checked", "window_chosen", "proof_planned", "partition_proved", "proof_finished", "ended")
    ]
    assert {step.state for step in bench.read(runs.steps, run.id)} == {"done"}
    assert bench.report(run).readiness.tool_line.outcome == "not_asked"
    assert bench.report(run).usage.database_seconds > 0
    assert bench.state.last_proven_at == run.coverage.proven_since == run.started_at
    assert bench.reload(run) == run


@on_both_stores
def test_wrong_values_are_recorded_with_their_cells(bench):
    bench.sql("update target set amount = 21, note = 'tab\there \\' where id = 2")

    run = bench.run()

    expected = {
        "mapping": "orders",
        "status": "fail_field",
        "reason": None,
        "display": {"headline": "Issue detected", "qualifier": "Wrong values"},
        "counts": {
            **{"source_rows": 5, "target_rows": 5, "missing_in_target": 0, "missing_in_source": 0},
            **{"changed_rows": 1, "changed_cells": 2},
        },
        "open_issues": 1,
        "message": None,
    }
    assert {name: run.to_json()[name] for name in expected} == expected
    (row,) = bench.evidence(run)
    assert (row.key, row.cells) == (["2"], {"amount": ("20", "21"), "note": ("n2", "tab\there \\")})
    assert bench.report(run).verdict.column_counts == {"amount": 1, "note": 1}
    assert (run.exit_code, gate(run).passes, run.run_seconds) == (1, False, 60)
    assert PASSWORD not in bench.dump_store()


def test_missing_rows_outrank_wrong_values(bench):
    bench.sql("delete from target where id = 1", "delete from source where id = 2")
    bench.damage(3)

    run = bench.run()

    assert str(run.display) == "Issue detected · Missing rows"
    assert {issue.key[0]: issue.kind for issue in bench.issues()} == {
        "1": "missing_in_target",
        "2": "missing_in_source",
        "3": "changed",
    }


def test_a_mismatch_that_replication_mends_is_lag(bench):
    bench.damage(2)

    assert bench.shown(while_waiting=bench.replicate) == "Pass · Resolved on recheck"
    assert bench.issues() == []


@pytest.mark.parametrize(("settings", "parameters"), [({"key": []}, Parameters()), ({}, PROOF_ONLY)])
def test_a_failure_without_all_its_keys_keeps_its_window_open(bench, settings, parameters):
    mapping = bench.mapping(**settings)
    bench.damage(1)

    assert bench.shown(mapping, parameters=parameters) == "Issue detected · Data disagreement"
    bench.put(6, 60)
    again = bench.run(mapping, parameters=parameters)
    assert (again.status, bench.report(again).window.cause) == ("fail_hash", "open_window")
    bench.sql("delete from target where id = 1")
    bench.put(7, 70)
    assert bench.shown(mapping, parameters=parameters) == "Issue detected · Missing rows"
    bench.replicate()
    assert bench.run(mapping, parameters=parameters).clean
    assert bench.run(mapping, parameters=parameters).window_mode == "incremental"


def test_files_are_not_waited_for(bench, tmp_path):
    for name, amount in (("a.csv", 1), ("b.csv", 2)):
        (tmp_path / name).write_text(f"id,amount\n1,{amount}\n")
    sides = {"source": Table(path=tmp_path / "a.csv"), "target": Table(path=tmp_path / "b.csv")}

    run = bench.run(TableMapping(name="orders", key="id", **sides))

    assert (run.status, bench.keys(), bench.waits) == ("fail_field", [1], [])


def test_suspects_may_fill_many_chunks(bench, monkeypatch):
    monkeypatch.setattr("airflow_reconcile.runs.phases.diff.CHUNK_KEYS", 2)
    bench.damage(1, 2, 3, 4, 5)

    run = bench.run(while_waiting=lambda: bench.replicate("id < 3"))

    assert (run.counts.changed_rows, bench.keys(), len(bench.evidence(run))) == (3, [3, 4, 5], 3)


def test_keyless_lag_resolves(bench):
    bench.damage(2)

    assert bench.shown(bench.mapping(key=[]), while_waiting=bench.replicate) == "Pass · Resolved on recheck"


@pytest.mark.parametrize("key", [["id"], []])
def test_damage_that_stands_is_rechecked_by_its_hashes_alone(bench, monkeypatch, key):
    bench.damage(2, 3)

    def forbid_reading_rows():
        bench.put(1, 77, at=bench.ago(days=9))
        monkeypatch.setattr(Scanner, "copy", None)

    run = bench.run(bench.mapping(key=key), forbid_reading_rows)

    assert (len(bench.waits) > 0, run.open_issues) == (True, 2 if key else 4)


def test_keyless_damage_is_told_from_lag_beside_it(bench):
    bench.damage(2, 3)

    run = bench.run(bench.mapping(key=[]), lambda: bench.replicate("id = 2"))

    assert (run.counts.missing_in_target, run.counts.missing_in_source, run.open_issues) == (1, 1, 2)


def test_issues_past_the_limit_are_counted_and_never_forgotten(bench):
    mapping = bench.mapping(issue_limit=2, diff_limit=1)
    bench.damage(1, 2, 3, 4)

    run = bench.run(mapping)

    assert (run.counts.changed_rows, run.open_issues, len(bench.keys()), len(bench.evidence(run))) == (4, 4, 2, 1)
    assert {row.facts["limit"] for row in bench.decisions(run, "limit_applied")} == {"issue_limit", "diff_limit"}
    listed = bench.keys()
    bench.replicate(f"id in {tuple(listed)}")
    assert bench.run(mapping).open_issues == 2
    assert bench.keys() == sorted({1, 2, 3, 4} - {*listed})


def test_damage_behind_a_limit_full_of_lag_is_found(bench):
    bench.damage(1, 2, 3, 4)

    def mend_those_listed():
        if len(bench.waits) == 1:
            bench.replicate("id <> 4")

    run = bench.run(bench.mapping(issue_limit=2), while_waiting=mend_those_listed)

    assert (run.status, run.counts.changed_rows, bench.keys()) == ("fail_field", 1, [4])


def test_proof_only_goes_on_until_a_difference_survives(bench):
    bench.both("insert into {} select n, n, 'x', '2024-01-01' from generate_series(10, 30000) n")
    bench.sql("update target set amount = 0 where id >= 10 and id % 10 = 0")

    run = bench.run(parameters=PROOF_ONLY, while_waiting=lambda: bench.replicate("id < 30000"))

    assert (run.status, bench.keys()) == ("fail_hash", [30000])


def test_min_rows_fails_an_empty_scope_but_not_an_empty_window(bench):
    bench.run(bench.mapping(min_rows=5))
    assert bench.run(bench.mapping(min_rows=5)).passed
    bench.both("delete from {}")

    run = bench.run(bench.mapping(min_rows=1))

    assert run.status == "fail_count"
    assert "`min_rows`" in run.message
    assert not gate(run, FailOn(rows=100)).passes


def test_keys_only_evidence_and_masks_store_no_value(bench):
    bench.sql("update target set note = 'sentinel-value' where id = 2")

    for settings in ({"evidence": "keys"}, {"mask": "note"}):
        assert [row.key for row in bench.evidence(bench.run(bench.mapping(**settings), parameters=FULL))] == [["2"]]

    assert "sentinel-value" not in bench.dump_store()


@on_both_stores
def test_an_accepted_difference_is_amber_until_it_changes_or_expires(bench):
    bench.damage(1, 2)
    bench.run()
    accept(bench.ctx, "orders", "ada", "known", keys=[["1"]])
    assert (bench.state.open_issues, bench.shown(parameters=FULL)) == (1, "Issue detected · Wrong values")
    accept(bench.ctx, "orders", "ada", "for a day", until=bench.ago(days=-1))

    run = bench.run(parameters=FULL)

    assert (str(run.display), run.tone, run.clean, run.exit_code) == ("Pass · Accepted differences", "amber", False, 0)
    assert gate(run).passes
    assert run.match_percent == 60
    bench.damage(1)
    assert (bench.run().status, bench.keys()) == ("fail_field", [1])
    bench.tick(days=2)
    bench.run()
    assert bench.keys() == [1, 2]


def test_accepting_is_all_or_nothing(bench):
    bench.damage(1)
    bench.run()

    with pytest.raises(NotFound):
        accept(bench.ctx, "orders", "ada", "known", keys=[["1"], ["2"]])
    with pytest.raises(Refusal, match="reason"):
        accept(bench.ctx, "orders", "ada", " ")

    assert bench.keys(IssueState.ACCEPTED) == []


def test_fail_on_relaxes_the_gate_by_status_and_by_rows(bench):
    bench.damage(1, 2)
    run = bench.run()

    def passes(fail_on):
        return gate(run, FailOn.model_validate(fail_on)).passes

    assert [passes(["fail_count"]), passes(["fail_field"]), passes([])] == [True, False, True]
    assert [passes({"rows": 2}), passes({"rows": 1})] == [True, False]
    assert [passes({"share": 0.4}), passes({"share": 0.39}), passes({"share": 0, "rows": 9})] == [True, False, False]
    with pytest.raises(ValueError, match="nearest is 'fail_count'"):
        passes(["fail_counts"])


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({"target": {"table": "nowhere"}}, "Object or connection config"),
        ({"source": {"where": "nonsense > 1"}}, "Filter SQL"),
        ({"key": ["amount"]}, "Duplicate keys"),
        ({"partitions": ["id < 3", "id > 3"]}, "Partition strategy"),
        ({"source": {"as_of": 3}}, "Snapshot pin unavailable"),
        ({"window": "data_interval"}, "Watermark config"),
    ],
)
def test_refusals_name_their_family_and_never_retry(bench, settings, shown):
    bench.both("update {} set amount = 10 where id = 2")

    run = bench.run(bench.mapping(watermark=None, **settings))

    assert (str(run.display), run.exit_code, bench.waits) == (f"Config refusal · {shown}", 2, [])


def test_a_wrong_password_is_a_system_problem_that_is_not_retried(bench):
    run = bench.run(bench.mapping(target={"url": bench.database.url.replace(PASSWORD, "wr0ng-secret")}))

    assert (str(run.display), run.reason, run.exit_code) == ("System problem · System error", "authentication", 4)
    assert "password" in run.next_step
    assert bench.waits == []
    assert "wr0ng-secret" not in bench.dump_store()


def test_a_target_that_lacks_a_discovered_table_is_a_finding(bench):
    mapping = bench.mapping(on_missing_target="issue")
    bench.sql("alter table target rename to elsewhere")

    run = bench.run(mapping)

    assert (run.status, run.counts.missing_in_target, run.open_issues) == ("fail_count", 5, 5)
    bench.sql("alter table elsewhere rename to target")
    assert bench.run(mapping).clean


def test_a_one_off_comparison_returns_plain_results(bench):
    assert compare(bench.mapping()).clean
    bench.damage(2)

    result = compare(bench.mapping())

    assert (result.status, result.open_issues, result.column_counts) == ("fail_field", 1, {"amount": 1})
    assert [(row.key, row.cells) for row in result.differences] == [(["2"], {"amount": ("20", "21")})]
    assert compare(bench.mapping(key=[])).status == "fail_hash"
    assert compare(bench.mapping(target={"table": "nowhere"})).reason == "object"
    down = Table("t", url=f"postgresql://u:{PASSWORD}@127.0.0.1:{free_port()}/d")
    failed = compare(TableMapping(name="down", source=down, target=down))
    assert (failed.status, failed.reason) == ("system_error", "connection_refused")


@pytest.mark.slow
def test_a_one_off_comparison_does_not_load_the_store(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("id,v\n1,x\n")
    program = (
        "import sys; from airflow_reconcile import Table, TableMapping, compare\n"
        "sides = {'source': Table(path='a.csv'), 'target': Table(path='b.csv')}\n"
        "print(compare(TableMapping(name='a', **sides)).status, 'sqlalchemy' in sys.modules)"
    )

    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "pass_clean False\n"


@pytest.mark.parametrize("watermark", ["at", None])
def test_an_issue_that_falls_past_the_limit_is_counted_once(bench, watermark):
    bench.damage(1, 2, 3, 4)
    bench.run(bench.mapping(watermark=watermark))

    run = bench.run(bench.mapping(watermark=watermark, issue_limit=2), parameters=FULL)

    assert (run.counts.changed_rows, run.open_issues) == (4, 4)


@pytest.mark.parametrize(("key", "rows"), [(None, 4), ([], 8)])
def test_an_issue_past_the_limit_that_has_changed_since_is_counted_once(bench, key, rows):
    bench.damage(1, 2, 3, 4)
    bench.run(bench.mapping(key=key))
    bench.damage(1, 2, 3, 4)

    run = bench.run(bench.mapping(key=key, issue_limit=2), parameters=FULL)

    assert (run.counts.differing_rows, run.open_issues) == (rows, rows)


def test_a_lost_old_row_past_the_limit_is_counted_once(bench):
    bench.sql("delete from target where id < 5")
    bench.run()
    bench.put(6, 60)

    run = bench.run(bench.mapping(issue_limit=2))

    assert (run.window_mode, run.counts.missing_in_target, run.open_issues) == ("incremental", 4, 4)


@pytest.mark.parametrize(
    ("damage", "percent"),
    [("update target set amount = 0 where id = 6", 50), ("delete from target where id = 1", 99)],
    ids=["in the window", "before it"],
)
def test_the_match_is_a_share_of_the_rows_among_which_the_differences_lie(bench, damage, percent):
    bench.both("insert into {} select n, n, 'x', '2024-01-01' from generate_series(7, 100) n")
    bench.run()
    bench.put(6, 60)
    bench.sql(damage)

    run = bench.run()

    assert (run.counts.source_rows, run.match_percent, bench.reload(run).match_percent) == (2, percent, percent)


@pytest.mark.parametrize("delete_check_every", ["0s", "1d"])
def test_an_old_difference_counts_against_the_match_of_the_whole_scope(bench, delete_check_every):
    mapping = bench.mapping(delete_check_every=delete_check_every)
    bench.damage(1)
    bench.run(mapping)

    assert bench.run(mapping).match_percent == 80
    accept(bench.ctx, "orders", "ada", "known")
    assert bench.run(mapping).match_percent == 80


def test_a_tolerated_kind_of_issue_does_not_open_the_gate_over_another(bench):
    wrong_values = FailOn.model_validate(["fail_field"])
    bench.damage(1)
    bench.sql("delete from target where id = 2")

    for run in (bench.run(), bench.run(bench.mapping(), parameters=FULL)):
        assert not gate(run, wrong_values).passes
    bench.put(6, 60, ["source"])
    bench.put(7, 70)
    run = bench.run()
    assert (run.status, run.counts.changed_rows, gate(run, wrong_values).passes) == ("fail_count", 0, False)
    bench.replicate("id = 1")
    assert gate(bench.run(parameters=FULL), wrong_values).passes
