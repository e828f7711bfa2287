"""Triggers, cancel, restart, delete, fencing, locks, reaping and groups."""

import pytest

from airflow_reconcile.model.errors import Cancelled, NotFound, WrongState
from airflow_reconcile.model.run import Phase, Request
from airflow_reconcile.runs import control, reaper
from airflow_reconcile.runs.context import EventKind, Liveness
from airflow_reconcile.runs.driver import advance
from airflow_reconcile.runs.locking import keep_place, table_claim
from airflow_reconcile.runs.opening import open_group, record_failure, stored_mapping
from airflow_reconcile.store import audit, groups, locks, runs, suspects
from tests.runs.harness import FULL, Blocked, begin, on_both_stores, resume
from tests.support.servers import wait_until


def in_dag(dag_run_id="first", **request):
    return {"dag_id": "dag", "dag_run_id": dag_run_id, **request}


def refuse(run):
    raise OSError("Airflow said no")


@pytest.mark.slow
@on_both_stores
def test_cancel_kills_the_query_and_a_restart_reaches_the_true_verdict(bench):
    bench.damage(2)
    run = begin(bench, Phase.PLAN)

    with Blocked(bench, run) as blocked:
        control.cancel(bench.ctx, run.id, "ada", "too slow")
        cancelled = blocked.outcome.result(60).run
        wait_until(lambda: not blocked.queries(), what="the query to go")

    assert (str(cancelled.display), cancelled.cancelled_by) == ("Cancelled · By operator", "ada")
    assert "too slow" in cancelled.message
    assert (bench.read(locks.read), bench.watermark) == ([], None)
    with pytest.raises(WrongState):
        control.cancel(bench.ctx, run.id, "ada")
    plan = bench.report(run).plan
    bench.put(6, 60)
    ended = resume(bench, control.restart(bench.ctx, run.id, "ada"))
    assert (ended.id, ended.status, ended.trigger, bench.report(run).plan) == (run.id, "fail_field", "manual", plan)
    assert len(bench.decisions(run, "proof_planned")) == 1
    assert [entry.action for entry in bench.read(audit.read, run.id)] == ["cancel", "restart"]


def test_when_airflow_refuses_nothing_changes(bench):
    run = begin(bench, **in_dag())
    with pytest.raises(OSError, match="said no"):
        control.cancel(bench.ctx, run.id, "ada", stop=refuse)
    assert bench.reload(run) == run
    cancelled = control.cancel(bench.ctx, run.id, "ada")

    with pytest.raises(OSError, match="said no"):
        control.restart(bench.ctx, run.id, "ada", resume=refuse)

    assert (bench.reload(run), bench.decisions(run, "restarted")) == (cancelled, [])


def test_a_cancel_keeps_who_and_why_when_a_listener_gets_there_first(bench):
    run = begin(bench, **in_dag())

    control.cancel(bench.ctx, run.id, "ada", stop=lambda run: reaper.reap_as(bench.ctx, run, Liveness.STOPPED))

    assert (bench.reload(run).cancelled_by, bench.heard(EventKind.ENDED)) == ("ada", 1)


def test_only_the_latest_unfinished_run_restarts_and_only_unfinished_runs_delete(bench):
    passed = bench.run()
    old = control.cancel(bench.ctx, begin(bench, Phase.PROOF).id, "ada")
    newer = begin(bench)

    for run, why in ((passed, "Only a cancelled"), (old, "still live")):
        with pytest.raises(WrongState, match=why):
            control.restart(bench.ctx, run.id, "ada")
    for run in (passed, newer):
        with pytest.raises(WrongState):
            control.delete(bench.ctx, run.id, "ada")
    control.cancel(bench.ctx, newer.id, "ada")
    assert control.why_no_restart(bench.ctx, old)
    control.delete(bench.ctx, newer.id, "ada")
    assert (bench.reload(newer), bench.decisions(newer), control.why_no_restart(bench.ctx, old)) == (None, [], None)
    with pytest.raises(NotFound):
        control.delete(bench.ctx, newer.id, "ada")


def test_a_run_that_an_older_one_has_overtaken_cannot_be_restarted(bench):
    bench.damage(2)
    holder, older, newer = begin(bench), begin(bench), begin(bench, priority=100)
    control.cancel(bench.ctx, holder.id, "ada")
    with bench.context() as ctx:
        advance(ctx, newer.id)
    newer = control.cancel(bench.ctx, newer.id, "ada")
    assert bench.read(suspects.chunks, newer.id)

    resume(bench, older)

    assert control.why_no_restart(bench.ctx, newer) and bench.read(suspects.chunks, newer.id) == []


def test_a_live_run_says_what_it_is_doing(bench):
    def shown_after_each_phase():
        with bench.context() as ctx:
            run = bench.open(ctx)
            states = [run, *(advance(ctx, run.id, phase).run for phase in list(Phase)[:-1])]
            bench.finish(ctx, run)
        return [state.display.qualifier for state in states]

    assert shown_after_each_phase()[:4] == ["Starting", "Checking readiness", "Verifying", "Proof passed"]
    bench.damage(5)
    assert shown_after_each_phase()[3:] == ["Diff queued", "Comparing fields", "Rechecking in-flight rows"]


def test_clearing_in_airflow_resumes_restarts_or_makes_a_new_run(bench):
    bench.damage(2)
    run = begin(bench, **in_dag())
    assert begin(bench, **in_dag()).id == run.id
    control.cancel(bench.ctx, run.id, "ada")
    failed = bench.run(**in_dag())
    assert (failed.id, failed.status) == (run.id, "fail_field")
    bench.replicate()

    assert resume(bench, failed) == failed
    again = bench.run(**in_dag())
    assert (again.id != run.id, again.passed, bench.reload(run)) == (True, True, failed)


def test_partitions_are_proved_one_by_one_and_never_twice(bench):
    mapping = bench.mapping(watermark=None, partitions=["id < 2", "id = 2", "id > 2"])
    bench.damage(2, 3)
    run = begin(bench, Phase.PLAN, mapping)
    with bench.context(mapping) as ctx:
        halfway = advance(ctx, run.id, Phase.PROOF, partition=1).run
    assert (bench.read(runs.proved_partitions, run.id), round(halfway.progress, 2)) == ({1}, 0.33)
    control.cancel(bench.ctx, run.id, "ada")

    ended = resume(bench, control.restart(bench.ctx, run.id, "ada"), mapping)

    assert (ended.counts.source_rows, bench.keys()) == (5, [2, 3])
    assert sorted(row.facts["partition"] for row in bench.decisions(run, "partition_proved")) == [0, 1, 2]


@pytest.mark.slow
def test_a_step_whose_worker_keeps_dying_fails_at_the_third_time(bench):
    run = begin(bench, Phase.PLAN)
    notes = []
    for _ in range(3):
        with Blocked(bench, run) as blocked:
            notes.append(bench.read(runs.steps, run.id)[-1].note)
            blocked.ctx.interrupt()
            with pytest.raises(Cancelled):
                blocked.outcome.result(60)

    ended = resume(bench, run)

    assert notes == [None, "Interrupted (1/3)", "Interrupted (2/3)"]
    assert (ended.status, ended.reason) == ("system_error", "interrupted")


def test_a_superseded_try_can_no_longer_write(bench):
    bench.damage(2)
    with bench.context() as old, bench.context() as new:
        run = bench.open(old)
        advance(old, run.id)
        advance(new, run.id)
        bench.tick(minutes=2)

        with pytest.raises(Cancelled):
            advance(old, run.id)

        assert bench.reload(run).live
        assert bench.finish(new, run).open_issues == 1


def test_a_mapping_edited_in_mid_run_is_refused(bench):
    run = begin(bench, Phase.PROOF, bench.mapping(exclude=["amount"]))

    assert str(resume(bench, run).display) == "Config refusal · Operator action required"


def test_the_stored_mapping_carries_a_run_on(bench, monkeypatch):
    monkeypatch.setenv("SHOP_URL", bench.database.url)
    side = {"url": "${SHOP_URL}"}
    mapping = bench.mapping(side, side, columns={"amount": {"tolerance": "0.5"}}, memory_limit="128MiB", fail_on=[])
    run = begin(bench, mapping=mapping)

    assert stored_mapping(bench.store, run.id) == mapping
    assert resume(bench, run, stored_mapping(bench.store, run.id)).clean


def test_a_run_times_out_from_its_start_not_from_the_queue(bench):
    mapping = bench.mapping(run_timeout="1h")
    first = begin(bench, **in_dag())
    queued = begin(bench, mapping=mapping, **in_dag("second"))
    bench.tick(hours=2)
    assert reaper.reap(bench.ctx, queued).live
    resume(bench, first)
    started = begin(bench, mapping=mapping, **in_dag("second"))
    bench.tick(minutes=61)

    ended = reaper.reap(bench.ctx, started)

    assert (ended.reason, ended.wait_seconds, ended.run_seconds) == ("run_timeout", 7200, 3660)


@pytest.mark.parametrize(
    ("liveness", "shown"),
    [
        (Liveness.ALIVE, "Running · Checking readiness"),
        (Liveness.WAITING, "Running · Throttled"),
        (Liveness.STOPPED, "Cancelled · By operator"),
        (Liveness.CRASHED, "System problem · System error"),
        (Liveness.GONE, "System problem · Lost visibility"),
    ],
)
def test_a_live_run_is_reaped_against_airflow(bench, liveness, shown):
    run = begin(bench, **in_dag())
    bench.probe = lambda _: liveness

    assert str(reaper.reap(bench.ctx, run).display) == shown


def test_a_queued_run_that_never_starts_ends_as_such(bench):
    run = control.request_run(bench.ctx, "orders", Request(**in_dag()))
    bench.probe = lambda _: Liveness.GONE

    assert str(reaper.reap(bench.ctx, run).display) == "Running · Queued"
    bench.tick(minutes=1)
    assert str(reaper.reap(bench.ctx, run).display) == "System problem · Start failed"


def test_only_the_api_can_grant_a_bypass_in_a_dag(bench):
    bench.settings["readiness"] = {"timeout": 0}
    bench.put(6, 60, ["source"])
    assert bench.run(**in_dag(bypass_readiness=True)).status == "readiness_error"
    asked = Request(**in_dag("second", bypass_readiness=True, trigger="api", requested_by="root", notes="why\0"))
    queued = control.request_run(bench.ctx, "orders", asked)

    run = bench.run(**in_dag("second"))

    assert (run.id, run.status, run.trigger, run.requested_by) == (queued.id, "fail_count", "api", "root")
    assert "bypassed" in bench.report(run).readiness.tool_line.text


def test_runs_are_skipped_coalesced_or_wait_their_turn(bench):
    def ask(name, **request):
        return str(begin(bench, **in_dag(name, **request)).display)

    begin(bench, **in_dag(skippable=True))

    assert ask("due", trigger="scheduled", skippable=True) == "Skipped · Schedule skipped"
    assert ask("twice", skippable=True) == "Skipped · Coalesced"
    assert ask("other", skippable=True, parameters=FULL) == "Running · Throttled"
    assert ask("backfill", trigger="backfill", skippable=True) == "Running · Throttled"
    assert ask("hosted", trigger="scheduled") == "Running · Throttled"
    with bench.context() as ctx:
        assert str(record_failure(ctx, Request(**in_dag("broken")), None).display) == "Skipped · Upstream failed"


@on_both_stores
def test_waiters_go_by_priority_and_show_who_holds_the_lock(bench):
    holder = begin(bench)
    low, high = (begin(bench, priority=priority) for priority in (25, 100))
    assert holder.id in bench.read(runs.steps, low.id)[0].note
    assert [row.run_id for row in bench.read(locks.read)] == [holder.id, high.id, low.id]
    resume(bench, holder)

    with bench.context() as ctx:
        assert advance(ctx, low.id).wait
        assert resume(bench, high).passed
        assert advance(ctx, low.id).run.passed


def test_a_dead_holders_lock_is_freed(bench):
    holder = begin(bench, **in_dag())
    waiter = begin(bench, **in_dag("second"))
    bench.probe = lambda run: Liveness.CRASHED if run.id == holder.id else Liveness.ALIVE

    assert (resume(bench, waiter).clean, bench.reload(holder).status, bench.waits) == (True, "system_error", [])


def test_max_queries_caps_a_connection_across_mappings(bench):
    capped = bench.mapping(max_queries=2)
    run = begin(bench, Phase.PLAN, capped)

    with Blocked(bench, run, capped):
        other = begin(bench, mapping=bench.mapping(name="other"))
        note = bench.read(runs.steps, other.id)[0].note

    assert str(other.display) == "Running · Throttled"
    assert note.startswith("Waiting for connection postgresql://127.0.0.1")
    assert resume(bench, other, bench.mapping(name="other")).clean


@pytest.mark.slow
def test_a_lone_partition_claims_every_connection_that_shares_its_scan(bench, new_database, monkeypatch):
    monkeypatch.setattr("airflow_reconcile.comparison.planning.dividing.WORTH_SPLITTING", 1)
    target = new_database("mysql")
    rows = ", ".join(f"('n{key}')" for key in range(9))
    target.run("create table t (note varchar(9) primary key)", f"insert into t values {rows}", "analyze table t")
    mapping = bench.mapping(
        target=target.side(), key=["note"], exclude=["id", "amount", "at"], watermark=None, partitions=1
    )
    run, held = begin(bench, Phase.PLAN, mapping), {}
    with bench.context(mapping, progress=lambda *_: held.update({r.name: r for r in bench.read(locks.read)})) as ctx:
        advance(ctx, run.id, Phase.PROOF, partition=0)

    [claim] = [row for name, row in held.items() if name.startswith("connection mysql")]
    assert claim.units == bench.read(runs.proof, run.id).partitions[0].target.sql.count("group by") == 2


def test_a_repair_has_its_target_table_to_itself(bench):
    repaired = bench.run()
    with bench.store.write() as db:
        assert not locks.acquire(
            db, repaired, "repair", [table_claim(bench.mapping().target, exclusive=True)], bench.now
        )

    waiting = begin(bench)

    assert str(waiting.display) == "Running · Throttled"
    assert resume(bench, waiting).passed  # once the silent holder is taken for dead
    assert sum(bench.waits) >= 120


def test_a_waiter_keeps_its_place_without_running_its_step(bench):
    repaired = bench.run()
    with bench.context() as ctx:
        run = advance(ctx, bench.open(ctx).id, Phase.PLAN).run
        with bench.store.write() as db:
            locks.acquire(db, repaired, "repair", [table_claim(ctx.mapping.target, exclusive=True)], bench.now)
        assert advance(ctx, run.id).wait == keep_place(ctx, run.id) == 2
        with bench.store.write() as db:
            locks.release(db, repaired.id)

        assert keep_place(ctx, run.id) is None
        assert advance(ctx, run.id).run.passed


def test_errors_in_a_row_pause_the_schedule_until_a_manual_run_ends_well(bench):
    bench.settings["pause_after_errors"] = 2

    def scheduled(name):
        return begin(bench, **in_dag(name, trigger="scheduled", skippable=True))

    for name in ("a", "b"):
        control.cancel(bench.ctx, scheduled(name).id, "ada")

    assert [scheduled(name).status for name in ("c", "d")] == ["skipped", "skipped"]
    bench.run(**in_dag("manual"))
    assert (scheduled("e").live, bench.heard(EventKind.PAUSED)) == (True, 1)


def test_a_name_belongs_to_one_dag_until_airflow_forgets_it(bench):
    owned = bench.run(**in_dag())

    rival = bench.run(dag_id="rival", dag_run_id="first")

    assert (rival.status, "'dag'" in rival.message, bench.state.latest_run_id) == ("config_error", True, owned.id)
    assert bench.run().passed
    assert bench.run(bench.mapping(target={"table": "source"})).status == "config_error"
    bench.probe = lambda _: Liveness.GONE
    assert (bench.run(dag_id="rival", dag_run_id="second").passed, bench.state.dag_id) == (True, "rival")


def test_a_notifier_that_fails_changes_no_verdict(bench):
    with bench.context(notify=refuse) as ctx:
        assert bench.finish(ctx, bench.open(ctx)).clean


def test_a_group_rolls_up_the_newest_run_of_each_table(bench):
    good, bad = bench.mapping(name="good", exclude=["amount"]), bench.mapping(name="bad")
    group_run_id = open_group(bench.store, "shop", ["good", "bad"], Request(**in_dag()))
    assert open_group(bench.store, "shop", ["good", "bad"], Request(**in_dag())) == group_run_id
    request = in_dag(group_run_id=group_run_id)
    bench.damage(2)

    def rollup():
        group = bench.read(groups.get, group_run_id)
        return group.status, group.done, group.failed, group.not_passed

    for mapping in (good, bad):
        assert rollup()[0] == "Running"
        control.cancel(bench.ctx, begin(bench, mapping=mapping, **request).id, "ada")
    assert rollup()[0] == "Cancelled"
    bench.run(bad, **request)
    assert rollup()[0] == "Failed"
    bench.run(good, **request)
    assert rollup() == ("Partially failed", 2, 1, ["bad"])
    bench.replicate()
    bench.run(bad, **request)
    assert rollup() == ("Completed", 2, 0, [])
