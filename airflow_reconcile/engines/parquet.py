"""Parquet files. DuckDB reads them, once it is sure to round nothing."""

import glob
from collections.abc import Sequence
from dataclasses import replace

from airflow_reconcile.engines.dialect import AS_TEXT
from airflow_reconcile.engines.files import Reader
from airflow_reconcile.engines.storage import partition_values
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.schema import FLOATS, Column, Kind

_ALL_NULL = '"NULL"'


class Parquet(Reader):
    def open(self) -> None:
        self.rereads_cheaply = self.storage.is_local
        addresses = [self.address(file) for file in self.files]
        shapes = self._shapes(addresses)
        wide: dict[str, Column] = {}
        if any(too_wide for _, too_wide, _ in shapes):
            addresses, wide = self._with_wide_decimals_as_text()
            shapes = self._shapes(addresses)
        stored = [self.session.columns(f"from {_read([self.session.literal(file)])}") for file, _, _ in shapes]
        self._refuse_lossy_union(stored)
        in_folders = set(partition_values(self.files[0])) if self.is_partitioned else set()
        hive = bool(in_folders - {column.name for column in stored[0]})
        self.relation = _read(addresses, hive)
        if any(int96 for _, _, int96 in shapes) and self._holds_nanoseconds(_read(addresses, int96="timestamp_ns")):
            self.relation = _read(addresses, hive, "timestamp_ns")
        self.columns = tuple(wide.get(each.name, each) for each in self.session.columns(f"from {self.relation}"))

    def _shapes(self, addresses: Sequence[str]) -> list[tuple[str, bool, bool]]:
        """For each distinct schema: a file, whether it has a decimal over 38 digits, and whether it has an INT96."""
        try:
            return self.session.rows(
                r"select regexp_replace(min(file_name), '[*?\[]', '[\0]', 'g') as file, bool_or(wide), bool_or(int96) "
                "from (select file_name, bool_or(precision > 38) as wide, bool_or(type = 'INT96') as int96, "
                "list((name, duckdb_type) order by column_id) as shape "
                f"from parquet_schema([{', '.join(addresses)}]) group by file_name) group by shape order by file"
            )
        except Refusal as error:  # no row was read, so the reader's words hold no value
            raise Refusal(error.family, f"{self.table.path} is not whole Parquet. {error.detail or error}") from None

    def _refuse_lossy_union(self, stored: Sequence[Sequence[Column]]) -> None:
        seen: dict[str, Column] = {}
        for column in (column for columns in stored for column in columns if column.type != _ALL_NULL):
            first = seen.setdefault(column.name.lower(), column)
            if not _unite_exactly(first, column):
                raise Refusal(
                    Family.ENGINE_REQUIREMENT,
                    f"Column '{column.name}' is {first.type} in some files of {self.table.path} and {column.type} in "
                    "others, and no one type holds both exactly. Compare each set of files by itself.",
                )

    def _holds_nanoseconds(self, relation: str) -> bool:
        """INT96 spans more years than 64 bits of nanoseconds do, so the finer reading is taken only where needed."""
        names = [each.name for each in self.session.columns(f"from {relation}") if "TIMESTAMP_NS" in each.type]
        text = f"concat({', '.join(map(self.session.quote, names))})"
        [(finer, beyond)] = self.session.rows(
            rf"select bool_or(regexp_matches({text}, ':\d\d\.\d{{7}}')), bool_or(contains({text}, 'infinity')) "
            f"from {relation}"
        )
        if finer and beyond:
            raise Refusal(
                Family.ENGINE_REQUIREMENT,
                f"The INT96 timestamps in {self.table.path} have both nanoseconds and years outside 1678 to 2261, "
                "which cannot be read together.",
            )
        return bool(finer)

    def _with_wide_decimals_as_text(self) -> tuple[list[str], dict[str, Column]]:
        """Copies of the files in which such columns hold their canonical text, and what those columns really are."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        from airflow_reconcile.engines import arrow_values

        wide: dict[str, Column] = {}
        for file in self.files:
            with self.storage.open(file) as stream:
                for field in filter(lambda field: arrow_values.is_too_wide(field.type), pq.read_schema(stream)):
                    column = arrow_values.column_held(self.session.workspace, field.name, field.type)
                    wide[field.name] = replace(column, traits=frozenset({AS_TEXT}))
        copies = [self.scratch(file.lstrip("/")) for file in self.files]
        for file, copy in zip(self.files, copies, strict=True):
            copy.parent.mkdir(parents=True, exist_ok=True)
            with self.storage.open(file) as stream:
                source = pq.ParquetFile(stream)
                schema = pa.schema([f.with_type(pa.string()) if f.name in wide else f for f in source.schema_arrow])
                with pq.ParquetWriter(copy, schema) as writer:
                    for batch in source.iter_batches():
                        self.session.raise_if_cancelled()
                        writer.write(arrow_values.with_texts(batch, wide, schema))
        return [self.session.literal(glob.escape(str(copy))) for copy in copies], wide


def _read(addresses: Sequence[str], hive: bool = False, int96: str = "timestamp") -> str:
    """A folder's name is text, so that leading zeros survive."""
    return (
        f"read_parquet([{', '.join(addresses)}], union_by_name = true, int96_as = '{int96}', "
        f"hive_partitioning = {hive}, hive_types_autocast = false)"
    )


def _unite_exactly(first: Column, second: Column) -> bool:
    kinds = {first.kind, second.kind}
    same_scale = kinds == {Kind.DECIMAL} and first.scale == second.scale
    return first.type == second.type or kinds == {Kind.INTEGER} or kinds <= FLOATS or same_scale
