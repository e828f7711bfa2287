"""SQL Server 2016 and later, and Azure SQL, through pymssql."""

import math
import re
import socket
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import pymssql

from airflow_reconcile.engines.classifying import inverted
from airflow_reconcile.engines.dialect import UNPRINTABLE
from airflow_reconcile.engines.mssql import errors
from airflow_reconcile.engines.mssql.sql import UTF8_ORDER, SqlServerSql, decoded, is_utf16, utf16_bytes
from airflow_reconcile.engines.session import APPLICATION_NAME, CONNECT_TIMEOUT, Reading
from airflow_reconcile.engines.warehouse import Warehouse, with_keys
from airflow_reconcile.lazy import sqlglot
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.table import Table
from airflow_reconcile.values.types import Column, Kind

_KINDS = inverted(
    {
        Kind.INTEGER: "tinyint smallint int bigint",
        Kind.DECIMAL: "decimal numeric money smallmoney",
        Kind.FLOAT32: "real",
        Kind.FLOAT64: "float",
        Kind.BOOLEAN: "bit",
        Kind.TEXT: "char varchar nchar nvarchar text ntext xml",
        Kind.DATE: "date",
        Kind.TIMESTAMP: "datetime datetime2 smalldatetime",
        Kind.INSTANT: "datetimeoffset",
        Kind.TIME: "time",
        Kind.UUID: "uniqueidentifier",
        Kind.BINARY: "binary varbinary image timestamp",  # the last is `rowversion`
        Kind.JSON: "json",
    }
)
_SETTINGS = (
    "set transaction isolation level read committed; set deadlock_priority low; set rowcount 0; "
    "set concat_null_yields_null on; set ansi_nulls on; set ansi_warnings on; set textsize 2147483647"
)
_RESULT = """
select name, coalesce(system_type_name, user_type_name), scale, is_nullable, error_message,
(select count(*) from sys.fn_helpcollations() known where known.name = '{utf8}')
from sys.dm_exec_describe_first_result_set({select}, null, 0) order by column_ordinal"""
_INDEXES = """
select i.index_id, i.is_primary_key, i.is_unique, c.name from {sys}.indexes i
join {sys}.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id and k.key_ordinal > 0
join {sys}.columns c on c.object_id = k.object_id and c.column_id = k.column_id
where i.object_id = object_id({table}) and i.has_filter = 0 and i.is_disabled = 0 and i.is_hypothetical = 0
order by i.index_id, k.key_ordinal"""

_waited_on = threading.local()
pymssql.set_wait_callback(lambda descriptor: setattr(_waited_on, "descriptor", descriptor))


class _Connection:
    """The driver cannot cancel from another thread, but the server ends the statement of a client that has gone."""

    def __init__(self, opened: Any) -> None:
        self._opened, self.cursor = opened, opened.cursor
        with closing(opened.cursor()) as cursor:
            cursor.execute(_SETTINGS)
        # A copy, since the driver may close its own, whose number could then come to mean another file.
        self._socket = socket.socket(fileno=socket.dup(_waited_on.descriptor))

    def hang_up(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._socket:
            self._opened.close()


class SqlServer(Warehouse):
    engine = "mssql"
    extra = "mssql"
    dialect: SqlServerSql = SqlServerSql()
    version_sql = "cast(serverproperty('ProductVersion') as varchar(50))"
    more_types = (
        Column("", "money", Kind.DECIMAL, scale=4),
        Column("", "datetime2(7)", Kind.TIMESTAMP, scale=7),
        Column("", "nvarchar(200)", Kind.TEXT),
        Column("", "sql_variant", Kind.OTHER),
    )
    read_as_text = (Kind.OTHER,)
    unmasking = "UNMASK"
    current_schema = "schema_name()"
    # Two containers may have one name, but hardly one start, which is when tempdb is made.
    server_names = ("@@servername", "(select create_date from sys.databases where name = 'tempdb')")
    default_names = ("db_name()", "schema_name()")

    def connect(self) -> Any:
        """Airflow's hook would only pass these same fields on, and a missing port as "None"."""
        settings: dict[str, Any] = {
            **{"login_timeout": CONNECT_TIMEOUT, "appname": APPLICATION_NAME},
            **self.endpoint.arguments(host="server", sqlalchemy_scheme=None),
            **{"charset": "UTF-8", "as_dict": False, "autocommit": True, "timeout": math.ceil(self.time_limit.seconds)},
        }
        return _Connection(pymssql.connect(**settings))

    def kill(self, connection: Any) -> None:
        connection.hang_up()

    def diagnose(self, error: Exception) -> Diagnosis:
        return errors.diagnose(error, self.time_limit)

    def literal(self, text: str) -> str:
        return f"N{super().literal(text).removeprefix('N')}"

    def relation(self, table: Table) -> str:
        sql = super().relation(table)
        if table.query and sqlglot.tokenize(table.query, read="tsql")[0].token_type is sqlglot.TokenType.WITH:
            cure = "Write its parts as subqueries, or make it a view."
            raise Refusal(Family.FILTER_SQL, f"SQL Server cannot select from a query that starts with WITH. {cure}")
        return sql

    def columns(self, select: str) -> tuple[Column, ...]:
        """The driver tells only five sorts of type apart."""
        self.rows(self.dialect.limited(select, 0))  # for its own error, which the function below would only list
        columns, described = [], self.rows(_RESULT.format(select=self.literal(select), utf8=UTF8_ORDER))
        for name, native_type, scale, nullable, problem, has_utf8 in described:
            if problem:
                raise Refusal(Family.SCHEMA_UNAVAILABLE, f"{self.endpoint.label} cannot describe the query: {problem}")
            base = re.split(r"\W", native_type)[0]
            kind = _KINDS.get(base, Kind.OTHER)
            scale = scale if kind in (Kind.DECIMAL, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME) else None
            column = Column(name, native_type, kind, bool(nullable), scale, padded=base in ("char", "nchar"))
            columns.append(replace(column, traits=frozenset([UNPRINTABLE] * (is_utf16(column) and not has_utf8))))
        return tuple(columns)

    def describe(self, name: Sequence[str]) -> Schema:
        table = self.qualified(name)
        indexes = _INDEXES.format(sys=self.qualified([*name[-3:-2], "sys"]), table=self.literal(table))
        return with_keys(self.columns_of(table), self.rows(indexes))

    def mask_probe(self, column: Column, sql: str) -> str:
        return f"coalesce(datalength({sql}), 0) + 1"

    def reading(self, column: Column, sql: str) -> Reading:
        if column.kind in (Kind.TIMESTAMP, Kind.INSTANT):  # the driver drops the seventh digit
            return f"convert(varchar(27), {self.dialect.in_utc(column, sql)}, 121)", None
        if column.kind is Kind.TIME:
            return self.dialect.cast_text(sql), None
        if column.kind in (Kind.TEXT, Kind.JSON):  # it would go by the database's code page, and mend half a pair
            return utf16_bytes(sql), decoded
        return super().reading(column, sql)
