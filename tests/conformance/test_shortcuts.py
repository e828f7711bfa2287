"""Each shortcut is taken where it should be, and gives the answer that the long way would."""

import json
from functools import partial

import duckdb
import psycopg
import pytest
from psycopg.rows import dict_row

from airflow_reconcile.comparison.diffing import by_keys, counting
from airflow_reconcile.comparison.proving import direct
from airflow_reconcile.comparison.reading import buckets, lookup
from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.engines.endpoint import Endpoint
from airflow_reconcile.model.errors import Fault
from airflow_reconcile.model.results import Differences, Window
from tests.support.comparing import find, listed, mapping_of

pytestmark = pytest.mark.slow
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1{}"


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(buckets, "ROWS_PER_BUCKET", 10)
    monkeypatch.setattr("airflow_reconcile.comparison.planning.proving.SAMPLED_FROM", 20)
    monkeypatch.setattr("airflow_reconcile.comparison.planning.diffing.KEYS_PER_JOIN", 30)
    monkeypatch.setattr(counting, "KEYS_PER_COUNT", 250)


def filled(database, keys=range(-200, 800), key_type="bigint"):
    is_mysql = database.engine == "mysql"
    rows = ", ".join(f"({key}, 0, {place})" for place, key in enumerate(keys))
    database.run(
        f"create table t (id {key_type} primary key, v int, seen int)",
        f"insert into t values {rows}",
        "create index by_seen on t (seen)",
        f"analyze {'table' * is_mysql} t",
    )
    return database


@pytest.fixture(params=[("postgres", "postgres"), ("postgres", "mysql")], ids="-".join)
def empty_pair(request, new_database):
    return [new_database(engine) for engine in request.param]


@pytest.fixture
def pair(empty_pair):
    return [filled(database) for database in empty_pair]


def keys(differences):
    return [int(json.loads(each.key)[0]) for each in differences]


@pytest.mark.parametrize("partitions", [None, 3])
def test_a_sample_fails_the_proof_of_a_table_that_mostly_differs(pair, partitions):
    pair[1].run("update t set v = 1 where id % 5 = 0", "delete from t where id = 7")
    with Comparison(mapping_of(*pair, partitions=partitions, diff_limit=45)) as comparison:
        plan = comparison.plan()
        pair[1].run("insert into t values (-333, 0, 0), (901, 0, 0)")
        failed = comparison.prove(plan)
        differences = listed(comparison.diff(plan, failed))
    assert (failed.fingerprint("source"), failed.rows("source"), failed.rows("target")) == (None, 1000, 1001)
    assert keys(differences) == sorted([-333, 7, 901, *range(-200, 800, 5)])
    assert [each.cells is not None for each in differences] == [True] * 45 + [False] * 157 + [True]


@pytest.mark.parametrize("nullable", [False, True])
def test_a_sample_fails_the_proof_under_a_composite_key_unless_that_can_be_null(empty_pair, nullable):
    rows = ", ".join(f"({number // 2}, {number % 2}, 0)" for number in range(1000)) + ", (null, 0, 0)" * nullable
    for database in empty_pair:
        database.run(
            f"create table t (a int {'not null' * (not nullable)}, b int not null, v int, unique (a, b))",
            f"insert into t values {rows}",
        )
    empty_pair[1].run("update t set v = 1 where b = 0")
    found = find(*empty_pair, key=["a", "b"])
    assert (found.proof.fingerprint("source") is None) != nullable
    assert [json.loads(each.key)[0] for each in found.differences] == [*map(str, range(500)), *[None] * nullable]


def test_a_sample_never_passes_a_proof(pair):
    pair[1].run("update t set v = 1 where id = 123")
    found = find(*pair)
    assert found.proof.fingerprint("source") not in (None, found.proof.fingerprint("target"))
    assert keys(found.differences) == [123]


def test_a_far_key_after_the_plan_is_not_lost_to_the_sample(pair):
    pair[1].run("update t set v = 1")
    with Comparison(mapping_of(*pair)) as comparison:
        plan = comparison.plan()
        pair[0].run(f"insert into t values ({2**63 - 1}, 0, 0), ({-(2**63)}, 0, 0)")
        counts = comparison.diff(plan, comparison.prove(plan)).counts
    assert (counts.changed_rows, counts.missing_in_target) == (1000, 2)


@pytest.mark.parametrize(
    "changes",
    [
        ("update t set v = 2 where id = 1", None),
        (None, "update t set v = 0 where id = 1"),
        ("update t set seen = 0 where id = 1", "update t set seen = 0 where id = 1"),
        ("update t set v = 1 where id = 1", "update t set v = 0 where id = 1"),
        ("delete from t where id = 2", None),
        (None, "insert into t values (2, 5, 5)"),
    ],
)
def test_hashes_show_any_change_to_the_rows_that_differed(pair, changes):
    pair[1].run("update t set v = 1 where id in (1, 3)", "delete from t where id = 2")
    differences = find(*pair).differences
    pair[0].run("update t set v = 9 where id = 4")
    with Comparison(mapping_of(*pair)) as comparison:
        assert comparison.are_unchanged(Differences.of(differences))
        for database, change in zip(pair, changes, strict=True):
            database.run(*filter(None, [change]))
        assert not comparison.are_unchanged(Differences.of(differences))


@pytest.mark.parametrize(
    ("damage", "counts", "columns", "samples"),
    [
        (["delete from t"], (1000, 0, 0), {}, []),
        (["delete from t where id > 0", "insert into t values (9000, 0, 0)"], (799, 1, 0), {}, [9000]),
        (
            ["delete from t where id > 0 and id <> 700", "update t set v = 1 where id = 700"],
            (798, 0, 1),
            {"v": 1},
            [700],
        ),
        (
            ["update t set v = 1", "update t set seen = 0 where id > 790"],
            (0, 0, 1000),
            {"v": 1000, "seen": 9},
            range(791, 800),
        ),
        (
            ["update t set v = 1 where id < 0", "update t set seen = null where id > 9"],
            (0, 0, 990),
            {"v": 200, "seen": 790},
            range(10, 22),
        ),
    ],
)
def test_differences_past_the_limit_are_counted_exactly(pair, damage, counts, columns, samples):
    pair[1].run(*damage)
    with Comparison(mapping_of(*pair, issue_limit=50)) as comparison:
        plan = comparison.plan()
        found = comparison.diff(plan, comparison.prove(plan), known=['["600"]', '["5000"]'])
        kept = keys(listed(found))
        [(held,)] = found.scanner.workspace.rows(f"select count(*) from {found.table}")
    assert (found.counts.missing_in_target, found.counts.missing_in_source, found.counts.changed_rows) == counts
    assert (found.column_counts, found.keys) == (columns, sum(counts))
    assert kept == sorted([*range(kept[0], kept[0] + 50), 600, *samples])
    assert held < 80 or columns.get("seen") == 790  # a column that begins to differ late has its rows read whole


@pytest.mark.parametrize("asked", [["1", "2", "3"], ["1", "3"], ["1", "2.0", "3"], ["1", "1", "3"], ["1", None, "3"]])
def test_keys_are_read_as_a_range_only_if_none_is_missing(pair, asked):
    pair[1].run("update t set v = 1")
    with Comparison(mapping_of(*pair)) as comparison:
        found = listed(comparison.recheck(json.dumps([key]) for key in asked))
    assert keys(found) == [key for key in (1, 2, 3) if str(key) in asked]


def test_a_batch_of_keys_does_not_cost_postgres_a_scan(new_database):
    database = new_database("postgres")
    database.run(
        "create table t (a int, b text, v int, primary key (a, b))",
        "insert into t select n / 4, n % 4, 0 from generate_series(1, 40000) n",
        "analyze t",
    )
    with Comparison(mapping_of(database, database)) as comparison:
        scanner = comparison.on_scanner(lambda scanner: scanner)
        asked = by_keys.stage_keys(scanner, (json.dumps([str(number), "1"]) for number in range(0, 8000, 4)))
        [predicate] = lookup.predicates_for(scanner, scanner.source, asked).predicates
        assert scanner.count(scanner.scan(scanner.source).where(predicate)) == 2000
        plan = str(scanner.session("source").rows(f"explain select v from t where {predicate}"))
    assert "Index Cond: ((a = " in plan


def test_a_sparse_key_is_spread_over_the_buckets(empty_pair):
    sparse = [number * number + number % 3 * 10**15 - 500 for number in range(1000)]
    source, target = (filled(database, sparse) for database in empty_pair)
    target.run("update t set v = 1 where seen in (3, 500)")
    found = find(source, target, partitions=3)
    assert keys(found.differences) == [sparse[3], sparse[500]]
    assert found.usage.rows_fetched < 200


def test_keys_beyond_a_signed_integer(new_database):
    huge = range(2**64 - 40, 2**64)
    source, target = (filled(new_database("mysql"), huge, "bigint unsigned") for _ in range(2))
    target.run(f"update t set v = 1 where id in ({huge[0]}, {huge[-1]})")
    assert keys(find(source, target).differences) == [huge[0], huge[-1]]


def test_the_guard_takes_the_keys_outside_the_window(pair):
    settings = {"window": Window(start="900", end="999", include_null=True), "guard": True, "watermark": "seen"}
    pair[1].run("delete from t where seen = 950")
    found = find(*pair, **settings)
    guard = found.proof.partitions[-1]
    assert (guard.matches, guard.source.rows) == (True, 900)
    pair[0].run("delete from t where id in (1, 4)")
    pair[1].run("delete from t where id in (2, 3)")
    assert keys(find(*pair, **settings).differences) == [1, 2, 3, 4, 750]


def test_awkward_text_survives_the_copy_out_of_postgres(new_database):
    texts = ["\ufeffmark", "", None, "\\.", 'a,"b"\r\nc\n', "NULL", " ", "\\N"]
    source, target = new_database("postgres"), new_database("postgres")
    target.run("create table t (v text)")
    source.run("create table t (v text)")
    for text in texts:
        source.run("truncate t", f"insert into t values ({'null' if text is None else f'$${text}$$'})")
        assert find(source, target).cells == [{"v": [text, None]}]


def test_a_connection_lost_during_a_copy_is_a_fault(new_database):
    database = filled(new_database("postgres"))
    with Comparison(mapping_of(database, database)) as comparison, pytest.raises(Fault) as raised:
        ending = "case when n = 300000 then pg_terminate_backend(pg_backend_pid()) and pg_sleep(9) is null end"
        comparison.session("source").fetch(f"select ({ending})::text from generate_series(1, 400000) n", ["varchar"])
    assert raised.value.category == "connection_refused"


@pytest.mark.parametrize("extension", ["parquet", "csv"])
@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("select id, v + (id = 50)::int as v from t", {"50": "changed"}),
        ("from t order by case id when 3 then 4 when 4 then 3 else id end", {}),
        ("from t order by id desc", {}),
        ("from t where id <> 998 union all select 1000, 0", {"998": "missing_in_target", "1000": "missing_in_source"}),
        ("from t union all select null, null where {parquet}", {None: "missing_in_source"}),
    ],
)
def test_files_are_walked_side_by_side_in_any_order(tmp_path, monkeypatch, extension, edit, expected):
    monkeypatch.setattr(direct, "_CELLS_PER_SLICE", 700)
    paths = [tmp_path / f"{name}.{extension}" for name in ("source", "target")]
    is_parquet = extension == "parquet"  # in a CSV file, a row of NULLs is a blank line
    with duckdb.connect() as local:
        local.execute("create table t as select range as id, 0 as v from range(1000)")
        for select, path in zip(("from t", edit.format(parquet=is_parquet)), paths, strict=True):
            local.execute(f"copy ({select}) to '{path}'")
    found = find(*({"path": str(path)} for path in paths), key=["id"])
    expected = {key: kind for key, kind in expected.items() if key or is_parquet}
    assert {key: kind for (key,), (kind, _) in found.by_key.items()} == expected
    assert found.proof.matches == (not expected)


@pytest.mark.parametrize("key", [["id"], []], ids=["keyed", "keyless"])
@pytest.mark.parametrize("arrives", [False, True])
def test_a_lost_row_that_changes_after_the_proof_is_still_found(new_database, key, arrives):
    rows = ", ".join(f"('k{number}', 0)" for number in range(1000))
    source, target = new_database("postgres"), new_database("mysql")
    for database in (source, target):
        database.run("create table t (id varchar(9) primary key, v int)", f"insert into t values {rows}")
    target.run("delete from t where id = 'k7'")
    with Comparison(mapping_of(source, target, key=key)) as comparison:
        plan = comparison.plan()
        failed = comparison.prove(plan)
        source.run("update t set v = 1 where id = 'k7'")
        target.run(*["insert into t values ('k7', 1)"] * arrives)
        counts = comparison.diff(plan, failed).counts
    assert counts.differing_rows == counts.missing_in_target == (not arrives)


@pytest.mark.parametrize("name", ["line", "n", "bucket", "total"])
def test_a_key_may_have_a_name_that_the_proof_uses(new_database, name):
    source, target = (filled(new_database(engine)) for engine in ("postgres", "mysql"))
    for database in (source, target):
        database.run(f"alter table t rename column id to {name}")
    found = find(source, target)
    assert (found.plan.chained, found.proof.matches) == (True, True)


def test_packed_totals_are_read_whatever_rows_a_hook_makes(new_database):
    source, target = (filled(new_database("postgres")) for _ in range(2))
    target.run("update t set v = 1 where id = 5")
    connect = partial(psycopg.connect, source.url, row_factory=dict_row, cursor_factory=psycopg.ClientCursor)
    hook = Endpoint("postgres", "hook", connect=connect)
    assert keys(find({"conn_id": "hook", "table": "t"}, target, resolver=lambda _: hook).differences) == [5]
