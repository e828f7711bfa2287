"""Rows that the source has long held as they are need no `settle`. Whatever might be lag still gets all of it.

The server is this file's own, so that nothing else makes a checkpoint or keeps a transaction open.
"""

import time
from datetime import timedelta

import pytest

from airflow_reconcile.model.run import Phase
from airflow_reconcile.store.database import Store
from tests.runs.harness import Bench
from tests.support.servers import READER

pytestmark = pytest.mark.slow

SETTLE = timedelta(seconds=1)
PREPARED = {
    "text key": ["alter table source alter id type text", "alter table target alter id type text"],
    "view": ["create view seen as select * from source"],
    "swapped in": ["create table built as select * from source", "alter table built add primary key (id)"],
    "a schema swapped in": [
        *(f"create schema {name}; grant usage on schema {name} to {READER}" for name in ("live", "built")),
        *(f"create table {name}.source (like source including all)" for name in ("live", "built")),
        f"insert into built.source table source; grant select on built.source to {READER}",
    ],
    "a renamed label": [
        "create type state as enum ('new')",
        "alter table source add state state default 'new'",
        "alter table target add state text default 'new'",
    ],
    "some columns": [
        f"revoke select on source from {READER}",
        f"grant select (id, amount, note, at) on source to {READER}",
    ],
}
# What happens once the rows have aged, and the mapping's settings. Row 1 is always wrong in the target.
MAY_BE_LAG = {
    "an update that leaves the watermark alone": (["update source set amount = 0 where id = 2"], {}),
    "an update past the listing": (["update source set amount = 0 where id > 1"], {"issue_limit": 1}),
    "a delete": (["delete from source where id = 2"], {}),
    "a reload": (["delete from target where id = 2"], {}),
    "a late commit": ([], {}),
    "swapped in": (
        ["update target set amount = 10 where id = 1", "drop table source", "alter table built rename to source"],
        {},
    ),
    "a schema swapped in": (
        ["alter schema live rename to old", "alter schema built rename to live"],
        {"source": {"table": "live.source"}},
    ),
    "a renamed label": (["alter type state rename value 'new' to 'open'"], {}),
    "a replay into the target": (["update target set amount = 0 where id = 2"], {}),
    "view": ([], {"source": {"table": "seen"}, "key": ["id"]}),
    "an expression": ([], {"columns": {"amount": {"source_sql": "amount + 0"}}}),
    "no watermark": ([], {"watermark": None}),
    "some columns": ([], {}),
}
OLD = ("old damage", "text key", "behind", "lag beside it")


@pytest.fixture(scope="module")
def aged(postgres_class, tmp_path_factory):
    """A bench for each case. All was committed before a checkpoint that is older than `settle`, but one transaction."""
    with postgres_class(checkpoint_timeout="1d", max_wal_size="10GB") as server:
        benches = {}
        for case in (*OLD, *MAY_BE_LAG):
            benches[case] = bench = Bench(None, server.create_database())
            bench.settings = {"watermark": "at", "recheck": {"settle": SETTLE}}
            bench.sql(*PREPARED.get(case, ()), "update target set amount = -1 where note = 'n1'")
        benches["swapped in"].sql("update built set amount = 0 where id = 2")
        late = benches["a late commit"]
        late.sql("begin", "update source set amount = 0, at = at + interval '1s' where id = 2")
        benches["view"].sql("checkpoint")
        time.sleep(SETTLE.total_seconds() + 1.1)
        late.sql("commit")
        yield benches
        for bench in benches.values():
            bench.connection.close()


@pytest.fixture
def bench(aged, case, tmp_path):
    with Store.open(f"sqlite:///{tmp_path}/store.db") as aged[case].store:
        yield aged[case]


def watched(bench, after_the_diff=None, meanwhile=None, **settings):
    """The run, and for how long it watched its rows. `meanwhile` is told that at every pause."""

    def sleep(seconds):
        bench.tick(seconds=seconds)
        if meanwhile:
            meanwhile(bench.now - started)

    with bench.context(bench.mapping(**settings), sleep=sleep) as ctx:
        run, started = bench.finish(ctx, bench.open(ctx), through=Phase.DIFF), bench.now
        if after_the_diff:
            after_the_diff()
        return bench.finish(ctx, run, meanwhile and (lambda: sleep(0))), bench.now - started


@pytest.mark.parametrize("case", ["old damage", "text key"])
def test_old_damage_is_reported_without_waiting(bench):
    run, took = watched(bench)
    assert (run.status, bench.keys(), took < SETTLE) == ("fail_field", [1], True)
    assert [each.facts["head_start"] >= 1 for each in bench.decisions(run, "rechecked")] == [True]


@pytest.mark.parametrize("case", MAY_BE_LAG)
def test_what_may_be_lag_gets_all_its_time(bench, case):
    statements, settings = MAY_BE_LAG[case]
    if statements:
        bench.sql(*statements)
    run, took = watched(bench, **settings)
    assert (run.has_verdict, run.passed, took >= SETTLE) == (True, False, True)
    assert not bench.report(run).recheck.head_start


@pytest.mark.parametrize("case", ["lag beside it"])
def test_the_wait_ends_when_only_old_rows_are_left(bench):
    bench.sql("update source set amount = 0 where id = 2")
    run, took = watched(bench, meanwhile=lambda so_far: so_far > SETTLE / 10 and bench.replicate("id = 2"))
    assert (run.status, bench.keys(), took < SETTLE) == ("fail_field", [1], True)


@pytest.mark.parametrize("case", ["behind"])
def test_a_target_that_is_behind_is_waited_for_however_old_the_rows(bench):
    def catch_up_late(so_far):
        if so_far > 20 * SETTLE:
            bench.replicate()

    run, took = watched(bench, after_the_diff=lambda: bench.put(6, 60, sides=["source"]), meanwhile=catch_up_late)
    assert (run.status, took > 20 * SETTLE) == ("pass_resolved_lag", True)
