"""Any other DB-API connection. Its rows take the reference path, and none of its formatting is trusted."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import sqlalchemy

from airflow_reconcile.engines import arrow_values
from airflow_reconcile.engines.dialect import Dialect
from airflow_reconcile.engines.driver_values import canonical_text, documents_text, dynamic_value
from airflow_reconcile.engines.generic.drivers import MYSQL_LOSSY, arrow_result, open_cursor, reads_arrow, speaks_mysql
from airflow_reconcile.engines.generic.errors import DENIED, diagnose
from airflow_reconcile.engines.generic.sql import GenericSql
from airflow_reconcile.engines.generic.types import UNKNOWN, column_of, misfit, type_name
from airflow_reconcile.engines.limits import within_time_limit
from airflow_reconcile.engines.session import Field, Loaded, Reading, Session
from airflow_reconcile.engines.statements import numbered
from airflow_reconcile.engines.storage_classes import DYNAMIC_TYPE, dynamic_array
from airflow_reconcile.lazy import pa, sqlglot
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.errors import Family, Fault, Refusal
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.table import Table
from airflow_reconcile.values.types import ALIASED, MOMENTS, Column, Kind, Shape, fetched_as_text

# Airflow's connection types and SQLAlchemy's schemes, where sqlglot has another name for them.
_GRAMMARS = {"cockroachdb": "postgres", "mssql": "tsql", "awsathena": "athena", "hiveserver2": "hive"}
_CURRENT_SCHEMA = ("current_schema()", "schema_name()", "database()", "current_schema")


class Generic(Session):
    engine = "generic"
    _reads_arrow = _speaks_mysql = False  # known once any columns have been described

    @cached_property
    def dialect(self) -> Dialect:  # type: ignore[override]
        name = _GRAMMARS.get(self.endpoint.engine, self.endpoint.engine)
        if known := sqlglot.Dialect.get(name):
            return GenericSql(name, (known.IDENTIFIER_START, known.IDENTIFIER_END))
        return GenericSql(None, "``" if not self._quotes_names('"') and self._quotes_names("`") else '""')

    def _quotes_names(self, mark: str) -> bool:
        """Some databases read a name in double quotes as a string, which would stand in for every value."""
        return self._optional(f"select {mark}a b{mark} from (select 1 as {mark}a b{mark}) q")[0] == [(1,)]

    def _optional(self, sql: str) -> tuple[list[tuple[Any, ...]], str]:
        """The rows of a query that the database may not understand, or else why there are none."""
        with self.connection():  # a failure to connect is never taken for that
            pass
        try:
            return self.rows(sql), ""
        except (Refusal, Fault) as error:
            if isinstance(error, Fault) and error.transient:
                raise
            return [], error.message

    def connect(self) -> Any:
        if self.endpoint.connect:
            return self.endpoint.connect()
        if not self.endpoint.url:
            raise Refusal(
                Family.ENGINE_REQUIREMENT,
                f"The {self.endpoint.label} is of type '{self.endpoint.engine}', for which no SQL hook is installed. "
                "Install its Airflow provider.",
            )
        try:
            pooled = sqlalchemy.create_engine(self.endpoint.url, poolclass=sqlalchemy.NullPool).raw_connection()
        except sqlalchemy.exc.NoSuchModuleError:
            raise ImportError(f"SQLAlchemy has no dialect named '{self.endpoint.engine}'") from None
        pooled.detach()
        return pooled.dbapi_connection

    @contextmanager
    def cursor(self, connection: Any, sql: str, streaming: bool) -> Iterator[Any]:
        cursor = self.running[id(connection)] = open_cursor(connection, streaming)
        try:
            with within_time_limit(self, connection):
                cursor.execute(sql)
                yield cursor
                with suppress(Exception):  # CockroachDB 24.3 cannot in a read-only transaction, whose end closes it
                    cursor.close()
        finally:
            del self.running[id(connection)]
        with suppress(Exception):  # not every database has transactions
            connection.rollback()  # nothing is kept, and the next query sees a new snapshot

    def kill(self, connection: Any) -> None:
        for owner in (self.running.get(id(connection)), connection):
            for name in ("cancel", "adbc_cancel", "interrupt"):
                if hasattr(owner, name):
                    getattr(owner, name)()
                    return

    def diagnose(self, error: Exception) -> Diagnosis:
        return diagnose(error)

    def columns(self, select: str) -> tuple[Column, ...]:
        return self._columns(self.dialect.derived(select, "described"), {})

    def _columns(self, relation: str, catalogued: dict[str, tuple[str, int | None]]) -> tuple[Column, ...]:
        empty = self.dialect.select(["*"], relation, ["1 = 0"])
        with self.connection() as connection, self.cursor(connection, empty, False) as cursor:
            description, self._reads_arrow = list(cursor.description), reads_arrow(cursor)
            self._speaks_mysql = speaks_mysql(connection)
            arrow_types = arrow_result(cursor)[0].types if self._reads_arrow else None
        columns = []
        for place, described in enumerate(description):
            name, code, scale = described[0], described[1], described[5]
            native_type = type_name(described)
            if native_type is None:
                native_type, scale = catalogued.get(name, (code.__name__ if isinstance(code, type) else None, scale))
            lossy = MYSQL_LOSSY.get(code) if self._speaks_mysql else None
            column = column_of(name, native_type or lossy, scale)
            column = replace(column, kind=Kind.FLOAT32) if lossy == "float" else column
            columns.append(self._by_arrow(column, arrow_types[place]) if arrow_types else column)
        return tuple(columns)

    def _by_arrow(self, column: Column, kind: pa.DataType) -> Column:
        """The Arrow type decides, unless it is text that carries another type."""
        if isinstance(kind, pa.OpaqueType):
            return column_of(column.name, kind.type_name)
        held = arrow_values.column_held(self.workspace, column.name, kind)
        if held.kind is Kind.TEXT and column.kind is not Kind.DYNAMIC:
            return replace(column, scale=None)
        traits = held.traits | {ALIASED} if held.members else held.traits
        return replace(column, kind=held.kind, scale=None, traits=traits, members=held.members)

    def schema(self, table: Table) -> Schema:
        return super().schema(table) if table.table else _judged(self._columns(self.relation(table), {}), "")

    def describe(self, name: Sequence[str]) -> Schema:
        where = f"table_name = {self.literal(name[-1])}"
        where += f" and table_schema = {self.literal(name[-2])}" if len(name) > 1 else ""
        rows, failure = self._optional(
            "select table_schema, column_name, data_type, datetime_precision "
            f"from information_schema.columns where {where}"
        )
        homes: dict[str, dict[str, tuple[str, int | None]]] = defaultdict(dict)
        for home, column, native_type, scale in rows:
            homes[home][column] = (native_type, scale)
        home = next(iter(homes)) if len(homes) == 1 else self._current_schema() if homes else None
        schema = _judged(self._columns(self.qualified(name), homes.get(home or "", {})), failure)
        key = self._primary_key(name[-1], home) if home else ()
        is_visible = {column.name for column in schema.columns}.issuperset(key)  # CockroachDB's own `rowid` is not
        return replace(schema, primary_key=key) if is_visible else schema

    def _current_schema(self) -> str | None:
        answers = (self._optional(f"select {call}")[0] for call in _CURRENT_SCHEMA)
        return next((rows[0][0] for rows in answers if rows), None)

    def _primary_key(self, table: str, home: str) -> tuple[str, ...]:
        """The standard hides a constraint's type from a user who may only read, so its usual name serves too."""
        own = f"table_schema = {self.literal(home)} and table_name = {self.literal(table)}"
        typed = f"from information_schema.table_constraints where {own} and constraint_type = 'PRIMARY KEY'"
        named = [name for (name,) in self._optional(f"select constraint_name {typed}")[0]]
        rows, _ = self._optional(
            f"select column_name from information_schema.key_column_usage where {own} "
            f"and constraint_name in ({', '.join(map(self.literal, named or ['PRIMARY', f'{table}_pkey']))}) "
            "order by ordinal_position"
        )
        return tuple(name for (name,) in rows)

    def tables(self, schema: str | None = None) -> list[str]:
        home = schema or self._current_schema()
        where = f"table_schema = {self.literal(home)}" if home else "lower(table_schema) <> 'information_schema'"
        select = f"select distinct table_name from information_schema.tables where {where} and table_type <> 'VIEW'"
        rows, failure = self._optional(select)
        if failure:
            raise Refusal(Family.SCHEMA_UNAVAILABLE, f"The tables cannot be listed, so name each. {failure}")
        return sorted(name for (name,) in rows)

    def reduced_fidelity(self, table: Table, columns: Sequence[Column]) -> list[tuple[str, str, str]]:
        reader = f"the {self.endpoint.engine} driver, which keeps microseconds"
        cure = "Cast the column to text with `source_sql` or `target_sql`."
        return [(column.name, reader, cure) for column in columns if (column.scale or 0) > 6]

    def reading(self, column: Column, sql: str) -> Reading:
        if self._speaks_mysql and column.kind in (Kind.FLOAT32, *MOMENTS):
            return f"{sql} + 0e0" if column.kind is Kind.FLOAT32 else f"cast({sql} as char)", None
        return sql, None

    def load(self, fields: Sequence[Field], relation: str, where: Sequence[str] = ()) -> Loaded:
        columns = [column for column, _ in fields]
        select = self.dialect.select(numbered([self.reading(*field)[0] for field in fields]), relation, where)
        batches = self._batches(select, columns)
        table = self.receive(batches, [DYNAMIC_TYPE if each.kind is Kind.DYNAMIC else "varchar" for each in columns])
        return table, tuple(each if each.kind is Kind.DYNAMIC else fetched_as_text(each) for each in columns)

    def _batches(self, sql: str, columns: Sequence[Column]) -> Iterator[pa.RecordBatch]:
        names = [f"r{place}" for place in range(len(columns))]
        if not self._reads_arrow:
            for chunk in self.chunks(sql):
                yield pa.record_batch(list(map(self._from_values, columns, zip(*chunk, strict=True))), names=names)
            return
        with self.connection() as connection, self.cursor(connection, sql, True) as cursor:
            schema, batches = arrow_result(cursor)
            held = [arrow_values.column_held(self.workspace, "", field.type) for field in schema]
            for batch in batches:
                yield pa.record_batch(list(map(self._from_arrow, columns, held, batch.columns)), names=names)
                self.raise_if_cancelled()

    def _from_arrow(self, column: Column, held: Column, array: pa.Array) -> pa.Array:
        if arrow_values.has_finer_intervals(array):
            raise self._inexact(column, "intervals with nanoseconds")
        if held.kind is column.kind and not arrow_values.is_too_wide(array.type):
            return arrow_values.texts(self.workspace, held, array)
        return self._from_values(column, array.to_pylist())

    def _from_values(self, column: Column, values: Sequence[Any]) -> pa.Array:
        kind = column.kind
        if kind is Kind.DYNAMIC:
            return dynamic_array([dynamic_value(value) for value in values])
        for value in values:
            if value is not None and (given_as := misfit(value, kind)):
                raise self._inexact(column, given_as)
        has_documents = (
            column.shape is Shape.ARRAY and not self._reads_arrow and column.members[0].type in ("json", "jsonb")
        )
        text = documents_text if has_documents else partial(canonical_text, kind=kind)
        return pa.array([None if value is None else text(value) for value in values], pa.string())

    def _inexact(self, column: Column, given_as: str) -> Refusal:
        return Refusal(
            Family.ENGINE_REQUIREMENT,
            f"The driver of {self.endpoint.label} gives column '{column.name}' ({column.type}) as {given_as}, "
            "which we may not read as its exact value. Cast it to text with `source_sql` or `target_sql`.",
        )


def _judged(columns: tuple[Column, ...], failure: str) -> Schema:
    """`failure` is why the catalogue could not be read, if it could not."""
    if all(column.type != UNKNOWN for column in columns):
        return Schema(columns)
    if re.search(DENIED, failure.lower()):
        return Schema(columns, unverified="failed", unverified_why=failure)
    why = "Neither the driver nor a catalogue names the columns' types, so each value goes by its own."
    return Schema(columns, unverified="unsupported", unverified_why=why)
