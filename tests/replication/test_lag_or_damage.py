"""Whole runs over PostgreSQL logical replication: lag raises nothing, and damage is never missed."""

import random
from collections import Counter
from contextlib import closing
from datetime import timedelta

import pytest

from airflow_reconcile.model.gate import gate
from airflow_reconcile.store.database import Store
from tests.replication.pipeline import OLD_ROWS, ROWS, TABLE, Pipeline, continuous_writes

pytestmark = pytest.mark.slow

MINUTES = 60
with_profile = pytest.mark.parametrize("pipeline", ["profile"], indirect=True)
without_position = pytest.mark.parametrize("pipeline", ["nothing"], indirect=True)


@pytest.fixture(params=["nothing", "detection", "profile"])
def pipeline(request, postgres_pair, tmp_path):
    """A table that has had its first, full run."""
    with closing(postgres_pair.link(TABLE)) as link, Store.open(f"sqlite:///{tmp_path}/store.db") as store:
        link.source.run(OLD_ROWS)
        pipeline = Pipeline(link, store, follows=request.param)
        pipeline.write(ROWS + 1)
        assert pipeline.run().status == "pass_clean"
        pipeline.pass_time(20 * MINUTES)
        with pipeline.held_back:
            yield pipeline


@pytest.mark.parametrize(
    ("pipeline", "runs"),
    [("nothing", 10), pytest.param("nothing", 50, marks=pytest.mark.wide), ("detection", 10), ("profile", 20)],
    indirect=["pipeline"],
)
def test_runs_under_writes_and_delays_raise_no_issue(pipeline, runs):
    chance, waits, mismatched = random.Random(1), Counter(), 0
    with continuous_writes(pipeline) as await_writes:
        for number in range(runs):
            moment = chance.choice(["never", "never", "before the run", "after readiness"])
            if moment == "before the run":
                pipeline.delay(chance.uniform(10, 3 * MINUTES))
                await_writes()

            def when_ready(moment=moment):
                if moment == "after readiness":
                    pipeline.delay(chance.uniform(10, 3 * MINUTES))
                    await_writes()

            run = pipeline.run(when_ready, on_wait=lambda waiting: waits.update([waiting.activity]))
            assert gate(run).passes and not pipeline.open_keys(), (number, moment, run.to_json())
            mismatched += bool((diff := pipeline.report(run).diff) and diff.counts.differing_rows)
            pipeline.pass_time(20 * MINUTES)
    assert min(waits["checking_readiness"], waits["rechecking"], mismatched) >= runs // 10, (
        "the runs met too little lag"
    )
    pipeline.link.catch_up()
    assert pipeline.run().clean


FAULTS = {
    # The age of a new row that replicates (None for no watermark), the damage then done to the target, and the status.
    "a changed cell": (timedelta(minutes=1), "update t set amount = -1 where id = 2000", "fail_field"),
    "a lost insert": (timedelta(minutes=1), "delete from t where id = 2000", "fail_count"),
    "a late commit": (timedelta(minutes=50), "update t set amount = -1 where id = 2000", "fail_field"),
    "a late commit that was lost": (timedelta(hours=5), "delete from t where id = 2000", "fail_count"),
    "a changed watermark": (
        timedelta(minutes=1),
        "update t set updated_at = '2001-01-01' where id = 2000",
        "fail_field",
    ),
    "a NULL watermark": (None, "update t set amount = -1 where id = 2000", "fail_field"),
    "a future watermark": (timedelta(days=-400), "update t set amount = -1 where id = 2000", "fail_field"),
    "a lost row with a future watermark": (timedelta(days=-400), "delete from t where id = 2000", "fail_count"),
}


def reported_until_fixed(pipeline, key, status):
    run = pipeline.run()
    assert (run.status, pipeline.open_keys(), gate(run).passes) == (status, [key], False)
    pipeline.pass_time(120 * MINUTES)
    run = pipeline.run()
    assert (run.status, pipeline.open_keys(), gate(run).passes) == ("no_new_data_open_issues", [key], False)
    pipeline.write(3000)
    assert (gate(pipeline.run()).passes, pipeline.open_keys()) == (False, [key])
    pipeline.copy_to_target(key)
    run = pipeline.run()
    assert (str(run.display), pipeline.open_keys(), gate(run).passes) == ("No new data · Issues resolved", [], True)


@without_position
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_reported_stays_open_and_resolves(pipeline, fault):
    age, damage, status = FAULTS[fault]
    pipeline.write(2000, age)
    pipeline.write(2001)
    pipeline.link.target.run(damage)
    reported_until_fixed(pipeline, 2000, status)
    assert pipeline.watermark() < str(pipeline.clock())


@pytest.mark.parametrize("key", [ROWS // 2, 2000], ids=["an old row", "the newest row"])
def test_a_lost_delete_is_reported_although_no_watermark_moved(pipeline, key):
    if key == 2000:
        pipeline.write(key)
    pipeline.link.target.run(f"create table kept as select * from t where id = {key}")
    pipeline.link.source.run(f"delete from t where id = {key}")
    pipeline.link.catch_up()
    pipeline.link.target.run("insert into t select * from kept")
    reported_until_fixed(pipeline, key, "fail_count")


@without_position
def test_lost_newest_rows_hold_every_run_until_they_arrive(pipeline):
    before = pipeline.watermark()
    pipeline.write(2000)
    pipeline.link.target.run("delete from t where id = 2000")
    for _ in range(2):
        run = pipeline.run(on_wait=lambda _: pipeline.pass_time(20 * MINUTES))
        assert (str(run.display), gate(run).passes) == ("Readiness hold · Replication stalled", False)
        assert pipeline.watermark() == before
    pipeline.copy_to_target(2000)
    assert pipeline.run().status == "pass_clean"
    assert pipeline.watermark() > before


@pytest.mark.parametrize("pipeline", ["detection", "profile"], indirect=True)
def test_lost_newest_rows_are_reported_once_the_log_is_applied(pipeline):
    pipeline.write(2000)
    pipeline.link.target.run("delete from t where id = 2000")
    reported_until_fixed(pipeline, 2000, "fail_count")


@with_profile
def test_a_disabled_subscription_holds_and_the_run_goes_on_by_itself(pipeline):
    pipeline.link.stop()
    pipeline.link.source.run(f"insert into t values (2000, 0, '{pipeline.clock()}')")
    waits = []

    def enable_after_three_evaluations(waiting):
        waits.append(waiting)
        if len(waits) == 3:
            pipeline.link.start()

    run = pipeline.run(on_wait=enable_after_three_evaluations)
    section = pipeline.report(run).readiness
    assert [entry.reason for entry in section.trail] == ["replication_not_running"] * 3 + [None]
    assert (run.status, section.tool_line.outcome) == ("pass_clean", "caught_up")


@with_profile
def test_a_subscription_that_stays_disabled_ends_as_a_hold(pipeline):
    before = pipeline.watermark()
    pipeline.link.stop()
    pipeline.link.source.run(f"insert into t values (2000, 0, '{pipeline.clock()}')")
    run = pipeline.run(on_wait=lambda _: pipeline.pass_time(20 * MINUTES))
    assert (str(run.display), pipeline.watermark()) == ("Readiness hold · Replication not running", before)
    assert "is disabled" in run.message


@pytest.mark.parametrize("pipeline", ["detection"], indirect=True)
def test_a_replica_that_stays_behind_ends_as_a_hold_unless_readiness_is_bypassed(pipeline):
    pipeline.delay(1000 * MINUTES)
    pipeline.link.source.run("delete from t where id = 7")  # which moves no watermark
    run = pipeline.run(on_wait=lambda _: pipeline.pass_time(20 * MINUTES))
    assert (str(run.display), pipeline.open_keys()) == ("Readiness hold \N{MIDDLE DOT} Replication latency", [])
    assert (pipeline.run(bypass_readiness=True).status, pipeline.open_keys()) == ("fail_count", [7])
