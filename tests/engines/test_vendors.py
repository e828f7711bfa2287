"""SQL Server, Oracle and Redshift, as far as their stand-ins can show."""

import re
from datetime import timedelta

import pytest

from airflow_reconcile import compare
from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.engines.endpoint import parse_url
from airflow_reconcile.engines.mssql.sql import SqlServerSql
from airflow_reconcile.engines.registry import open_session
from airflow_reconcile.model.errors import Category, Fault, Refusal
from airflow_reconcile.model.results import Path, Window
from tests.support.comparing import find, mapping_of, stops_a_query
from tests.support.distrust import distrust
from tests.support.selection import on
from tests.support.servers import PASSWORD, wait_until
from tests.support.stand_ins import oracle
from tests.support.stand_ins.mssql import HELD_AS

each_vendor = pytest.mark.parametrize("engine", [on([name], name, id=name) for name in ("mssql", "oracle", "redshift")])


def tables(new_database, engine, definition, *rows):
    """PostgreSQL's and the engine's, each with its own rows."""
    databases = new_database("postgres"), new_database(engine)
    for database, values in zip(databases, rows, strict=True):
        database.run(f"create table t ({definition})", f"insert into t values {values}")
    return databases


@each_vendor
def test_the_key_comes_from_the_catalogue_in_its_own_order(new_database, engine):
    definition = "a int, b varchar(9), c int not null unique, primary key (b, a)"
    _, database = tables(new_database, engine, definition, *["(1, 'x', 1)"] * 2)
    with open_session(parse_url(database.url), timedelta(minutes=1)) as session:
        schema, names = session.describe(["t"]), session.tables()
    assert ([name.lower() for name in schema.primary_key], list(map(str.lower, names))) == (["b", "a"], ["t"])
    assert len(schema.unique_keys) == (0 if engine == "redshift" else 2)  # which enforces none


@each_vendor
def test_a_wrong_password_a_timeout_and_a_cancel(new_database, engine):
    database = new_database(engine)
    with pytest.raises(Fault) as fault:
        find({"url": database.url.replace(PASSWORD, "wr0ng-one"), "table": "t"}, database)
    assert (fault.value.category, "wr0ng-one" in fault.value.message) == (Category.AUTHENTICATION, False)
    stops_a_query(database, "select pg_sleep(300)")
    running = "select 1 from pg_stat_activity where state = 'active' and query like 'select pg_sleep(300)%'"
    wait_until(lambda: not database.run(running), what="the server to stop the query")


@each_vendor
def test_airflows_connection(new_database, providers, monkeypatch, engine):
    from airflow_reconcile.provider.connections import resolve

    source, target = tables(new_database, engine, "id int primary key, v int", "(1, 1)", "(1, 2)")
    address = target.url.partition("?")[0]
    monkeypatch.setenv("AIRFLOW_CONN_VENDOR", address + '?__extra__={"ssl":false}' * (engine == "redshift"))
    if engine == "oracle":  # its hook puts the address together
        connect = target.server.connect
        monkeypatch.setattr("oracledb.connect", lambda dsn, **login: connect(service_name=target.name, **login))
    found = find(source, {"conn_id": "vendor", "table": "t"}, resolver=resolve)
    assert (found.plan.target_path, found.by_key) == (Path.PORTABLE, {("1",): ("changed", ["v"])})


@pytest.mark.parametrize(("scheme", "engine"), [("mssql+pyodbc", "generic"), ("mssql+pymssql", "mssql")])
def test_a_url_keeps_the_driver_that_it_names(scheme, engine):
    with open_session(parse_url(f"{scheme}://127.0.0.1/db"), timedelta(0)) as session:
        assert session.engine == engine


@pytest.mark.parametrize(
    ("engine", "size"), [on([n], n, size, id=n) for n, size in (("oracle", 2100), ("redshift", 66000))]
)
def test_a_row_too_long_to_hash_is_left_to_the_diff(new_database, engine, size):
    rows = "(1, repeat('x', {0}), repeat('y', {0})), (2, repeat('x', {0}), repeat('y', {0}) || {1}), (3, 'a', 'b')"
    columns = "id int, v varchar(9), w varchar(9)".replace("9", str(size + 1) if size > 3000 else "4000")
    _, ours = tables(new_database, engine, columns, *[rows.format(size, "'1'")] * 2)
    _, theirs = tables(new_database, engine, columns, *[rows.format(size, "'2'")] * 2)
    found = find(ours, theirs, key=["id"])
    assert (found.plan.target_path, list(found.by_key)) == (Path.PORTABLE, [("2",)])
    assert find(ours, theirs, key=[]).counts.differing_rows == 2


@pytest.mark.parametrize(
    ("engine", "kind", "values"),
    [
        on(["oracle"], "oracle", "text", ("repeat('x', 5000)", "repeat('x', 5001)"), id="clob"),
        on(["redshift"], "redshift", "float8", ("0.3", "0.30000000000000004"), id="double"),
    ],
)
def test_what_it_cannot_print_is_read_out_and_windows_still_apply(new_database, engine, kind, values):
    rows = (f"(1, '2024-01-01 05:00+05', {each}), (2, '2024-01-02 05:00+05', {each})" for each in values)
    databases = tables(new_database, engine, f"id int primary key, m timestamptz, v {kind}", *rows)
    found = find(*databases, watermark="m", window=Window(start="2024-01-01 00:00:00.000001"))
    assert (found.plan.target_path, found.plan.self_check_failed) == (Path.REFERENCE, ())
    assert found.by_key == {("2",): ("changed", ["v"])}
    with Comparison(mapping_of(*databases, watermark="m")) as comparison:
        assert comparison.highest_watermark("target") == "2024-01-02 00:00:00"


@pytest.mark.warehouse("redshift")
def test_redshifts_rows_are_streamed(new_database):
    with open_session(parse_url(new_database("redshift").url), timedelta(minutes=1)) as session:
        assert [list(row) for chunk in session.chunks("select 'a', 'b'") for row in chunk] == [["a", "b"]]
        chunks = session.chunks("select generate_series(1, 1000000000000)")
        assert next(chunks)[0] == [1]
        chunks.close()


@pytest.mark.warehouse("redshift")
@pytest.mark.parametrize(
    ("size", "sends_digits", "path"),
    [(32_766, True, Path.PORTABLE), (64_000, True, Path.REFERENCE), (64_000, False, Path.REFERENCE)],
)
def test_redshift_compares_a_varbyte_of_any_size(new_database, monkeypatch, size, sends_digits, path):
    same = "(2, decode('6666', 'hex')), (3, ''), (4, null), (5, decode('ff00', 'hex'))"
    rows = (f"(1, decode(repeat('ff', {size - 1}) || '{last}', 'hex')), {same}" for last in ("00", "01"))
    source, target = tables(new_database, "redshift", "id int primary key, v bytea", *rows)
    monkeypatch.setattr(target.server, "varbyte_size", size)
    monkeypatch.setattr(target.server, "sends_digits", sends_digits)
    found = find(source, target)
    assert (found.plan.target_path, found.plan.self_check_failed, list(found.by_key)) == (path, (), [("1",)])


@pytest.mark.warehouse("mssql")
def test_sql_server_refuses_what_would_hide_values_or_cannot_nest(new_database):
    source, target = tables(new_database, "mssql", "id int primary key, v int", "(1, 1)", "(1, 1)")
    with pytest.raises(Refusal, match="starts with WITH"):
        find(source, {"url": target.url, "query": "/* all */ with q as (select * from t) select * from q"})
    with pytest.raises(Refusal, match="Incorrect syntax near"):
        find(source, {"url": target.url, "query": "select * from t limit 1"})


def halves(new_database, kind):
    """Two SQL Server tables, in which every row differs but the first two."""
    high, low, start = "\ud83d", "\ude00", "x" * (5000 if kind == "text" else 1)
    ours = ["\U0001f600\ufffd", high, high, high, high, f"{low}a", f"{high}\U0001f600"]
    theirs = ["\U0001f600\ufffd", high, "\ud83e", "?", "\ufffd", "\ufffda", "\ufffd\U0001f600"]
    databases = new_database("mssql"), new_database("mssql")
    for database, texts in zip(databases, (ours, theirs), strict=True):
        rows = ", ".join(f"({n}, '{start}{text.translate(HELD_AS)}')" for n, text in enumerate(texts))
        database.run(f"create table t (id int primary key, v {kind})", f"insert into t values {rows}")
    return databases


@pytest.mark.warehouse("mssql")
@pytest.mark.parametrize("kind", [pytest.param("varchar(9)", marks=pytest.mark.wide), "text"])
@pytest.mark.parametrize("path", [Path.PORTABLE, Path.DIRECT])
def test_sql_server_gives_half_a_surrogate_pair_as_bytes(new_database, monkeypatch, path, kind):
    if path is Path.DIRECT:
        distrust(monkeypatch, "mssql")
    found = find(*halves(new_database, kind))
    assert (found.plan.target_path, sorted(found.by_key)) == (path, [(str(n),) for n in range(2, 7)])
    assert all(re.search("invalid UTF-16: 7800|7800(3DD8|00DE)", str(cells["v"])) for cells in found.cells)


@pytest.mark.wide
@pytest.mark.warehouse("mssql")
def test_a_sql_server_that_overlooks_half_a_pair_is_read_out_or_refused(new_database, monkeypatch):
    databases = halves(new_database, "text")
    monkeypatch.setattr(SqlServerSql, "_unicode", lambda self, column, sql: f"cast({sql} as nvarchar(max))")
    found = find(*databases)
    assert (found.plan.target_path, found.counts.changed_rows) == (Path.DIRECT, 5)
    monkeypatch.setattr(
        "airflow_reconcile.engines.mssql.session.decoded", lambda data: data.decode("utf-16", "replace")
    )
    with pytest.raises(Refusal, match="cannot be read exactly") as refusal:
        find(*databases)
    assert len(refusal.value.message) < 600


@pytest.mark.wide
@pytest.mark.warehouse("mssql")
@pytest.mark.parametrize(("has_utf8", "path"), [(True, Path.PORTABLE), (False, Path.DIRECT)], ids=["2019", "2017"])
def test_sql_server_finds_and_groups_keys_with_half_a_pair(new_database, monkeypatch, has_utf8, path):
    databases = new_database("mssql"), new_database("mssql")
    monkeypatch.setattr(databases[0].server, "has_utf8", has_utf8)
    for database, value in zip(databases, (1, 2), strict=True):
        rows = f"('\ud83d', 1, {value}), ('\ud83e', 2, 0)".translate(HELD_AS)
        others = "select n::text, 1, 0 from generate_series(1, 300) n"
        database.run("create table t (id varchar(9), at int, v int)", f"insert into t values {rows} union {others}")
    for settings in ({}, {"latest_by": ["at"]}):
        found = find(*(each.side(**settings) for each in databases), key=["id"])
        assert (found.plan.target_path, found.by_key) == (path, {("invalid UTF-16: 3DD8",): ("changed", ["v"])})


@pytest.mark.warehouse("oracle")
def test_oracle_does_not_take_half_a_pair_for_the_mark_that_it_is_converted_to(new_database, monkeypatch):
    half = "\ud83d".translate(HELD_AS)
    rows = (f"(1, 'a{each}'), (2, '\ufffd\U0001f600'), (3, null)" for each in ("\ufffd", half))
    source, target = tables(new_database, "oracle", "id int primary key, v varchar(9)", *rows)
    target.run(f"create function to_char(varchar) returns text return translate($1, '{half}', '\ufffd')")
    monkeypatch.setitem(oracle.TYPES, "varchar", "NVARCHAR")
    found = find(source, target)
    assert (found.plan.target_path, list(found.by_key)) == (Path.PORTABLE, [("1",)])
    assert found.cells[0]["v"][1].startswith("invalid UTF-16: ")


def test_text_that_oracles_driver_cannot_decode_is_refused():
    with (
        open_session(parse_url("oracle://127.0.0.1/db"), timedelta(0)) as session,
        pytest.raises(Refusal, match="not valid in its encoding"),
        session.translated(),
    ):
        b"\xd8\x3d".decode("utf-16-be")


@pytest.mark.warehouse("oracle")
def test_oracle_lists_a_partitioned_table(new_database):
    database = new_database("oracle")
    database.run("create table t (id int) partition by range (id)")
    with open_session(parse_url(database.url), timedelta(minutes=1)) as session:
        assert session.tables() == ["T"]


@pytest.mark.parametrize("engine", [on([name], name, id=name) for name in ("mssql", "oracle")])
def test_a_masked_column_is_refused_in_a_table_a_view_and_a_query(new_database, engine):
    source, target = new_database("postgres"), new_database(engine)
    source.run("create table t as select 1 as id, 1 as v")
    target.run("create table t as select 1 as id, 1::masked as v", "create view seen as select * from t")
    for side in ({"table": "t"}, {"table": "seen"}, {"query": "select id, v from t"}):
        with pytest.raises(Refusal, match=r"(?i)masks column 'v' .* Grant (UNMASK|EXEMPT REDACTION POLICY),"):
            find(source, {"url": target.url, **side}, key=["id"])
    assert find(source, {"url": target.url, "query": "select id from t"}, key=["id"], exclude=["v"]).differences == []


@pytest.mark.warehouse("oracle")
def test_oracle_writes_out_a_number_of_any_size(new_database):
    same = ["1.5e-70", "-1e-130", "-1.25e100", "9e125", "1e60", "9.9e-21", f"0.{'3' * 40}e-19", "0", "null"]
    rows = (", ".join(f"({n}, {each})" for n, each in enumerate([last, *same])) for last in ("1e-71", "1e-72"))
    found = find(*tables(new_database, "oracle", "id int primary key, v numeric", *rows))
    assert (found.plan.target_path, found.cells) == (Path.PORTABLE, [{"v": [f"0.{'0' * n}1" for n in (70, 71)]}])


@pytest.mark.warehouse("oracle")
def test_oracles_driver_leaves_text_that_is_json_as_it_is(new_database):
    source, target = new_database("postgres"), new_database("oracle")
    for database, kind in ((source, "text"), (target, "json")):
        database.run(
            f"""create table t as select 1 as id, '{{"a":  0.10000000000000000001}}'::{kind} as v, 'x'::text as lob"""
        )
    found = find(source, target, key=["id"])
    assert (found.plan.target_path, found.differences) == (Path.REFERENCE, [])


@pytest.mark.warehouse("oracle")
def test_oracle_finds_the_rows_that_a_cause_spared_although_it_has_no_empty_text(new_database):
    source, target = new_database("oracle"), new_database("postgres")
    for database, mangled in ((source, "false"), (target, "n <> 97")):
        value = f"(case when n % 97 > 0 then 'a' when {mangled} then '?' else '\u00e9' end || n)::varchar(9)"
        database.run(f"create table t as select n as id, {value} as v from generate_series(1, 9000) n")
    [cause] = compare(mapping_of(source, target, key=["id"])).causes
    assert (cause.pattern, cause.rows, cause.reach) == ("encoding", 91, "scattered")


@pytest.mark.warehouse("oracle")
def test_oracle_looks_up_keys_of_both_character_sets(new_database):
    rows = (f"('a', {n}), ('\u00e9', {n}), ('b', 0)" for n in (1, 2))
    found = find(*tables(new_database, "oracle", "id varchar(9) primary key, v int", *rows))
    assert (found.plan.self_check_failed, sorted(found.by_key)) == ((), [("a",), ("\u00e9",)])


@pytest.mark.warehouse("oracle")
def test_oracle_finds_a_bare_name_and_takes_a_thousand_keys_at_a_time(new_database):
    source, target = new_database("postgres"), new_database("oracle")
    for database, value in ((source, 1), (target, "n % 3 % 2")):
        database.run(f"create table t as select n as id, {value} as v from generate_series(1, 1800) n")
    assert find(source, target.side(f"{target.name}.t"), key=["id"]).counts.changed_rows == 1200
    with open_session(parse_url(target.url), timedelta(0)) as session:
        assert session.dialect.among_integers("id", ",".join(map(str, range(2001)))).count(" in (") == 3


@pytest.mark.warehouse("redshift")
def test_postgresqls_scheme_names_redshifts(new_database):
    database = new_database("redshift")
    url = database.url.replace("redshift", "postgresql").replace("ssl=false", "sslmode=disable&gssencmode=disable")
    with pytest.raises(Refusal, match="connection type `redshift`"):
        find({"url": url, "table": "t"}, database)
