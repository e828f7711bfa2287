from contextlib import nullcontext

import pytest

from airflow_reconcile.engines.clickhouse.session import ClickHouse
from airflow_reconcile.model.errors import Category, Fault, Refusal
from airflow_reconcile.model.results import Path, Window
from tests.support.comparing import find, stops_a_query
from tests.support.servers import PASSWORD

pytestmark = pytest.mark.warehouse("clickhouse")


def test_a_replacing_table_compares_by_its_final_state_through_airflows_connection(new_database, monkeypatch):
    from airflow_reconcile.provider.connections import resolve

    source, target = new_database("postgres"), new_database("clickhouse")
    source.run("create table t (id int, v text)", "insert into t values (1, 'new'), (3, 'c')")
    target.run(
        "create table t (id Int32, v String, version UInt8, gone UInt8) "
        "engine = ReplacingMergeTree(version, gone) partition by version order by id",
        "insert into t values (1, 'old', 1, 0), (2, 'b', 1, 0), (3, 'C', 1, 0)",
        "insert into t values (1, 'new', 2, 0), (2, 'b', 2, 1)",
    )
    assert target.run("select count(*) from t")[0][0] == 5
    monkeypatch.setenv("AIRFLOW_CONN_EVENTS", target.url)
    assert resolve("events").connect is not None
    found = find(source, {"conn_id": "events", "table": "t"}, resolver=resolve)
    assert (found.plan.target_path, found.by_key) == (Path.PORTABLE, {("3",): ("changed", ["v"])})
    assert find(source, {"url": target.url, "query": "select id, v from t"}, key=["id"]).by_key == found.by_key


def test_columns_named_like_our_aliases(new_database):
    databases = [new_database("clickhouse") for _ in range(2)]
    for value, database in enumerate(databases):
        database.run(
            "create table t (id Int8, bucket UInt64, n Int8, total Int8, r0 Int8, digest Int8) order by id",
            f"insert into t values (-128, {2**64 - 1 - value}, 1, 1, 1, 1), (127, 1, 1, 1, {value}, 1)",
        )
    assert find(*databases, key=["id"]).by_key == {("-128",): ("changed", ["bucket"]), ("127",): ("changed", ["r0"])}
    assert find(*databases, key=[]).counts.differing_rows == 4


def test_its_own_types(new_database):
    source, target = new_database("duckdb"), new_database("clickhouse")
    source.run(
        "create table t (id int primary key, m timestamp_ns, s timestamp, e text, a timestamp[], "
        'p map(text, decimal(9, 2)), r struct(x boolean, "y z" double[]), j json)',
        "insert into t select i, '2024-01-01 00:00:00.000000001', '2024-01-01 00:00:00', 'a,(', "
        """['2024-01-01 00:00:10', null], map {'k"': 1.5}, (true, [0.1, 'nan'::double]), """
        """'{"a": 1}' from range(2) t(i)""",
    )
    target.run(
        "create table t (id Int32, m DateTime64(9), s DateTime('Asia/Tokyo'), e Enum8('a,(' = 1), "
        "a Array(Nullable(DateTime64(3))), p Map(String, Decimal(9, 2)), r Tuple(x Bool, `y z` Array(Float64)), j JSON)"
        " order by id",
        "insert into t select number, concat('2024-01-01 00:00:00.00000000', toString(number + 1)), "
        "'2024-01-01 09:00:00', 'a,(', ['2024-01-01 00:00:10', null], map('k\"', 1.5), (true, [0.1, nan]), "
        """'{"a": 1}' from numbers(2)""",
    )
    found = find(source, target, watermark="m", window=Window(start="1066-01-01 00:00:00"))
    assert (found.plan.self_check_failed, found.by_key) == ((), {("1",): ("changed", ["m"])})


def test_a_column_of_mixed_types_tells_them_apart(new_database):
    databases = [new_database("clickhouse") for _ in range(2)]
    pairs = [("1::Int64", "'1'::String"), ("nan", "inf"), ("2::Int64", "2::Int64")]
    for side, database in enumerate(databases):
        database.run("create table t (id Int8, v Dynamic) order by id")
        for key, pair in enumerate(pairs):
            database.run(f"insert into t select {key}, {pair[side]} settings cast_string_to_dynamic_use_inference = 0")
    assert set(find(*databases, key=["id"]).by_key) == {("0",), ("1",)}


def test_bytes_in_a_string_are_refused_with_a_cure_that_works(new_database):
    source, target = new_database("postgres"), new_database("clickhouse")
    source.run("create table t (id int primary key, v bytea)", r"insert into t values (1, '\xff')")
    target.run("create table t (id Int32, v String) order by id", "insert into t values (1, unhex('ff'))")
    with pytest.raises(Refusal, match="not UTF-8"):
        find(source, target)
    assert find(source, target, columns={"v": {"target_sql": r"concat('\\x', lower(hex(v)))"}}).differences == []


def test_a_wrong_password_a_timeout_and_a_cancel(new_database):
    database = new_database("clickhouse")
    database.run("create table t (id Int8) order by id")
    endless = "select sum(sipHash64(number)) from system.numbers"
    with pytest.raises(Fault) as fault:
        find({"url": database.url.replace(PASSWORD, "wr0ng-one"), "table": "t"}, database)
    assert (fault.value.category, "wr0ng-one" in fault.value.message) == (Category.AUTHENTICATION, False)
    stops_a_query(database, endless)


@pytest.mark.parametrize(("sharding", "is_refused"), [("rand()", True), ("v", True), ("cityHash64(id)", False)])
def test_versions_of_a_row_on_several_shards_are_refused(new_database, monkeypatch, sharding, is_refused):
    """chdb has no cluster, so the catalogue is made to tell of one."""
    source, target = new_database("postgres"), new_database("clickhouse")
    source.run("create table t (id int primary key, v int)")
    for name in ("t", "part"):
        target.run(f"create table {name} (id Int32, v Int32) engine = ReplacingMergeTree order by id")
    rows = ClickHouse.rows

    def with_a_cluster(self, sql):
        if "engine_full" in sql and "name = 't'" in sql:
            return [("Distributed", "", f"Distributed('all', '{target.name}', 'part', {sharding})")]
        return rows(self, sql.replace("system.clusters", "(select 'all' as cluster, arrayJoin([1, 2]) as shard_num)"))

    monkeypatch.setattr(ClickHouse, "rows", with_a_cluster)
    with pytest.raises(Refusal, match="not sharded by its sorting key") if is_refused else nullcontext():
        assert find(source, target).proof.matches


@pytest.fixture
def profile(monkeypatch):
    """chdb has no users, so their settings are the client's defaults. `unknown` ones are those of a later version."""

    def give(unknown=(), **settings):
        def client(self):
            made = usual(self)
            made.params.update(settings)
            for name in unknown:
                del made.server_settings[name]
            return made

        monkeypatch.setattr(ClickHouse, "_client", client)

    usual = ClickHouse._client
    return give


@pytest.mark.parametrize("by", ["view", "query"])
def test_in_the_users_sql_an_alias_hides_its_column(new_database, by):
    source, target = new_database("duckdb"), new_database("clickhouse")
    query = "select id, lower(state) as state, n * 100 as n, n + 1 as total from raw where state = 'paid'"
    target.run(
        "create table raw (id Int32, state String, n Int32) order by id",
        "insert into raw values (1, 'paid', 5), (2, 'PAID', 6)",
        f"create view t as {query}",
    )
    source.run("create table t as select 1 as id, 'paid' as state, 500 as n, 501 as total")
    found = find(source, target if by == "view" else {"url": target.url, "query": query}, key=["id"])
    assert found.by_key == {("2",): ("missing_in_source", [])}


@pytest.mark.parametrize(
    "settings",
    [
        {"defer_partition_pruning_after_final": 0},
        {"defer_partition_pruning_after_final": 0, "unknown": ["defer_partition_pruning_after_final"]},
        {"use_skip_indexes_if_final_exact_mode": 0},
        {"apply_deleted_mask": 0},
        {"empty_result_for_aggregation_by_empty_set": 1},
    ],
    ids=str,
)
def test_a_filter_brings_back_no_old_version(new_database, profile, settings):
    source, target = new_database("duckdb"), new_database("clickhouse")
    source.run("create table t as select range + 1 as id, 'open' as state, 'open' as step from range(2)")
    target.run(
        "create table t (id Int32, state String, step String, version UInt8, index i step type set(9) granularity 1) "
        "engine = ReplacingMergeTree(version) partition by state order by id",
        "insert into t values (1, 'open', 'open', 1), (2, 'open', 'open', 1)",
        "insert into t values (1, 'closed', 'closed', 2)",
        "delete from t where id = 2",
    )
    profile(**settings)
    found = find(source, target.side(where="state = 'open' and step = 'open'"), key=["id"])
    assert found.counts.missing_in_target == 2


def test_an_alias_column_is_compared(new_database):
    source, target = new_database("clickhouse"), new_database("duckdb")
    source.run("create table t (id Int32, twice Int32 alias id * 2) order by id", "insert into t values (1), (2)")
    target.run("create table t as from (values (1, 2), (2, 5)) v(id, twice)")
    assert find(source, target, key=["id"]).by_key == {("2",): ("changed", ["twice"])}


def test_a_profile_that_forbids_scans_and_an_unknown_option_are_named(new_database, profile):
    database = new_database("clickhouse")
    database.run(*(f"create table {name} order by id as select 1 as id" for name in "tu"))
    with pytest.raises(Refusal, match="no option 'max_threads'"):
        find({"url": f"{database.url}?max_threads=2", "table": "u"}, database)
    profile(force_primary_key=1)
    with pytest.raises(Refusal, match="force_primary_key"):
        find(database.side("u"), database)
