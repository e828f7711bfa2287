"""The engines that a repair can write to."""

from airflow_reconcile.engines.writing.base import Writer
from airflow_reconcile.engines.writing.duckdb import DuckDbWriter
from airflow_reconcile.engines.writing.mysql import MySqlWriter
from airflow_reconcile.engines.writing.postgres import PostgresWriter
from airflow_reconcile.engines.writing.sqlite import SqliteWriter

# By `Session.engine`.
WRITERS: dict[str, type[Writer]] = {
    "postgres": PostgresWriter,
    "mysql": MySqlWriter,
    "sqlite": SqliteWriter,
    "duckdb": DuckDbWriter,
}
