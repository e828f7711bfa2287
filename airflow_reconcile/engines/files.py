"""Parquet and CSV files, read by the workspace."""

import glob
from dataclasses import replace
from pathlib import Path

from airflow_reconcile.engines.dialect import CSV
from airflow_reconcile.engines.duckdb import WorkspaceSession
from airflow_reconcile.model.errors import Family, MissingObject, Refusal
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.table import Table

_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".csv": "csv", ".tsv": "csv", ".txt": "csv"}


class Files(WorkspaceSession):
    engine = "files"

    def relation(self, table: Table) -> str:
        if table.as_of is not None:
            raise Refusal(Family.SNAPSHOT_PIN, f"{table.path} has no versions, so `as_of` cannot be met.")
        files = _find(table.path or "")
        listed = "[" + ", ".join(self.literal(glob.escape(file)) for file in files) + "]"
        if _format(table, files) == "parquet":
            return f"read_parquet({listed}, union_by_name = true)"
        return f"read_csv({listed}, all_varchar = true, header = true, union_by_name = true)"

    def schema(self, table: Table) -> Schema:
        columns = self.columns(f"select * from {self.relation(table)}")
        if _format(table, _find(table.path or "")) == "csv":
            columns = tuple(replace(column, traits=frozenset({CSV})) for column in columns)
        return Schema(columns)


def _find(pattern: str) -> list[str]:
    path = Path(pattern).expanduser()
    if path.is_dir():
        files = [str(file) for file in path.rglob("*") if file.suffix.lower() in _FORMATS]
    else:
        files = [str(path)] if path.is_file() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    if not files:
        raise MissingObject(f"There is no data file at {pattern}.", is_file=True)
    return sorted(files)


def _format(table: Table, files: list[str]) -> str:
    formats = {table.format or _FORMATS.get(Path(file.removesuffix(".gz")).suffix.lower()) for file in files}
    if len(formats) > 1 or not (found := formats.pop()):
        raise Refusal(Family.OBJECT, f"Cannot tell whether {table.path} is Parquet or CSV; set `format`.")
    return found
