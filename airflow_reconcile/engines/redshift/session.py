"""Redshift, through redshift_connector."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any

import redshift_connector

from airflow_reconcile.engines.dialect import UNPRINTABLE
from airflow_reconcile.engines.redshift import errors
from airflow_reconcile.engines.redshift.sql import RedshiftSql
from airflow_reconcile.engines.session import APPLICATION_NAME, Reading
from airflow_reconcile.engines.warehouse import Warehouse
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.values.types import MOMENTS, Column, Kind

_VARBYTE = 6551
_LONGEST_PRINTED = 32_766  # bytes, whose digits fill a VARCHAR
_TYPES = {
    16: ("boolean", Kind.BOOLEAN),
    **{oid: (name, Kind.INTEGER) for oid, name in ((20, "bigint"), (21, "smallint"), (23, "integer"))},
    **dict.fromkeys((19, 25, 705, 1043), ("varchar", Kind.TEXT)),
    700: ("real", Kind.FLOAT32),
    701: ("double precision", Kind.FLOAT64),
    1042: ("char", Kind.TEXT),
    1082: ("date", Kind.DATE),
    1083: ("time", Kind.TIME),
    1114: ("timestamp", Kind.TIMESTAMP),
    1184: ("timestamptz", Kind.INSTANT),
    **dict.fromkeys((1186, 1188, 1190), ("interval", Kind.INTERVAL)),
    1266: ("timetz", Kind.OTHER),
    1700: ("numeric", Kind.DECIMAL),
    4000: ("super", Kind.JSON),
    _VARBYTE: ("varbyte", Kind.BINARY),
}
# Not from `pg_constraint`, whose list of columns needs array functions, which Redshift does not support.
_PRIMARY_KEY = """
select a.attname from pg_index i join pg_attribute a on a.attrelid = i.indexrelid
join pg_class t on t.oid = i.indrelid join pg_namespace n on n.oid = t.relnamespace
where i.indisprimary and a.attnum > 0 and t.relname = {table} and n.nspname = {schema} order by a.attnum"""
_MOST_FETCHED = 1000  # on a single node


class _Pages:
    """The rows of a declared cursor. The driver itself would hold a whole result."""

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor

    def fetchmany(self, size: int) -> Any:
        return self._cursor.execute(f"fetch forward {min(size, _MOST_FETCHED)} from reconcile_rows").fetchall()


class Redshift(Warehouse):
    engine = "redshift"
    extra = "redshift"
    dialect = RedshiftSql()
    version_sql = "split_part(version(), 'Redshift ', 2)"
    server_names = ("current_namespace",)
    default_names = ("current_database()", "current_schema()")

    def _open(self) -> Any:
        endpoint = self.endpoint
        if endpoint.connect:
            connection = endpoint.connect()
        else:
            connection = redshift_connector.connect(**{"application_name": APPLICATION_NAME} | endpoint.arguments())
        connection.autocommit = True
        connection.max_prepared_statements = 0  # or a FETCH would be read by the columns of an earlier one
        form, _ = connection.redshift_types[_VARBYTE]  # which it would decode as UTF-8
        connection.redshift_types[_VARBYTE] = form, lambda data, start, size: bytes(data[start : start + size])
        return connection

    def connect(self) -> Any:
        connection, timeout = self._open(), self.time_limit.milliseconds
        with closing(connection.cursor()) as cursor:
            for setting in ("timezone to 'UTC'", "datestyle to 'ISO, MDY'", f"statement_timeout to {timeout}"):
                cursor.execute(f"set {setting}")
            [[connection.reconcile_id]] = cursor.execute("select pg_backend_pid()").fetchall()
        return connection

    @contextmanager
    def cursor(self, connection: Any, sql: str, streaming: bool) -> Iterator[Any]:
        cursor = connection.cursor().execute("begin read only")
        cursor.execute(f"declare reconcile_rows cursor for {sql}" if streaming else sql)
        yield _Pages(cursor) if streaming else cursor
        connection.cursor().execute("rollback")

    def kill(self, connection: Any) -> None:
        """A cancel may not stop a query that is inside a transaction."""
        with closing(self._open()) as other:
            other.cursor().execute(f"select pg_terminate_backend({int(connection.reconcile_id)})")

    def diagnose(self, error: Exception) -> Diagnosis:
        return errors.diagnose(error, self.time_limit)

    def columns(self, select: str) -> tuple[Column, ...]:
        with self.described(select) as cursor:
            return tuple(map(self.column, cursor.ps["row_desc"]))  # `description` has no sizes

    def column(self, described: Any) -> Column:
        name, oid, size = described["label"].decode(), described["type_oid"], described["type_modifier"] - 4
        native_type, kind = _TYPES.get(oid, (f"type {oid}", Kind.OTHER))
        if kind is Kind.DECIMAL and size >= 0:
            return Column(name, f"numeric({size >> 16},{size & 0xFFFF})", kind, scale=size & 0xFFFF)
        if kind is Kind.BINARY:
            traits = frozenset([UNPRINTABLE] * (not 0 < size <= _LONGEST_PRINTED))
            return Column(name, f"varbyte({size})" if size > 0 else native_type, kind, traits=traits)
        return Column(name, native_type, kind, padded=native_type == "char")

    def describe(self, name: Sequence[str]) -> Schema:
        columns, folded = self.columns_of(self.qualified(name)), [self.literal(part.lower()) for part in name]
        schema = folded[-2] if len(name) > 1 else self.current_schema
        rows = self.rows(_PRIMARY_KEY.format(table=folded[-1], schema=schema)) if len(name) < 3 else []
        # It does not enforce the key, so duplicates are still looked for.
        return Schema(columns, tuple(column for (column,) in rows))

    def reading(self, column: Column, sql: str) -> Reading:
        """The driver rounds decimals to 28 digits and times through a float, and clamps a date to Python's years."""
        if column.kind in (*MOMENTS, Kind.DECIMAL, Kind.TIME, Kind.INTERVAL) or column.type == "timetz":
            return self.dialect.cast_text(sql), None
        if column.kind is Kind.BINARY and self._sends_digits:
            return sql, lambda digits: bytes.fromhex(digits.decode())
        return super().reading(column, sql)

    @cached_property
    def _sends_digits(self) -> bool:
        """Whether a VARBYTE comes in hexadecimal, which turns on the protocol that the server agreed to."""
        return self.rows("select from_hex('ff')") != [(b"\xff",)]
