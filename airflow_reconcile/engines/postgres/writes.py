"""Each version of a PostgreSQL row names the transaction that wrote it, in `xmin`, which freezing leaves as it is."""

from collections.abc import Callable

from airflow_reconcile.engines.writes import Writes
from airflow_reconcile.values.types import NESTED, Column, Kind, Logical, Shape

_ONE_ROW = 2**112  # above any sum of digests, so that one aggregate both adds and counts, and tests each row once
# Citus, Greenplum and their like have a history, and pages, on each node.
IS_ONE_SERVER = """not exists (select from pg_class where relname in
    ('pg_dist_partition', 'gp_distribution_policy', 'pgxc_class', 'pg_yb_catalog_version'))"""
# A catalog row's own `xmin` is there so that a change counts even after it was undone. Recovery from a crash keeps the
# server's start time, but resets its statistics.
_MARK = """(
with recursive members(oid, link) as (
    select {table}::regclass::oid, ''
    union all select inhrelid, i.xmin::text from pg_inherits i join members on inhparent = members.oid)
select concat_ws(' ', pg_snapshot_xmin(pg_current_snapshot()), pg_snapshot_xmax(pg_current_snapshot()),
    encode(sha256(textsend(row(
        pg_postmaster_start_time(), (select stats_reset from pg_stat_bgwriter),
        (select oid from pg_database where datname = current_database()),
        array(select (oid, xmin) from pg_enum order by oid),
        array_agg(row(
            c.oid, link, c.xmin, n.xmin, pg_relation_filenode(c.oid),
            array(select (attnum, xmin) from pg_attribute where attrelid = c.oid and attnum > 0 order by attnum),
            array(select (indexrelid, xmin) from pg_index where indrelid = c.oid and indisunique order by indexrelid)
        )::text order by c.oid))::text)), 'hex'))
from members join pg_class c using (oid) join pg_namespace n on n.oid = c.relnamespace
having bool_and(
        (relkind = 'p' or relkind = 'r' and relam = (select oid from pg_am where amname = 'heap'))
        and not exists (select from pg_attribute where attrelid = c.oid and attgenerated = 'v'))
    and has_table_privilege({table}::regclass::oid, 'select')
    and (select stats_reset from pg_stat_bgwriter) is not null
    and {is_one_server})"""


class PostgresWrites(Writes):
    reach = 2**30  # `xmin` has 32 bits

    def __init__(self, literal: Callable[[str], str]) -> None:
        self._literal = literal

    def mark(self, table: str) -> str:
        return _MARK.format(table=self._literal(table), is_one_server=IS_ONE_SERVER)

    def since(self, position: int) -> str:
        # A frozen row from before a wraparound can have any age, and half of those are far below zero.
        return f"(age(xmin) <= (select age('{position % 2**32}'::xid)) and age(xmin) > -1000000)"

    def follows(self, column: Column) -> bool:
        if NESTED in column.traits:  # a composite type can gain and lose fields
            return Shape.ARRAY.value in column.traits and all(map(self.follows, column.members))
        if column.logical:
            return column.logical is not Logical.MONEY  # whose scale is a setting
        return column.kind is not Kind.OTHER  # such as `regclass`, which prints another object's name

    def share_since(self, table: str, position: int, share: float) -> str:
        return f"select avg({self.since(position)}::int) from {table} tablesample system ({share * 100:f})"

    def counting_total(self, digest: str, condition: str) -> str:
        return f"coalesce(sum({digest} + {_ONE_ROW}) filter (where {condition}), 0)"

    def count_in(self, total: str) -> str:
        return f"div({total} + {_ONE_ROW // 2}, {_ONE_ROW})"
