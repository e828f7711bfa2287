"""The rows of an Iceberg table. pyiceberg says which files hold them.

Its own reader is not used: it holds whole files in memory, refuses equality deletes, fails on a filter over a NULL
partition, and turns a NULL list of structs into an empty one.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial, reduce
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import expressions
from pyiceberg.io import FileIO
from pyiceberg.io.pyarrow import pyarrow_to_schema, schema_to_pyarrow
from pyiceberg.manifest import DataFile, FileFormat, ManifestContent
from pyiceberg.table import ManifestGroupPlanner
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Snapshot, ancestors_of
from pyiceberg.transforms import IdentityTransform, TruncateTransform
from pyiceberg.types import IcebergType, ListType, MapType, NestedField, StructType

from airflow_reconcile.files.lakes.iceberg_deletes import ELSEWHERE, Deletes
from airflow_reconcile.files.lakes.pushdown import Filter, Junction
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.values.types import Kind

_TESTS: dict[str, Any] = {
    "=": expressions.EqualTo,
    "<": expressions.LessThan,
    "<=": expressions.LessThanOrEqual,
    ">": expressions.GreaterThan,
    ">=": expressions.GreaterThanOrEqual,
    "and": expressions.And,
    "or": expressions.Or,
}
_DATA = ManifestContent.DATA
_arrow = partial(schema_to_pyarrow, include_field_ids=False)


class IcebergTable:
    """One snapshot of it."""

    def __init__(self, label: str, metadata: TableMetadata, io: FileIO, as_of: int | datetime | None) -> None:
        self._label, self._io, self._is_pinned = label, io, as_of is not None
        if as_of is not None:
            snapshot = self._pinned(metadata, as_of)
            schema_id = metadata.current_schema_id if snapshot.schema_id is None else snapshot.schema_id
            pin = {"current_snapshot_id": snapshot.snapshot_id, "current_schema_id": schema_id}
            metadata = metadata.model_copy(update=pin)
        self._metadata = metadata
        self.schema: pa.Schema = _arrow(metadata.schema())

    def _pinned(self, metadata: TableMetadata, as_of: int | datetime) -> Snapshot:
        wanted = as_of if isinstance(as_of, int) else self._current_at(metadata, as_of)
        if wanted is not None and (snapshot := metadata.snapshot_by_id(wanted)):
            return snapshot
        latest = metadata.current_snapshot_id
        raise Refusal(
            Family.SNAPSHOT_PIN, f"{self._label} has no snapshot for `as_of: {as_of}`; its latest is {latest}."
        )

    def _current_at(self, metadata: TableMetadata, moment: datetime) -> int | None:
        until, log = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000, metadata.snapshot_log
        if (place := max((at for at, each in enumerate(log) if each.timestamp_ms <= until), default=None)) is None:
            return None
        found = log[place].snapshot_id
        # pyiceberg takes an expired snapshot out of the log, and leaves those before it that have a tag.
        numbers = [each.sequence_number or 0 for each in metadata.snapshots]
        has_all = sorted(numbers) == list(range(1, metadata.next_sequence_number()))
        if place + 1 < len(log) and not has_all:
            lineage = ancestors_of(metadata.snapshot_by_id(log[place + 1].snapshot_id), metadata)
            if all(each.parent_snapshot_id != found for each in lineage):
                raise Refusal(
                    Family.SNAPSHOT_PIN,
                    f"The snapshot of {self._label} for `as_of: {moment}` may have expired. "
                    f"The last one that is left from before then is {found}; give that, if you mean it.",
                )
        return found

    def scan(self, names: list[str], coarse: Filter) -> Iterator[pa.RecordBatch]:
        try:
            snapshot = self._metadata.current_snapshot()
            manifests = snapshot.manifests(self._io) if snapshot else []
            # All of them: a filter could leave one out by columns that do not say what it deletes.
            deletes = Deletes(
                self._metadata, self._io, [each for each in manifests if each.content != _DATA], self._read
            )
            planner = ManifestGroupPlanner(
                self._metadata, self._io, reduce(expressions.Or, self._wrapped(), _expression(coarse))
            )
            fields = [field for field in self._metadata.schema().fields if field.name in names]
            for entry in chain.from_iterable(planner.plan_manifest_entries(m for m in manifests if m.content == _DATA)):
                is_live = deletes.survivors(entry)
                for rows in self._read(entry.data_file, fields):
                    kept, is_live = is_live[: len(rows)], is_live[len(rows) :]
                    yield rows if kept.all() else rows.filter(kept)
        except FileNotFoundError as error:
            family = Family.SNAPSHOT_PIN if self._is_pinned else Family.OBJECT
            raise Refusal(family, f"A file of {self._label} is gone, as after expiring snapshots: {error}") from None

    def _wrapped(self) -> Iterator[Any]:
        """The highest partitions, where writers also put the lowest integers, whose truncation overflows."""
        schema = self._metadata.schema()
        integers = {field.field_id: field.name for field in schema.fields if str(field.field_type) in ("int", "long")}
        for by in (by for spec in self._metadata.partition_specs for by in spec.fields):
            if isinstance(by.transform, TruncateTransform) and "." not in (name := integers.get(by.source_id, ".")):
                for end in (2**31, 2**63):
                    yield _TESTS[">="](name, end - by.transform.width) & _TESTS["<="](name, end + by.transform.width)

    def _read(self, file: DataFile, fields: Sequence[NestedField]) -> Iterator[pa.RecordBatch]:
        """These columns of every row."""
        if file.file_format != FileFormat.PARQUET:
            raise Refusal(Family.ENGINE_REQUIREMENT, f"{file.file_path} is not Parquet. {ELSEWHERE}")
        # A file that was taken over from Hive lacks the columns that name its folder.
        partitions = enumerate(self._metadata.specs()[file.spec_id].fields)
        constants = {by.source_id: file.partition[at] for at, by in partitions if by.transform == IdentityTransform()}
        wanted, version = StructType(*fields), self._metadata.format_version
        with self._io.new_input(file.file_path).open() as stream:
            source = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us", buffer_size=2**22, pre_buffer=False)
            if source.metadata.num_rows != file.record_count:
                raise Refusal(Family.OBJECT, f"{file.file_path} is not the file that {self._label} lists by that name.")
            stored = pyarrow_to_schema(source.schema_arrow, self._metadata.name_mapping(), version < 3, version)
            held = StructType(*([each for each in stored.fields if wanted.field(each.field_id)] or stored.fields[:1]))
            for batch in source.iter_batches(16_384, columns=[each.name for each in held.fields]):
                yield pa.RecordBatch.from_struct_array(_conformed(batch.to_struct_array(), held, wanted, constants))


def _conformed(array: pa.Array, stored: Any, wanted: IcebergType, constants: Mapping[int, Any]) -> pa.Array:
    """A file's values in the table's type. Fields are matched by id, since names change."""
    kind = _arrow(wanted)
    if isinstance(wanted, StructType):
        members = [
            _conformed(array.field(held.name), held.field_type, field.field_type, constants)
            if (held := stored.field(field.field_id))
            else pa.repeat(pa.scalar(constants.get(field.field_id, field.initial_default), member.type), len(array))
            for field, member in zip(wanted.fields, kind, strict=True)
        ]
        return pa.StructArray.from_arrays(members, fields=list(kind), mask=array.is_null())
    if isinstance(wanted, ListType):
        array = array.cast(pa.large_list(array.type.value_field))  # one of a fixed size has no offsets
        values = _conformed(array.values, stored.element_type, wanted.element_type, {})
        return pa.LargeListArray.from_arrays(array.offsets, values, kind, mask=array.is_null())
    if isinstance(wanted, MapType):
        keys = _conformed(array.keys, stored.key_type, wanted.key_type, {})
        values = _conformed(array.items, stored.value_type, wanted.value_type, {})
        return pa.MapArray.from_arrays(array.offsets, keys, values, kind, mask=array.is_null())
    return array.cast(kind)  # which fails rather than round


def _expression(coarse: Filter) -> Any:
    if coarse is None:
        return expressions.AlwaysTrue()
    if isinstance(coarse, Junction):
        return reduce(_TESTS[coarse.word], map(_expression, coarse.parts))
    column, operator, value = coarse
    if "." in column.name:  # pyiceberg would look inside a struct
        return expressions.AlwaysTrue()
    if operator == "is null":
        return expressions.IsNull(term=expressions.Reference(column.name))
    if column.kind in (Kind.TIMESTAMP, Kind.INSTANT):
        value = value.isoformat() + "+00:00" * (column.kind is Kind.INSTANT)
    return _TESTS[operator](column.name, value)
