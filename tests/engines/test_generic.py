"""Real DB-API connections, under a name that no engine claims."""

import sqlite3
import threading
from datetime import timedelta
from functools import partial
from unittest.mock import Mock

import psycopg
import pytest

from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.engines.endpoint import Endpoint, parse_url
from airflow_reconcile.engines.generic.sql import GenericSql
from airflow_reconcile.engines.mysql import session as mysql
from airflow_reconcile.engines.registry import open_session
from airflow_reconcile.model.errors import Category, Family, Fault, MissingObject, Refusal
from airflow_reconcile.model.results import Path, Window
from tests.support.comparing import find, listed, mapping_of
from tests.support.servers import PASSWORD

OTHER = {"conn_id": "other", "table": "t"}
WIDE = "123456789012345678901234567890.12345678"
TABLE = "create table t (id int primary key, n decimal(38, 8), f real, s varchar(9), d date, m timestamp(6), u uuid)"
ROWS = (
    f"insert into t values (1, {WIDE}, 0.5, 'a b ', '2024-02-29', '2024-02-29 01:02:03.000004', "
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'), (2, null, null, '', null, null, null), (3, -7, 3, null, null, null, null)"
)


def through(connect, engine="unheard_of"):
    return lambda conn_id: Endpoint(engine, f"connection '{conn_id}'", connect=connect)


def psycopg2_connection(database):
    import psycopg2

    return psycopg2.connect(database.url)


def pymysql_connection(database):
    import pymysql

    port = database.server.port
    return pymysql.connect(host="127.0.0.1", port=port, user=database.user, password=PASSWORD, database=database.name)


DRIVERS = {
    "psycopg": ("postgres", lambda database: psycopg.connect(database.url)),
    "psycopg2": ("postgres", psycopg2_connection),
    "mysqlclient": ("mysql", lambda database: mysql.connect(parse_url(database.url))),
    "pymysql": ("mysql", pymysql_connection),
    "duckdb": ("duckdb", lambda database: database.connect()),
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_every_digit_counts_and_the_key_is_found(driver, new_database):
    engine, connect = DRIVERS[driver]
    source, target = new_database(engine), new_database("postgres")
    source.run(source.typed(TABLE), ROWS)
    target.run(TABLE.replace(" primary key", ""), ROWS)
    resolver = through(partial(connect, source))
    equal = find(OTHER, target, resolver=resolver)
    assert (equal.plan.source_path, equal.counts.source_rows, equal.differences) == (Path.REFERENCE, 3, [])
    target.run("update t set n = n + 0.00000001, s = 'a b' where id = 1", "update t set s = null where id = 2")
    assert find(OTHER, target, resolver=resolver).by_key == {
        ("1",): ("changed", ["n", "s"]),
        ("2",): ("changed", ["s"]),
    }
    with Comparison(mapping_of(OTHER, target), resolver) as comparison:
        assert comparison.schemas()[0].unverified is None


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_what_the_driver_would_round_is_read_as_text(driver, new_database):
    source, target = new_database("postgres"), new_database("postgres")
    table = "create table t (id int primary key, j jsonb, i interval)"
    source.run(
        table, "insert into t values (1, '[0.10000000000000000001]', '1 month'), (2, '[2.50]', '-1 day 2 hours')"
    )
    target.run(table, "insert into t values (1, '[0.1]', '30 days'), (2, '[2.5]', '-1 day 2 hours')")
    found = find(OTHER, target, resolver=through(partial(DRIVERS[driver][1], source)))
    assert found.by_key == {("1",): ("changed", ["j", "i"])}


@pytest.mark.parametrize("driver", ["mysqlclient", "pymysql"])
@pytest.mark.parametrize("side", [OTHER, {"conn_id": "other", "query": "select * from t"}], ids=["table", "query"])
def test_mysqls_drivers_lose_no_digit_of_a_float_and_no_zero_date(driver, side, new_database):
    source, target = new_database("mysql"), new_database("mysql")
    table = "create table t (id int primary key, f float, d date, m datetime)"
    same = "insert into t values (1, 1234567, 0, 0), (2, 0.1, '2024-02-29', '2024-02-29 01:02:03')"
    source.run("set sql_mode = ''", table, same, "insert into t values (3, 1234567, 0, 0)")
    target.run("set sql_mode = ''", table, same, "insert into t values (3, 1234570, null, null)")
    found = find(side, target, resolver=through(partial(DRIVERS[driver][1], source)))
    assert found.by_key == {("3",): ("changed", ["f", "d", "m"])}


def test_arrow_keeps_nanoseconds_and_nested_values(new_database):
    source, target = new_database("duckdb"), new_database("duckdb")
    table = "create table t (id int primary key, m timestamp_ns, l decimal(30, 20)[], j json, z timestamptz)"
    row = """insert into t values ({}, '2024-01-01 00:00:00.00000000{}', [0.1], '{}', '2024-01-01 05:00:00+05')"""
    source.run(table, row.format(1, 1, '{"a":1}'), row.format(2, 1, '{"a":1}'))
    target.run(table, row.format(1, 2, '{"a":1}'), row.format(2, 1, '{"a": 1.0}'))
    assert find(OTHER, target, resolver=through(source.connect)).by_key == {("1",): ("changed", ["m"])}


def test_without_a_catalogue_values_go_by_their_own_class(new_database):
    source, target = new_database("sqlite"), new_database("postgres")
    source.run("create table t (id, v)", "insert into t values (1, 1), (2, 1.5), (3, '007'), (4, 'x')")
    target.run("create table t (id int primary key, v int)", "insert into t values (1, 1), (2, 2), (3, 7), (4, 0)")
    resolver = through(partial(sqlite3.connect, source.name, check_same_thread=False))
    assert set(find(OTHER, target, resolver=resolver).by_key) == {("2",), ("4",)}
    with Comparison(mapping_of(OTHER, target), resolver) as comparison:
        assert comparison.schemas()[0].unverified == "unsupported"


def test_a_decimal_that_arrives_as_a_float_is_refused(new_database):
    from psycopg.types.numeric import FloatLoader

    database = new_database("postgres")
    database.run(TABLE, ROWS)

    def lossy():
        connection = database.connect()
        connection.adapters.register_loader("numeric", FloatLoader)
        return connection

    with pytest.raises(Refusal, match=r"'n' .* as a Python float") as refusal:
        find(OTHER, database, resolver=through(lossy))
    assert refusal.value.family is Family.ENGINE_REQUIREMENT


def test_a_sqlalchemy_url_with_a_query_and_a_filter(new_database):
    from sqlalchemy.dialects import registry

    registry.register("lookalike", "sqlalchemy.dialects.postgresql.psycopg", "dialect")
    database = new_database("postgres")
    database.run(TABLE, ROWS)
    source = {"url": database.url.replace("postgresql", "lookalike"), "query": "select * from t", "where": "id < 3"}
    assert find(source, database).by_key == {("3",): ("missing_in_source", [])}


def test_a_recheck_sees_later_commits(new_database):
    source, target = new_database("mysql"), new_database("postgres")
    for database, value in ((source, 1), (target, 2)):
        database.run("create table t (id int primary key, v int)", f"insert into t values (1, {value})")
    with Comparison(mapping_of(OTHER, target), through(partial(pymysql_connection, source))) as comparison:
        assert len(listed(comparison.recheck(['["1"]']))) == 1
        source.run("update t set v = 2")
        assert listed(comparison.recheck(['["1"]'])) == []


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_rows_are_streamed(driver, new_database):
    endpoint = through(partial(psycopg2_connection, database := new_database("postgres")))("other")
    if driver == "psycopg":
        endpoint = through(partial(psycopg.connect, database.url))("other")
    with open_session(endpoint, timedelta(seconds=60)) as session:
        chunks = session.chunks("select generate_series(1, 1000000000000)")
        assert next(chunks)[0] == (1,)
        chunks.close()


def test_errors_name_their_cause(new_database):
    database = new_database("postgres")
    database.run(TABLE)
    resolver = through(partial(psycopg2_connection, database))
    with pytest.raises(MissingObject, match="nearest table is 't'"):
        find({**OTHER, "table": "tt"}, database, resolver=resolver)
    with pytest.raises(Refusal, match="filter is not valid"):
        find({**OTHER, "where": "nonesuch = 1"}, database, resolver=resolver)
    with pytest.raises(Refusal, match="no SQL hook is installed"):
        find(OTHER, database, resolver=through(None))
    with pytest.raises(Refusal, match="no dialect named 'nonesuch'"):
        find({"url": "nonesuch://127.0.0.1/db", "table": "t"}, database)
    with open_session(resolver("other"), timedelta(seconds=0.3)) as session, pytest.raises(Fault) as fault:
        session.rows("select pg_sleep(60)")
    assert fault.value.category is Category.QUERY_TIMEOUT


def test_an_outside_package_adds_an_engine(new_database, tmp_path, monkeypatch):
    (tmp_path / "outside_engine.py").write_text(
        "from airflow_reconcile.engines.postgres.session import Postgres\n"
        "class Outside(Postgres):\n    engine = 'outside'\n"
    )
    (package := tmp_path / "outside_engine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: outside-engine\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[airflow_reconcile.engines]\noutside = outside_engine:Outside\n")
    monkeypatch.syspath_prepend(tmp_path)
    database = new_database("postgres")
    database.run(TABLE, ROWS)
    found = find({"url": database.url.replace("postgresql", "outside"), "table": "t"}, database)
    assert (found.plan.source_path, found.differences) == (Path.NATIVE, [])


def test_rows_that_end_quietly_at_the_timeout_are_not_taken_for_all():
    cancelled = threading.Event()
    cursor = Mock(description=[], fetchall=lambda: cancelled.wait(60) and [], cancel=cancelled.set)
    endpoint = through(lambda: Mock(cursor=lambda: cursor))("other")
    with open_session(endpoint, timedelta(milliseconds=50)) as session, pytest.raises(Fault) as fault:
        session.rows("select 1")
    assert fault.value.category is Category.QUERY_TIMEOUT


def windowed(new_database, engine, moment):
    source, target = new_database(engine), new_database("postgres")
    rows = ", ".join(f"({n}, 'k{n}', '2024-01-01 00:00:00.{n:06}', {{0}})" for n in range(1, 301))
    for value, database in enumerate((source, target)):
        kind = moment if database is source else "timestamp"
        database.run(
            f"create table t (id int, code varchar(9), m {kind}, v int)", f"insert into t values {rows.format(value)}"
        )
    return source, target


@pytest.mark.parametrize(
    ("driver", "moment", "key"),
    [("psycopg2", "timestamp", "id"), ("psycopg", "timestamptz", "m"), ("pymysql", "datetime(6)", "code")],
)
def test_windows_and_lookups_are_pushed_down(new_database, driver, moment, key):
    engine, connect = DRIVERS[driver]
    source, target = windowed(new_database, engine, moment)
    mapping = mapping_of(OTHER, target, key=[key], watermark="m")
    with Comparison(mapping, through(partial(connect, source))) as comparison:
        comparison.pairing()
        comparison.session("source").usage.clear()  # the catalogue lists a table `t` for each test so far
        assert comparison.highest_watermark("source") == "2024-01-01 00:00:00.0003"
        plan = comparison.plan(Window(start="2024-01-01 00:00:00.000297001"))
        keys = [each.key for each in listed(comparison.diff(plan, comparison.prove(plan)))]
        assert (plan.self_check_failed, len(keys), len(listed(comparison.recheck(keys)))) == ((), 3, 3)
        assert comparison.session("source").usage["rows"] < 100


def test_a_server_that_would_round_a_bound_is_read_whole(new_database, monkeypatch):
    source, target = windowed(new_database, "mysql", "datetime(6)")
    monkeypatch.setattr(GenericSql, "_cast", lambda _, column, text: f"cast('{text}' as datetime)")
    resolver = through(partial(pymysql_connection, source))
    found = find(
        OTHER, target, Window(start="2024-01-01 00:00:00.000298"), resolver=resolver, key=["id"], watermark="m"
    )
    assert ([each.code for each in found.plan.of("source").failed_checks], len(found.by_key)) == (["wrong_filter"], 3)


def test_cockroachdb_is_sent_to_its_own_scheme_which_takes_no_setting_of_postgresqls(new_database, monkeypatch):
    source, target = new_database("postgres"), new_database("duckdb")
    for database in (source, target):
        database.run(TABLE, ROWS)
    status = psycopg.ConnectionInfo.parameter_status
    monkeypatch.setattr(
        psycopg.ConnectionInfo,
        "parameter_status",
        lambda info, name: status(info, name) or "CockroachDB v25" * ("crdb" in name),
    )
    with pytest.raises(Refusal, match="connection type `cockroachdb`"):
        find(source, target)

    def close(cursor, plain=psycopg.ServerCursor.close):  # as 24.3 does in a read-only transaction
        try:
            cursor.connection.execute("select 1 / 0")
        finally:
            plain(cursor)

    monkeypatch.setattr(psycopg.ServerCursor, "close", close)
    found = find({"url": source.url.replace("postgresql", "cockroachdb"), "table": "t"}, target)
    assert (found.plan.self_check_failed, found.counts.source_rows, found.differences) == ((), 3, [])
