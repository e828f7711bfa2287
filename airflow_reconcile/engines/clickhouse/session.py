"""ClickHouse 23.8 and later, over HTTP through clickhouse-connect. Tables that merge rows are read as merged."""

from __future__ import annotations

import math
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import clickhouse_connect

from airflow_reconcile.engines.clickhouse import errors
from airflow_reconcile.engines.clickhouse.settings import ALIASES, PREFERRED, PRUNES_LATE, required
from airflow_reconcile.engines.clickhouse.sql import ClickHouseSql
from airflow_reconcile.engines.cursors import Rows
from airflow_reconcile.engines.driver_values import moment_text
from airflow_reconcile.engines.identity import full_name
from airflow_reconcile.engines.limits import Limit
from airflow_reconcile.engines.nested import split_type
from airflow_reconcile.engines.session import APPLICATION_NAME, CONNECT_TIMEOUT, Reading, arrow_schema, split_name
from airflow_reconcile.engines.warehouse import Warehouse
from airflow_reconcile.lazy import pa
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.table import Table
from airflow_reconcile.values.types import Column, Kind

_MERGING = "Replacing|Collapsing|Summing|Aggregating|Coalescing"
_OPAQUE = "identity(tuple({0}, rand())).1 as {0}"  # the server sees through any function of the column alone
_COLUMN = r"`[^`]+`|\b[^\W\d]\w*\b(?!\()"  # in an expression


class _Stored(NamedTuple):
    """The table that has a name's rows. That of a Distributed one is known only if this node has it too."""

    engine: str = ""
    sorting_key: str = ""
    facts: str = "0"  # the condition that finds its columns in the catalogue
    cluster: str | None = None
    sharding: str = ""

    @property
    def merges(self) -> bool:
        return bool(re.search(_MERGING, self.engine))


class ClickHouse(Warehouse):
    engine = "clickhouse"
    extra = "clickhouse"
    dialect: ClickHouseSql = ClickHouseSql()
    read_as_text = (Kind.TEXT, Kind.JSON, Kind.TIME, Kind.OTHER)
    _settings: dict[str, Any]  # `connect` finds which may be set
    _known: Mapping[str, Any]  # the server's, as the user has them

    def _client(self) -> Any:
        endpoint = self.endpoint
        if endpoint.connect:
            return endpoint.connect().cursor().client
        return clickhouse_connect.get_client(
            host=endpoint.host,
            port=endpoint.port or 0,
            username=endpoint.user or "default",
            password=endpoint.password or "",
            database=endpoint.database or "default",
            client_name=APPLICATION_NAME,
            **{"connect_timeout": CONNECT_TIMEOUT, "send_receive_timeout": self._seconds + 60, **endpoint.options},
        )

    @property
    def _seconds(self) -> int:
        return math.ceil(self.timeout.total_seconds())

    def connect(self) -> Any:
        client = self._client()
        known = self._known = client.server_settings
        free = {name for name, setting in known.items() if not setting.readonly}
        for name, value in required(known).items():
            if name not in free and (name not in known or known[name].value != value):
                client.close()
                raise Refusal(
                    Family.ENGINE_REQUIREMENT,
                    f"{self.endpoint.label} must be ClickHouse 23.8 or later, and let its user set `{name}`. "
                    "Give a read-only user readonly = 2 rather than 1.",
                )
        own_limit = Limit(float(known["max_execution_time"].value), "the user's own `max_execution_time`")
        self.time_limit = self.time_limit.or_lower(own_limit)
        wanted = {**required(known), "max_execution_time": math.ceil(self.time_limit.seconds), **PREFERRED}
        self._settings = {name: value for name, value in wanted.items() if name in free}
        return client

    @contextmanager
    def _statement(self, client: Any) -> Iterator[dict[str, Any]]:
        """The settings for one query, by whose id `kill` finds it."""
        query_id = self.running[id(client)] = f"{APPLICATION_NAME}-{uuid.uuid4()}"
        try:
            yield {**self._settings, "query_id": query_id}
        finally:
            del self.running[id(client)]

    @contextmanager
    def cursor(self, connection: Any, sql: str, streaming: bool) -> Iterator[Any]:
        # As bytes, because the driver hands over text that is not UTF-8 as its hexadecimal digits.
        formats = {"String": "bytes"} if streaming else {}
        with (
            self._statement(connection) as settings,
            connection.query_rows_stream(sql, settings=settings, query_formats=formats) as stream,
        ):
            yield Rows(stream, stream.source.column_names)  # the driver's own cursor buffers them all

    def batches(self, sql: str, types: Sequence[str]) -> Iterator[pa.RecordBatch]:
        schema = arrow_schema(types)
        with (
            self.connection() as client,
            self._statement(client) as settings,
            client.query_arrow_stream(sql, settings=settings) as stream,
        ):
            for batch in stream:
                try:
                    batch.validate(full=True)
                except pa.ArrowInvalid:
                    raise self._not_text() from None
                yield batch.cast(schema)
                self.raise_if_cancelled()

    def _not_text(self) -> Refusal:
        return Refusal(
            Family.DATA_ENCODING,
            f"{self.endpoint.label} holds a String that is not UTF-8. If it is binary, compare it through "
            r"`source_sql` or `target_sql`: concat('\\x', lower(hex(COLUMN))).",
        )

    def kill(self, connection: Any) -> None:
        query_id = self.running[id(connection)]
        with suppress(Exception), closing(self._client()) as other:
            other.command(f"kill query where query_id = {self.literal(query_id)} async")

    def diagnose(self, error: Exception) -> Diagnosis:
        return errors.diagnose(error, self.time_limit)

    def columns(self, select: str) -> tuple[Column, ...]:
        return tuple(
            self.dialect.column_of(name, native_type) for name, native_type, *_ in self.rows(f"describe ({select})")
        )

    def relation(self, table: Table) -> str:
        sql = super().relation(table)
        return self._as_users_read(sql) if table.query else sql

    def table_sql(self, name: str) -> str:
        parts = split_name(name)
        return self._described.get(tuple(parts)) or self._readable(parts, self._stored(parts))

    @cached_property
    def _described(self) -> dict[tuple[str, ...], str]:
        return {}

    def _readable(self, name: Sequence[str], stored: _Stored) -> str:
        sql = self.qualified(name)
        if stored.engine == "View":
            return self._as_users_read(sql)
        if not stored.merges or PRUNES_LATE in self._known:
            return sql
        # A filter on these would rule out the partition that has a row's last version, and not those of its old ones.
        moving = (
            f"select name from system.columns where {stored.facts} and is_in_partition_key and not is_in_sorting_key"
        )
        hidden = ", ".join(_OPAQUE.format(self.quote(each)) for (each,) in self.rows(moving))
        return f"(select * replace ({hidden}) from {sql})" if hidden else sql

    def _as_users_read(self, sql: str) -> str:
        """In their own SQL, an alias hides the column of its name."""
        with self.connection():
            return f"(select * from {sql} settings {ALIASES} = {int(self._known[ALIASES].value)})"

    def _stored(self, name: Sequence[str]) -> _Stored:
        def find(database: str, table: str) -> tuple[_Stored, str]:
            where = f"database = {database} and name = {table}"
            rows = self.rows(f"select engine, sorting_key, engine_full from system.tables where {where}")
            [(engine, order, definition)] = rows or [("", "", "")]
            return _Stored(engine, order, f"database = {database} and table = {table}"), definition

        stored, definition = find(
            self.literal(name[-2]) if len(name) > 1 else "currentDatabase()", self.literal(name[-1])
        )
        if stored.engine != "Distributed":
            return stored
        cluster, database, table, sharding, *_ = (*split_type(definition)[1], "")
        return find(database, table)[0]._replace(cluster=cluster, sharding=sharding)

    def describe(self, name: Sequence[str]) -> Schema:
        stored = self._stored(name)
        sql = self._described[tuple(name)] = self._readable(name, stored)
        columns = self.columns_of(sql)
        if stored.cluster and stored.merges:
            self._refuse_scattered_versions(name, stored)
        parts = tuple(part.strip("`") for part in stored.sorting_key.split(", "))
        plain = {column.name for column in columns}.issuperset(parts) and not stored.cluster
        # Only where rows replace each other is the sorting key what names a row. Even there it is no constraint.
        return Schema(columns, primary_key=parts if plain and "Replacing" in stored.engine else ())

    def _refuse_scattered_versions(self, name: Sequence[str], stored: _Stored) -> None:
        """FINAL merges on each shard alone, so a row's versions must all be sent to one."""
        shards = f"select uniq(shard_num) from system.clusters where cluster = {stored.cluster}"
        used = set(re.findall(_COLUMN, stored.sharding))
        if not (used and used <= set(re.findall(_COLUMN, stored.sorting_key))) and self.rows(shards)[0][0] > 1:
            raise Refusal(
                Family.ENGINE_REQUIREMENT,
                f"{self.qualified(name)} is not sharded by its sorting key, so a row may have a final version on "
                "each shard. Compare a `query` that picks one, as with `limit 1 by`.",
            )

    def tables(self, schema: str | None = None) -> list[str]:
        database = self.literal(schema) if schema else "currentDatabase()"
        where = f"database = {database} and engine not like '%View' and name not like '.inner%'"
        return [name for (name,) in self.rows(f"select name from system.tables where {where} order by name")]

    def identity(self, table: Table) -> object:
        [(*server, database)] = self.rows("select serverUUID(), hostName(), currentDatabase()")
        name = full_name(table.table, database)
        return server, name, self.rows(f"select uuid from system.databases where name = {self.literal(name[0] or '')}")

    def reading(self, column: Column, sql: str) -> Reading:
        if column.kind is Kind.INSTANT:
            scale = column.scale or 0
            ticks = f"reinterpretAsInt64({sql})" if scale else f"toInt64({sql})"
            return ticks, partial(moment_text, scale=scale)
        if column.kind in self.read_as_text:
            return self.dialect.text(column, sql), self._decoded
        return sql, None

    def _decoded(self, value: bytes) -> str:
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise self._not_text() from None
