"""Rows that another library streams to the workspace, afresh for each statement."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from airflow_reconcile.engines.duckdb.sql import column_of
from airflow_reconcile.files.columnar.units import meaning_of
from airflow_reconcile.files.lakes.pushdown import Filter, needs
from airflow_reconcile.files.reader import Reader
from airflow_reconcile.workspace.database import Workspace

RELATION = "lake_rows"
Scan = Callable[[list[str], Filter], Iterator[pa.RecordBatch]]  # those columns, of at least the filter's rows


class Rows:
    def __init__(self, workspace: Workspace, schema: pa.Schema, scan: Scan) -> None:
        self._workspace, self._schema, self._scan = workspace, schema, scan
        described = workspace.rows("describe from arrow", pa.Table.from_batches([], schema))
        self.columns = tuple(
            replace(column_of(name, kind), meaning=meaning_of(field))
            for (name, kind, *_), field in zip(described, schema, strict=True)
        )
        self._names = dict(zip((column.name for column in self.columns), schema.names, strict=True))

    @contextmanager
    def serving(self, cursor: Any, sql: str) -> Iterator[None]:
        """Makes `RELATION` hold what the statement needs."""
        names, coarse = needs(sql, RELATION, self.columns, self._workspace.rows)
        if list(self._names) != self._schema.names:  # DuckDB has renamed columns that differ only in case
            names, coarse = self._schema.names, None
        stream = _Stream(pa.schema(map(self._schema.field, names)), lambda: self._scan(names, coarse))
        cursor.register(RELATION, stream)
        try:
            yield
        finally:
            if stream.failure:  # of which DuckDB keeps only the words
                raise stream.failure


class _Stream:
    def __init__(self, schema: pa.Schema, batches: Callable[[], Iterator[pa.RecordBatch]]) -> None:
        self._schema, self._batches = schema, batches
        self.failure: Exception | None = None

    def __arrow_c_schema__(self) -> Any:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return pa.RecordBatchReader.from_batches(self._schema, self._watched()).__arrow_c_stream__(requested_schema)

    def _watched(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._batches():
                yield batch.cast(self._schema)
        except Exception as error:
            self.failure = error
            raise


class Lake(Reader):
    rereads_cheaply = False
    relation = RELATION

    @abstractmethod
    def open_table(self) -> tuple[pa.Schema, Scan]: ...

    def open(self) -> None:
        self._rows = Rows(self.session.workspace, *self.open_table())
        self.columns = self._rows.columns

    def skipped(self) -> list[str]:
        return []

    def serving(self, cursor: Any, sql: str) -> AbstractContextManager[None]:
        return self._rows.serving(cursor, sql)
