"""Rows without a key are known by their digests, and only a reading of the whole scope can clear them."""

import pytest

from airflow_reconcile.model.gate import gate
from airflow_reconcile.model.run import Parameters
from airflow_reconcile.runs.accepting import accept


def keyless(bench, **settings):
    bench.sql("alter table source drop constraint source_pkey", "alter table target drop constraint target_pkey")
    return bench.mapping(key=[], **settings)


def change_row_2(bench):
    return lambda: bench.sql("update source set amount = amount + 1 where id = 2")


def test_a_missing_row_that_changes_once_during_the_recheck_is_still_found(bench):
    mapping = keyless(bench, watermark=None)
    bench.sql("delete from target where id = 2")

    run = bench.run(mapping, while_waiting=lambda: bench.sql("update source set amount = 7 where id = 2"))

    assert (run.status, run.open_issues) == ("fail_count", 1)


def test_a_missing_row_that_keeps_changing_is_found_by_counts_that_do_not(bench):
    mapping = keyless(bench, watermark=None)
    bench.sql("delete from target where id = 2")

    run = bench.run(mapping, while_waiting=change_row_2(bench))

    assert (run.status, run.open_issues, [row.cells["id"] for row in bench.evidence(run)]) == (
        "fail_count",
        1,
        [("2", None)],
    )


def test_a_missing_row_cannot_close_its_issue_by_changing(bench):
    mapping = keyless(bench, watermark=None)
    bench.sql("delete from target where id = 2")
    bench.run(mapping)
    change_row_2(bench)()

    assert not gate(bench.run(mapping, while_waiting=change_row_2(bench))).passes
    bench.replicate()
    assert bench.run(mapping).clean


def test_an_accepted_row_is_amber_until_its_copies_change(bench):
    mapping = keyless(bench, delete_check_every="1d")
    another_copy = "insert into target select * from source where id = 2"
    bench.sql(another_copy, another_copy)
    assert bench.run(mapping).open_issues == 2

    assert accept(bench.ctx, "orders", "ada", "loaded three times") == 1
    for key in (6, 7):
        bench.put(key, 1)
        run = bench.run(mapping)
        assert (str(run.display), gate(run).passes) == ("Pass · Accepted differences", True)

    bench.sql(another_copy)
    assert bench.run(mapping).open_issues == 3
    bench.replicate()
    assert bench.run(mapping).clean


def test_a_window_that_does_not_hold_a_lapsed_acceptance_cannot_resolve_it(bench):
    mapping = keyless(bench)
    bench.sql("delete from target where id = 1")
    bench.run(mapping)
    accept(bench.ctx, "orders", "ada", "known", until=bench.ago(hours=-1))
    assert gate(bench.run(mapping)).passes
    bench.tick(hours=2)

    recent = Parameters(window="explicit", start=str(bench.ago(days=1)), end=str(bench.now))

    assert bench.run(mapping, parameters=recent).open_issues == 1


RECENT_CHANGES = {
    "update before the first run": (0, lambda bench: bench.put(2, 21, ["source"])),
    "update": (1, lambda bench: bench.put(2, 21, ["source"])),
    "delete": (1, lambda bench: bench.sql("delete from source where id = 2")),
    "first row": (0, lambda bench: (bench.both("delete from {}"), bench.put(6, 60, ["source"]))),
}


@pytest.mark.parametrize("loaded", [True, False])
@pytest.mark.parametrize("change", RECENT_CHANGES)
def test_a_batch_loader_gets_its_max_lag_and_no_more(bench, change, loaded):
    mapping = keyless(bench, readiness={"max_lag": "30m"})
    runs_before, make = RECENT_CHANGES[change]
    for _ in range(runs_before):
        bench.run(mapping)
    make(bench)

    assert [bench.shown(mapping) for _ in range(2)] == ["Pass · Rows still in flight"] * 2
    bench.put(7, 70)
    if loaded:
        bench.replicate()
    bench.tick(minutes=31)
    run = bench.run(mapping)
    assert (run.clean, run.open_issues > 0) == (loaded, not loaded)


def test_max_lag_does_not_excuse_an_old_row(bench):
    mapping = keyless(bench, readiness={"max_lag": "30m"})
    bench.sql("delete from target where id = 2")
    bench.put(6, 60, ["source"])

    assert bench.run(mapping).open_issues == 1
