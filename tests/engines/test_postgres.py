"""What a PostgreSQL catalogue says, and does not promise."""

from tests.support.comparing import find


def test_a_childs_null_key_is_in_some_partition(new_database):
    source, target = new_database("postgres"), new_database("postgres")
    for side in source, target:
        side.run("create table t (id int primary key)", "insert into t select generate_series(1, 3000)", "analyze")
    target.run(
        "create table child () inherits (t)",
        "alter table child alter id drop not null",
        "insert into child values (null)",
    )
    assert find(source, target, partitions=2).by_key == {(None,): ("missing_in_source", [])}


def test_a_foreign_partitions_null_key_is_read(new_database):
    source, target = new_database("postgres"), new_database("postgres")
    for side in source, target:
        side.run(
            "create table t (id int not null) partition by list (id)",
            "create table rest partition of t default",
            "insert into t select generate_series(1, 3000)",
            "analyze",
        )
    target.run(
        "create extension file_fdw",
        "create server files foreign data wrapper file_fdw",
        "create table nulls partition of t for values in (null) partition by list (id)",
        "create foreign table far partition of nulls default server files options (program 'echo', format 'csv')",
    )
    assert find(source, target, key=["id"], partitions=2).by_key == {(None,): ("missing_in_source", [])}


def test_a_database_that_quotes_every_name(new_database):
    source, target = new_database("postgres"), new_database("postgres")
    for side, number in (source, 1), (target, 2):
        side.run(f"create table t as select 1 as id, array['{number}'::jsonb] as documents")
    target.run(f"alter database {target.name} set quote_all_identifiers = on")
    assert find(source, target, key=["id"]).by_key == {("1",): ("changed", ["documents"])}
