"""PostgreSQL 13 and later, through psycopg 3."""

from __future__ import annotations

import math
import selectors
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import psycopg
from psycopg.rows import tuple_row

from airflow_reconcile.engines.endpoint import Endpoint
from airflow_reconcile.engines.limits import Limit, past_locks
from airflow_reconcile.engines.postgres import ages, catalogue, errors
from airflow_reconcile.engines.postgres.pages import BY_PAGES
from airflow_reconcile.engines.postgres.sql import BY_INDEX, GROUPS, OUTPUT_SETTINGS, PostgresSql
from airflow_reconcile.engines.session import (
    APPLICATION_NAME,
    BATCH_BYTES,
    CONNECT_TIMEOUT,
    OldRows,
    Reading,
    Session,
    arrow_schema,
)
from airflow_reconcile.lazy import np, pa, pa_csv, pc
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.table import Table
from airflow_reconcile.values.types import MOMENTS, Column, Kind

T = TypeVar("T")
_PACKING = {"bigint": "string_agg(int8send({}), '')", "varchar": "textsend(string_agg(coalesce({}, ''), ','))"}
_OTHER_SCANS = "enable_seqscan", "enable_indexscan", "enable_bitmapscan"
# A query or a view shows each user other rows wherever a policy applies. For a table, that is refused anyway.
_IDENTITY = """
select current_database(), {name}::text,
       case when exists (select from pg_policy) and not exists (select from pg_class where oid = {oid}
            and relkind in ('r', 'p')) then current_user end"""


def connect(endpoint: Endpoint) -> Any:
    """A connection with no settings of ours."""
    if endpoint.connect:
        connection = endpoint.connect()
        if not isinstance(connection, psycopg.Connection):
            connection.close()
            raise ImportError("psycopg 3 is needed, and the hook used another driver")
        return connection
    fields = {"host": endpoint.host, "port": endpoint.port, "user": endpoint.user, "password": endpoint.password}
    return psycopg.connect(
        **{**fields, "dbname": endpoint.database, "connect_timeout": CONNECT_TIMEOUT, **endpoint.options}
    )


def own_limits(connection: Any) -> tuple[Limit, Limit]:
    """The timeouts for a statement and for a lock that a new connection comes with."""
    owners = {
        "user": "role",
        "database user": "role",
        "database": "database",
        "client": "connection",
        "session": "connection",
    }
    found = psycopg.Cursor(connection, row_factory=tuple_row).execute(
        "select name, setting, source from pg_settings where name in ('statement_timeout', 'lock_timeout') order by 1"
    )
    lock, statement = (
        Limit(int(value) / 1000, f"the {owners.get(source, 'server')}'s own `{name}`") for name, value, source in found
    )
    return statement, lock


def milliseconds(seconds: float) -> int:
    return min(math.ceil(seconds * 1000), 2**31 - 1)


def session_settings(time_limit: Limit) -> dict[str, str | int]:
    """Reading and repairing share these, so that both print a value the same way."""
    return {
        "application_name": APPLICATION_NAME,
        "statement_timeout": milliseconds(time_limit.seconds),
        **OUTPUT_SETTINGS,
        "quote_all_identifiers": "off",  # or the catalogue spells the types otherwise
        "jit": "off",
    }


class Postgres(Session):
    engine = "postgres"
    extra = "postgres"
    dialect = PostgresSql()
    _row_security = "on"

    def connect(self) -> Any:
        connection = (self.endpoint.spares and self.endpoint.spares.take()) or connect(self.endpoint)
        connection.autocommit = True
        connection.prepare_threshold = None
        if scheme := _lookalike(connection.info):
            connection.close()
            cure = f"Give it the URL scheme or connection type `{scheme}`."
            raise Refusal(Family.ENGINE_REQUIREMENT, f"{self.endpoint.label} only speaks PostgreSQL's protocol. {cure}")
        if connection.info.server_version < 130000:
            connection.close()
            raise Refusal(Family.ENGINE_REQUIREMENT, f"{self.endpoint.label} must be PostgreSQL 13 or later.")
        self.dialect = PostgresSql(
            connection.info.parameter_status("server_encoding"), connection.info.server_version // 10000
        )
        time_limit, self.lock_limit = own_limits(connection)
        self.time_limit = self.time_limit.or_lower(time_limit)
        return connection

    def close(self) -> None:
        """A connection keeps no setting of ours. One that was cancelled may yet get the signal."""
        if self.endpoint.spares and not self._cancelled:
            with self._lock:
                self.endpoint.spares.keep(self._idle)
                self._idle = []
        super().close()

    @contextmanager
    def _transaction(self, connection: Any, sql: str, start: Callable[[], T]) -> Iterator[T]:
        """Starts the statement in it. Settings are local, so that a pooler can neither lose nor leak them."""
        settings = session_settings(self.time_limit) | {"cursor_tuple_fraction": 1, "row_security": self._row_security}
        if groups := GROUPS.search(sql):  # or it expects a group for each row, and sorts whole rows
            kilobytes = min(max(int(groups[1]) // 3, 4096), 49152)  # any more only spreads them over more pages
            settings |= {"enable_sort": "off", "parallel_tuple_cost": 0, "work_mem": kilobytes}
        if BY_INDEX in sql:  # it would scan the table for each batch of keys, not knowing how many more there are
            settings["enable_seqscan"] = "off"
        if BY_PAGES in sql:
            settings |= {"enable_tidscan": "on"} | dict.fromkeys(_OTHER_SCANS, "off")
        if connection.info.server_version >= 140000:
            settings["client_connection_check_interval"] = 2000  # a killed worker's scan ends too
        begin = "begin read only; " + "".join(f"set local {name} = '{value}'; " for name, value in settings.items())

        def attempt(lock_seconds: float) -> T:
            connection.execute(f"{begin}set local lock_timeout = {milliseconds(lock_seconds)}")
            try:
                return start()
            except Exception as error:
                if self.is_lock_timeout(error):
                    connection.execute("rollback")
                raise

        yield past_locks(self, attempt)
        connection.execute("rollback")

    @contextmanager
    def cursor(self, connection: Any, sql: str, streaming: bool) -> Iterator[Any]:
        cursor = (
            psycopg.ServerCursor(connection, "rows", row_factory=tuple_row)
            if streaming
            else psycopg.Cursor(connection, row_factory=tuple_row)
        )
        with cursor, self._transaction(connection, sql, partial(cursor.execute, sql.encode())):
            yield cursor

    def packed_row(self, sql: str) -> tuple[Any, ...]:
        with self.connection() as connection:
            cursor = psycopg.Cursor(connection, row_factory=tuple_row)  # a hook may have chosen other kinds
            start = partial(cursor.execute, sql.encode(), binary=True)  # text would double the bytes
            with self._transaction(connection, sql, start):
                return self.metered(cursor.fetchall())[0]

    def packed_rows(self, sql: str) -> Iterator[tuple[Any, ...]]:
        with self.connection() as connection:
            cursor = psycopg.ServerCursor(connection, "packed", row_factory=tuple_row)
            with self._transaction(connection, sql, partial(cursor.execute, sql.encode(), binary=True)), cursor:
                while rows := cursor.fetchmany(1):
                    yield self.metered(rows)[0]
                    self.raise_if_cancelled()

    def batches(self, sql: str, types: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """COPY makes no Python object of each cell, and unlike a cursor it may use parallel workers.

        Every value is quoted, so that only NULL is empty, and no first value passes for a byte order mark.
        """
        schema = arrow_schema(types)
        parsing = pa_csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
        converting = pa_csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
        )
        with self.connection() as connection, self._transaction(connection, sql, partial(_start_copy, connection, sql)):
            for lines in _copied_lines(connection):
                self.raise_if_cancelled()
                reading = pa_csv.ReadOptions(use_threads=False, block_size=len(lines) + 1, column_names=schema.names)
                yield from pa_csv.read_csv(pa.py_buffer(lines), reading, parsing, converting).to_batches()

    def fetch_short(self, sql: str, types: Sequence[str], into: str) -> None:
        """Each column as one value, since handing over a row takes longer than reading it."""
        names = arrow_schema(types).names
        packing = (_PACKING[kind].format(name) for name, kind in zip(names, types, strict=True))
        count, *packed = self.packed_row(f"select count(*), {', '.join(packing)} from ({sql}\n) short_rows")
        columns = [_unpacked(kind, each or b"") for kind, each in zip(types, packed, strict=True)]
        if count and any(len(column) != count for column in columns):  # as where a hash is NULL
            self.fetch(sql, types, into)
        elif count:
            self.usage.update(rows=count - 1)
            self.workspace.append(into, pa.record_batch(columns, names))

    def kill(self, connection: Any) -> None:
        connection.cancel_safe(timeout=5)

    def diagnose(self, error: Exception) -> Diagnosis:
        return errors.diagnose(error, self.time_limit)

    def is_lock_timeout(self, error: Exception) -> bool:
        return getattr(error, "sqlstate", None) == errors.LOCK_TIMEOUT

    def relation(self, table: Table) -> str:
        # Off makes a policy an error. Left on, it would hide rows from the proof, unless the user's query means it to.
        self._row_security = "on" if table.query else "off"
        return super().relation(table)

    def columns(self, select: str) -> tuple[Column, ...]:
        return catalogue.columns_of_query(self, select)

    def describe(self, name: Sequence[str]) -> Schema:
        return catalogue.describe(self, name)

    def reading(self, column: Column, sql: str) -> Reading:
        # Left to itself, the driver takes a month for thirty days, and rounds the numbers in a document.
        if column.kind in (*MOMENTS, Kind.TIME):  # of which it has only Python's years and hours
            return f"{sql}{'::timestamp' * (column.kind is Kind.INSTANT)}::text", None
        if column.kind in (Kind.DECIMAL, Kind.INTERVAL):
            return f"{sql}{'::numeric' * (column.kind is Kind.DECIMAL)}::text", None
        return self.dialect.text(column, sql) if column.kind in (Kind.JSON, Kind.OTHER) else sql, None

    def old_rows(self, table: str) -> OldRows | None:
        return ages.old_rows(self, table)

    def identity(self, table: Table) -> object:
        """A standby or a clone has the system identifier and the object ids of its original, but not its start time."""
        return self.rows("select pg_postmaster_start_time()::text"), self.identity_in_server(table)

    def identity_in_server(self, table: Table) -> list[Any]:
        oid = f"to_regclass({self.literal(self.table_sql(table.table))})::oid" if table.table else "null::oid"
        return self.rows(_IDENTITY.format(name=oid if table.table else "current_schemas(false)", oid=oid))

    def tables(self, schema: str | None = None) -> list[str]:
        rows = self.rows(
            "select relname from pg_class c join pg_namespace n on n.oid = c.relnamespace "
            f"where nspname = {self.literal(schema) if schema else 'current_schema()'} "
            "and relkind in ('r', 'p', 'f') and not relispartition order by 1"
        )
        return [name for (name,) in rows]


def _lookalike(server: Any) -> str | None:
    if server.parameter_status("crdb_version"):
        return "cockroachdb"
    return "redshift" if server.server_version == 80002 else None


def _unpacked(kind: str, packed: bytes) -> pa.Array:
    if kind == "bigint":
        return pa.array(np.frombuffer(packed, ">i8").astype(np.int64))
    texts = pc.split_pattern(pa.array([packed], pa.binary()), b",").flatten().cast(pa.string())
    return pc.if_else(pc.equal(texts, ""), pa.scalar(None, pa.string()), texts)


def _start_copy(connection: Any, sql: str) -> None:
    result = connection.pgconn.exec_(f"copy ({sql}\n) to stdout (format csv, force_quote *)".encode())
    if result.status != psycopg.pq.ExecStatus.COPY_OUT:
        raise psycopg.errors.error_from_result(result)


def _copied_lines(connection: Any) -> Iterator[bytearray]:
    """Whole rows, a batch at a time, straight from libpq: psycopg's own reader takes five times as long for each."""
    libpq, lines = connection.pgconn, bytearray()
    readable = selectors.PollSelector()
    readable.register(libpq.socket, selectors.EVENT_READ)
    result = None
    while result is None:
        size, line = libpq.get_copy_data(1)
        while size > 0 and len(lines) < BATCH_BYTES:
            lines += line
            size, line = libpq.get_copy_data(1)
        if size > 0:
            yield lines
            lines = bytearray(line)
        elif size == 0:
            readable.select()
            libpq.consume_input()
        else:
            result = libpq.get_result()
    while libpq.get_result():
        pass
    if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
        raise psycopg.errors.error_from_result(result)
    if lines:
        yield lines
