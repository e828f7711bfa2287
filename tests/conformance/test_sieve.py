"""The sieve lets every differing row through, however the rows are stored and whatever is written meanwhile."""

import pytest

from airflow_reconcile.comparison.diffing import sieve
from airflow_reconcile.comparison.proving import sample
from airflow_reconcile.comparison.reading import buckets
from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.engines.postgres import pages
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.history import bulk
from tests.support.comparing import find, mapping_of
from tests.support.servers import READER

pytestmark = pytest.mark.slow
ROWS = 6000
DAMAGE = (
    "update t set n = -n where n % 40 = 0",
    "delete from t where n % 1000 = 1",
    "insert into t values (md5('extra')::uuid, 0, 'extra')",
)
CHANGED, MISSING = ROWS // 40, ROWS // 1000


@pytest.fixture(autouse=True)
def _small_tables_count_as_large(monkeypatch):
    monkeypatch.setattr(pages, "_RUN", 7)
    monkeypatch.setattr(sample, "_SAMPLE", 3)
    monkeypatch.setattr("airflow_reconcile.comparison.planning.diffing._SIEVED_FROM", 0)
    monkeypatch.setattr("airflow_reconcile.comparison.planning.proving.SAMPLED_FROM", 10)
    monkeypatch.setattr(buckets, "ROWS_PER_BUCKET", 100)


@pytest.fixture
def sides(new_database):
    """The target has its rows in another order, after many empty pages."""
    source, target = new_database("postgres"), new_database("postgres")
    rows = f"select md5(n::text)::uuid, n, 'note ' || n from generate_series(1, {ROWS}) n"
    for database, more in ((source, []), (target, ["delete from t", f"insert into t {rows} order by 1"])):
        create = "create table t (id uuid primary key, n int, note text)"
        database.run(create, f"insert into t {rows}", *more, "analyze t")
    return source, target


def diffed(source, target, known=None, **settings):
    with Comparison(mapping_of(source, target, **settings)) as comparison:
        plan = comparison.plan()
        proof = comparison.prove(plan)
        before = comparison.usage().rows_fetched
        diff = comparison.diff(plan, proof, known=known)
        return proof, diff, comparison.usage().rows_fetched - before


def found_by(diff):
    return diff.counts.changed_rows, diff.counts.missing_in_target, diff.counts.missing_in_source, diff.accounted


def test_equal_tables_are_proven_by_their_hashes_after_the_sample(sides):
    found = find(*sides)
    assert (found.plan.proof, found.proof.matches) == ("pages", True)
    assert found.proof.fingerprint("source") is not None


@pytest.mark.parametrize("key", [["id"], []])
def test_little_more_than_the_rows_that_differ_is_read(sides, key):
    sides[1].run(*DAMAGE)
    proof, diff, fetched = diffed(*sides, key=key)
    assert "sieve" in (diff.scanner.plan.listing, diff.scanner.plan.diff)
    assert found_by(diff) == ((CHANGED, MISSING, 1, True) if key else (0, CHANGED + MISSING, CHANGED + 1, True))
    assert (proof.fingerprint("source") is None) == bool(key)
    assert fetched < ROWS / 2


def test_rows_past_the_listing_are_counted_through_it(sides, monkeypatch):
    monkeypatch.setattr(bulk, "MASS", 10)
    monkeypatch.setattr("airflow_reconcile.comparison.planning.diffing.KEYS_PER_JOIN", 8)
    sides[1].run(*DAMAGE, "update t set note = 'x' where n % 2000 = 7")
    _, diff, fetched = diffed(*sides, known=[], issue_limit=5)
    assert (diff.scanner.plan.diff, found_by(diff)) == ("narrow", (CHANGED + 3, MISSING, 1, True))
    assert diff.column_counts == {"n": CHANGED, "note": 3}
    assert fetched < ROWS / 2


def test_slots_that_are_far_too_few_lose_no_row(sides, monkeypatch):
    monkeypatch.setattr(sieve, "_FEWEST_SLOTS", 8)
    monkeypatch.setattr(sieve, "_MOST_SLOTS", 64)
    sides[1].run(*DAMAGE)
    assert found_by(diffed(*sides)[1]) == (CHANGED, MISSING, 1, True)


def test_a_row_that_is_written_after_the_sieve_is_read_as_it_then_is(sides, monkeypatch):
    source, target = sides
    target.run(*DAMAGE)

    def make(*arguments, real=sieve.make):
        made = real(*arguments)
        target.run("update t set n = -n where n = -40", "update t set note = 'moved' where n < 0")
        return made

    monkeypatch.setattr(sieve, "make", make)
    _, diff, _ = diffed(source, target)
    assert (found_by(diff), diff.column_counts["note"]) == ((CHANGED - 1, MISSING, 1, True), CHANGED - 1)


def test_a_key_that_a_damaged_index_holds_twice_is_refused(sides):
    index = "update pg_index set indisready = {} where indrelid = 't'::regclass"
    sides[1].run(
        *DAMAGE, index.format("false"), "insert into t select id, 0, '' from t where n = 7", index.format("true")
    )
    with pytest.raises(Refusal) as refusal:
        diffed(*sides)
    assert refusal.value.family is Family.DUPLICATE_KEYS


@pytest.mark.parametrize(
    "change",
    [
        ["alter table t rename to u", "create view t as select * from u"],
        [
            "create table child () inherits (t)",
            "with gone as (delete from t returning *) insert into child select * from gone",
        ],
        [f"revoke select on t from {READER}", f"grant select (id, n, note) on t to {READER}"],
    ],
    ids=["view", "parent", "rights on columns"],
)
def test_a_table_whose_pages_cannot_be_read_is_scanned(sides, change):
    sides[1].run(*DAMAGE, *change)
    _, diff, _ = diffed(*sides, key=["id"])
    assert (diff.scanner.plan.listing, found_by(diff)) == ("scan", (CHANGED, MISSING, 1, True))


def test_a_filter_applies_to_every_run_of_pages(sides):
    sides[1].run(*DAMAGE)
    _, diff, _ = diffed(*(each.side(where="abs(n) <= 3000 and n <> 0") for each in sides))
    assert (diff.scanner.plan.listing, found_by(diff)) == ("sieve", (CHANGED // 2, MISSING // 2, 0, True))


def test_a_subquery_is_not_run_for_each_run_of_pages(sides):
    sides[1].run(*DAMAGE)
    _, diff, _ = diffed(*(each.side(where="exists (SELECT from t other where other.id = t.id)") for each in sides))
    assert (diff.scanner.plan.listing, found_by(diff)) == ("scan", (CHANGED, MISSING, 1, True))


def test_a_few_differences_under_a_sparse_key_are_found_without_reading_all(new_database, monkeypatch):
    monkeypatch.setattr(buckets, "ROWS_PER_BUCKET", 10)
    source, target = new_database("postgres"), new_database("postgres")
    for database, value in ((source, "n"), (target, "-n")):
        rows = f"select n * 1000003::bigint, {value} from generate_series(1, {ROWS}) n"
        database.run("create table t (id bigint primary key, n int)", f"insert into t {rows}", "analyze t")
    with Comparison(mapping_of(source, target)) as comparison:
        proof = comparison.prove(plan := comparison.plan())
        diff = comparison.diff(plan, proof, limit=1)
    assert (proof.fingerprint("source"), diff.complete) == (None, False)
    assert 0 < diff.counts.changed_rows < ROWS / 20
