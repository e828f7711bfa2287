"""Random tables and settings, a writer that never stops, and one planted fault. `PROPERTY_SEEDS` sets how many."""

import os
import random
import threading
from collections import deque
from contextlib import closing, contextmanager
from itertools import count

import pytest

from airflow_reconcile import TableMapping, compare
from airflow_reconcile.comparison.diffing import sieve
from airflow_reconcile.comparison.planning import diffing, proving
from airflow_reconcile.model.run import Request, utcnow
from airflow_reconcile.runs.context import Context
from airflow_reconcile.runs.local_runner import run_locally
from tests.support.servers import wait_until

pytestmark = pytest.mark.slow

VICTIM = "'7'"
FAULTS = ("lost", "stale", "extra", "lost and hot", "stale and hot", "extra and hot")


class Story:
    def __init__(self, seed, new_database, engines=("postgres", "postgres", "mysql")):
        self.chance = chance = random.Random(seed)
        self.fault = FAULTS[seed % len(FAULTS)]
        self.rows, self.versions = chance.choice([20, 500, 5000]), count(1)
        self.key, self.timed = chance.choice(["int", "varchar(9)", None, None]), chance.random() < 0.5
        self.pair = [new_database(chance.choice(engines)) for _ in range(2)]
        rows = ", ".join(f"('{n}', {n % 5}, {self.stamp()})" for n in range(self.rows))
        for database in self.pair:
            mark = "bigint" if not self.timed else "datetime(6)" if database.engine == "mysql" else "timestamp"
            key = f"{self.key} primary key" if self.key else "int"
            database.run(f"create table t (k {key}, v int, ver {mark})", f"insert into t values {rows}")
        self.mapping = TableMapping(
            name="t",
            source=self.pair[0].side(),
            target=self.pair[1].side(),
            watermark=chance.choice(["ver", "ver", None]),
            window=chance.choice(["incremental", "incremental", "full"]),
            lookback=0,
            prove_all_up_to=chance.choice([0, 10**7]),
            full_sweep_every=chance.choice([None, "7d"]),
            partitions=chance.choice([None, None, 3, ["v % 2 = 0", "v % 2 = 1"]]),
            depth=chance.choice(["full", "full", "proof_only"]),
            issue_limit=chance.choice([1, 10**6]),
            readiness={"interval": "20ms"},
            recheck={"settle": chance.choice(["0s", "300ms"])},
        )

    def stamp(self):
        return f"'{utcnow():%Y-%m-%d %H:%M:%S.%f}'" if self.timed else next(self.versions)

    def change(self, key):
        return f"update t set v = v + 1, ver = {self.stamp()} where k = {key}"

    def plant(self):
        source, target = self.pair
        if self.fault.startswith("stale"):
            source.run(self.change(VICTIM))
        else:
            (target if self.fault.startswith("lost") else source).run(f"delete from t where k = {VICTIM}")

    @contextmanager
    def writing(self):
        """Healthy writes reach the target in order, some way behind. Those to a hot victim reach one side alone."""
        chance, stop, turns = random.Random(self.chance.random()), threading.Event(), []
        lag, kinds = chance.choice([0, 3, 15]), chance.choice(["i", "u", "iud"])

        def write(source, target):
            late = deque()
            while not stop.wait(0.005):
                if self.fault.endswith("hot"):
                    (target if self.fault.startswith("extra") else source).execute(self.change(VICTIM))
                other = f"'{chance.randrange(8, self.rows)}'"
                statement = {
                    "i": f"insert into t values ('{self.rows + len(turns)}', 0, {self.stamp()})",
                    "u": self.change(other),
                    "d": f"delete from t where k = {other}",
                }[chance.choice(kinds)]
                source.execute(statement)
                late.append(statement)
                if len(late) > lag:
                    target.execute(late.popleft())
                turns.append(statement)

        with closing(self.pair[0].connect()) as source, closing(self.pair[1].connect()) as target:
            writer = threading.Thread(target=write, args=(source.cursor(), target.cursor()))
            writer.start()
            try:
                wait_until(lambda: len(turns) > 20, what="the writer", interval=0.01)
                yield
                assert writer.is_alive()
            finally:
                stop.set()
                writer.join()


SEEDS = int(os.environ.get("PROPERTY_SEEDS", 9))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_table_with_one_fault_is_never_clean_amid_writes(seed, new_database, store, monkeypatch):
    story = Story(seed, new_database)
    if story.chance.random() < 0.5:  # as a large keyless table is diffed
        monkeypatch.setattr(diffing, "READ_WHOLE_UP_TO", 0)
    is_never_clean(story, store)


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(SEEDS // 3))
def test_nor_is_one_that_is_sampled_and_sieved(seed, new_database, store, monkeypatch):
    story, sieves = Story(seed, new_database, engines=["postgres"]), []
    story.mapping = story.mapping.model_copy(update={"window": "full", "watermark": None})
    for name in ("READ_WHOLE_UP_TO", "_SIEVED_FROM", "_SIEVED_KEYS", "_SIEVED_ROWS"):
        monkeypatch.setattr(diffing, name, 0)
    monkeypatch.setattr(diffing, "_DENSE", 1)
    monkeypatch.setattr(proving, "SAMPLED_FROM", 1)
    monkeypatch.setattr(sieve, "make", lambda *given, real=sieve.make: sieves.append(1) or real(*given))
    is_never_clean(story, store)
    assert sieves or story.key == "int"


def is_never_clean(story, store):
    def run():
        [ended] = run_locally([(Context(store, story.mapping), Request())])
        return ended

    assert run().clean
    story.plant()
    with story.writing():
        for result in (run(), run(), compare(story.mapping)):
            assert result.has_verdict and not result.clean, (story.fault, story.mapping, result.to_json())
