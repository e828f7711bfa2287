"""Parquet files. DuckDB reads them in place where it can, and rounds nothing. Arrow reads the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

from airflow_reconcile.files.columnar.arrays import leaves
from airflow_reconcile.files.columnar.reader import Columnar
from airflow_reconcile.files.columnar.units import Part, declared_schema
from airflow_reconcile.files.reader import is_about_content, unreadable
from airflow_reconcile.lazy import pa, pq
from airflow_reconcile.model.errors import Category, Family, Fault, ReconcileError, Refusal
from airflow_reconcile.workspace.database import MEGABYTE

_FLAGGED = "TIME WITH TIME ZONE"  # what DuckDB makes of a time that is only flagged as UTC
# DuckDB reads the first as a double, and the second to the microsecond.
_MISREAD = f"precision > 38 or (duckdb_type = '{_FLAGGED}' and contains(logical_type, 'NANOS=NanoSeconds'))"
# Some values of these times are outside its range.
_MAY_FAIL = (
    "converted_type = 'TIMESTAMP_MILLIS' or contains(logical_type, 'MILLIS=MilliSeconds') "
    f"or duckdb_type in ('TIME', 'TIME_NS', '{_FLAGGED}')"
)
_UNKNOWN_ENCODING = "type = 'FIXED_LEN_BYTE_ARRAY' and contains(encodings, 'BYTE_STREAM_SPLIT')"


class _Shape(NamedTuple):
    """The files that have one schema."""

    addresses: list[str]
    is_misread: bool
    may_fail: bool
    has_bytes: bool
    has_int96: bool
    declared: pa.Schema | None


class Parquet(Columnar):
    _is_in_place = False
    _int96 = "ns"  # the unit in which Arrow reads them

    def open(self) -> None:
        try:
            self._is_in_place = self._open_in_place()
        except (Refusal, Fault) as error:  # DuckDB calls some footers that it cannot read a fault of the storage
            if not (is_about_content(error) or (isinstance(error, Fault) and error.category is Category.STORAGE)):
                raise
        if self._is_in_place:
            self.rereads_cheaply = self.storage.is_local
        else:
            self._int96 = self._int96_unit()
            super().open()

    def schema(self, stream: IO[bytes]) -> pa.Schema:
        return pq.ParquetFile(stream, coerce_int96_timestamp_unit=self._int96).schema_arrow

    def batches(self, stream: IO[bytes], column: str | None = None) -> Iterator[pa.RecordBatch]:
        return _batches(stream, None if column is None else [column], self._int96)

    def _open_in_place(self) -> bool:
        addresses = [self.address(file) for file in self.files]
        shapes = self._shapes(addresses)
        if any(shape.is_misread or (shape.has_bytes and self._has_unknown_encoding(shape)) for shape in shapes):
            return False
        stored = [self.session.columns(f"from {_read(shape.addresses[:1])}") for shape in shapes]
        in_folders = {name.lower() for file in self.files for name in self.storage.partition_values(file)}
        held = [in_folders & {column.name.lower() for column in columns} for columns in stored]
        adds_columns = any(each != in_folders for each in held)
        # DuckDB skips folders by a filter, but would put a folder's name in place of a file's own values.
        hive = adds_columns and not any(held) and all(map(_has_plain_folders, self.files))
        int96 = "timestamp"
        if any(shape.has_int96 for shape in shapes) and self._holds_nanoseconds(_read(addresses, int96="timestamp_ns")):
            int96 = "timestamp_ns"
        parts = [
            Part(_read(shape.addresses, hive, int96), columns, shape.declared)
            for shape, columns in zip(shapes, stored, strict=True)
        ]
        for shape, part in zip(shapes, parts, strict=True):
            if shape.may_fail:
                self._scan(part.relation, [each.name for each in part.columns if "TIME" in each.type])
        if adds_columns and not hive:
            files = dict(zip(addresses, self.files, strict=True))
            parts = [
                self._with_folders(part, {address: files[address] for address in shape.addresses}, int96)
                for shape, part in zip(shapes, parts, strict=True)
            ]
        self.unite(list(map(self._without_flags, parts)), _read(addresses, hive, int96))
        return True

    def _with_folders(self, part: Part, files: Mapping[str, str], int96: str) -> Part:
        """`files` has the part's files by their addresses."""
        by_columns = defaultdict(list)
        for address, file in files.items():
            by_columns[self.beside_folders(file, [each.name for each in part.columns])].append(address)
        selects = (f"select {columns} from {_read(each, int96=int96)}" for columns, each in by_columns.items())
        relation = f"({' union all by name '.join(selects)})"
        return Part(relation, self.session.columns(f"from {relation}"), part.declared, is_converted=True)

    def _without_flags(self, part: Part) -> Part:
        casts = [
            f"cast({name} as {each.type.replace(_FLAGGED, 'TIME')}) as {name}"
            for each in part.columns
            if _FLAGGED in each.type and (name := self.session.quote(each.name))
        ]
        if not casts:
            return part
        relation = f"(select * replace ({', '.join(casts)}) from {part.relation})"
        stored = self.session.columns(f"from {relation}")[: len(part.columns)]
        return Part(relation, stored, part.declared, is_converted=True)

    def _shapes(self, addresses: Sequence[str]) -> list[_Shape]:
        listed = f"[{', '.join(addresses)}]"
        rows = self.session.rows(
            "select list(file_name order by file_name) as files, shape, arrow, bool_or(misread), bool_or(may_fail), "
            f"bool_or(bytes), bool_or(int96) from (select file_name, bool_or({_MISREAD}) as misread, "
            f"bool_or({_MAY_FAIL}) as may_fail, bool_or(type = 'FIXED_LEN_BYTE_ARRAY') as bytes, "
            "bool_or(type = 'INT96') as int96, list((name, duckdb_type) order by column_id)::varchar as shape "
            f"from parquet_schema({listed}) group by file_name) left join (select file_name, any_value(value) "
            f"as arrow from parquet_kv_metadata({listed}) where key = 'ARROW:schema' group by file_name) "
            "using (file_name) group by shape, arrow order by files"
        )
        shapes: dict[object, _Shape] = {}
        for files, stored, arrow, is_misread, may_fail, has_bytes, has_int96 in rows:
            declared = declared_schema(files[0], arrow) if arrow else None
            shape = _Shape([], is_misread, may_fail, has_bytes, has_int96, declared)
            alike = shape[1:-1], stored, declared and declared.serialize().to_pybytes()
            shapes.setdefault(alike, shape).addresses.extend(map(self.exactly, files))
        return list(shapes.values())

    def _has_unknown_encoding(self, shape: _Shape) -> bool:
        chunks = f"parquet_metadata([{', '.join(shape.addresses)}])"
        return bool(self.session.rows(f"select 1 from {chunks} where {_UNKNOWN_ENCODING} limit 1"))

    def _scan(self, relation: str, names: Sequence[str]) -> None:
        """Raises what reading those columns would."""
        self.session.rows(f"select max(hash({', '.join(map(self.session.quote, names))})) from {relation}")

    def find_damage(self) -> Refusal | None:
        for file in self.files if self._is_in_place else ():
            relation, name = _read([self.address(file)]), None
            try:
                for column in self.session.columns(f"from {relation}"):
                    self._scan(relation, [name := column.name])
            except ReconcileError as error:
                return unreadable(file, name, error) if is_about_content(error) else None
        return None

    def _holds_nanoseconds(self, relation: str) -> bool:
        """INT96 spans more years than 64 bits of nanoseconds do, so the finer reading is taken only where needed."""
        names = [each.name for each in self.session.columns(f"from {relation}") if "TIMESTAMP_NS" in each.type]
        text = f"concat({', '.join(map(self.session.quote, names))})"
        [(finer, beyond)] = self.session.rows(
            rf"select bool_or(regexp_matches({text}, ':\d\d\.\d{{7}}')), bool_or(contains({text}, 'infinity')) "
            f"from {relation}"
        )
        if finer and beyond:
            raise self._int96_refusal()
        return bool(finer)

    def _int96_unit(self) -> str:
        """The same choice for Arrow, which lets nanoseconds overflow without a word."""
        finer = beyond = False
        for file in self.files:
            # Damage is named when the file is copied.
            with self.storage.open(file) as one, self.storage.open(file) as other, suppress(ValueError, OSError):
                names = [each.path for each in pq.ParquetFile(one).schema if each.physical_type == "INT96"]
                for fine, coarse in zip(_counts(one, names, "ns"), _counts(other, names, "us"), strict=True):
                    finer |= bool((fine - coarse * 1000).any())  # both overflow alike
                    beyond |= bool((fine // 1000 != coarse).any())
        if finer and beyond:
            raise self._int96_refusal()
        return "ns" if finer else "us"

    def _int96_refusal(self) -> Refusal:
        return Refusal(
            Family.ENGINE_REQUIREMENT,
            f"The INT96 timestamps in {self.table.path} have both nanoseconds and years outside 1678 to 2261, "
            "which cannot be read together.",
        )


def _batches(stream: IO[bytes], columns: Sequence[str] | None, int96: str) -> Iterator[pa.RecordBatch]:
    file = pq.ParquetFile(stream, coerce_int96_timestamp_unit=int96, buffer_size=MEGABYTE, pre_buffer=False)
    yield from file.iter_batches(columns=columns)


def _counts(stream: IO[bytes], columns: Sequence[str], unit: str) -> Iterator[Any]:
    for batch in _batches(stream, columns, unit) if columns else ():
        for leaf in (leaf for column in batch.columns for leaf in leaves(column)):
            if pa.types.is_timestamp(leaf.type):
                yield leaf.view(pa.int64()).fill_null(0).to_numpy()


def _has_plain_folders(file: str) -> bool:
    """Whether DuckDB splits them as `Storage.partition_values` does."""
    names = [each.rpartition("=")[0].lower() for each in file.split("/")[:-1] if "=" in each]
    return len(set(names)) == len(names) and "=" not in "".join(names) and not set(file) & set("\\?\n")


def _read(addresses: Sequence[str], hive: bool = False, int96: str = "timestamp") -> str:
    """A folder's name is text, so that leading zeros survive. A file's statistics leave out NaN."""
    return (
        f"read_parquet([{', '.join(addresses)}], union_by_name = true, int96_as = '{int96}', "
        f"hive_partitioning = {hive}, hive_types_autocast = false, can_have_nan = true)"
    )
