"""The conformance suite runs on the strict engine. Here is what it cannot show: the rejections, and empty values."""

import pytest

from airflow_reconcile import compare
from airflow_reconcile.model.results import Path
from tests.support.comparing import find, mapping_of
from tests.support.strict_engine import as_understood


@pytest.mark.parametrize(
    "sql",
    [
        "select a from t limit 1",
        "select a from t order by a offset 1 ",
        "select a, count(*) from t group by 1",
        "select substr(a, 1, 1) from t",
        "select (select count(*) from t)",
        "select * from (select count(*) from t) q",
        "select * from (select a from t order by a) q",
    ],
)
def test_it_rejects(sql):
    with pytest.raises(AssertionError):
        as_understood(sql)


def pair(new_database, columns, ours, theirs):
    databases = new_database("postgres"), new_database("strict")
    for database, rows in zip(databases, (ours, theirs), strict=True):
        database.run(f"create table t ({columns})", f"insert into t values {rows}")
    return databases


def test_an_empty_value_equals_its_null_and_no_neighbour_s(new_database):
    ours = "(1, '', '', '', ' '), (2, '', '', 'x', 'a'), (3, '', '', '', 'a'), (4, ' ', '', '', 'a')"
    theirs = (
        "(1, null, null, null, ' '), (2, null, 'x', null, 'a'), (3, null, null, null, ' '), (4, null, null, null, 'a')"
    )
    databases = pair(new_database, "id int primary key, v text, a bytea, b bytea, c char(2)", ours, theirs)
    found = find(*databases)
    assert (found.plan.target_path, found.plan.self_check_failed) == (Path.PORTABLE, ())
    assert found.by_key == {("2",): ("changed", ["a", "b"]), ("3",): ("changed", ["c"]), ("4",): ("changed", ["v"])}
    assert find(*(database.side(where="id = 1") for database in databases)).proof.matches


@pytest.mark.parametrize("key", [["id"], [], ["id", "v"]])
def test_empty_bytes_that_text_spells_out_are_null_too(new_database, key):
    source, target = new_database("strict"), new_database("postgres")
    source.run("create table t (id int, v text)", r"insert into t values (1, '\x'), (2, '\x'), (3, '\x')")
    target.run("create table t (id int, v bytea)", r"insert into t values (1, ''), (2, null), (3, '\x00')")
    counts = find(source, target, key=key).counts
    assert counts.changed_rows + counts.missing_in_target == 1


@pytest.mark.parametrize("key", [["id"], []])
def test_a_row_that_encodes_as_nothing_has_a_hash(new_database, key):
    databases = pair(new_database, "id int", "(1), (null)", "(1), (null)")
    assert find(*databases, key=key).proof.matches
    databases[0].run("delete from t where id is null")
    assert compare(mapping_of(*databases, key=key)).counts.missing_in_source == 1
