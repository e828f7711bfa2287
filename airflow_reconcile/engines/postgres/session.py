"""PostgreSQL 13 and later, through psycopg 3."""

from __future__ import annotations

import math
import selectors
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import psycopg
from psycopg.rows import tuple_row

from airflow_reconcile.engines.classifying import inverted
from airflow_reconcile.engines.endpoint import Endpoint
from airflow_reconcile.engines.limits import Limit, past_locks
from airflow_reconcile.engines.postgres import ages, errors
from airflow_reconcile.engines.postgres.pages import BY_PAGES
from airflow_reconcile.engines.postgres.sql import (
    ARRAY,
    BIT,
    BY_INDEX,
    GROUPS,
    HAS_JSON_CAST,
    MONEY,
    OUTPUT_SETTINGS,
    PostgresSql,
)
from airflow_reconcile.engines.postgres.writes import IS_ONE_SERVER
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
from airflow_reconcile.values.types import ALIASED, ENUM, MOMENTS, NESTED, Column, Kind, Logical, Notation

T = TypeVar("T")
_KINDS = inverted(
    {
        Kind.INTEGER: "int2 int4 int8",
        Kind.DECIMAL: "numeric money",
        Kind.FLOAT32: "float4",
        Kind.FLOAT64: "float8",
        Kind.BOOLEAN: "bool",
        Kind.TEXT: "text varchar bpchar name char citext",
        Kind.DATE: "date",
        Kind.TIMESTAMP: "timestamp",
        Kind.INSTANT: "timestamptz",
        Kind.TIME: "time",
        Kind.INTERVAL: "interval",
        Kind.UUID: "uuid",
        Kind.BINARY: "bytea",
        Kind.JSON: "json jsonb",
    }
)
_LOGICAL = inverted(
    {
        Logical.ADDRESS: "inet cidr",
        Logical.BITS: "bit varbit",
        Logical.GEOMETRY: "point path geometry geography",
        Logical.MONEY: "money",
        Logical.PAIRS: "hstore",
        Logical.XML: "xml",
        Logical.ZONED_TIME: "timetz",
    }
)
_BOUNDS = inverted(
    {Kind.INTEGER: "int4 int8", Kind.DECIMAL: "num", Kind.DATE: "date", Kind.TIMESTAMP: "ts", Kind.INSTANT: "tstz"}
)
_SAMPLE = "case t.typname when 'money' then 1234567.891::money::text end"
_PACKING = {"bigint": "string_agg(int8send({}), '')", "varchar": "textsend(string_agg(coalesce({}, ''), ','))"}
_OTHER_SCANS = "enable_seqscan", "enable_indexscan", "enable_bitmapscan"
_FEW_BYTES = 2**23  # such a table is cheap to read in any order, and may have no statistics yet
# NOT NULL binds neither a child by inheritance nor a foreign table, which a partition may be.
_TABLE_FACTS = """
select c.reltuples::bigint,
       (c.relpages::bigint + coalesce((select relpages from pg_class where oid = c.reltoastrelid), 0)) * 8192,
       array(select attname::text from pg_attribute where attrelid = c.oid and attnotnull
             and (c.relkind = 'p' or not c.relhassubclass)
             and not exists (with recursive tree(id) as (select c.oid union select inhrelid from pg_inherits
                                                         join tree on inhparent = id)
                             select from tree join pg_foreign_table on ftrelid = id)
             and not exists (select from pg_constraint where conrelid = c.oid and contype = 'n'
                             and attnum = any(conkey) and not convalidated)),
       array(select attname::text from pg_stats where schemaname = n.nspname and tablename = c.relname
             and abs(correlation) > 0.9 and c.relkind in ('r', 'm')),
       c.relkind = 'r' and not c.relhassubclass and pg_relation_size(c.oid) < {few_bytes},
       c.relkind in ('r', 'm') and not c.relhassubclass and c.relam = (select oid from pg_am where amname = 'heap')
           and current_setting('server_version_num')::int >= 140000 and has_table_privilege(c.oid, 'select')
           and {is_one_server}
from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = {table}"""
_UNIQUE_INDEXES = """
select i.indisprimary, i.indisunique and not (c.relhassubclass and c.relkind = 'r'),
       array(select a.attname::text from unnest(i.indkey) with ordinality k(attnum, place)
             join pg_attribute a on a.attrelid = c.oid and a.attnum = k.attnum
             where k.place <= i.indnkeyatts order by k.place)
from pg_index i join pg_class c on c.oid = i.indrelid
where c.oid = {table} and i.indisvalid and i.indpred is null and i.indexprs is null"""
# A query or a view shows each user other rows wherever a policy applies. For a table, that is refused anyway.
_IDENTITY = """
select current_database(), {name}::text,
       case when exists (select from pg_policy) and not exists (select from pg_class where oid = {oid}
            and relkind in ('r', 'p')) then current_user end"""

# These types and all that they hold. `to_json` honours a cast only for a type that is not built in; hstore's is exact.
_TYPES_WITHIN = """
with recursive reached(oid) as (
    select unnest(array{oids})::oid
    union select within from reached join pg_type t using (oid), lateral (
        values (t.typbasetype), (t.typelem) union all select atttypid from pg_attribute where attrelid = t.typrelid
    ) types(within))
select oid, format_type(oid, -1), typname, typtype, typcategory, {sample},
       case typtype when 'd' then typbasetype else typelem end,
       oid >= 16384 and typname <> 'hstore'
           and exists (select from pg_cast where castsource = t.oid and casttarget = 'json'::regtype),
       typtypmod, fields.names, fields.oids, fields.modifiers
from reached join pg_type t using (oid), lateral (
    select coalesce(array_agg(attname::text order by attnum), '{{}}') as names,
           coalesce(array_agg(atttypid order by attnum), '{{}}') as oids,
           coalesce(array_agg(atttypmod order by attnum), '{{}}') as modifiers
    from pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped) fields"""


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
        with self.described(select) as cursor:
            result = cursor.pgresult
            found = [(result.fname(i).decode(), result.ftype(i), result.fmod(i)) for i in range(result.nfields)]
        if not found:
            return ()
        listed = ", ".join(f"({place}, {oid}::oid, {modifier})" for place, (_, oid, modifier) in enumerate(found))
        types = self.rows(
            "select format_type(t.oid, v.modifier), t.typname, t.typtype, t.typcategory, "
            f"{_SAMPLE} "
            f"from (values {listed}) v(place, oid, modifier) join pg_type t on t.oid = v.oid order by v.place"
        )
        columns = [_column(name, modifier, *facts) for (name, _, modifier), facts in zip(found, types, strict=True)]
        nested = {place: found[place][1] for place, column in enumerate(columns) if NESTED in column.traits}
        if nested:
            within = self.rows(_TYPES_WITHIN.format(oids=list(nested.values()), sample=_SAMPLE))
            reached = {oid: facts for oid, *facts in within}
            for place, oid in nested.items():
                columns[place] = replace(columns[place], members=_member("", oid, found[place][2], reached).members)
        return tuple(columns)

    def describe(self, name: Sequence[str]) -> Schema:
        columns = self.columns_of(self.qualified(name))
        table = f"{self.literal(self.qualified(name))}::regclass"
        facts = _TABLE_FACTS.format(table=table, few_bytes=_FEW_BYTES, is_one_server=IS_ONE_SERVER)
        [(estimate, size, required, ordered, small, is_paged)] = self.rows(facts)
        indexes = self.rows(_UNIQUE_INDEXES.format(table=table))
        return Schema(
            tuple(replace(column, nullable=column.name not in required) for column in columns),
            primary_key=next((tuple(names) for primary, _, names in indexes if primary), ()),
            unique_keys=tuple(tuple(names) for _, unique, names in indexes if unique and set(names) <= set(required)),
            row_estimate=estimate if estimate > 0 else None,
            row_bytes=size // estimate if estimate > 0 else None,
            clustered=tuple(names[0] for _, unique, names in indexes if unique and (small or names[0] in ordered)),
            indexed=tuple(names[0] for *_, names in indexes),
            is_paged=bool(is_paged),
        )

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


def _member(name: str, oid: int, modifier: int, reached: dict[int, list[Any]]) -> Column:
    native_type, base, sort, category, sample, inner, has_json_cast, domain_modifier, *fields = reached[oid]
    if sort == "d":
        column = _member(name, inner, domain_modifier, reached)
        return replace(column, type=native_type) if ARRAY in column.traits else column  # only so can it be an element
    column = _column(
        name, -1, "bit(1)" if (base, modifier) == ("bit", 1) else native_type, base, sort, category, sample
    )
    if column.padded:
        return replace(column, width=max(modifier - 4, 0))
    if NESTED not in column.traits:
        return replace(column, traits=column.traits | {HAS_JSON_CAST}) if has_json_cast else column
    members = [("", inner, modifier)] if ARRAY in column.traits else zip(*fields, strict=True)
    return replace(column, members=tuple(_member(field, of, size, reached) for field, of, size in members))


def _column(
    name: str, modifier: int, native_type: str, base: str, sort: str, category: str, sample: str | None
) -> Column:
    kind, traits = _KINDS.get(base, Kind.OTHER), set()
    if sort == "e" or base in ("char", "name"):
        kind, traits = Kind.TEXT, {ENUM}
    elif category == "A" and base.startswith("_"):
        kind, traits = Kind.JSON, {ARRAY, NESTED} | ({ALIASED} if base[1:] not in _KINDS else set())
    elif sort == "c" or base == "record":
        kind, traits = Kind.JSON, {NESTED}
    elif native_type == "bit(1)":
        kind, traits = Kind.BOOLEAN, {BIT}
    elif base == "money":
        traits = {MONEY}
    scale = (modifier - 4) & 0xFFFF if base == "numeric" and modifier >= 0 else None
    traits |= {Notation.BRACED} if NESTED in traits else set()
    column = Column(name, native_type, kind, scale=scale, padded=base == "bpchar", traits=frozenset(traits))
    if sort in "rm" and (bounds := _BOUNDS.get(base.removesuffix("range").removesuffix("multi"))):
        return replace(column, logical=Logical.RANGE, bounds=bounds)
    return replace(column, logical=_LOGICAL.get(base), sample=sample) if sort == "b" else column
