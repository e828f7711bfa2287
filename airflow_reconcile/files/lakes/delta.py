"""A Delta Lake table, through `deltalake`, which applies deletion vectors and column mapping."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import pyarrow as pa
from deltalake import DeltaTable, Schema
from deltalake.exceptions import DeltaError, DeltaProtocolError, TableNotFoundError

from airflow_reconcile.files.lakes.pushdown import Filter, Junction
from airflow_reconcile.files.lakes.rows import Lake, Scan
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.errors import Family, MissingObject, Refusal
from airflow_reconcile.values.types import Kind

_LACKING = "Unsupported table features|Feature .* is not supported"
# `deltalake` stores these in another type, and keeps the name, for which pyarrow then refuses the column.
_STALE_EXTENSION = r'"ARROW:extension:name":"arrow\.(uuid|\w+_tensor)"'


class Delta(Lake):
    def open_table(self) -> tuple[pa.Schema, Scan]:
        try:
            if not self.storage.is_folder(self.files[0]):
                raise TableNotFoundError
            address, options = self.storage.delta_location()
            delta = DeltaTable(address, storage_options=options)
            if self.table.as_of is not None:
                self._pin(delta, self.table.as_of)
            stored = delta.scan().schema
        except TableNotFoundError:
            raise MissingObject(f"There is no Delta table at {self.table.path}.", is_file=True) from None
        except DeltaError as error:
            if not (isinstance(error, DeltaProtocolError) or re.search(_LACKING, str(error))):
                raise
            raise Refusal(Family.ENGINE_REQUIREMENT, f"Cannot read {self.table.path}: {error}") from None
        declared, is_cast = re.subn(_STALE_EXTENSION, '"extension":""', delta.schema().to_json())
        schema = pa.schema(Schema.from_json(declared).to_arrow() if is_cast else stored)

        def scan(names: list[str], coarse: Filter) -> Iterator[pa.RecordBatch]:
            wanted = pa.schema(map(schema.field, names)) if is_cast else None
            yield from pa.RecordBatchReader.from_stream(delta.scan(names, coarse and _predicate(coarse)), wanted)

        return schema, scan

    @property
    def files(self) -> list[str]:
        return [f"{self.storage.name}/_delta_log"]

    def _pin(self, delta: DeltaTable, as_of: int | datetime) -> None:
        if isinstance(as_of, datetime) and as_of.tzinfo is None:
            as_of = as_of.replace(tzinfo=UTC)
        latest = delta.version()
        refusal = Refusal(
            Family.SNAPSHOT_PIN, f"{self.table.path} has no version for `as_of: {as_of}`; its latest is {latest}."
        )
        if isinstance(as_of, int) and not 0 <= as_of <= latest:
            raise refusal
        if isinstance(as_of, datetime):
            # The library goes by file times, which a copy changes, and gives the first version for any earlier time.
            times, until = (
                {each["version"]: each.get("timestamp") for each in delta.history()},
                as_of.timestamp() * 1000,
            )
            as_of = max((version for version, at in times.items() if at is None or at <= until), default=-1)
            if as_of not in times:
                raise refusal
            if times[as_of] is None:
                message = (
                    f"Version {as_of} of {self.table.path} does not say when it was made. Give a version as `as_of`."
                )
                raise Refusal(Family.SNAPSHOT_PIN, message)
        try:
            delta.load_as_version(as_of)
        except DeltaError:
            raise refusal from None

    def diagnose(self, error: Exception) -> Diagnosis | None:
        if not re.search("Object at location .* not found", str(error), re.DOTALL):
            return None
        family = Family.OBJECT if self.table.as_of is None else Family.SNAPSHOT_PIN
        return Diagnosis(family, "a data file of this version is gone, as after a vacuum.")


def _predicate(coarse: Filter) -> str:
    """In DataFusion's SQL. Delta's statistics cut a time to milliseconds, and may hold a decimal as a double."""
    if isinstance(coarse, Junction):
        return f"({f' {coarse.word} '.join(map(_predicate, coarse.parts))})"
    if coarse is None or coarse.column.kind is Kind.DECIMAL:
        return "true"
    column, operator, value = coarse
    name = '"' + column.name.replace('"', '""') + '"'
    if operator == "is null":
        return f"{name} is null"
    if isinstance(value, datetime):
        zone = "Z" * (column.kind is Kind.INSTANT)
        after = f"{name} >= '{(value - timedelta(milliseconds=1)).isoformat()}{zone}'"
        before = f"{name} {'<' if operator == '<' else '<='} '{value.isoformat()}{zone}'"
        return {">": after, "<": before, "=": f"({after} and {before})"}[operator[0]]
    constant = str(value) if isinstance(value, int) else "'" + str(value).replace("'", "''") + "'"
    return f"{name} {operator} {constant}"
