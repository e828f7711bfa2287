import json
from types import SimpleNamespace

import pytest

from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.results import Path, Window
from airflow_reconcile.model.run import Phase, Request
from airflow_reconcile.runs.context import Context
from airflow_reconcile.runs.driver import advance
from airflow_reconcile.runs.opening import open_run
from airflow_reconcile.store import runs
from airflow_reconcile.store.database import Store
from tests.support.comparing import find, mapping_of, stops_a_query
from tests.support.distrust import distrust
from tests.support.servers import PASSWORD

pytestmark = pytest.mark.warehouse("bigquery")
BILLED = "BigQuery bytes billed"


@pytest.fixture
def orders(new_database):
    source, target = new_database("postgres"), new_database("bigquery")
    source.run("create table t (id int primary key, t int)", "insert into t select n, 1 from generate_series(1, 120) n")
    rows = ", ".join(f"({n}, {1 + (n == 7)})" for n in range(1, 121))
    target.run("create table t (id int64, t int64)", f"insert into t values {rows}")
    return source, target


@pytest.mark.parametrize("conn_type", ["gcpbigquery", "google_cloud_platform"])
def test_either_connection_type_takes_its_credentials_from_the_hook(orders, providers, monkeypatch, conn_type):
    from google.oauth2.credentials import Credentials

    from airflow_reconcile.provider.connections import resolve

    source, target = orders
    found = SimpleNamespace()

    def load(key_path, **_):
        found.key_path = key_path
        return Credentials(PASSWORD), "elsewhere"

    monkeypatch.setattr("airflow.providers.google.common.hooks.base_google.get_credentials_and_project_id", load)
    extra = {"project": "project", "key_path": "key.json", "api_endpoint": target.server.address}
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps({"conn_type": conn_type, "extra": extra}))
    result = find(source, {"conn_id": "warehouse", "table": f"{target.name}.t"}, resolver=resolve)
    assert (result.plan.target_path, result.by_key) == (Path.PORTABLE, {("7",): ("changed", ["t"])})
    assert found.key_path == "key.json"


def test_bytes_billed_are_counted_and_capped_over_all_queries(orders):
    source, target = orders
    billed = int(find(source, target).usage.metered[BILLED])
    assert billed >= 3 * 2**20  # which is three queries

    def capped(cap):
        return find(source, {"url": f"{target.url}&maximum_bytes_billed={cap}", "table": "t"})

    assert capped(billed).counts.changed_rows == 1
    for cap in (billed - 1, 0):
        with pytest.raises(Refusal, match="would bill more than the connection's `maximum_bytes_billed`"):
            capped(cap)
    with pytest.raises(Refusal, match="must be a whole number"):
        capped("1GB")


def test_the_cap_holds_for_both_sides_and_every_task_of_a_run(orders, tmp_path):
    _, target = orders
    target.run("create table u (id int64, t int64)", "insert into u values (1, 1), (2, 2)")

    def run(cap, *phases):
        url = f"{target.url}&maximum_bytes_billed={cap}"
        mapping = mapping_of({"url": url, "table": "t"}, {"url": url, "table": "u"}, key=["id"])
        with Store.open(f"sqlite:///{tmp_path}/{cap}.db") as store:
            with Context(store, mapping) as ctx:
                run = open_run(ctx, Request(requested_at=ctx.clock()))
            for phase in phases:
                with Context(store, mapping, attempt=ctx.attempt) as ctx:  # as in a task of its own
                    run = advance(ctx, run.id, phase).run
            with store.read() as db:
                return run, runs.report(db, run.id).usage.metered[BILLED]

    cap = int(run(2**40, Phase.PLAN)[1]) + 2**20  # and one more query, where the proof needs one on each side
    stopped, spent = run(cap, Phase.PLAN, Phase.PROOF)
    assert ("would bill more" in stopped.message, spent) == (True, cap)
    assert cap > 2**20


@pytest.mark.parametrize("cap", [f"&maximum_bytes_billed={2**40}", ""], ids=["capped", "free"])
def test_partitions_take_turns_only_under_a_cap(orders, tmp_path, monkeypatch, cap):
    source, target = orders
    mapping = mapping_of(source, {"url": target.url + cap, "table": "t"}, partitions=["id < 60", "id >= 60"])
    prove, meanwhile = Comparison.prove, []
    with Store.open(f"sqlite:///{tmp_path}/store.db") as store, Context(store, mapping) as ctx:
        run = open_run(ctx, Request(requested_at=ctx.clock()))
        advance(ctx, run.id, Phase.PLAN)

        def task(partition):
            with Context(store, mapping, attempt=ctx.attempt) as own:
                return advance(own, run.id, Phase.PROOF, partition)

        def overlapped(comparison, plan, partitions, **options):
            if partitions == [0]:
                meanwhile.append(task(1))
            return prove(comparison, plan, partitions, **options)

        monkeypatch.setattr(Comparison, "prove", overlapped)
        task(0)
        assert ["capped bill" in (each.note or "") for each in meanwhile] == [bool(cap)]
        task(1)
        assert {0, 1} <= set(store.query(runs.proved_partitions, run.id))


def test_rows_are_read_out_a_page_at_a_time(orders, monkeypatch):
    distrust(monkeypatch, "bigquery")
    found = find(*orders)
    assert (found.plan.target_path, found.counts.target_rows, list(found.by_key)) == (Path.REFERENCE, 120, [("7",)])


def test_intervals_and_a_decimal_key_and_watermark(new_database):
    source, target = new_database("postgres"), new_database("bigquery")
    keys, length = ("0.10000000000000000001", "0.10000000000000000002"), "'1-2 -3 -4:5:6.789'"
    source.run("create table t (id numeric primary key, v interval)")
    target.run("create table t (id bignumeric, v interval)")
    for key, extra in zip(keys, (0, 1), strict=True):
        source.run(f"insert into t values ({key}, interval {length} + interval '{extra} microsecond')")
        target.run(f"insert into t values (bignumeric '{key}', interval {length} year to second)")
    found = find(source, target, watermark="id", window=Window(start=keys[1]))
    assert (found.plan.self_check_failed, found.counts.target_rows, list(found.by_key)) == ((), 1, [keys[1:]])
    with Comparison(mapping_of(source, target, watermark="id")) as comparison:
        assert comparison.highest_watermark("target") == keys[1]


def test_a_batch_of_wide_keys_is_cut_to_fit_in_a_query(new_database):
    source, target = new_database("postgres"), new_database("bigquery")
    key = [f"k{place}" for place in range(8)]
    parts = ", ".join(f"n || repeat(chr(1), 60) as {name}" for name in key)  # each of which is escaped
    source.run(f"create table t as select {parts}, (n % 3 = 0)::int as v from generate_series(1, 1800) n")
    parts = parts.replace("n ||", "cast(n as string) ||")
    rows = {"url": target.url, "query": f"select {parts}, 0 as v from unnest(generate_array(1, 1800)) n"}
    found = find(source, rows, key=key)
    assert (found.plan.target_path, found.counts.changed_rows, found.counts.differing_rows) == (Path.PORTABLE, 600, 600)


def test_a_query_that_is_too_large_is_not_taken_for_a_bad_value():
    from google.api_core.exceptions import BadRequest

    from airflow_reconcile.engines.bigquery.errors import diagnose

    error = BadRequest("", errors=[{"reason": "invalidQuery", "message": "The query is too large."}])
    found = diagnose(error, time_limit=None)
    assert (found.reason, found.private) == (Family.ENGINE_REQUIREMENT, False)


def test_a_timeout_and_a_cancel(new_database):
    stops_a_query(new_database("bigquery"), "select 1 as endless")
