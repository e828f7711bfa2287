"""Cheaper ways to a row's bucket, and scans in splits, find what a plain hash of the key would."""

import hashlib
import json
import uuid

import pytest

from airflow_reconcile.comparison import gathering
from airflow_reconcile.comparison.diffing import keyless
from airflow_reconcile.comparison.reading import buckets
from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.model.results import Differences
from tests.support.comparing import find, listed, mapping_of

pytestmark = pytest.mark.slow
ROWS = 2500


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(buckets, "ROWS_PER_BUCKET", 10)
    monkeypatch.setattr("airflow_reconcile.comparison.planning.dividing.WORTH_SPLITTING", 1000)
    assert ROWS // 10 >= gathering.WORTH_SAMPLING


def digest(number):
    return hashlib.md5(str(number).encode()).hexdigest()


def filled(database, columns, row):
    rows = ", ".join(f"({row(number)})" for number in range(ROWS))
    database.run(f"create table t ({columns})", f"insert into t values {rows}")
    database.run(f"analyze {'table' * (database.engine == 'mysql')} t")
    return database


@pytest.fixture
def two_engines(new_database):
    return new_database("postgres"), new_database("mysql")


@pytest.mark.parametrize(
    ("spell", "end"),
    [
        (lambda number: f"{digest(number)}@example.org", "left"),
        (lambda number: f"{'Oo'[number % 2]}rder-no-{number}", "right"),
        (lambda number: f"{'é日😀'[number % 3]}{number}", "left"),
        (lambda number: str(number), "left"),
        (lambda number: f"customer-{number}-address", None),
    ],
)
@pytest.mark.parametrize("settings", [{}, {"partitions": 3}, {"parallelism": 4}], ids=str)
def test_text_keys_fall_into_the_same_buckets_on_both_engines(two_engines, spell, end, settings):
    for database in two_engines:
        filled(database, "id varchar(60) primary key, v int", lambda number: f"'{spell(number)}', {number}")
    equal = find(*two_engines, **settings)
    assert (equal.plan.buckets.end, equal.proof.matches, equal.proof.rows("target")) == (end, True, ROWS)
    assert equal.proof.fingerprint("source") == equal.proof.fingerprint("target")
    in_splits = 1 if "partitions" in settings else settings.get("parallelism", 2)
    assert equal.proof.partitions[0].target.sql.count("group by") == in_splits
    two_engines[1].run(
        "update t set v = -1 where v = 7", "delete from t where v = 2400", "insert into t values ('', 0)"
    )
    found = find(*two_engines, **settings)
    kinds = {key: kind for (key,), (kind, _) in found.by_key.items()}
    assert kinds == {spell(7): "changed", spell(2400): "missing_in_target", "": "missing_in_source"}
    assert found.usage.rows_fetched < 200


def test_no_row_falls_between_the_splits(two_engines):
    for database in two_engines:
        filled(database, "a int, b int, v int, primary key (a, b)", lambda number: f"{number // 4}, {number % 4}, 0")
    two_engines[1].run("update t set v = 1")
    found = find(*two_engines, parallelism=5)
    assert found.proof.partitions[0].target.sql.count("group by") == 5
    assert (found.counts.target_rows, found.counts.changed_rows) == (ROWS, ROWS)


def test_a_uuid_in_capitals_shares_its_bucket(two_engines):
    source, target = two_engines
    filled(source, "id uuid primary key, v int", lambda number: f"'{uuid.UUID(digest(number))}', 0")
    spellings = (str.upper, str.lower, lambda text: text.replace("-", ""))
    filled(target, "id char(36) primary key, v int", lambda n: f"'{spellings[n % 3](str(uuid.UUID(digest(n))))}', 0")
    found = find(source, target)
    assert (found.plan.buckets.end, found.proof.matches) == ("left", True)


def test_a_uuid_that_is_spelled_otherwise_after_the_plan_is_still_found(two_engines):
    for database, kind in zip(two_engines, ("uuid", "char(36)"), strict=True):
        filled(database, f"id {kind} primary key, v int", lambda number: f"'{uuid.UUID(digest(number))}', {number}")
    extra = uuid.UUID(digest("extra"))
    with Comparison(mapping_of(*two_engines)) as comparison:
        plan = comparison.plan()
        two_engines[1].run("update t set id = upper(id) where v = 5", f"insert into t values (upper('{extra}'), 0)")
        rows = listed(comparison.diff(plan, comparison.prove(plan)))
    assert [(row.key, row.kind) for row in rows] == [(f'["{extra}"]', "missing_in_source")]


@pytest.mark.parametrize("change", ["update t set id = upper(id)", "insert into t values (upper('{lost}'), 0)"])
def test_a_recheck_by_hash_does_not_miss_a_respelled_key(new_database, change):
    source, target = new_database("postgres"), new_database("postgres")
    changed, lost = (str(uuid.UUID(digest(number))) for number in (1, 2))
    source.run("create table t (id uuid primary key, v int)", f"insert into t values ('{changed}', 0), ('{lost}', 0)")
    target.run("create table t (id text primary key, v int)", f"insert into t values ('{changed}', 1)")
    [row] = [each for each in find(source, target).differences if (lost in each.key) == ("insert" in change)]
    with Comparison(mapping_of(source, target)) as comparison:
        assert comparison.are_unchanged(Differences.of([row]))
        target.run(change.format(lost=lost))
        assert not comparison.are_unchanged(Differences.of([row]))


@pytest.mark.parametrize("engine", ["postgres", "mysql", "duckdb"])
@pytest.mark.parametrize("part_rows", [2, 100])
def test_a_keyless_table_is_bucketed_by_its_first_varied_column(new_database, monkeypatch, engine, part_rows):
    monkeypatch.setattr(keyless, "ROWS_PER_PART", part_rows)
    source, target = new_database("postgres"), new_database(engine)
    for database in (source, target):
        filled(database, "kind int, serial_no bigint, v int", lambda number: f"{number % 3}, {number * 7}, 0")
    target.run("update t set v = 1 where serial_no = 70", "insert into t values (1, 7, 0), (0, null, 0)")
    with Comparison(mapping_of(source, target)) as comparison:
        plan = comparison.plan()
        proof = comparison.prove(plan)
        rows = listed(found := comparison.diff(plan, proof))
        assert (plan.buckets.column, len(proof.partitions[0].mismatched_buckets)) == (1, 3)
        assert sorted((row.kind, str(json.loads(row.cells)["serial_no"])) for row in rows) == [
            ("missing_in_source", "[None, '7']"),
            ("missing_in_source", "[None, '70']"),
            ("missing_in_source", "[None, None]"),
            ("missing_in_target", "['70', None]"),
        ]
        assert not comparison.still_differ_by(rows[0].imbalance, plan, proof)
        if engine != "duckdb":  # a side that is read here keeps no hashes
            assert comparison.still_differ_by(found.imbalance, plan, proof)
            target.run("delete from t where serial_no is null")
            assert not comparison.still_differ_by(found.imbalance, plan, proof)


def test_a_keyless_recheck_sees_a_row_that_arrives_in_another_spelling(two_engines):
    for database in two_engines:
        filled(database, "kind int, v double precision", lambda number: f"{number % 3}, {number}")
    late = "insert into t values (1, 1e-20)"
    two_engines[0].run(late)
    with Comparison(mapping_of(*two_engines)) as comparison:
        plan = comparison.plan()
        proof = comparison.prove(plan)
        found = comparison.diff(plan, proof)
        assert comparison.still_differ_by(found.imbalance, plan, proof)
        two_engines[1].run(late)
        assert not comparison.still_differ_by(found.imbalance, plan, proof)


def test_no_letter_is_cut_in_two_where_a_database_has_no_encoding(postgres_server, new_database):
    source, target = postgres_server.create_encoded_database("SQL_ASCII"), new_database("mysql")
    for database, letters in ((source, r"E'\xc3\xa9'"), (target, "'\u00e9'")):
        filled(database, "id varchar(60) primary key, v int", lambda number: f"'{digest(number)}', 0")
        database.run(f"insert into t values (repeat({letters}, 9), 0)")
    assert find(source, target).proof.matches


def test_a_masked_column_gives_no_bucket_its_number(two_engines):
    for database in two_engines:
        filled(database, "pin int, serial_no int", lambda number: f"{number}, {number}")
    assert find(*two_engines, mask=["pin"]).plan.buckets.column == 1
