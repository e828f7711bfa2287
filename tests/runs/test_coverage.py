"""A watermark hides no damage, a mistake is no clean pass, and each result says what it speaks for."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_reconcile import Table, TableMapping, compare
from airflow_reconcile.model.gate import gate
from airflow_reconcile.model.history.sweep import Sweep
from airflow_reconcile.model.results import SLICES
from airflow_reconcile.model.run import Parameters
from airflow_reconcile.runs.accepting import accept
from tests.runs.harness import LARGE, START, on_both_stores

NOTHING = "Nothing compared · No rows on either side"
WEEK = timedelta(days=7)


@pytest.fixture
def by_default(bench):
    bench.settings = {"watermark": "at"}
    return bench


def last_year():
    return Parameters(window="explicit", start="2023-01-01", end="2023-12-31")


def test_a_table_that_is_cheap_to_prove_is_proven_whole_by_every_run(by_default):
    bench = by_default
    bench.both("insert into {} select n, n, 'x', '2024-01-01' from generate_series(6, 102) n")
    bench.run()
    idle = bench.run()
    assert (str(idle.display), idle.coverage.every_row) == ("No new data · No outstanding issues", True)
    bench.sql("update target set amount = -1 where id > 5")

    run = bench.run()

    assert (run.window_mode, run.status, run.counts.source_rows, run.open_issues) == (
        "incremental",
        "fail_field",
        102,
        97,
    )
    assert run.coverage.proven_since == idle.started_at


KEYS = {"integer": "{n}", "text": "'k{n}'"}
MARKS = {"bigint": "{n}", "timestamp(6)": "'2020-01-01 00:00:00.{n:06}'", "date": "'{n:04}-01-01'"}


def large_pair(bench, new_database, engines, key, mark, **settings):
    """600 rows, of which only the last is in the window. The others have the watermark 1003."""
    pair = [new_database(engine) for engine in engines]
    rows = [f"({KEYS[key].format(n=n)}, 0, {MARKS[mark].format(n=1003)})" for n in range(599)]
    rows.append(f"({KEYS[key].format(n=599)}, 0, {MARKS[mark].format(n=2000)})")
    for database in pair:
        mark_type = mark.replace("timestamp", "datetime") if database.engine == "mysql" else mark
        key_type = key.replace("text", "varchar(9)")
        database.run(
            f"create table t (k {key_type} primary key, v int, ver {mark_type})",
            f"insert into t values {', '.join(rows)}",
        )
    sides = {"source": pair[0].side(), "target": pair[1].side()}
    settings = {"watermark": "ver", "lookback": 0, "prove_all_up_to": 500, "recheck": {"settle": 0}, **settings}
    mapping = TableMapping(name="orders", **sides, **settings)
    assert bench.run(mapping).clean
    return mapping, *pair


PAIRS = [("postgres", "postgres"), ("postgres", "mysql"), ("mysql", "duckdb"), ("duckdb", "sqlite")]


@pytest.mark.parametrize(("key", "mark"), [("integer", mark) for mark in MARKS] + [("text", "bigint")])
@pytest.mark.parametrize("engines", PAIRS, ids="-".join)
def test_an_update_that_commits_late_and_is_lost_is_found_by_the_next_run(bench, new_database, engines, key, mark):
    mapping, source, _ = large_pair(bench, new_database, engines, key, mark, full_sweep_every=None)
    idle = bench.run(mapping)
    assert (idle.status, idle.counts.source_rows, idle.coverage.older_rows) == ("no_new_data", 1, 599)
    assert all(row.facts["matches"] for row in bench.decisions(idle, "partition_proved"))
    source.run(f"update t set v = 1, ver = {MARKS[mark].format(n=1004)} where k = {KEYS[key].format(n=7)}")

    run = bench.run(mapping)

    assert (run.status, run.open_issues, run.coverage.older_rows_check) == ("fail_field", 1, "keys_and_watermarks")


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("engines", PAIRS[:3], ids="-".join)
def test_a_large_table_is_proven_a_share_at_a_time_and_all_within_the_period(bench, new_database, engines, key):
    mapping, _, target = large_pair(bench, new_database, engines, key, "bigint")
    target.run("update t set v = 1 where ver = 1003")
    found = []
    for _ in range(6):
        bench.tick(hours=23, minutes=59)
        run = bench.run(mapping)
        found.append(run.open_issues)
        assert (run.coverage.every_row, run.coverage.share_of_older_rows) == (False, pytest.approx(1 / 6, abs=0.01))

    assert 50 < found[0] < 150 and found == sorted(found) and found[-1] == 599


@on_both_stores
def test_every_row_is_proven_since_the_oldest_share_was(bench, new_database):
    mapping, *_ = large_pair(bench, new_database, PAIRS[0], "integer", "bigint")
    runs = []
    for _ in range(4):
        bench.tick(days=2)
        runs.append(bench.run(mapping))

    first = START + timedelta(seconds=1)
    assert [run.coverage.proven_since for run in runs] == [first, first, runs[0].started_at, runs[1].started_at]
    assert bench.state.last_proven_at == runs[1].started_at
    assert runs[0].small_print == [
        "Covered the rows in the window, and the keys and watermarks of 599 other rows, 40.2% of them in full. "
        "All rows last proven equal: 2024-03-10 12:00:01 UTC."
    ]
    bench.tick(days=5)
    assert bench.run(mapping).coverage.every_row


@given(st.integers(60, 8 * 86_400))
def test_at_any_steady_pace_no_slice_is_older_than_the_period_when_a_run_begins(seconds):
    sweep, now = Sweep.whole(START), START
    for _ in range(300):
        now += timedelta(seconds=seconds)
        assert now - sweep.oldest <= max(WEEK, timedelta(seconds=seconds))
        slices = sweep.due(now, WEEK)
        assert len(slices) <= SLICES * 2 * seconds / WEEK.total_seconds() + 2
        sweep = sweep.after(set(slices), now, "plan")


def test_only_a_proof_of_every_row_moves_last_proven(by_default):
    bench = by_default
    proven = bench.run().started_at
    bench.damage(1)
    assert bench.run(parameters=Parameters(window="explicit", start="2024-03-09", end="2024-03-11")).clean
    bench.run()
    accept(bench.ctx, "orders", "ada", "known")

    accepted = bench.run()

    assert (accepted.to_json()["accepted_issues"], bench.state.last_proven_at) == (1, proven)
    bench.replicate()
    assert bench.run().started_at == bench.state.last_proven_at


def test_a_window_or_filter_that_selects_nothing_is_amber_unless_that_is_expected(by_default):
    bench = by_default
    nowhere = {"source": {"where": "id < 0"}, "target": {"where": "id < 0"}}

    run = bench.run(parameters=last_year())

    assert (str(run.display), run.tone, gate(run).passes, bench.state.last_proven_at) == (NOTHING, "amber", True, None)
    assert bench.shown(bench.mapping(**nowhere)) == str(compare(bench.mapping(**nowhere)).display) == NOTHING
    assert bench.run(bench.mapping(min_rows=0, **nowhere)).clean
    assert compare(bench.mapping(min_rows=0, **nowhere)).clean


@pytest.mark.parametrize("settings", [{}, {"prove_all_up_to": 0}, {"watermark": None}])
def test_tables_that_were_emptied_stay_amber(by_default, settings):
    mapping = by_default.mapping(**settings)
    by_default.run(mapping)
    by_default.both("delete from {}")

    assert [by_default.shown(mapping) for _ in range(2)] == [NOTHING] * 2


def test_tables_that_were_always_empty_are_clean(by_default):
    by_default.both("delete from {}")

    assert by_default.run().clean and by_default.run().clean and compare(by_default.mapping()).clean


def test_a_new_column_that_is_not_copied_is_amber_until_it_is_paired_or_excluded(by_default):
    bench = by_default
    bench.run()
    bench.sql("alter table source add vat integer default 7")

    assert [bench.shown() for _ in range(2)] == ["Pass · Column not compared"] * 2
    assert bench.run(bench.mapping(exclude="vat")).clean
    bench.sql("alter table target add vat integer default 7")
    assert bench.run().clean


def test_an_explicit_run_after_a_new_column_leaves_the_watermark(by_default):
    by_default.run()
    before = by_default.watermark
    by_default.both("alter table {} add vat integer")

    by_default.run(parameters=Parameters(window="explicit", start="2024-03-06", end="2024-03-08"))

    assert by_default.watermark == before


def test_a_pass_names_what_the_mapping_let_be_and_the_issues_that_the_edit_closed(by_default):
    bench = by_default
    bench.damage(1, 2)
    bench.sql("alter table target add loaded_at timestamp")
    bench.run()

    run = bench.run(bench.mapping(columns={"amount": {"tolerance": 1}}, exclude="note", source={"where": "id > 0"}))

    assert run.small_print[1:] == [
        "Relaxed: amount (tolerance: 1).",
        "Excluded columns: note.",
        "Only in the target, and not compared: loaded_at.",
        "Rows limited by: source.where.",
        "An edit of the mapping superseded its open issues: 2.",
    ]
    shown = bench.reload(run).to_json()
    assert (shown["policy"]["relaxations"], shown["superseded_issues"]) == ({"amount": {"tolerance": "1"}}, 2)


def test_files_that_were_not_read_are_named(tmp_path):
    (tmp_path / "parts").mkdir()
    for name, text in {
        "all.csv": "id\n1\n",
        "parts/a.csv": "id\n1\n",
        "parts/_b.csv": "id\n2\n",
        "parts/c.csv": "",
    }.items():
        (tmp_path / name).write_text(text)

    result = compare(
        TableMapping(name="t", source=Table(path=tmp_path / "parts"), target=Table(path=tmp_path / "all.csv"))
    )

    assert result.policy.skipped_files == (str(tmp_path / "parts/_b.csv"), str(tmp_path / "parts/c.csv"))


def test_a_result_is_true_only_if_it_passed(bench):
    nowhere = {"where": "false"}
    assert compare(bench.mapping())
    assert not compare(bench.mapping(source=nowhere, target=nowhere))
    assert not compare(bench.mapping(target={"table": "nowhere"}))
    bench.damage(1)
    assert not compare(bench.mapping())


@pytest.mark.parametrize("engines", PAIRS, ids="-".join)
def test_a_watermark_with_a_precision_still_shows_a_lost_late_update(bench, new_database, engines):
    settings = {"full_sweep_every": None, "columns": {"ver": {"precision": "s"}}}
    mapping, source, target = large_pair(bench, new_database, engines, "integer", "timestamp(6)", **settings)
    target.run("update t set ver = '2020-01-01 00:00:00.000000' where k < 599")
    idle = bench.run(mapping)
    assert idle.clean and (engines == PAIRS[-1] or bench.decisions(idle, "proof_finished")[0].facts["matches"])
    source.run("update t set v = 1, ver = '2019-12-31 20:00:00.000000' where k = 7")

    assert (bench.run(mapping).status, bench.keys()) == ("fail_field", [7])


@pytest.mark.parametrize("size", [{}, LARGE], ids=["small", "large"])
def test_a_recent_row_that_arrived_wrong_is_an_issue_under_max_lag(by_default, size):
    bench = by_default
    mapping = bench.mapping(readiness={"max_lag": "30m"}, **size)
    assert bench.run(mapping).clean
    bench.put(6, 60)
    bench.damage(6)

    assert (bench.run(mapping).status, bench.keys()) == ("fail_field", [6])


def test_a_change_under_a_date_is_not_due_until_max_lag_after_that_day(by_default):
    bench = by_default
    bench.both("alter table {} alter at type date")
    mapping = bench.mapping(readiness={"max_lag": "2h"})
    assert bench.run(mapping).clean
    bench.sql("update source set amount = 0 where id = 5")
    assert bench.shown(mapping) == "Pass · Rows still in flight"
    bench.tick(hours=15)

    assert (bench.run(mapping).status, bench.keys()) == ("fail_field", [5])


def test_a_flag_that_hides_every_row_leaves_nothing_compared(by_default):
    bench, flag = by_default, {"soft_delete": "amount"}
    mapping = bench.mapping(source=flag, target=flag)
    assert (bench.shown(mapping), str(compare(mapping).display)) == (NOTHING, NOTHING)
    bench.both("delete from {}")

    assert compare(mapping)
