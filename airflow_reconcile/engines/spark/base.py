"""What Spark and Databricks share. Each driver gives a result as Arrow tables, since its own rows are not exact."""

import re
from abc import abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain, takewhile
from typing import Any

import pyarrow as pa

from airflow_reconcile.engines.classifying import Reason, diagnosed, network_fault
from airflow_reconcile.engines.endpoint import canonical_host
from airflow_reconcile.engines.identity import full_name
from airflow_reconcile.engines.limits import within_time_limit
from airflow_reconcile.engines.session import Reading, arrow_schema
from airflow_reconcile.engines.spark.sql import SparkSql
from airflow_reconcile.engines.warehouse import Warehouse
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.errors import Category, Family
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.table import Table
from airflow_reconcile.values.types import MOMENTS, Column, Kind

Tables = Generator[pa.Table, None, None]
_MISSING = re.compile(r"\[(TABLE_OR_VIEW|SCHEMA|CATALOG)_NOT_FOUND]")
_MISTAKE = re.compile(r"\[((TABLE_OR_VIEW|SCHEMA)_NOT_FOUND|UNRESOLVED_\w+|PARSE_SYNTAX_ERROR|DATATYPE_MISMATCH)[].].*")
# By the start of a SQLSTATE.
_STATES: dict[str, Reason] = {
    "42501": Family.OBJECT,
    **dict.fromkeys(("42", "0A"), Family.FILTER_SQL),
    "08": Category.CONNECTION_REFUSED,
    "22": Category.TYPE_CONVERSION,
    "53": Category.OUT_OF_RESOURCES,
    "KD": Category.STORAGE,
}


class _Cursor:
    def __init__(self, tables: Tables) -> None:
        self.tables = (table for table in tables if table.num_rows)

    def fetchmany(self, size: int = 0) -> list[tuple[Any, ...]]:
        """As many as the driver has at hand."""
        return list(zip(*(column.to_pylist() for column in next(self.tables, ())), strict=True))

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(chain.from_iterable(iter(self.fetchmany, [])))

    description = ()


class SparkSession(Warehouse):
    dialect: SparkSql = SparkSql()
    read_as_text = (Kind.JSON, Kind.INTERVAL, Kind.OTHER)
    more_types = tuple(
        SparkSql().column_of("", each)
        for each in (
            "interval year to month",
            "string collate UTF8_LCASE",
            "map<string,struct<a:double>>",
            "geometry(0)",
        )
    )

    @abstractmethod
    def log_in(self) -> Any: ...

    @abstractmethod
    def run(self, connection: Any, sql: str) -> Tables: ...

    def connect(self) -> Any:
        connection = self.log_in()
        try:
            for statement in self.preamble():
                list(self.run(connection, statement))
        except Exception:
            with suppress(Exception):
                connection.close()
            raise
        return connection

    def preamble(self) -> list[str]:
        return ["set time zone 'UTC'"]

    @contextmanager
    def cursor(self, connection: Any, sql: str, streaming: bool) -> Iterator[Any]:
        with within_time_limit(self, connection), closing(self.run(connection, sql)) as tables:
            yield _Cursor(tables)

    def batches(self, sql: str, types: Sequence[str]) -> Iterator[pa.RecordBatch]:
        schema = arrow_schema(types)
        with self.connection() as connection, self.cursor(connection, sql, True) as cursor:
            for table in cursor.tables:
                table.validate(full=True)  # a string may hold any bytes
                yield from table.rename_columns(schema.names).cast(schema).to_batches()
                self.raise_if_cancelled()

    def reading(self, column: Column, sql: str) -> Reading:
        if column.kind in (*MOMENTS, Kind.TIME):  # Python holds fewer years and digits
            return self.dialect.printed(column, sql), None
        return super().reading(column, sql)

    def columns(self, select: str) -> tuple[Column, ...]:
        return self._described(f"query {select}", select)

    def describe(self, name: Sequence[str]) -> Schema:
        """Only a table's own description tells CHAR from STRING."""
        return Schema(self._described(f"table {self.qualified(name)}", f"select * from {self.qualified(name)}"))

    def _described(self, what: str, select: str) -> tuple[Column, ...]:
        def whole(name: str, type_name: str) -> str:
            if not re.search(r"\.\.\. \d+ more field", type_name):
                return type_name
            return str(self.rows(f"select typeof(first({self.quote(name)})) from ({select} limit 0) q")[0][0])

        listed = takewhile(lambda row: row[1], self.rows(f"describe {what}"))  # headings of other lists have no type
        return tuple(self.dialect.column_of(name, whole(name, type_name)) for name, type_name, *_ in listed)

    def tables(self, schema: str | None = None) -> list[str]:
        place = f" in {self.table_sql(schema)}" if schema else ""
        tables, views = ({row[1] for row in self.rows(f"show {kind}{place}")} for kind in ("tables", "views"))
        return sorted(tables - views)

    def identity(self, table: Table) -> object:
        [defaults] = self.rows("select current_catalog(), current_schema()")
        name = [part and part.lower() for part in full_name(table.table, *defaults)]
        return canonical_host(self.endpoint.host), self.endpoint.port, name

    def pin(self, as_of: int | str) -> str:
        return f"version as of {as_of}" if isinstance(as_of, int) else f"timestamp as of '{as_of}'"

    def diagnose(self, error: Exception) -> Diagnosis:
        words = str(error)
        if isinstance(error, UnicodeDecodeError | pa.ArrowInvalid) and re.search("(?i)utf-?8", words):
            return Diagnosis(Family.DATA_ENCODING, words, private=True)
        if stated := re.search(r"(?s)(.*?)\s*SQLSTATE: (\w{5})", words):  # the query's plan and a traceback follow
            reason = next((reason for state, reason in _STATES.items() if stated[2].startswith(state)), None)
            return diagnosed(reason, stated[1], bool(_MISSING.search(words)))
        if named := _MISTAKE.search(words):  # Spark 3 states none
            return diagnosed(Family.FILTER_SQL, named[0], bool(_MISSING.search(words)))
        is_refused = re.search(r"(?i)unauthenticated|permission_denied|access token|credential|\b40[13]\b", words)
        return diagnosed(Category.AUTHENTICATION if is_refused else network_fault(words), words)
