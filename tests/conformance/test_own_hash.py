"""PostgreSQL's own hash tells close values apart, and the workspace computes the very same one."""

from datetime import datetime, timedelta
from random import Random

import pytest

from airflow_reconcile.engines.postgres import lookup3, mirror, native
from airflow_reconcile.engines.postgres.sql import PostgresSql
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Column, CommonType, Kind
from tests.support.comparing import find

pytestmark = pytest.mark.slow
RANDOM = Random(0)
START = datetime(2000, 1, 1)
EDGES = [
    START + timedelta(microseconds=native.FIRST_PERIOD + n * native.PERIOD + by) for n in (-9, 0, 9) for by in (-1, 0)
]
MOMENTS = [
    *("infinity", "-infinity", "0001-01-01", "9999-12-31 23:59:59.999999", "1970-01-01", "2000-01-01", *EDGES),
    *(START + timedelta(microseconds=RANDOM.randint(-(10**16), 10**16)) for _ in range(40)),
]
TEXTS = ["".join(RANDOM.choices("ab \u00e9\U0001f600", k=length)) for length in range(70)]
TEXTS += ["x" * length for length in (*range(1, 26), *range(lookup3.LONGEST - 1, lookup3.LONGEST + 3), 5000)]
# PostgreSQL's type, DuckDB's, and values that both hold.
COLUMNS = [
    ("bigint", "bigint", [0, 1, -1, 2**32, -(2**32), 2**63 - 1, -(2**63), *RANDOM.sample(range(2**62), 40)]),
    ("bigint", "hugeint", [0, 2**63 - 1, -(2**63)]),
    ("integer", "bigint", [0, -1, 2**31 - 1, -(2**31)]),
    ("smallint", "utinyint", [0, 255]),
    ("bigint", "integer", [0, -7]),
    ("boolean", "boolean", ["true", "false"]),
    ("float8", "double", [0.0, -0.0, "NaN", "Infinity", "-Infinity", 5e-324, *(RANDOM.random() for _ in range(40))]),
    ("real", "float", [0.1, -0.0, "NaN"]),
    ("date", "date", ["infinity", "-infinity", "0001-01-01", "1999-12-31", "2000-01-01", "9999-12-31"]),
    ("timestamp", "timestamp", MOMENTS),
    ("timestamp", "timestamp_ns", ["2024-03-05 10:07:09.123456", "1969-12-31 23:59:59.999999", "infinity"]),
    ("timestamp", "timestamp_ms", ["2024-03-05 10:07:09.123", "1969-12-31 23:59:59.999", "-infinity"]),
    ("timestamptz", "timestamptz", [f"{each}+00" for each in EDGES]),
    ("timestamptz", "timestamptz", ["infinity", "-infinity", "0001-01-01 00:00:00+00"]),
    ("numeric(12,2)", "decimal(9,2)", [0, "-0.05", "1.10", "100"]),
    ("numeric(2,2)", "decimal(2,2)", [0, "-0.05", "0.5"]),
    ("numeric", "decimal(38,18)", [0, "1.10", "-100"]),
    ("text", "varchar", TEXTS),
    ("text", "varchar", TEXTS[::-1]),
    ("float8", "decimal(9,2)", [0, "1.5"]),
    ("bytea", "blob", ["", "a", "a" * 100]),
    ("timestamptz", "timestamptz_ns", ["2024-03-05 10:07:09.123456+00", "1969-12-31 23:59:59.999999+00"]),
    ("uuid", "uuid", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
]
# The last of each is what only DuckDB's type holds, or what a careless hash would take for the other.
TWINS = [
    ("integer", "bigint", 1, 2**32),
    ("integer", "ubigint", 0, 2**32 + 1),
    ("bigint", "bigint", 1, 2**32),
    ("bigint", "hugeint", None, 2**64),
    ("bigint", "ubigint", None, 2**64 - 1),
    ("bigint", "bigint", None, 0),
    ("float8", "double", None, 0),
    ("float8", "double", 1.5, -1.5),
    ("date", "date", "2000-09-13", "infinity"),
    ("timestamp", "timestamp", "2000-01-01 00:00:00.000001", "2000-01-01 01:11:34.967296"),
    ("timestamp", "timestamp_ns", "2024-03-05 10:07:09", "2024-03-05 10:07:09.000000001"),
    ("timestamptz", "timestamptz", "2000-01-01 00:00:00.000001+00", "2000-01-01 01:11:34.967296+00"),
    ("timestamptz", "timestamptz_ns", "2024-03-05 10:07:09+00", "2024-03-05 10:07:09.000000001+00"),
    ("text", "varchar", None, ""),
    ("text", "varchar", None, "x" * 200),
    ("text", "varchar", "x" * 200 + "a", "x" * 200 + "b"),
    ("numeric(9,2)", "decimal(9,2)", 1, -1),
]


def load(database, types, rows):
    def constant(value):
        return "null" if value is None else f"'{value}'"

    columns = "".join(f", c{place} {kind}" for place, kind in enumerate(types))
    values = (f"({', '.join(map(constant, [key, *row]))})" for key, row in enumerate(rows))
    database.run(f"create table t (id bigint primary key{columns})", f"insert into t values {', '.join(values)}")
    return database


def test_equal_rows_get_one_hash_in_the_server_and_here(new_database):
    ours, theirs, values = zip(*COLUMNS, strict=True)
    rows = [[[*each, None][row % (len(each) + 1)] for each in values] for row in range(len(TEXTS) + 1)]
    server, local = load(new_database("postgres"), ours, rows), load(new_database("duckdb"), theirs, rows)
    found = find(server, local, forced={"hash": "mirrored"})
    assert (found.plan.mirrored, found.plan.of("source").failed_checks, found.proof.matches) == ("source", (), True)


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_values_that_are_easily_confused_differ(new_database, engine):
    twins = [each for each in TWINS if engine == "duckdb" or each[0] == each[1]]
    ours, theirs, right, wrong = zip(*twins, strict=True)
    damaged = [[*right[:at], wrong[at], *right[at + 1 :]] for at in range(len(twins))]
    found = find(
        load(new_database(engine), theirs, damaged), load(new_database("postgres"), ours, [right] * len(twins))
    )
    assert found.plan.target_path == "native"
    assert found.by_key == {(str(at),): ("changed", [f"c{at}"]) for at in range(len(twins))}


def test_duckdbs_first_timestamp_does_not_wrap_round_to_a_late_one(new_database):
    server = load(new_database("postgres"), ["timestamp"], [["294247-01-10 08:01:49.551616"]])
    found = find(server, load(new_database("duckdb"), ["timestamp"], [["290309-12-22 (BC) 00:00:00"]]))
    assert (found.plan.mirrored, found.counts.changed_rows) == ("source", 1)


def test_long_texts_that_changed_columns_differ(new_database):
    texts = ["a" * 200, "b" * 200]
    server, local = (
        load(new_database("postgres"), ["text"] * 2, [texts]),
        load(new_database("duckdb"), ["text"] * 2, [texts[::-1]]),
    )
    assert find(server, local, forced={"hash": "mirrored"}).by_key == {("0",): ("changed", ["c0", "c1"])}


def test_long_values_stay_in_the_workspace_whose_memory_is_bounded(new_database, mocker):
    rows, hashed = [["a" * 100_000, "b" * 100_000], ["c", "d"]], mocker.spy(mirror, "_of_texts")
    server, local = (
        load(new_database("postgres"), ["text", "bytea"], rows),
        load(new_database("duckdb"), ["text", "blob"], rows),
    )
    assert find(server, local, forced={"hash": "mirrored"}).proof.matches
    assert 0 < max(column.nbytes for call in hashed.call_args_list for column in call.args[1]) < 10_000


def test_a_server_without_date_bin_gives_a_timestamp_the_same_hash(new_database):
    moments = [*MOMENTS, "4714-11-24 BC", "294276-12-31 23:59:59.999999", None]
    database = load(new_database("postgres"), ["timestamp"], [[each] for each in moments])
    cell = Cell(Column("c0", "timestamp", Kind.TIMESTAMP), "c0", CommonType.MOMENT, Kind.TIMESTAMP)
    old, new = (PostgresSql(version=version).native_hash([cell]) for version in (13, 14))
    assert "date_bin" not in old
    assert database.run(f"select count(distinct {new}), bool_and({old} = {new}) from t") == [(len(moments), True)]


def test_a_server_that_hashes_otherwise_is_given_a_portable_hash(new_database, monkeypatch):
    server, local = (load(new_database(engine), ["bigint"], [[1], [2]]) for engine in ("postgres", "duckdb"))
    monkeypatch.setattr(lookup3, "_ENDING", (1, 2, 3, 4, 5, 6, 7))
    found = find(server, local)
    assert (found.plan.mirrored, found.plan.source_path, found.proof.matches) == (None, "portable", True)
    assert [each.method for each in found.plan.of("source").failed_checks] == ["mirrored"]
