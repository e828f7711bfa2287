"""On random tables, types and edits, every engine agrees with the in-memory oracle."""

import itertools
import json
import os
from random import Random

import pytest

from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.model.results import Differences
from tests.support.comparing import listed, mapping_of
from tests.support.engines import ENGINES
from tests.support.random_tables import ANY_SHAPE, Shape, random_trial
from tests.support.selection import CORE, SERVERS, on

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", 4)))
WITH_LOCAL = [("duckdb", "duckdb"), ("postgres", "sqlite"), ("duckdb", "mysql")]

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("small_batches", "low_thresholds")]


def agrees_with_oracle(new_database, engines, seed, shape=ANY_SHAPE):
    random = Random(f"{engines} {seed}")
    trial = random_trial(random, engines, shape)
    databases = trial.load(new_database)
    counts, cells = trial.expected()
    described = str(trial)
    with Comparison(mapping_of(*databases, key=trial.key, partitions=random.choice([None, 3]))) as comparison:
        plan = comparison.plan()
        found = comparison.diff(plan, comparison.prove(plan))
        differences = listed(found)
        assert (found.counts.model_dump(), found.column_counts) == (counts, cells), (described, differences[:3])
        if trial.key_width:
            assert listed(comparison.recheck(each.key for each in differences)) == differences, described
        if shape.indexed and differences and all(engine in SERVERS for engine in engines):
            assert comparison.are_unchanged(Differences.of(differences)), described
    if trial.key_width and all(engine in SERVERS for engine in engines):
        with Comparison(mapping_of(*databases, key=trial.key, issue_limit=2)) as comparison:
            counted = comparison.diff(plan, comparison.prove(plan), known=[each.key for each in differences[-1:]])
            assert (counted.counts, counted.column_counts) == (found.counts, cells), described
            kept, wanted = listed(counted), differences[:2] + differences[-1:]
            assert {each.key for each in wanted} <= {each.key for each in kept} <= {each.key for each in differences}
            assert sorts_of(kept) == sorts_of(differences), described
            assert len(kept) <= len(wanted) + len(sorts_of(differences)), described
    return plan


def sorts_of(differences):
    return {(each.kind, column) for each in differences for column in json.loads(each.columns) or [None]}


@pytest.fixture
def low_thresholds(monkeypatch):
    """So that the planner treats these tables as it would large ones. test_plans.py forces its choices instead."""
    monkeypatch.setattr("airflow_reconcile.comparison.planning.proving.SAMPLED_FROM", 2)
    monkeypatch.setattr("airflow_reconcile.comparison.planning.dividing.WORTH_SPLITTING", 100)


def each_of(pairs):
    named = [on(engines, engines, seed, id=f"{'-'.join(engines)}-{seed}") for engines, seed in pairs]
    return pytest.mark.parametrize(("engines", "seed"), named)


def pairs_and_seeds():
    """The core engines meet each other, and any other engine meets itself and two of them."""
    for engines in itertools.product(CORE, repeat=2):
        yield from ((engines, seed) for seed in SEEDS)
    for name, engine in ENGINES.items():
        if name not in CORE:
            pairs = [("postgres", name), (name, name), (name, "mysql")]
            count = max(len(pairs), len(SEEDS) // 2) * (1 if engine.is_warehouse else 2)
            yield from ((pairs[seed % len(pairs)], seed) for seed in range(count))


@each_of(pairs_and_seeds())
def test_every_pair(new_database, engines, seed):
    assert not agrees_with_oracle(new_database, engines, seed).self_check_failed


@pytest.mark.parametrize("seed", range(2 * len(SEEDS)))
@pytest.mark.parametrize("engines", [*itertools.product(SERVERS, repeat=2), *WITH_LOCAL], ids="-".join)
def test_tables_in_key_order(new_database, engines, seed):
    agrees_with_oracle(new_database, engines, seed, Shape(key=("serial",), indexed=True))


def nested_pairs_and_seeds():
    for name, engine in ENGINES.items():
        pairs = [("duckdb", name), (name, name), (name, "postgres")] if engine.array else []
        seeds = range(max(len(pairs), len(SEEDS) // 2)) if pairs else ()
        yield from ((pairs[seed % len(pairs)], seed) for seed in seeds)


@each_of(nested_pairs_and_seeds())
def test_nested_columns(new_database, engines, seed):
    agrees_with_oracle(new_database, engines, seed, Shape(rows=(12,), edits=(3, 10), most_columns=1, nested=3))
