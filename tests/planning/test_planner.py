"""The planner is a pure function, so these need no database."""

from dataclasses import replace

import pytest

from airflow_reconcile.comparison import planner
from airflow_reconcile.comparison.columns.layout import Layout, Pair
from airflow_reconcile.comparison.facts import Facts
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.engines.mysql.sql import MySqlSql
from airflow_reconcile.engines.postgres.sql import PostgresSql
from airflow_reconcile.engines.sqlite.sql import SqliteSql
from airflow_reconcile.model.errors import Refusal
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.results import ROLES, Path, Plan, Window
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.self_check import SelfCheckFailure
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Column, CommonType, Kind

PG, MY, LITE = PostgresSql(), MySqlSql(), SqliteSql()
MILLION = 1_000_000
FROM_5 = Window(start="5", end="9")


def facts_of(*dialects, key=Kind.INTEGER, rows=MILLION, settings=None, **more):
    """Tables of `id` and the watermark `n`, stored in the order of their primary key."""

    def pair(name, kind):
        common = CommonType.NUMBER if kind is Kind.INTEGER else CommonType.TEXT
        cell = Cell(Column(name, kind, kind, nullable=False), name, common, kind)
        return Pair(cell, cell)

    first, n = pair("id", key or Kind.INTEGER), pair("n", Kind.INTEGER)
    layout = Layout(*(((first,), (n,)) if key else ((), (first, n))), n, (), ())
    keyed = {"unique_keys": (("id",),), "clustered": ("id",), "indexed": ("id",)} if key else {}
    schema = Schema((first.source.column, n.source.column), row_estimate=rows, row_bytes=100, **keyed)
    table = {"url": "sqlite://", "table": "t"}
    mapping = TableMapping(name="t", source=table, target=table, **settings or {})
    keys, values = (tuple(each.source for each in pairs) for pairs in (layout.keys, layout.values))
    sides = (
        Side(role, mapping.source, schema, dialect, keys, values, n.source)
        for role, dialect in zip(ROLES, dialects, strict=True)
    )
    return Facts(
        mapping, layout, *sides, **{"rows": rows, "key_span": (1, rows) if key is Kind.INTEGER else None} | more
    )


def chosen(plan):
    return {choice.name: choice.value for choice in plan.choices}


def failed(role, method):
    return {"failed_checks": {role: (SelfCheckFailure(method=method, code="wrong_hash", reason="It gave 7."),)}}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (facts_of(PG, PG), {"hash": "native", "buckets": "ranges", "proof": "sample", "suspects": "packed"}),
        (facts_of(PG, PG, rows=1000), {"proof": "hash", "partitions": "one"}),
        (facts_of(PG, PG, rows=50 * MILLION), {"partitions": "several"}),
        (facts_of(PG, PG, settings={"partitions": 3}), {"partitions": "as_set"}),
        (facts_of(PG, PG, key_span=(1, 10**15)), {"buckets": "remainder", "suspects": "scan"}),
        (facts_of(PG, PG, key=None), {"buckets": "row", "diff": "buckets"}),
        (facts_of(PG, PG, key=None, varied_column=1), {"buckets": "column"}),
        (facts_of(PG, PostgresSql("LATIN1")), {"hash": "md5"}),
        (facts_of(PG, MY), {"hash": "sha256", "fingerprint": "chained", "target scan": "whole"}),
        (facts_of(PG, MY, key=Kind.TEXT), {"buckets": "key", "fingerprint": "summed", "target scan": "split"}),
        (facts_of(PG, MY, key=Kind.TEXT, even_end="right"), {"bucket number": "right"}),
        (facts_of(PG, MY, window=FROM_5, guard=True), {"guard": "checksum", "fingerprint": "summed", "proof": "hash"}),
        (facts_of(PG, LITE, settings={"partitions": 3}), {"target": "values", "partitions": "one"}),
        (facts_of(LITE, LITE), {"hash": "none", "proof": "in_order"}),
        (facts_of(PG, PG, **failed("target", "native")), {"target": "in_place", "hash": "md5"}),
        (facts_of(PG, MY, **failed("source", "chained")), {"source": "in_place", "fingerprint": "summed"}),
        (facts_of(PG, MY, **failed("source", "sha256")), {"source": "values", "target": "in_place"}),
    ],
)
def test_what_is_chosen(facts, expected):
    assert chosen(planner.plan(facts)).items() >= expected.items()


@pytest.mark.parametrize(
    ("met", "expected"),
    [
        ({"sample": (8, 16)}, {"proof": "count"}),
        ({"sample": (7, 16)}, {"proof": "hash"}),
        ({"sample": (0, 0)}, {"proof": "hash"}),
        ({"sample": (16, 16), "filled": range(10**9)}, {"proof": "hash"}),
        ({"sample": (16, 16), "filled": range(0)}, {"proof": "hash"}),
        ({"mismatched": [1], "in_guard": True}, {"suspects": "index"}),
        ({"mismatched": range(2000), "in_guard": True}, {"suspects": "scan"}),
        ({"mismatched": [2**60]}, {"suspects": "index"}),
        ({"unaccounted": True, "forced": {"suspects": "packed"}}, {"suspects": "scan"}),
        ({"suspects": 100}, {"diff": "one_join", "source rows": "lookup"}),
        ({"suspects": 900, "rows": 1000}, {"diff": "one_join", "source rows": "all"}),
        ({"suspects": MILLION}, {"diff": "counted", "source rows": "lookup"}),
        ({"suspects": MILLION, "counts_will_do": False}, {"diff": "batches"}),
        ({"suspects": MILLION, "needs_one_join": True}, {"diff": "one_join"}),
    ],
)
def test_more_facts_change_the_course_but_not_the_buckets(met, expected):
    first = planner.plan(facts_of(PG, PG))
    later = planner.plan(facts_of(PG, PG, earlier=first, key_span=None, **met))
    assert chosen(later).items() >= expected.items()
    assert (later.buckets, later.partitions, later.signature) == (first.buckets, first.partitions, first.signature)


@pytest.mark.parametrize(
    ("key", "met", "expected"),
    [
        (Kind.TEXT, {"rows": 5 * MILLION}, {"proof": "pages"}),
        (Kind.TEXT, {"sample": (8, 16)}, {"proof": "count"}),
        (Kind.TEXT, {"mismatched": range(30)}, {"suspects": "scan"}),
        (Kind.TEXT, {"mismatched": range(1000)}, {"suspects": "sieve"}),
        (Kind.TEXT, {"mismatched": range(1000), "density": 0.9}, {"suspects": "scan"}),
        (Kind.TEXT, {"mismatched": range(1000), "window": FROM_5}, {"suspects": "scan"}),
        (Kind.TEXT, {"suspects": 200_000}, {"diff": "counted"}),
        (Kind.TEXT, {"suspects": 200_000, "is_sieved": True}, {"diff": "narrow"}),
        (None, {"mismatched": range(30)}, {"diff": "buckets"}),
        (None, {"mismatched": range(1000)}, {"diff": "sieve"}),
    ],
)
def test_when_a_table_is_read_by_its_pages(key, met, expected):
    facts = facts_of(PG, PG, key=key, **met)
    paged = {side.role: replace(side, schema=replace(side.schema, is_paged=True)) for side in facts.sides}
    assert chosen(planner.plan(replace(facts, **paged))).items() >= expected.items()
    assert {"pages", "sieve"}.isdisjoint(chosen(planner.plan(replace(facts, source=paged["source"]))).values())


@pytest.mark.parametrize("dialects", [(PG, PG), (PG, MY), (LITE, MY), (LITE, LITE)])
@pytest.mark.parametrize("key", [Kind.INTEGER, Kind.TEXT, None])
def test_every_valid_plan_is_distinct_and_comes_back_in_another_process(dialects, key):
    facts = facts_of(*dialects, key=key, rows=40)
    plans = list(planner.valid_plans(facts))
    assert len({tuple(chosen(plan).items()) for plan in plans}) == len(plans) > 1
    assert chosen(planner.plan(facts)) in map(chosen, plans)
    for plan in plans[:: len(plans) // 50 + 1]:
        stored = Plan.model_validate_json(plan.model_dump_json())
        forced = {choice.name: choice.value for choice in stored.choices if choice.forced}
        again = planner.plan(replace(facts, earlier=stored, forced=forced, rows=None, key_span=None))
        assert (chosen(again), again.model_copy(update={"choices": plan.choices})) == (chosen(plan), plan)


def test_what_is_not_valid_cannot_be_forced():
    forced = {"hash": "native", "buckets": "ranges", "fingerprint": "chained", "target": "in_place"}
    assert not chosen(planner.plan(facts_of(PG, LITE, key=Kind.TEXT, forced=forced))).items() & forced.items()


def test_a_side_that_fails_its_self_check_later_voids_the_plan():
    first = planner.plan(facts_of(PG, MY))
    assert planner.plan(facts_of(PG, MY, earlier=first, **failed("target", "sha256"))).signature != first.signature


def test_a_failed_self_check_is_given_as_the_reason():
    plan = planner.plan(facts_of(PG, MY, **failed("target", "sha256")))
    assert (plan.target_path, plan.self_check_failed) == (Path.REFERENCE, ("target",))
    assert "It gave 7." in next(choice.reason for choice in plan.choices if choice.name == "target")


def test_no_reason_gives_away_a_key_or_a_watermark():
    asked = {"key_span": (87650000, 87659999), "newest": "87654321", "window": Window(start="87654321"), "guard": True}
    for key in (Kind.INTEGER, None):
        for plan in planner.valid_plans(
            facts_of(PG, LITE, key=key, rows=40, **asked | ({} if key else {"key_span": None}))
        ):
            assert all(choice.reason and "8765" not in choice.model_dump_json() for choice in plan.choices)


def test_a_window_needs_a_watermark():
    facts = facts_of(PG, PG, window=FROM_5)
    with pytest.raises(Refusal, match="needs a `watermark`"):
        planner.plan(replace(facts, layout=replace(facts.layout, watermark=None)))
