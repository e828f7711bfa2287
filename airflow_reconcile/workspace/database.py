"""The local DuckDB in which rows are joined and compared. It opens on first use, and spills to a private folder."""

from __future__ import annotations

import itertools
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from inspect import Parameter, Signature
from typing import Any, TypeVar

from airflow_reconcile.lazy import duckdb, pa
from airflow_reconcile.model.diagnosis import explain
from airflow_reconcile.model.errors import Cancelled, Category, Family, Fault, ReconcileError, Refusal
from airflow_reconcile.values.errors import Unreadable
from airflow_reconcile.workspace.errors import as_duckdb_raised, diagnose, refusal_in

T = TypeVar("T")
Rows = list[tuple[Any, ...]]
MEGABYTE = 2**20
_CEILING = 8192 * MEGABYTE


class Workspace:
    """`memory_limit` is firm. Without one, `budget` holds, and doubles for a statement that cannot run within it."""

    def __init__(self, memory_limit: int | None = None, spill_dir: str | None = None) -> None:
        self.budget = 640 * MEGABYTE
        self._limit, self._spill_dir = memory_limit, spill_dir
        self.lock = threading.RLock()
        self._database: duckdb.DuckDBPyConnection | None = None
        self._folder: str | None = None
        self._busy: list[duckdb.DuckDBPyConnection] = []
        self._numbers = itertools.count()
        self._tables: list[str] = []
        self._functions: dict[object, str] = {}
        self._in_python = threading.Lock()
        self._raised: ReconcileError | None = None
        self._cancelled = False
        self._statements = 0
        self._one_at_a_time: AbstractContextManager[object] = nullcontext()  # a lock, once memory is short

    def sibling(self) -> Workspace:
        """Another database with the same limits, which shares nothing with this one."""
        return Workspace(self._limit, self._spill_dir)

    @property
    def folder(self) -> str:
        """Private, and removed on `close`."""
        with self.lock:
            if self._folder is None:
                try:
                    self._folder = tempfile.mkdtemp(prefix="reconcile-", dir=self._spill_dir)
                except OSError as error:
                    raise Fault(Category.STORAGE, f"Cannot make a folder to spill to: {error}") from None
            return self._folder

    @property
    def database(self) -> duckdb.DuckDBPyConnection:
        with self.lock:
            if self._database is None:
                self._database = duckdb.connect(
                    config={
                        "memory_limit": f"{self._limit or self.budget}B",
                        "threads": min(os.cpu_count() or 1, 4),  # each thread needs its share of the memory
                        "temp_directory": self.folder,
                        "allocator_flush_threshold": "8MB",
                        "allocator_bulk_deallocation_flush_threshold": "8MB",
                        "preserve_insertion_order": False,
                        "checkpoint_threshold": "1TB",  # a checkpoint compresses tables that are about to be dropped
                        "autoinstall_known_extensions": False,
                        "enable_external_file_cache": False,
                        "python_enable_replacements": False,
                    }
                )
                self._database.execute("set global timezone = 'UTC'; set global calendar = 'gregorian'")
            return self._database

    @contextmanager
    def cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self.lock:
            if self._cancelled:
                raise Cancelled
            cursor = self.database.cursor()
            self._busy.append(cursor)
        try:
            cursor.execute("set enable_progress_bar = false")
            yield cursor
        except ReconcileError:
            raise
        except Exception as error:
            raise self._translate(error) from None
        finally:
            with self.lock:
                self._busy.remove(cursor)
            cursor.close()

    def _translate(self, error: Exception) -> ReconcileError:
        if self._cancelled:
            return Cancelled()
        if refusal := refusal_in(error):
            return refusal
        own, self._raised = self._raised, None
        return own or explain(diagnose(error), "The local reader")

    def refuse(self, family: Family, message: str) -> str:
        """SQL that raises this refusal for a row that reaches it."""
        return "error('" + f"reconcile:{family}:{message}".replace("'", "''") + "')"

    def rows(self, sql: str, arrow: pa.RecordBatch | pa.Table | None = None) -> Rows:
        """Runs `sql`, which may read `arrow` under that name."""
        with self.cursor() as cursor:
            if arrow is not None:
                cursor.register("arrow", arrow)
            return self._within_memory(cursor, lambda: cursor.execute(sql).fetchall())

    def _within_memory(self, cursor: duckdb.DuckDBPyConnection, attempt: Callable[[], T]) -> T:
        while True:
            with self._one_at_a_time, self._running() as is_alone:
                try:
                    return attempt()
                except duckdb.Error as error:
                    if "Out of Memory" not in str(error) or "offload" in str(error) or is_alone:
                        raise
                    self._make_room(cursor)

    @contextmanager
    def _running(self) -> Iterator[bool]:
        """Tells whether the statement has all the memory that it can be given."""
        with self.lock:
            self._statements += 1
            is_alone = self._statements == 1 and not isinstance(self._one_at_a_time, nullcontext)
        try:
            yield is_alone
        finally:
            with self.lock:
                self._statements -= 1

    def _make_room(self, cursor: duckdb.DuckDBPyConnection) -> None:
        if not self._limit and self.budget < _CEILING:
            self.budget *= 2
            cursor.execute(f"set memory_limit = '{self.budget}B'")
        elif isinstance(self._one_at_a_time, nullcontext):
            self._one_at_a_time = threading.Lock()
            cursor.execute("set threads = 1")

    def value(self, sql: str) -> Any:
        return self.rows(sql)[0][0]

    def chunks(self, sql: str, size: int) -> Generator[Rows, None, None]:
        with self.cursor() as cursor:
            chunk = self._within_memory(cursor, lambda: cursor.execute(sql).fetchmany(size))
            while chunk:
                yield chunk
                chunk = cursor.fetchmany(size)

    def batches(self, sql: str, size: int) -> Generator[pa.RecordBatch, None, None]:
        with self.cursor() as cursor:
            try:
                yield from self._within_memory(cursor, lambda: cursor.sql(sql).to_arrow_reader(size))
            except OSError as error:
                raise as_duckdb_raised(error) from None

    def new_name(self) -> str:
        self._tables.append(name := f"memory.main.t{next(self._numbers)}")
        return name

    def new_table(self, types: Sequence[str]) -> str:
        name = self.new_name()
        self.rows(f"create table {name} ({', '.join(f'r{index} {kind}' for index, kind in enumerate(types))})")
        return name

    def keep(self, select: str) -> str:
        """A table that holds the query's result."""
        name = self.new_name()
        self.rows(f"create table {name} as {select}")
        return name

    def append(self, table: str, *batches: pa.RecordBatch) -> None:
        for _, alike in itertools.groupby(batches, lambda batch: batch.schema):
            # As one chunk, the rows keep their order.
            self.rows(f"insert into {table} select * from arrow", pa.Table.from_batches(alike).combine_chunks())

    def list_texts(self, texts: Iterable[str]) -> str:
        """A table that holds them in r0."""
        table, remaining = self.new_table(["varchar"]), iter(texts)
        while chunk := list(itertools.islice(remaining, 50_000)):
            self.append(table, pa.record_batch({"r0": pa.array(chunk, pa.string())}))
        return table

    def drop(self, *tables: str) -> None:
        for table in tables:
            self.rows(f"drop table if exists {table}")
            self._tables.remove(table)

    def clear(self, keep: str | None) -> None:
        self.drop(*(table for table in list(self._tables) if table != keep))

    def function(self, identity: object, rule: Callable[..., str | bool | None], arguments: int, returns: str) -> str:
        """The SQL name of a Python function of text, for the rare values that SQL cannot judge exactly."""

        def call(*values: str | None) -> str | bool | None:
            try:
                return None if None in values else rule(*values)
            except Unreadable as error:  # DuckDB would bury it in an error of its own
                self._raised = Refusal(Family.DATA_ENCODING, str(error), error.detail)
                raise

        return self._register(identity, call, ["varchar"] * arguments, returns, side_effects=True)

    def column_function(self, identity: object, rule: Callable[..., pa.Array], types: list[str], returns: str) -> str:
        """The SQL name of a Python function that takes and gives Arrow arrays."""

        def call(*columns: pa.ChunkedArray) -> pa.Array:
            with self._in_python:  # two threads would spend their time on passing the interpreter's lock
                return rule(*(each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in columns))

        return self._register(identity, call, types, returns, type="arrow")

    def _register(self, identity: object, call: Any, types: list[str], returns: str, **options: Any) -> str:
        # DuckDB counts a function's parameters.
        parameters = [Parameter(f"value{place}", Parameter.POSITIONAL_ONLY) for place in range(len(types))]
        call.__signature__ = Signature(parameters)
        with self.lock:
            if identity not in self._functions:
                name = f"rule{next(self._numbers)}"
                options["null_handling"] = "special"
                self.database.create_function(name, call, types, returns, **options)  # type: ignore[arg-type,call-overload,unused-ignore]
                self._functions[identity] = name
            return self._functions[identity]

    def cancel(self) -> None:
        with self.lock:
            self._cancelled = True
            for cursor in self._busy:
                with suppress(Exception):
                    cursor.interrupt()

    def resume(self) -> None:
        self._cancelled = False

    def close(self) -> None:
        with self.lock:
            if self._database is not None:
                self._database.close()
            if self._folder is not None:
                shutil.rmtree(self._folder, ignore_errors=True)
            self._database = self._folder = None
            self._tables, self._functions = [], {}
