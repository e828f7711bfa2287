"""Whether differences are kept in bulk changes no verdict and no count, whatever happens between the runs."""

import os
from random import Random

import pytest

from airflow_reconcile.model.history import bulk
from airflow_reconcile.model.run import Parameters
from airflow_reconcile.runs import accepting
from airflow_reconcile.store import mappings
from tests.runs.harness import FULL, LARGE
from tests.runs.masses import ROWS, with_small_masses

SEEDS = int(os.environ.get("PROPERTY_SEEDS", 1))
MASSES = {"in_bulk": 50, "listed": 10**6}
SETTINGS = [{}, LARGE, {"key": ["note"]}]
REQUESTS = [
    Parameters(),
    Parameters(),
    FULL,
    Parameters(window="explicit", start="2024-03-01", end="2024-03-03"),
    Parameters(window="explicit", start="2024-03-02", end="2024-03-05"),
]
# An incremental run of a large table does not look for this, but one that compares a bulk's window again finds it.
SILENT = "update target set amount = amount + 1 where {rows}"
WRITES = [
    "update source set amount = amount + 3, at = '{now}' where {rows}",
    "update source set at = '{now}' where {rows} and id not in (select id from target)",
    "delete from target where {rows}",
    "delete from source where {rows}",
    "delete from target where {rows}; insert into target select * from source where {rows}",
]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_mapping_that_lists_every_key_stands_the_same(bench, monkeypatch, seed):
    with_small_masses(bench, monkeypatch)
    random, story, had_bulk = Random(seed), [], False
    settings = SETTINGS[seed % len(SETTINGS)]
    writes = WRITES if settings is LARGE else [*WRITES, SILENT]
    bench.settings |= {"watermark": "at", **settings}
    bench.sql("delete from target where id between 101 and 300")

    def standing(name, parameters):
        monkeypatch.setattr(bulk, "MASS", MASSES[name])
        run = bench.run(bench.mapping(name=name), parameters=parameters)
        assert run.has_verdict, (story, run.message)
        return run.passed, run.open_issues

    for step in range(5):
        bench.put(1000 + step, 1)  # so that the target has caught up
        story.append(parameters := random.choice(REQUESTS) if step else FULL)
        assert standing("in_bulk", parameters) == standing("listed", parameters), story
        had_bulk |= bool(bench.read(mappings.scope, "in_bulk", "").bulk)
        if is_accepted := random.random() < 0.2:
            story.append("accepted")
            assert len({accepting.accept(bench.ctx, name, "ann", "known") for name in MASSES}) == 1, story
        # A row that one side lacks is bound to its values only by the run after its acceptance.
        for write in random.sample(writes, 2 * (not is_accepted)):
            low = random.randrange(6, ROWS // 2)
            rows = f"id between {low} and {low + random.choice([20, 150, 290])}"
            story.append(write.format(rows=rows, now=f"{bench.now:%F %T}"))
            bench.sql(story[-1])
    assert had_bulk
