"""Comparisons without a store or a run around them."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import timedelta

import pytest

from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.engines.endpoint import parse_url
from airflow_reconcile.engines.registry import open_session
from airflow_reconcile.model.errors import Cancelled, Category, Fault
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.results import Counts, Plan, Proof, Usage
from airflow_reconcile.runs.one_off import compare
from tests.support.servers import wait_until


@dataclass
class Found:
    plan: Plan
    proof: Proof
    counts: Counts
    differences: list
    usage: Usage

    @property
    def by_key(self):
        return {tuple(json.loads(each.key)): (each.kind, json.loads(each.columns)) for each in self.differences}

    @property
    def cells(self):
        return [json.loads(each.cells) for each in self.differences]


def mapping_of(source, target, **settings):
    source, target = (side if isinstance(side, dict) else side.side() for side in (source, target))
    return TableMapping(name="t", source=source, target=target, **settings)


def listed(diff):
    return [difference for batch in diff.batches() for difference in batch]


def find(source, target, window=None, guard=False, resolver=None, forced=None, **settings):
    """Each side is a Database, whose table `t` is meant, or a side's settings."""
    with Comparison(mapping_of(source, target, **settings), resolver) as comparison:
        plan = comparison.plan(window, guard, forced=forced)
        proof = comparison.prove(plan)
        diff = comparison.diff(plan, proof)
        return Found(plan, proof, diff.counts, listed(diff), comparison.usage())


def is_refused_as_one(source, target, resolver=None, **settings):
    """Whether equal sides are refused for being the same table. If they are not, they must pass."""
    result = compare(mapping_of(source, target, **settings), resolver)
    assert result.passed or "would prove nothing" in result.message, result.message
    return not result.passed


def stops_a_query(database, endless):
    """By its timeout, and by a cancel."""
    with open_session(parse_url(database.url), timedelta(seconds=1)) as session, pytest.raises(Fault) as fault:
        session.rows(endless)
    assert fault.value.category is Category.QUERY_TIMEOUT
    with open_session(parse_url(database.url), timedelta(seconds=300)) as session, ThreadPoolExecutor() as pool:
        session.rows("select 1")
        query = pool.submit(session.rows, endless)
        assert not wait([query], timeout=1).done
        wait_until(lambda: session.cancel() or query.done(), what="the query to end", interval=0.5)
        assert isinstance(query.exception(), Cancelled)
