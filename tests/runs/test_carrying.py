"""A run hashes only what was written since the last proof, and finds all that hashing every row would."""

import os
import random
import shutil
import signal
import threading
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest

from airflow_reconcile.model.run import Phase
from airflow_reconcile.runs.accepting import accept
from airflow_reconcile.store import runs
from tests.runs.harness import BOTH, FULL, Bench, begin, resume
from tests.support.replication import Standby, physical_replication
from tests.support.servers import READER, Postgres, wait_until

pytestmark = pytest.mark.xdist_group("carrying")

ROWS = 2000
FILL = f"insert into {{}} select n, n % 7, 'n' || n, '2024-01-01' from generate_series(1, {ROWS}) n"


@pytest.fixture(scope="module")
def server(postgres_class):
    """Of its own, since any open transaction on it makes rows count as written."""
    with postgres_class(max_prepared_transactions=1) as server:
        yield server


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr("airflow_reconcile.comparison.planning.proving.WORTH_CARRYING", 0)
    monkeypatch.setattr("airflow_reconcile.comparison.reading.buckets.ROWS_PER_BUCKET", 5)


@contextmanager
def bench_on(server, store):
    bench = Bench(store, server.create_database())
    bench.settings = {"recheck": {"settle": 0}, "full_sweep_every": None}
    bench.both("delete from {}")
    bench.both(FILL)
    try:
        yield bench
    finally:
        bench.connection.close()


@pytest.fixture
def bench(server, store):
    with bench_on(server, store) as bench:
        yield bench


def wide_after(count, names):
    return [pytest.param(name, marks=[pytest.mark.wide] * (place >= count)) for place, name in enumerate(names)]


def test_a_second_run_hashes_the_rows_that_were_written_and_says_so(bench):
    first = bench.run()
    assert first.clean and first.coverage.lines[1].startswith("Carried no row over: there is no earlier proof")
    bench.both("update {} set amount = 9 where id % 100 = 0")
    bench.both("delete from {} where id in (1, 2)")
    bench.put(ROWS + 1, 0)

    run = bench.run()

    assert (run.clean, run.counts.source_rows, run.coverage.every_row) == (True, ROWS - 1, True)
    assert run.coverage.lines[1] == (
        "Hashed every key, and the values of 21 rows. The other 1,978 were not written since the last proof, and "
        "were carried over: all were hashed at 2024-03-10 12:00:01 UTC or later."
    )
    assert run.coverage.proven_since == run.started_at
    assert bench.run().coverage.carried_rows == ROWS - 1


def test_a_row_that_one_side_wrote_anew_is_no_mismatch(bench):
    bench.run()
    bench.sql("update target set amount = amount where id = 50")

    run = bench.run()

    assert run.clean and bench.read(runs.proof, run.id).matches
    assert (run.counts.source_rows, run.counts.target_rows) == (ROWS, ROWS)
    assert 0 < run.coverage.hashed_rows < 10


DAMAGE = "update target set amount = -1 where id = 50"
WRITES = {
    "an update": ([DAMAGE], [50]),
    "one that was frozen since": ([DAMAGE, "vacuum freeze target"], [50]),
    "one in a subtransaction": (["begin", "savepoint a", DAMAGE, "release a", "commit"], [50]),
    "different updates": ([DAMAGE, DAMAGE.replace("target", "source").replace("-1", "-2")], [50]),
    "deletes that even out": (["delete from source where id = 51", "delete from target where id = 52"], [51, 52]),
    "a changed key": (["update target set id = 0 where id = 50"], [0, 50]),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_write_is_found_by_the_next_run_and_by_those_after_it(bench, name):
    statements, keys = WRITES[name]
    bench.run()
    bench.sql(*statements)

    for run in (bench.run(), bench.run()):
        assert (run.counts.differing_rows, bench.keys()) == (len(keys), keys)
        assert run.coverage.carried_rows > ROWS * 0.9


@pytest.mark.parametrize("prepared", [False, True])
def test_a_transaction_that_was_open_during_the_last_proof_counts_as_later(bench, prepared):
    with closing(bench.database.connect()) as other:
        other.execute(f"begin; savepoint a; {DAMAGE}; release a")
        if prepared:
            other.execute("prepare transaction 'late'")
        bench.both("update {} set amount = 9 where id = 900")  # a later one, which ends first
        assert bench.run().clean and bench.run().clean
        other.execute("commit prepared 'late'" if prepared else "commit")

    assert (bench.run().coverage.carried_rows > 0, bench.keys()) == (True, [50])


def test_an_accepted_difference_stays_in_sight(bench):
    bench.sql(DAMAGE)
    bench.run()
    accept(bench.ctx, "orders", who="ann", reason="known")

    run = bench.run()

    assert (run.accepted_issues, run.clean, run.coverage.carried_rows > 0) == (1, False, True)
    assert not bench.read(runs.proof, run.id).matches


def enums(*types):
    return [
        statement
        for side in BOTH
        for statement in (
            f"create type {side}_mood as enum ('sad', 'glad')",
            f"alter table {side} add mood {side}_mood{''.join(types)} default '{'{sad}' if types else 'sad'}'",
        )
    ]


RENAME = "alter type target_mood rename value 'sad' to 'blue'"
SPARE = ["create table spare (like target including all)", FILL.format("spare"), "update spare set amount = -1"]
PARTITIONED = [
    "alter table target rename to part",
    "create table target (like part including all) partition by range (id)",
    "alter table target attach partition part default",
]
# What is done before the first proof, and what then changes the target's values with no later write to a row.
UNWRITTEN = {
    "an enum's label": (enums(), [RENAME]),
    "swapped columns": (
        [f"alter table {side} add other int default -1" for side in BOTH],
        [f"alter table target rename {a} to {b}" for a, b in (("other", "x"), ("amount", "other"), ("x", "amount"))],
    ),
    "a column's default": ([], ["alter table target drop amount", "alter table target add amount int default -1"]),
    "swapped tables": (SPARE, ["drop table target", "alter table spare rename to target"]),
    "a swapped partition": (
        SPARE + PARTITIONED,
        ["alter table target detach partition part", "alter table target attach partition spare default"],
    ),
    "a label in an array": (enums("[]"), [RENAME]),
    "a truncation": ([], ["begin", "truncate target", FILL.format("target").replace("n % 7", "-1"), "commit"]),
    "a rewrite": ([], ["alter table target alter amount type int using -1"]),
}


@pytest.mark.parametrize("name", wide_after(3, UNWRITTEN))
def test_a_change_that_writes_no_row_has_every_row_hashed(bench, name):
    before, change = UNWRITTEN[name]
    bench.sql("select", *before)
    bench.run()
    assert bench.run().coverage.carried_rows == ROWS
    bench.sql(*change)

    run = bench.run()

    assert (run.counts.changed_rows, run.coverage.carried_rows) == (ROWS, 0)
    assert "was altered" in run.coverage.not_carried


def test_so_has_one_between_the_plan_and_the_proof(bench):
    bench.sql(*enums())
    bench.run()
    run = begin(bench, Phase.PLAN)
    assert bench.report(run).plan.carried
    bench.sql(RENAME)

    assert resume(bench, run).counts.changed_rows == ROWS


def test_a_proof_that_was_made_during_a_change_is_not_built_on_once_that_is_undone(bench):
    bench.sql(*enums(), RENAME)
    run = begin(bench, Phase.PLAN)
    bench.sql("alter type target_mood rename value 'blue' to 'sad'")
    assert resume(bench, run).clean
    bench.sql(RENAME)

    assert bench.run().counts.changed_rows == ROWS


def added(column):
    return [f"alter table {side} add {column}" for side in BOTH]


NEVER = {
    "a filter": ([], {"source": {"where": "at < now()"}}, "SQL of your own"),
    "an expression": ([], {"columns": {"amount": {"target_sql": "amount + 0"}}}, "SQL of your own"),
    "a view": (["create view seen as table target"], {"target": {"table": "seen"}}, "no constraint"),
    "no constraint": (["alter table target drop constraint target_pkey"], {}, "no constraint"),
    "a child table": (["create table child () inherits (target)"], {}, "no constraint"),
    "no key": ([], {"key": []}, "no constraint"),
    "partitions by value": ([], {"partitions": ["amount < 3", "amount >= 3"]}, "may change its partition"),
    "another object's name": (added("kind regclass"), {}, "can change with no write"),
    "a composite": (["create type pair as (a int)", *added("two pair")], {}, "can change with no write"),
    "hidden statistics": (["revoke select on pg_stat_bgwriter from public"], {}, "this user may not"),
    "rights to columns alone": (
        [f"revoke select on target from {READER}", f"grant select (id, amount, note, at) on target to {READER}"],
        {},
        "this user may not",
    ),
    "a full window": ([], {"window": "full"}, "a full run was asked for"),
    "a sweep of all": ([], {"full_sweep_every": 0}, "due for the sweep"),
}


@pytest.mark.parametrize("name", wide_after(3, NEVER))
def test_every_row_is_hashed_where_a_write_may_not_show_and_the_run_says_why(bench, name):
    before, settings, reason = NEVER[name]
    bench.sql("select", *before)
    bench.run(bench.mapping(**settings))

    run = bench.run(bench.mapping(**settings))

    assert (run.clean, run.coverage.carried_rows) == (True, 0)
    assert reason in run.coverage.not_carried


def test_a_proof_holds_only_for_the_columns_that_it_compared(bench):
    bench.sql(DAMAGE)
    assert bench.run(bench.mapping(exclude=["amount"])).clean

    assert bench.run().counts.changed_rows == 1


def test_a_table_that_was_mostly_written_is_hashed_at_once(bench):
    bench.run()
    bench.sql("update target set amount = amount")

    assert "so many rows are written" in bench.run().coverage.not_carried


@pytest.mark.parametrize("how", ["sweep", "full"])
def test_damage_on_disk_is_found_by_the_sweep_or_a_full_run(bench, how):
    bench.settings["full_sweep_every"] = "7d"
    first = bench.run()
    # The damaged version then names no transaction.
    bench.sql("create extension pg_surgery", "update target set amount = -1 where id in (50, 240)")
    bench.sql("select heap_force_freeze('target', array(select ctid from target where amount = -1))")
    assert bench.run().clean

    for _ in range(7 if how == "sweep" else 1):
        bench.tick(days=1)
        run = bench.run() if how == "sweep" else bench.run(parameters=FULL)
        assert (run.coverage.carried_rows > ROWS / 2) == (how == "sweep")

    assert (run.counts.changed_rows, bench.keys()) == (2, [50, 240])
    assert how == "full" or run.coverage.hashed_since > first.started_at + timedelta(hours=1)


@pytest.mark.parametrize("how", ["restart", "crash"])
def test_a_server_that_may_have_lost_or_changed_its_history_is_hashed_again(bench, server, how):
    bench.run()
    assert bench.run().coverage.carried_rows == ROWS
    if how == "restart":  # as for any restore or upgrade
        server.stop()
        server.start()
    else:  # which keeps the server's start time
        [(backend,)] = bench.sql("select pg_backend_pid()")
        os.kill(backend, signal.SIGKILL)
        wait_until(lambda: "reinitializing" in (server.folder / "log").read_text(), what="the crash")
        wait_until(server.answers, what="recovery")

    run = bench.run()

    assert (run.clean, run.coverage.carried_rows) == (True, 0)


@pytest.mark.wide
def test_a_write_is_found_across_a_wraparound(store):
    start = 2**32 - 2**15  # the first of the last page of transactions
    with Postgres() as server:
        for name in ("postgres", "template1"):
            server.database(name).run("vacuum freeze")
        server.stop()
        log = server.folder / "data/pg_xact"
        (log / "0FFF").write_bytes(bytes(2**18))
        shutil.chown(log / "0FFF", log.owner())
        server.call(server.program("pg_resetwal"), "-x", str(start), "-u", str(start), "data")
        server.start()
        with bench_on(server, store) as bench:
            bench.run()
            bench.sql("update target set amount = -1 where id = 60")
            bench.sql(f"do $$ begin for n in 1..{2**15} loop perform pg_current_xact_id(); commit; end loop; end $$")
            bench.sql(DAMAGE)
            assert bench.sql("select xmin::text::bigint < 1000 from target where id = 50") == [(True,)]

            assert (bench.run().coverage.carried_rows > ROWS * 0.9, bench.keys()) == (True, [50, 60])
            bench.sql("update target set amount = -1 where id = 70")
            assert (bench.run().coverage.carried_rows > ROWS * 0.9, bench.keys()) == (True, [50, 60, 70])


@pytest.mark.wide
def test_a_standby_is_followed_through_its_promotion_and_is_not_taken_for_its_primary(postgres_class, store):
    with physical_replication(server=postgres_class) as servers, bench_on(servers.primary, store) as bench:
        link = Standby(bench.database, standby := servers.replica.database(bench.database.name))
        mapping = bench.mapping(target=standby.side("target"))
        with closing(bench.database.connect()) as other:
            other.execute(f"begin; {DAMAGE}")
            bench.both("update {} set amount = 9 where id = 900")
            link.catch_up()
            assert bench.run(mapping).clean
            other.execute("commit")
        link.catch_up()
        assert (bench.run(mapping).coverage.carried_rows > 0, bench.keys()) == (True, [50])
        standby.run("select pg_promote()", "update target set amount = -1 where id = 60")
        assert (bench.run(mapping).coverage.carried_rows > 0, bench.keys()) == (True, [50, 60])

        # As when one address comes to lead to another server, which has the same object ids and files.
        servers.primary.stop()
        servers.replica.stop()
        servers.primary.port, servers.replica.port = servers.replica.port, servers.primary.port
        servers.primary.start()
        servers.replica.start()
        assert (bench.run(mapping).coverage.carried_rows, bench.keys()) == (0, [50])


class Story:
    """Rounds of writes. Faults strike the rows up to 1,000, and a writer keeps to the others."""

    KEYS = ("int", "text", "sparse", "composite", "partitioned")

    def __init__(self, bench, seed):
        self.bench, self.chance, self.open = bench, random.Random(seed), None
        shape = self.KEYS[seed % len(self.KEYS)]
        bench.both("alter table {} add n int")
        bench.both("update {} set n = id")
        if shape == "partitioned":
            bench.sql(*PARTITIONED)
        elif shape == "composite":
            bench.both("alter table {0} drop constraint {0}_pkey, add primary key (note, id)")
        elif shape != "int":
            bench.both("alter table {} alter id type " + {"text": "text", "sparse": "bigint using id ^ 4"}[shape])
        bench.settings |= {
            "partitions": self.chance.choice([None, 3]),
            "full_sweep_every": self.chance.choice([None, "7d"]),
            "watermark": self.chance.choice([None, None, "at"]),
            "readiness": {"interval": "20ms"},
        }

    def write(self, sides, rows):
        n, amount = self.chance.choice(rows), self.chance.randrange(3)
        statement = self.chance.choice(
            [
                f"update {{}} set amount = {amount} where n = {n}",
                f"update {{}} set amount = amount where n = {n}",
                f"delete from {{}} where n = {n}",
                f"insert into {{}} values ('{-n}', {amount}, '', '2024-01-01', {n}) on conflict do nothing",
            ]
        )
        return [statement.format(side) for side in sides]

    def between_runs(self):
        chance, bench = self.chance, self.bench
        if self.open:
            self.open.execute("commit")
            self.open.close()
        for _ in range(chance.randrange(6)):
            bench.sql(*self.write(chance.choice([BOTH, BOTH, BOTH[:1], BOTH[1:]]), range(1, 30)))
        if chance.random() < 0.3:
            bench.sql("delete from target where n < 30", "insert into target select * from source where n < 30")
        bench.sql(f"delete from {chance.choice(BOTH)} where n = {chance.randrange(30, 500)}", "vacuum freeze target")
        self.open = bench.database.connect() if chance.random() < 0.5 else None
        if self.open:
            self.open.execute(f"begin; update target set amount = -1 where n = {chance.randrange(500, 1000)}")
        bench.tick(hours=chance.choice([0, 5]))

    def differing(self):
        wrong = "s::text is distinct from t::text and coalesce(s.n, t.n) <= 1000"
        rows = self.bench.sql(f"select id::text from source s full join target t using (id) where {wrong}")
        return {key for (key,) in rows}

    @contextmanager
    def writing(self):
        """Healthy writes, which reach the target a little later."""
        statements = [each for _ in range(500) for each in self.write(BOTH, range(1001, 1100))]
        stop = threading.Event()

        def write(connection):
            for source, target in zip(statements[::2], statements[1::2], strict=True):
                connection.execute(source)
                is_last = stop.wait(0.004)
                connection.execute(target)
                if is_last:
                    return

        with closing(self.bench.database.connect()) as connection:
            writer = threading.Thread(target=write, args=(connection,))
            writer.start()
            try:
                yield
            finally:
                stop.set()
                writer.join()


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROPERTY_SEEDS", 2))))
def test_runs_that_build_on_each_other_find_just_what_a_join_does(bench, seed):
    story, carried = Story(bench, seed), 0
    assert bench.run().clean
    for turn in range(6):
        story.between_runs()
        if turn % 2:
            run, wrong = bench.run(), story.differing()
            assert (run.counts.differing_rows, {issue.key[-1] for issue in bench.issues()}) == (len(wrong), wrong)
            counts = [bench.sql(f"select count(*) from {side}")[0][0] for side in BOTH]
            assert [run.counts.source_rows, run.counts.target_rows] == counts
        else:
            with story.writing():
                run = bench.run()
            assert story.differing() <= {issue.key[-1] for issue in bench.issues()}
        assert run.has_verdict and not run.clean
        carried += run.coverage.carried_rows > 0
    if story.open:
        story.open.close()
    assert carried >= 4
