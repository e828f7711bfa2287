"""Types with a notation of their own, across engines: a faithful copy passes, a near miss is found and repaired."""

import pytest

from airflow_reconcile.model.errors import Refusal
from airflow_reconcile.repair import review
from tests.repair.conftest import empty_store_file, shared_database, store, store_url
from tests.repair.harness import RepairBench
from tests.repair.test_repair_loses_nothing import run_in_a_foreign_session
from tests.support.comparing import find
from tests.support.every_type import POSTGRES_SETUP
from tests.support.selection import WIDE

__all__ = ["empty_store_file", "shared_database", "store", "store_url"]
pytestmark = pytest.mark.slow
WKB = "0101000000000000000000f03f0000000000000040"  # of POINT (1 2)
WEEK = "set('mon', 'tue', 'wed')"
# A type and a value of the first engine. Then a type of the second, its faithful copy, and each near miss.
PAIRS = {
    ("mysql", "postgres"): [
        ("double(10,2)", "1.14", "numeric", "1.14", "1.15", "1.1400000000000002"),
        ("double(10,2)", "-0.01", "float8", "-0.01", "-0.010000000000000002"),
        ("double(10,2)", "-0.01", "float8", "-0.010000000000000009", "-0.02"),
        ("float(10,2)", "1234567.89", "numeric", "1234567.88", "1234567.87"),
        (WEEK, "'wed,mon'", "text[]", "'{wed,mon}'", "'{mon}'", "'{mon,wed,wed}'", """'{"mon,wed"}'"""),
        (WEEK, "''", "jsonb", "'[]'", """'[""]'""", "'[null]'"),
        (WEEK, "'wed,mon'", "text", """'["wed", "mon"]'""", "'{mon,tue}'"),
        ("time(6)", "'100:20:30.5'", "interval", "'4 days 04:20:30.5'", "'04:20:30.5'", "'100:20:30.500001'"),
        ("time", "'720:00:00'", "interval", "'720 hours'", "'1 mon'", "'-720 hours'"),
        ("time", "'-02:00:00'", "text", "'-1 day, 22:00:00'", "'22:00:00'"),
        ("bit(12)", "2051", "bit(12)", "'100000000011'", "'110000000001'"),
        ("bit(4)", "10", "varbit", "'1010'", "'10'", "'01010'"),
        ("bit(8)", "200", "text", "'200'", "'201'"),
        ("point", "point(1, 2)", "bytea", rf"'\x{WKB}'", rf"'\x{WKB[:-2]}41'", rf"'\xe6100000{WKB}'"),
        (
            "point",
            "point(1, 2)",
            "text",
            "'point(1.0 2)'",
            "'POINT (2 1)'",
            "'SRID=4326;POINT (1 2)'",
            "'POINT (1 2) '' '",
        ),
        ("varbinary(16)", "inet6_aton('2001:db8::7')", "inet", "'2001:db8::7'", "'2001:db8::8'"),
        ("int unsigned", "inet_aton('192.0.2.7')", "inet", "'192.0.2.7'", "'192.0.2.8'"),
    ],
    ("postgres", "duckdb"): [
        ("int[]", "'{{1,2},{3,null}}'", "text", "'{{1,2},{3,NULL}}'", "'{1,2,3,NULL}'", "'{{1,2},{3,0}}'", "'{{1,2}'"),
        ("text[]", "'{NULL}'", "text", "'{NULL}'", """'{"NULL"}'""", "'{}'", "'NULL'"),
        ("jsonb[]", "array['[1]'::jsonb]", "text", "'{[1]}'", "'{{1}}'"),
        ("text", """'{a,"b c"}'""", "text[]", "['a', 'b c']", "['a', '\"b c\"']", "['b c', 'a']"),
        ("text", "'{}'", "int[]", "[]", "[null]"),
        ("text[]", "array['{1}']", "int[][]", "[[1]]", "[[2]]"),
        ("price", "('EUR', 12.5)", "text", "'(EUR,12.50)'", "'(EUR,)'", "'(EUR ,12.5)'", "'(EUR,12.5,)'"),
        ("price", "('', null)", "text", """'("",)'""", "'(,)'"),
        ("money", "-2500.75", "text", "'-$2,500.75'", "'$2,500.75'", "'-€2,500.75'", "'-$2.500,75'", "'-$25,00.7,5'"),
        ("money[]", "array[2500.75::money]", "decimal(9,2)[]", "[2500.75]", "[2500.76]"),
        ("numeric[]", "'{1.5}'", "json", """'["1.50"]'""", """'["1.51"]'"""),
        ("bit(1)[]", "'{1}'", "boolean[]", "[true]", "[false]"),
        ("inet", "'2001:db8::7'", "text", "'2001:DB8:0::7/128'", "'2001:db8::7/64'", "'2001:db8::7%1'"),
        ("inet[]", "'{192.0.2.7}'", "text[]", "['192.0.2.7/32']", "['192.0.2.7/31']"),
        ("extensions.hstore", "'a=>1, b=>NULL'", "json", """'{"b": null, "a": "1"}'""", """'{"a": "1"}'"""),
        ("extensions.hstore", "'a=>1'", "map(text, int)", "map {'a': 1}", "map {'a': 2}", "map {'A': 1}"),
        ("timetz", "'09:15-05'", "timetz", "'09:15:00-05'", "'14:15:00+00'", "'09:15:00+05'"),
        ("timetz[]", "'{18:00+00}'", "text[]", "['18:00:00Z']", "['18:00:00']", "['18:00:00+00:01']"),
        ("timetz", "'23:15+00'", "time", "'23:15:00'", "'23:15:01'"),
        ("date", "'2022-04-09'", "text", "'2022-04-09Z'", "'2022-04-09+02:00'", "'2022-04-10Z'"),
        ("timestamptz", "'2024-07-01 08:00+00'", "text", "'2024-07-01 10:00 Europe/Paris'", "'2024-07-01 10:00 A/B'"),
        ("date", "'0044-03-15 BC'", "text", "'0044-03-15 (BC)'", "'0044-03-15'", "'0043-03-15 BC'"),
        ("interval", "'-1 day -2 hours'", "text", "'-P1DT2H'", "'P-1DT2H'", "'-26:00:00'"),
        ("varbit", "'0010'", "bit", "'0010'", "'010'"),
        (
            "xml",
            "'<a/>'",
            "text",
            """'<?xml version="1.0" encoding="UTF-8"?><a/>'""",
            """'<?xml version="1.1"?><a/>'""",
        ),
        ("numrange", "'[1.50,2)'", "text", "'[1.5, 2.0)'", "'[1.5,2]'", "'[1.5,)'"),
        ("tstzrange", "'[2024-01-01 08:00+00,)'", "text", """'["2024-01-01 10:00:00+02",)'""", "'[2024-01-01,)'"),
        ("bytea", rf"'\x{WKB}'", "geometry", "'POINT (1 2)'", "'POINT Z (1 2 0)'", "'MULTIPOINT (1 2)'"),
    ],
    ("postgres", "postgres"): [
        ("numrange", "'[1.50,2)'", "numrange", "'[1.5,2.0)'", "'[1.5,2.1)'"),
        ("int4range", "'[1,5)'", "int8range", "'[1,4]'", "'[1,5]'"),
        ("tsrange", "'[2024-01-01,)'", "tstzrange", "'[2024-01-01 00:00+00,)'", "'[2024-01-01 00:00+01,)'"),
        ("inet", "'192.0.2.7'", "cidr", "'192.0.2.7/32'", "'192.0.2.6/31'"),
        ("bit(3)", "'101'", "varbit", "'101'", "'1010'"),
        ("extensions.hstore", """'"a\\""=>1'""", "jsonb", """'{"a\\"": "1"}'""", """'{"a\\"": 1}'"""),
    ],
    ("mysql", "mysql"): [(WEEK, "'mon,wed'", "set('wed', 'tue', 'mon')", "'mon,wed'", "'mon,tue'")],
    ("mysql", "duckdb"): [
        ("point", "point(1, 2)", "geometry", "'POINT (1 2)'", "'POINT (1 3)'"),
        ("bit(4)", "2", "bit", "'0010'", "'10'"),
    ],
}
each_pair = pytest.mark.parametrize("engines", PAIRS, ids="-".join)


def filled(database, columns):
    """Each column is a type and its values."""
    rows = (", ".join(map(str, row)) for row in zip(range(9), *(values for _, values in columns), strict=False))
    database.run(
        *POSTGRES_SETUP * (database.engine == "postgres"),
        f"create table t (id int primary key, {', '.join(f'c{n} {kind}' for n, (kind, _) in enumerate(columns))})",
        *(f"insert into t values ({row})" for row in rows),
    )
    return database


def sides(new_database, engines, pairs):
    """Row 0 is a faithful copy. In the others, each cell is a near miss."""
    length = max(map(len, pairs)) - 3
    ours = [(kind, [value] * length) for kind, value, *_ in pairs]
    theirs = [(kind, [copy, *(misses * length)][:length]) for _, _, kind, copy, *misses in pairs]
    return filled(new_database(engines[0]), ours), filled(new_database(engines[1]), theirs), length


@each_pair
def test_a_copy_passes_and_each_near_miss_is_found(new_database, engines):
    pairs = PAIRS[engines]
    source, target, length = sides(new_database, engines, pairs)
    names = [f"c{place}" for place in range(len(pairs))]
    for both in [(source, target), (target, source)][: 1 + WIDE]:
        found = find(*both)
        assert found.plan.self_check_failed == ()
        changed = {(int(key), pairs[int(name[1:])]) for (key,), (_, each) in found.by_key.items() for name in each}
        assert changed ^ {(row, pair) for row in range(1, length) for pair in pairs} == set()
        for key in ([], ["id", *names]):
            counts = find(*both, key=key).counts
            assert (counts.missing_in_source, counts.missing_in_target) == (length - 1, length - 1), key


def test_bits_and_floats_with_a_scale_are_proven_in_place(new_database):
    pairs = [each for each in PAIRS["mysql", "postgres"] if each[2] in ("numeric", "bit(12)", "varbit")]
    source, target, _ = sides(new_database, ("mysql", "postgres"), pairs)
    query = {"url": source.url, "query": "select * from t where id = 0"}
    for side in (source.side(where="id = 0"), query):
        found = find(side, target.side(where="id = 0"))
        assert (found.plan.source_path, found.proof.matches) == ("portable", True)


@pytest.mark.any_version
@pytest.mark.parametrize("by_script", [False, pytest.param(True, marks=pytest.mark.wide)], ids=["applied", "script"])
@pytest.mark.parametrize("backwards", [False, True], ids=["forwards", "backwards"])
@each_pair
def test_a_repair_writes_the_targets_own_notation(new_database, store, engines, backwards, by_script):
    pairs = [each for each in PAIRS[engines] if each[2] != "int[][]"]  # members are not written as text
    source, target, _ = sides(new_database, engines, pairs)
    if backwards:
        source, target = target, source
        source.run("delete from t where id > 0")
        target.run("delete from t where id = 0")
    shop = RepairBench(store, source, target)
    shop.configure(repair={"max_deletes": 9})
    if by_script:
        run_in_a_foreign_session(target, "".join(review.script(store, shop.plan().id)))
    else:
        assert shop.repair().state == "repaired"
    assert find(source, target).differences == []


REFUSED = {
    "bits or digits": (
        "mysql: bit(8)",
        "10",
        "postgres: text",
        "'00000010'",
        r"'c0' .* bits or a decimal.*`source_sql`",
    ),
    "a union's member": ("duckdb: union(n int, s text)", "1", "mysql: text", "'1'", "which member of the union"),
    "a repeated hour": ("duckdb: timestamptz", "now()", "mysql: text", "'2024-10-27 02:30 Europe/Paris'", "clocks"),
    "a count": ("mysql: bigint", "1", "postgres: date", "now()", r"`columns\.c0\.epoch` \(days, s, ms, us or ns\)"),
    "bits and a number": ("postgres: bit(8)", "'00000010'", "duckdb: int", "2", r"`columns\.c0\.source_sql`"),
    "two kinds of range": ("postgres: int4range", "'[1,5)'", "postgres: numrange", "'[1,5)'", "source_sql"),
    "two types": ("postgres: inet", "'192.0.2.7'", "postgres: macaddr", "'08:00:2b:01:02:03'", "source_sql"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_has_no_exact_rule_is_refused_with_the_cure(new_database, case):
    *sides, message = REFUSED[case]
    typed = [(*side.split(": "), value) for side, value in (sides[:2], sides[2:])]
    source, target = (filled(new_database(engine), [(kind, [value])]) for engine, kind, value in typed)
    with pytest.raises(Refusal, match=message) as refusal:
        find(source, target)
    assert "00000010" not in refusal.value.message


def test_the_cure_for_bits(new_database):
    source = filled(new_database("mysql"), [("bit(8)", ["2", "10"])])
    target = filled(new_database("postgres"), [("text", ["'00000010'"] * 2)])
    assert set(find(source, target, columns={"c0": {"source_sql": "lpad(bin(c0), 8, '0')"}}).by_key) == {("1",)}


@pytest.mark.parametrize("key", [["id"], [], ["id", "c0"]], ids=["keyed", "keyless", "as a key"])
def test_a_csv_that_spells_out_empty_bytes_means_null_by_an_empty_cell(new_database, tmp_path, key):
    source, path = filled(new_database("postgres"), [("bytea", ["''", "null"])]), tmp_path / "t.csv"
    for lines, wrong in (("0,\\x\n1,\n", 0), ("0,\n1,\n", 0), ("0,\\x\n1,\\x\n", 1)):
        path.write_text(f"id,c0\n{lines}")
        counts = find(source, {"path": str(path)}, key=key).counts
        assert counts.changed_rows + counts.missing_in_target == wrong, lines


FLOAT_KEYS = [
    ("postgres", "real", "postgres", "float8"),
    ("postgres", "float8", "postgres", "real"),
    ("sqlite", "real", "postgres", "numeric(20, 2)"),
    ("postgres", "numeric(20, 2)", "sqlite", "real"),
    ("postgres", "text", "sqlite", "real"),
    ("sqlite", "real", "postgres", "real"),
]


@pytest.mark.parametrize("sides", FLOAT_KEYS, ids="-".join)
def test_a_float_in_a_key_meets_its_shortest_digits_and_is_repaired(new_database, store, sides):
    source, target = new_database(sides[0]), new_database(sides[2])
    rows = "(0.1, 1), (1.14, 2), (123456790, 3), (2.3, 4)", "(0.1, 1), (1.14, 9), (123456790, 3), (2.31, 4)"
    for database, kind, values in zip((source, target), sides[1::2], rows, strict=True):
        database.run(f"create table t (k {kind} primary key, v int)", f"insert into t values {values}")
    counts = find(source, target).counts
    assert (counts.changed_rows, counts.missing_in_source, counts.missing_in_target) == (1, 1, 1)
    bench = RepairBench(store, source, target)
    assert bench.repair().state == "repaired"
    assert (bench.rows("v"), find(source, target).differences) == ([(1,), (2,), (3,), (4,)], [])


def test_a_range_of_wall_clocks_is_in_its_sides_zone(new_database):
    source, target = (
        filled(new_database("postgres"), [("tsrange", [f"'[2024-06-01 {hour}:00,)'" for hour in hours])])
        for hours in ((10, 10), (8, 10))
    )
    assert set(find(source.side(timezone="Europe/Berlin"), target).by_key) == {("1",)}


def test_geometry_in_parquet_against_its_bytes(new_database):
    source, target = new_database("parquet"), new_database("parquet")
    source.run("create table t as select range id, 'POINT (1 2)'::geometry v from range(2)")
    target.run(f"create table t (id, v) as values (0, unhex('{WKB}')), (1, unhex('{WKB[:-2]}41'))")
    assert set(find(source, target, key=["id"]).by_key) == {("1",)}
