"""A read-only session on one database: a small pool of connections that can be cancelled from any thread."""

from __future__ import annotations

import re
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from typing import Any, ClassVar, NamedTuple, Self

from airflow_reconcile.engines.bill import Bill
from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.classifying import diagnosed
from airflow_reconcile.engines.dialect import Dialect
from airflow_reconcile.engines.driver_values import text_batch
from airflow_reconcile.engines.endpoint import Endpoint
from airflow_reconcile.engines.limits import NO_LIMIT, mappings_limit
from airflow_reconcile.engines.statements import numbered
from airflow_reconcile.engines.user_sql import checked
from airflow_reconcile.lazy import pa
from airflow_reconcile.model.diagnosis import Diagnosis, explain
from airflow_reconcile.model.errors import Cancelled, Family, ReconcileError, Refusal
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.table import Table
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Column, fetched_as_text
from airflow_reconcile.workspace.database import Workspace

APPLICATION_NAME = "airflow-reconcile"
CONNECT_TIMEOUT = 20
MAX_CELL_BYTES = 128 * 2**20
BATCH_BYTES = 2 * 2**20
_MOST_ROWS = 5_000  # in one fetch, since the next rows may be far longer than the last
Field = tuple[Column, str]  # and the SQL that reads it
Loaded = tuple[str, tuple[Column, ...]]  # a table in the workspace, and the columns as they are held there
Reading = tuple[str, Callable[[Any], Any] | None]  # SQL, and what to do with each value that is not NULL
_NAME_PART = re.compile(r'"((?:[^"]|"")+)"(?=\.|$)|`((?:[^`]|``)+)`(?=\.|$)|\[([^]]+)\](?=\.|$)|([^.]+)')


class OldRows(NamedTuple):
    condition: str  # true of a row only if it was committed, as it is now, at least
    seconds: float  # this long ago


class Session(ABC):
    engine: ClassVar[str]  # two sides with the same one can compare the types that only it knows
    extra: ClassVar[str | None] = None  # the package extra that brings the driver
    version_sql: ClassVar[str | None] = "version()"
    more_types: ClassVar[Sequence[Column]] = ()  # for `doctor` to try, besides one of each kind
    in_workspace: ClassVar[bool] = False
    dialect: Dialect = Dialect()
    owns_workspace = False

    def __init_subclass__(cls) -> None:
        if isinstance(cls.dialect, Dialect) and not cls.in_workspace and (missing := cls.dialect.missing_methods()):
            raise TypeError(f"{type(cls.dialect).__name__} must implement {', '.join(missing)}.")

    def __init__(self, endpoint: Endpoint, timeout: timedelta, workspace: Workspace) -> None:
        self.endpoint, self.timeout, self.workspace = endpoint, timeout, workspace
        self.usage: Counter[str] = Counter()  # rows, bytes, milliseconds, and whatever the engine meters
        self.bill = Bill()  # a comparison puts its run's here
        self.time_limit = mappings_limit(timeout)
        self.lock_limit = NO_LIMIT  # `connect` lowers both to the user's own
        self.on_lock_wait: Callable[[bool], None] = lambda _: None  # told when a wait begins, and when it ends
        self.running: dict[int, Any] = {}  # by a connection's id, whatever `kill` needs to find its statement
        self._lock = threading.RLock()
        self._idle: list[Any] = []
        self._busy: list[Any] = []
        self._cancelled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.owns_workspace:
            self.workspace.close()

    # What an engine implements.

    @abstractmethod
    def connect(self) -> Any:
        """A new DB-API connection, set up to be read-only, in UTC, and with the statement timeout."""

    @abstractmethod
    def columns(self, select: str) -> tuple[Column, ...]:
        """The columns of a query's result, without running it in full. See `described`."""

    @abstractmethod
    def tables(self, schema: str | None = None) -> list[str]:
        """The names of a schema's tables, or of the default schema's."""

    @abstractmethod
    def diagnose(self, error: Exception) -> Diagnosis:
        """What an error of the driver means."""
        return diagnosed(None, str(error))

    @abstractmethod
    def kill(self, connection: Any) -> None:
        """Stops the statement that another thread is running on the connection."""

    # What an engine may change.

    def describe(self, name: Sequence[str]) -> Schema:
        """A table's or view's columns and keys."""
        return Schema(self.columns_of(self.qualified(name)))

    def reading(self, column: Column, sql: str) -> Reading:
        """How the reference path reads a column whose values the driver would round or misread.

        A failed self-check leads here, so it should do without `Dialect.text` wherever it can.
        """
        return sql, None

    def identity(self, table: Table) -> object:
        """What is equal in two sessions only if they reach the same table. None to go by the address as written."""
        return None

    def identity_in_server(self, table: Table) -> list[Any]:
        """The part of `identity` that a replica shares with its primary, where there is a `replication_log`."""
        return []

    def is_clone_of(self, other: Session) -> bool:
        """Whether it is another server, although their identities are equal."""
        return False

    @contextmanager
    def cursor(self, connection: Any, sql: str, streaming: bool) -> Iterator[Any]:
        """A cursor on which `sql` has been run. A streaming one must not hold the whole result."""
        with closing(connection.cursor()) as cursor:
            cursor.execute(sql)
            yield cursor

    def is_lock_timeout(self, error: Exception) -> bool:
        """For an engine whose statements go through `limits.past_locks`."""
        return False

    def relation(self, table: Table) -> str:
        """What follows FROM."""
        if table.as_of is not None:
            raise Refusal(Family.SNAPSHOT_PIN, f"{self.endpoint.label} has no time travel, so `as_of` cannot be met.")
        if table.query:
            return self.dialect.derived(f"\n{checked(table.query, 'The query', self.dialect.grammar)}\n", "q")
        return self.table_sql(table.table or "")

    def schema(self, table: Table) -> Schema:
        if table.query:
            return Schema(self.columns_of(self.relation(table)))
        return self.describe(split_name(table.table or ""))

    def joins_locally(self, has_user_sql: bool) -> bool:
        """Whether the workspace can read `relation` itself, so that nothing needs copying."""
        return False

    def holds_only_numbers(self, relation: str, sql: str) -> bool:
        """Of a dynamic column."""
        return False

    def delocalize(self, cell: Cell) -> Cell:
        """A text cell in the workspace, rid of the source's own conventions, such as a decimal comma."""
        return cell

    def load(self, fields: Sequence[Field], relation: str, where: Sequence[str] = ()) -> Loaded:
        """Copies the fields to the workspace as r0, r1, ..., trusting none of the engine's formatting."""
        columns, readings = [column for column, _ in fields], [self.reading(*field) for field in fields]

        def texts() -> Iterator[pa.RecordBatch]:
            for chunk in self.chunks(self.dialect.select(numbered([sql for sql, _ in readings]), relation, where)):
                values = [
                    [None if value is None else read(value) for value in values] if read else values
                    for values, (_, read) in zip(zip(*chunk, strict=True), readings, strict=True)
                ]
                yield text_batch(values, [column.kind for column in columns])

        return self.receive(texts(), ["varchar"] * len(fields)), tuple(map(fetched_as_text, columns))

    def batches(self, sql: str, types: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """A result whose columns are all "varchar", "bigint" or "blob"."""
        schema = arrow_schema(types)
        for chunk in self.chunks(sql):
            columns = zip(zip(*chunk, strict=True), schema.types, strict=True)
            yield pa.record_batch([pa.array(values, kind) for values, kind in columns], schema)

    def packed_row(self, sql: str) -> tuple[Any, ...]:
        """The one row of a query with the dialect's `packed`."""
        return self.rows(sql)[0]

    def packed_rows(self, sql: str) -> Iterator[tuple[Any, ...]]:
        """As `packed_row`, of a query with many, one at a time. A dialect with `pages` needs it."""
        raise NotImplementedError

    def reduced_fidelity(self, table: Table, columns: Sequence[Column]) -> list[tuple[str, str, str]]:
        """The column, the reader and the cure, wherever timestamps are read more coarsely than they are stored."""
        return []

    def old_rows(self, table: str) -> OldRows | None:
        """From the database's own records of the table that `relation` named, and never from a value in a row."""
        return None

    def skipped_files(self) -> list[str]:
        """Those that its path takes in, and that were not read."""
        return []

    def release(self) -> None:
        """Lets go of whatever would block a writer while a run waits."""
        return

    # What callers use.

    @property
    def capabilities(self) -> Capabilities:
        return self.dialect.capabilities

    def quote(self, identifier: str) -> str:
        return self.dialect.quote(identifier)

    def literal(self, text: str) -> str:
        return self.dialect.literal(text)

    def qualified(self, name: Sequence[str]) -> str:
        return ".".join(map(self.quote, name))

    def table_sql(self, name: str) -> str:
        return self.qualified(split_name(name))

    def columns_of(self, relation: str) -> tuple[Column, ...]:
        return self.columns(self.dialect.select(["*"], relation))

    @contextmanager
    def described(self, select: str) -> Iterator[Any]:
        """A cursor with the query's `description`, and none of its rows."""
        with self.connection() as connection, self.cursor(connection, self.dialect.limited(select, 0), False) as cursor:
            yield cursor

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self._result(sql)[1]

    def records(self, sql: str) -> list[dict[str, Any]]:
        names, rows = self._result(sql)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def _result(self, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        with self.connection() as connection, self.cursor(connection, sql, False) as cursor:
            rows = self.metered([tuple(row) for row in cursor.fetchall()])
            return [column[0] for column in cursor.description or ()], rows

    def metered(self, rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        size = sum(len(value if isinstance(value, bytes) else str(value)) for row in rows for value in row)
        self.usage.update(rows=len(rows), bytes=size)
        return rows

    def chunks(self, sql: str) -> Iterator[Sequence[Sequence[Any]]]:
        """The result's rows, about the same number of bytes at a time."""
        size = 16
        with self.connection() as connection, self.cursor(connection, sql, True) as cursor:
            while chunk := cursor.fetchmany(size):
                yield chunk
                self.raise_if_cancelled()
                sample = chunk[:: max(1, len(chunk) // 16)]
                weight = sum(len(v) + 16 if isinstance(v, str | bytes) else 16 for row in sample for v in row)
                size = max(1, min(size * 64, _MOST_ROWS, BATCH_BYTES * len(sample) // weight))

    def fetch(self, sql: str, types: Sequence[str], into: str | None = None) -> str:
        """Copies a result to a workspace table with columns r0, r1, ..."""
        return self.receive(self.batches(sql, types), types, into)

    def fetch_short(self, sql: str, types: Sequence[str], into: str) -> None:
        """As `fetch`, of a bounded number of rows, in which no text is empty or has a comma."""
        self.fetch(sql, types, into)

    def receive(self, batches: Iterator[pa.RecordBatch], types: Sequence[str], into: str | None = None) -> str:
        table = into or self.workspace.new_table(types)
        waiting: list[pa.RecordBatch] = []
        try:
            with self.translated():
                for batch in batches:
                    self._refuse_huge_cells(batch)
                    self.usage.update(rows=batch.num_rows, bytes=batch.nbytes)
                    waiting.append(batch)
                    if sum(each.nbytes for each in waiting) > BATCH_BYTES:  # an insert has a fixed cost
                        self.workspace.append(table, *waiting)
                        waiting.clear()
                if waiting:
                    self.workspace.append(table, *waiting)
        finally:
            getattr(batches, "close", lambda: None)()  # frees the connection now, not when the error is collected
        return table

    def _refuse_huge_cells(self, batch: pa.RecordBatch) -> None:
        if batch.nbytes > MAX_CELL_BYTES and any(
            column.slice(row, 1).nbytes > MAX_CELL_BYTES for column in batch.columns for row in range(len(column))
        ):
            message = f"{self.endpoint.label} holds a value over the limit of {MAX_CELL_BYTES >> 20} MB as text."
            raise Refusal(
                Family.ENGINE_REQUIREMENT, f"{message} Compare its digest, with `source_sql` and `target_sql`."
            )

    def _connected(self) -> Any:
        try:
            return self.connect()
        except TypeError as error:
            if name := next((each for each in self.endpoint.options if f"argument '{each}'" in str(error)), None):
                raise Refusal(Family.OTHER, f"The driver of {self.endpoint.label} has no option '{name}'.") from None
            raise

    @contextmanager
    def connection(self) -> Iterator[Any]:
        started = time.monotonic()
        with self.translated():
            self.raise_if_cancelled()
            with self._lock:
                connection = self._idle.pop() if self._idle else None
            connection = connection or self._connected()
            with self._lock:
                self._busy.append(connection)
            healthy = False
            try:
                self.raise_if_cancelled()
                yield connection
                self.raise_if_cancelled()  # a killed query may end without an error, and with a wrong result
                healthy = True
            finally:
                with self._lock:
                    self._busy.remove(connection)
                    self.usage["milliseconds"] += round((time.monotonic() - started) * 1000)
                    if healthy:
                        self._idle.append(connection)
                if not healthy:
                    with suppress(Exception):
                        connection.close()

    @contextmanager
    def translated(self) -> Iterator[None]:
        """Turns a driver's errors into ours. The original is dropped: it may hold a password."""
        try:
            yield
        except ReconcileError:
            raise
        except ImportError as error:
            raise missing_driver(error, self.endpoint, self.extra) from None
        except Exception as error:
            raise (
                Cancelled()
                if self._cancelled
                else explain(self.diagnose(error), self.endpoint.label, self.endpoint.scrub)
            ) from None

    def raise_if_cancelled(self) -> None:
        if self._cancelled:
            raise Cancelled

    def cancel(self) -> None:
        """Kills the running statements, and refuses new ones until `resume`."""
        with self._lock:
            self._cancelled = True
            for connection in self._busy:
                with suppress(Exception):  # it may have ended, or the server may be gone
                    self.kill(connection)

    def resume(self) -> None:
        self._cancelled = False

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for connection in idle:
            with suppress(Exception):
                connection.close()


def missing_driver(error: ImportError, endpoint: Endpoint, extra: str | None) -> Refusal:
    cure = f"pip install 'airflow-reconcile[{extra}]'" if extra else "Install it"
    return Refusal(Family.ENGINE_REQUIREMENT, f"The driver for {endpoint.label} is missing ({error}). {cure}.")


def split_name(name: str) -> list[str]:
    """`schema.table` as its parts. A part in quotes, backticks or brackets may hold dots."""
    return [
        double.replace('""', '"') or back.replace("``", "`") or square or bare
        for double, back, square, bare in _NAME_PART.findall(name)
    ] or [name]


def arrow_schema(types: Sequence[str]) -> pa.Schema:
    known = {"varchar": pa.string(), "bigint": pa.int64(), "blob": pa.binary()}
    return pa.schema([(f"r{index}", known[name]) for index, name in enumerate(types)])
