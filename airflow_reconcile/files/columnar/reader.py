"""Files whose columns have types. Arrow reads them, and the rows are copied to the workspace with nothing rounded."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import IO

from airflow_reconcile.files.columnar import arrays
from airflow_reconcile.files.columnar.units import Part, with_units
from airflow_reconcile.files.reader import Reader, gathered, is_about_content, unreadable
from airflow_reconcile.lazy import pa
from airflow_reconcile.model.errors import Family, Fault, ReconcileError, Refusal
from airflow_reconcile.values.types import AS_TEXT, DURATION, FLOATS, Column, Kind

_ALL_NULL = '"NULL"'


class Columnar(Reader):
    @abstractmethod
    def schema(self, stream: IO[bytes]) -> pa.Schema: ...

    @abstractmethod
    def batches(self, stream: IO[bytes], column: str | None = None) -> Iterator[pa.RecordBatch]:
        """The file's rows. Reading one column alone shows which of them is damaged."""

    def open(self) -> None:
        parts: dict[object, Part] = {}
        for file in self.files:
            try:
                self._copy(file, parts)
            except (pa.ArrowException, OSError, ValueError) as error:
                if self.storage.diagnose(error) or getattr(error, "errno", None):  # not the fault of its content
                    raise
                raise unreadable(file, self._damaged_column(file), error) from None
        self.unite(list(parts.values()))

    def unite(self, parts: Sequence[Part], at_once: str | None = None) -> None:
        """Sets `relation` and `columns`. `at_once` reads all the parts as they are stored."""
        parts = with_units(self.session, parts)
        self._refuse_lossy_union([part.columns for part in parts])
        united = f"({' union all by name '.join(f'from {part.relation}' for part in parts)})"
        self.relation = at_once if at_once and not any(part.is_converted for part in parts) else united
        columns = (column for part in parts for column in part.columns)
        known = {each.name.lower(): each for each in columns if each.meaning or each.traits & {DURATION, AS_TEXT}}
        self.columns = tuple(
            replace(known.get(each.name.lower(), each), name=each.name)
            for each in self.session.columns(f"from {self.relation}")
        )

    def beside_folders(self, file: str, names: Sequence[str]) -> str:
        """A select list: the file's own columns, which have those names, and the ones that its folders add."""
        folders = self.from_folders(file, names).items()
        return ", ".join(["*", *(f"{self.constant(value)} as {self.session.quote(name)}" for name, value in folders)])

    def _copy(self, file: str, parts: dict[object, Part]) -> None:
        """Adds the file's rows to the part that has its schema."""
        with self.storage.open(file) as stream:
            schema = self.schema(stream).remove_metadata()
            if not schema.names:
                raise Refusal(Family.SCHEMA_UNAVAILABLE, f"{file} has no columns.")
            select = f"select {self.beside_folders(file, schema.names)} from arrow"
            as_text = arrays.text_columns(self.session.workspace, schema)
            alike = schema.serialize().to_pybytes(), *self.from_folders(file, schema.names)
            if alike not in parts:
                table = self.new_name()
                self._run(
                    file,
                    f"create table {table} as {select}",
                    arrays.storable(pa.Table.from_batches([], schema), as_text),
                )
                columns = [as_text.get(each.name, each) for each in self.session.columns(f"from {table}")]
                parts[alike] = Part(table, columns, schema)
            stream.seek(0)
            for rows in gathered(self.batches(stream)):
                _each_column(file, rows, arrays.check)
                parts[alike].beyond.update(name.lower() for name in arrays.beyond_range(rows))
                self._run(file, f"insert into {parts[alike].relation} {select}", arrays.storable(rows, as_text))

    def _run(self, file: str, sql: str, rows: pa.Table) -> None:
        workspace = self.session.workspace
        try:
            workspace.rows(sql, rows)
        except ReconcileError as error:
            if is_about_content(error):
                _each_column(file, rows, lambda one: workspace.rows("select max(hash(#1)) from arrow", one))
            raise

    def _damaged_column(self, file: str) -> str | None:
        name = None
        try:
            with self.storage.open(file) as stream:
                for name in self.schema(stream).names:
                    stream.seek(0)
                    for _ in self.batches(stream, name):
                        self.session.raise_if_cancelled()
        except NotImplementedError:
            return None
        except (pa.ArrowException, OSError, ValueError):
            return name
        return None

    def _refuse_lossy_union(self, stored: Sequence[Sequence[Column]]) -> None:
        seen: dict[str, Column] = {}
        for column in (column for columns in stored for column in columns if column.type != _ALL_NULL):
            first = seen.setdefault(column.name.lower(), column)
            if not _unite_exactly(first, column):
                raise Refusal(
                    Family.ENGINE_REQUIREMENT,
                    f"Column '{column.name}' is {first.meaning or first.type} in some files of {self.table.path} and "
                    f"{column.meaning or column.type} in others, and no one type holds both exactly. "
                    "Compare each set of files by itself.",
                )


def _each_column(file: str, rows: pa.Table, attempt: Callable[[pa.Table], object]) -> None:
    for place, name in enumerate(rows.column_names):
        try:
            attempt(rows.select([place]))
        except (Refusal, Fault, ValueError) as error:
            raise unreadable(file, name, error) from None


def _unite_exactly(first: Column, second: Column) -> bool:
    kinds = {first.kind, second.kind}
    same_scale = kinds == {Kind.DECIMAL} and first.scale == second.scale
    fits = first.type == second.type or kinds == {Kind.INTEGER} or kinds <= FLOATS or same_scale
    return fits and (first.meaning, first.traits) == (second.meaning, second.traits)
