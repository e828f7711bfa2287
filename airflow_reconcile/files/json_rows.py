"""JSON lines, and JSON arrays of objects. DuckDB finds the rows and all their members.

It would round numbers to doubles, so msgspec cuts each value out as it is written.
"""

import codecs
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path, PurePosixPath

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from airflow_reconcile.files.csv.conventions import LOCAL, Conventions
from airflow_reconcile.files.reader import MAX_COLUMNS, Reader, gathered, is_about_content
from airflow_reconcile.files.storage import compression_of, unpacking
from airflow_reconcile.files.typed_text import NUMBER, inferred, typed
from airflow_reconcile.model.errors import Family, ReconcileError, Refusal
from airflow_reconcile.model.settings.csv import CsvSettings
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Column, Kind
from airflow_reconcile.workspace.database import MEGABYTE

_MAX_ROW = 32 * MEGABYTE
_BATCH_ROWS = 2048
_NULL = msgspec.Raw(b"null")
_TYPES = {"UBIGINT": NUMBER, "BIGINT": NUMBER, "HUGEINT": NUMBER, "DOUBLE": NUMBER, "OBJECT": "JSON", "ARRAY": "JSON"}


class Json(Reader):
    omits_nulls = True

    def open(self) -> None:
        sources = {file: self._source(file) for file in self.files}
        held: dict[str, set[str]] = defaultdict(set)  # the types of each member's values
        members = {file: self._members(file, source) for file, source in sources.items()}
        for name, kind in chain.from_iterable(members.values()):
            held[name] |= {_TYPES.get(kind, kind)} - {"NULL"}
        self._refuse_odd_names(list(held))
        spellings = {name.lower(): name for name in held}
        folders = {
            file: {
                spellings.setdefault(name.lower(), name): value
                for name, value in self.from_folders(file, dict(own)).items()
            }
            for file, own in members.items()
        }
        for name in held.keys() & chain.from_iterable(folders.values()):
            held[name].add("VARCHAR")
        self.columns = tuple(
            Column(name, "VARCHAR", Kind.TEXT, traits=frozenset({LOCAL} if held.get(name) == {"VARCHAR"} else ()))
            for name in spellings.values()
        )
        if not self.columns:  # an object with no members is a row too
            count = sum(self.session.rows(f"select count(*) from {source}")[0][0] for source in sources.values())
            self.relation = f"(select null from range({count}))"
            return
        types = {name: "JSON" if "JSON" in each else min(each) for name, each in held.items() if _has_one_type(each)}
        table = self.new_name()
        listed = ", ".join(f"{self.session.quote(column.name)} varchar" for column in self.columns)
        self.session.rows(f"create table {table} ({listed})")
        for file, source in sources.items():
            self._load(file, source, table, held, folders[file])
        self.relation, self.columns = typed(self.session, table, self.columns, types)

    def adopt(self, names: Sequence[str]) -> None:
        own = [self.session.quote(column.name) for column in self.columns]
        added = [f"null::varchar as {self.session.quote(name)}" for name in names]
        self.relation = f"(select {', '.join([*own, *added])} from {self.relation})"
        self.columns += tuple(inferred(Column(name, "VARCHAR", Kind.TEXT)) for name in names)

    def conventions_of(self, rows: Reader) -> Callable[[Cell], Cell]:
        return Conventions(rows, self.table.csv or CsvSettings(), ",", lambda *_: str(self.table.path)).delocalize

    def _source(self, file: str) -> str:
        """SQL for the text of each row. DuckDB takes neither a byte-order mark nor every compression."""
        with unpacking(file), self.storage.decompressed(file) as stream:
            start, local = stream.read(MEGABYTE), Path(self.storage.address(file, self.session.workspace))
            if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise Refusal(Family.DATA_ENCODING, f"{file} is UTF-16, and JSON must be UTF-8.")
            if start.startswith(codecs.BOM_UTF8) or compression_of(file) or not self.storage.is_local:
                with (local := self.scratch("rows.json")).open("wb") as target:
                    target.write(start := start.removeprefix(codecs.BOM_UTF8))
                    shutil.copyfileobj(stream, target, MEGABYTE)
        form = (
            "array" if start.lstrip().startswith(b"[") else "newline_delimited" if _is_by_line(file) else "unstructured"
        )
        with local.open("rb") as stream:  # DuckDB accepts an array that breaks off after a comma
            stream.seek(max(0, local.stat().st_size - MEGABYTE))
            if form == "array" and not stream.read().rstrip().endswith(b"]"):
                raise Refusal(Family.DATA_ENCODING, f"{file} is not valid JSON: its array does not end.")
        return (
            f"read_json_objects({self.exactly(local)}, format = '{form}', compression = 'uncompressed', "
            f"hive_partitioning = false, maximum_object_size = {_MAX_ROW})"
        )

    def _members(self, file: str, source: str) -> list[tuple[str, str]]:
        """Each name with each type that it has, in any row."""
        shapes = f"select distinct json_keys(json) as names, json_type(json, '$.*') as types from {source}"
        try:
            rows = self.session.workspace.rows(
                "select name, type, max(uses) from (select *, count(*) over (partition by shape, name) as uses "
                "from (select shape, unnest(names) as name, unnest(types) as type, generate_subscripts(names, 1) as "
                f"place from (select row_number() over () as shape, * from ({shapes})))) "
                f"group by name, type order by max(place), name limit {10 * MAX_COLUMNS}"
            )
        except ReconcileError as error:
            raise self._invalid(file, error.detail or error.message) if is_about_content(error) else error from None
        if twice := next((name for name, _, uses in rows if uses > 1), None):
            message = f"{file}: a row has the member '{twice}' twice, so one of its values would go unread."
            raise Refusal(Family.DATA_ENCODING, message)
        return [(name, kind) for name, kind, _ in rows]

    def _refuse_odd_names(self, names: Sequence[str]) -> None:
        if len(names) > MAX_COLUMNS:
            message = f"The rows of {self.table.path} have over {MAX_COLUMNS:,} different members, which is the limit."
            raise Refusal(Family.ENGINE_REQUIREMENT, message)
        seen: dict[str, str] = {}
        for name in names:
            if not name or any(mark in name for mark in '"\\') or min(name) < " ":
                message = f"{self.table.path} has a member named {name!r}, which cannot name a column."
                raise Refusal(Family.OBJECT, message)
            if seen.setdefault(name.lower(), name) != name:
                message = (
                    f"{self.table.path} has members '{seen[name.lower()]}' and '{name}', which differ only in case."
                )
                raise Refusal(Family.OBJECT, message)

    def _load(
        self, file: str, source: str, table: str, held: Mapping[str, set[str]], folders: Mapping[str, str | None]
    ) -> None:
        names = {f"c{place}": name for place, name in enumerate(held)}
        strings = {field for field, name in names.items() if held[name] <= {"VARCHAR"}}
        fields = [(each, str | None, None) if each in strings else (each, msgspec.Raw, _NULL) for each in names]
        row = msgspec.defstruct("Row", fields, rename=names, forbid_unknown_fields=True, gc=False)
        decoder = msgspec.json.Decoder(row)
        values = {name: field if field in strings else _text_of(field, held[name]) for field, name in names.items()}
        for name, value in folders.items():
            values[name] = f"to_json({self.constant(value)})" if "JSON" in held.get(name, ()) else self.constant(value)
        listed = ", ".join(map(self.session.quote, values))
        insert = f"insert into {table} ({listed}) select {', '.join(values.values())} from arrow"

        def cut(batch: pa.RecordBatch) -> pa.RecordBatch:
            texts = batch.column(0).cast(pa.large_binary())
            lines = pc.binary_join(pa.LargeListArray.from_arrays([0, len(texts)], texts), pa.scalar(b"\n", texts.type))
            try:
                rows = decoder.decode_lines(lines[0].as_buffer())
            except (msgspec.DecodeError, RecursionError) as error:
                raise self._invalid(file, str(error)) from None
            cells = {each: (_strings if each in strings else _texts)(map(attrgetter(each), rows)) for each in names}
            return pa.record_batch(cells or {"none": texts})

        workspace = self.session.workspace
        for rows in gathered(map(cut, workspace.batches(f"select cast(json as varchar) from {source}", _BATCH_ROWS))):
            workspace.rows(insert, rows)

    def _invalid(self, file: str, words: str) -> Refusal:
        """The libraries' words may quote a row, and DuckDB's line numbers are not true."""
        if "maximum_object_size" in words:
            return Refusal(Family.ENGINE_REQUIREMENT, f"{file} has a row of over {_MAX_ROW >> 20} MB, the limit.")
        place, decoder = file, msgspec.json.Decoder(dict[str, msgspec.Raw])
        with self.storage.decompressed(file) as stream:
            for number, line in enumerate(stream if _is_by_line(file) else (), 1):
                try:
                    decoder.decode(line.decode("utf-8-sig").strip() or "{}")
                except (ValueError, msgspec.DecodeError, RecursionError) as error:
                    place, words = f"{file}, line {number}", str(error)
                    break
        problem = "a row is not an object" if "Expected `object`" in words else "this is not valid JSON in UTF-8"
        return Refusal(Family.DATA_ENCODING, f"{place}: {problem}.", words.partition(" Try ")[0])


def _is_by_line(file: str) -> bool:
    return bool({".jsonl", ".ndjson"} & set(PurePosixPath(file.lower()).suffixes))


def _has_one_type(types: set[str]) -> bool:
    return "JSON" in types or (len(types) == 1 and "VARCHAR" not in types)


def _strings(values: Iterable[str | None]) -> pa.Array:
    return pa.array(list(values), pa.large_string())


def _texts(values: Iterable[msgspec.Raw]) -> pa.Array:
    """As they are written. No JSON holds a zero byte."""
    return pc.split_pattern(pa.array([b"\0".join(values)], pa.large_binary()), b"\0").values.view(pa.large_string())


def _text_of(value: str, types: set[str]) -> str:
    """Where strings and other scalars mix, a string loses its quotes."""
    written = f"nullif({value}, 'null')"
    return written if _has_one_type(types) else f"""if(prefix({value}, '"'), {value} ->> '$', {written})"""
