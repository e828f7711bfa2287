"""Any mix of writes, faults, fixes and runs, against an oracle that holds both tables in dictionaries."""

from datetime import timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from airflow_reconcile.model.gate import gate
from airflow_reconcile.model.run import Parameters, Phase
from airflow_reconcile.runs import control
from airflow_reconcile.runs.driver import advance
from airflow_reconcile.store.database import Store
from tests.runs.harness import Bench

LOOKBACK = timedelta(hours=1)
keys = st.integers(1, 7)
STAMPS = {"now": timedelta(0), "late": timedelta(minutes=-30), "ancient": timedelta(days=-90), "future": timedelta(900)}
stamps = st.sampled_from(["now", "now", "null", *STAMPS])


class Replica(RuleBasedStateMachine):
    def __init__(self, bench):
        super().__init__()
        self.bench = bench
        self.bench.settings |= {"readiness": {"timeout": 0}, "full_sweep_every": None}
        self.open = set()
        self.watermark = None
        self.queue = set()  # keys that replication will deliver while a run waits

    def rows(self, side):
        return {key: rest for key, *rest in self.bench.sql(f"select id, amount, at from {side}")}

    def newest(self, rows):
        now = self.bench.now.replace(tzinfo=None)
        return max((at for _, at in rows.values() if at and at <= now), default=None)

    def deliver(self):
        for key in self.queue:
            self.bench.replicate(f"id = {key}")
        self.queue.clear()

    @initialize()
    def first_run(self):
        self.run(window="incremental", ending="verdict")

    @rule(key=keys, amount=st.integers(0, 3), stamp=stamps, fate=st.sampled_from(["arrives", "lags", "lost"]))
    def write(self, key, amount, stamp, fate):
        self.bench.tick(minutes=40)
        self.bench.put(key, amount, ["source"], at=None if stamp == "null" else self.bench.now + STAMPS[stamp])
        self.send(key, fate)

    @rule(key=keys, fate=st.sampled_from(["arrives", "lags", "lost"]))
    def delete(self, key, fate):
        self.bench.sql(f"delete from source where id = {key}")
        self.send(key, fate)

    def send(self, key, fate):
        if fate == "arrives":
            self.bench.replicate(f"id = {key}")
        elif fate == "lags":
            self.queue.add(key)

    @rule(key=keys, fault=st.sampled_from(["update target set amount = amount + 7", "delete from target"]))
    def damage(self, key, fault):
        self.bench.sql(f"{fault} where id = {key}")

    @rule(key=keys)
    def fix(self, key):
        self.bench.replicate(f"id = {key}")

    def in_scope(self, source, target, window):
        """The keys that a run must find if they differ: all but old rows whose watermarks still agree."""
        if window == "full" or self.watermark is None:
            return source.keys() | target.keys()
        start = min(filter(None, (self.watermark, self.newest(source)))) - LOOKBACK
        recent = {key for rows in (source, target) for key, (_, at) in rows.items() if at is None or at >= start}
        stamped = [{(key, at) for key, (_, at) in rows.items()} for rows in (source, target)]
        return recent | {key for key, _ in stamped[0] ^ stamped[1]} | self.open

    @rule(window=st.sampled_from(["incremental", "incremental", "full"]), ending=st.just("verdict"))
    def run(self, window, ending):
        source, target = self.rows("source"), self.rows("target")
        due = self.in_scope(source, target, window)
        run = self.drive(Parameters(window=window), ending)
        newest, reached = self.newest(source), self.newest(target)
        if newest and (reached is None or reached < newest):
            assert (run.status, gate(run).passes) == ("readiness_error", False)
            return
        assert run.has_verdict, (run.message, run.detail)
        after = self.rows("target")
        was_different = {key for key in source.keys() | target.keys() if source.get(key) != target.get(key)}
        different = {key for key in was_different if source.get(key) != after.get(key)}
        # An old issue is not waited for, so one that is mended during the run closes at the next.
        found = set(self.bench.keys())
        assert different & due <= found <= different | (was_different & self.open)
        assert (run.open_issues, gate(run).passes) == (len(found), not found)
        self.open, self.watermark = found, newest or self.watermark

    @rule(window=st.sampled_from(["incremental", "full"]), ending=st.sampled_from(list(Phase)[:-1]))
    def run_with_a_restart(self, window, ending):
        self.run(window, ending)

    @rule(through=st.sampled_from(list(Phase)[:-1]))
    def abandoned_run(self, through):
        with self.bench.context() as ctx:
            if (run := advance(ctx, self.bench.open(ctx).id, through).run).live:
                assert not gate(control.cancel(ctx, run.id, "ada")).passes

    def drive(self, parameters, ending):
        with self.bench.context() as ctx:
            run = self.bench.finish(ctx, self.bench.open(ctx, parameters=parameters), self.deliver, Phase(ending))
        if not run.live:
            return run
        control.cancel(ctx, run.id, "ada")
        with self.bench.context() as ctx:
            return self.bench.finish(ctx, control.restart(ctx, run.id, "ada"), self.deliver)

    @invariant()
    def only_verdicts_change_the_record(self):
        assert set(self.bench.keys()) == self.open
        assert self.bench.state.open_issues == len(self.open)
        assert self.bench.watermark == (self.watermark and str(self.watermark))

    def teardown(self):
        self.bench.connection.close()
        self.bench.store.close()


@pytest.mark.slow
def test_the_gate_and_the_open_issues_match_the_oracle(shared_database, tmp_path_factory):
    def machine():
        shared_database.run("drop schema public cascade", "create schema public")
        return Replica(Bench(Store.open(f"sqlite:///{tmp_path_factory.mktemp('oracle')}/store.db"), shared_database))

    run_state_machine_as_test(machine, settings=settings(max_examples=8, stateful_step_count=30))
