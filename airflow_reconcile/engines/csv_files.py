"""CSV files as people save them. Each is parsed once, into a table of text; no row is ever passed over."""

import csv
import glob
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import PurePosixPath

from airflow_reconcile.engines import csv_layout
from airflow_reconcile.engines.csv_conventions import Conventions
from airflow_reconcile.engines.csv_layout import MAX_LINE, Layout
from airflow_reconcile.engines.dialect import CSV, Cell
from airflow_reconcile.engines.files import Reader
from airflow_reconcile.engines.storage import COMPRESSIONS, partition_values
from airflow_reconcile.model.csv_settings import CsvSettings
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.schema import Column, Kind

_HEAD_LINES = 200
_MAX_COLUMNS = 4000  # DuckDB's reader takes memory for each, even one that is then excluded
_UNDECODED = re.compile("[\udc80-\udcff]")
_numbers = itertools.count()


class Csv(Reader):
    @cached_property
    def settings(self) -> CsvSettings:
        return self.table.csv or CsvSettings()

    def open(self) -> None:
        self._layouts = {file: layout for file in self.files if (layout := self._layout(file))}
        if not self._layouts:
            raise Refusal(Family.SCHEMA_UNAVAILABLE, f"{self.table.path} is empty: it has not even a header.")
        first = next(iter(self._layouts))
        names = [*self._layouts[first].names, *self._from_folders(first)]
        self.columns = tuple(Column(name, "VARCHAR", Kind.TEXT, traits=frozenset({CSV})) for name in names)
        self.relation = f"memory.main.csv{next(_numbers)}"
        listed = ", ".join(f"{self.session.quote(name)} varchar" for name in names)
        self.session.rows(f"create table {self.relation} ({listed})")
        self.session.rows("set preserve_insertion_order = true")  # two files in one order need no join
        for file, layout in self._layouts.items():
            own = [*layout.names, *self._from_folders(file)]
            if odd := {name.lower() for name in own} ^ {name.lower() for name in names}:
                raise Refusal(Family.OBJECT, f"Of {first} and {file}, only one has a column '{min(odd)}'.")
            self._load(file, layout)
        self._conventions = Conventions(self, self._layouts[first].delimiter)

    def respell(self, cell: Cell) -> str:
        return self._conventions.respell(cell) if CSV in cell.column.traits else cell.sql

    def place_of(self, name: str, value: str) -> str:
        """The first line on which the column holds the value, for a message."""
        for file, layout in self._layouts.items():
            places = [place for place, own in enumerate(layout.names) if own.lower() == name.lower()]
            for line, cells in self._rows(file, layout):
                if any(cells[place].strip() == value.strip() for place in places):
                    return f"{file}, line {line}"
        return str(self.table.path)

    def _from_folders(self, file: str) -> dict[str, str | None]:
        own = {name.lower() for name in self._layouts[file].names}
        values = partition_values(file) if self.is_partitioned else {}
        return {name: value for name, value in values.items() if name.lower() not in own}

    def _layout(self, file: str) -> Layout | None:
        with self._lines(file) as lines:
            head = list(itertools.islice(lines, (self.settings.skip_rows or 0) + _HEAD_LINES))
            while not "".join(head[self.settings.skip_rows or 0 :]).strip(" \t\r\n,;|") and (line := next(lines, "")):
                head += [line, *itertools.islice(lines, _HEAD_LINES)]
        layout = csv_layout.find_layout(head, self.settings)
        if layout is None:
            return None
        place = f"{file}, line {layout.first_line}"
        if "\0" in "".join(layout.names):
            raise Refusal(Family.DATA_ENCODING, f"{place}: this is not CSV, or it needs `csv.encoding: utf-16-le`.")
        if len(layout.names) > _MAX_COLUMNS:
            message = f"{place}: the header has {len(layout.names):,} columns, and the limit is {_MAX_COLUMNS:,}."
            raise Refusal(Family.ENGINE_REQUIREMENT, message)
        if layout.titles and not layout.looks_named:
            raise Refusal(Family.DATA_ENCODING, f"{place}: cannot tell which line is the header; set `csv.skip_rows`.")
        [(name, count)] = Counter(name.lower() for name in layout.names).most_common(1)
        if count > 1:
            message = f"{place}: the header has a name twice. If this line is not the header, set `csv.skip_rows`."
            raise Refusal(Family.OBJECT, message, f"The name is '{name}'.")
        return layout

    def _load(self, file: str, layout: Layout) -> None:
        """DuckDB reads a regular file itself. One that it rejects is gone through line by line."""
        plain = self.storage.is_local and PurePosixPath(file).suffix.lower() not in COMPRESSIONS
        if plain and self.settings.encoding is None and not layout.spaced and layout.last_line == 1:
            try:
                return self._insert(file, layout, self.address(file), layout.delimiter)
            except Refusal:
                pass
        tidy = self.scratch("tidy.csv")
        with tidy.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
            writer.writerow(range(len(layout.names)))
            writer.writerows(cells for _, cells in self._rows(file, layout))
        self._insert(file, layout, self.session.literal(glob.escape(str(tidy))), ",")
        return tidy.unlink()

    def _insert(self, file: str, layout: Layout, address: str, delimiter: str) -> None:
        quote, literal = self.session.quote, self.session.literal
        cells = [f"c{place}" for place in range(len(layout.names))]
        folders = self._from_folders(file)
        constants = ["null" if value is None else literal(value) for value in folders.values()]
        source = (
            f"read_csv({address}, auto_detect = false, header = true, delim = {literal(delimiter)}, quote = '\"', "
            f"escape = '\"', columns = {dict.fromkeys(cells, 'varchar')}, strict_mode = true, compression = 'none', "
            f"hive_partitioning = false, max_line_size = {MAX_LINE}, buffer_size = {MAX_LINE})"
        )
        filled = f"case when {cells[0]} >= '!' then true else trim({_concat(cells)}, ' ' || chr(9)) <> '' end"
        self.session.workspace.rows(
            f"insert into {self.relation} ({', '.join(map(quote, [*layout.names, *folders]))}) "
            f"select {', '.join([*cells, *constants])} from {source} where {filled}"
        )

    def _rows(self, file: str, layout: Layout) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header that is not blank, with the line on which it starts."""
        width, line = len(layout.names), layout.last_line + 1
        with self._lines(file) as lines:
            body = itertools.islice(lines, layout.last_line, None)
            rows = csv_layout.reader(body, layout.delimiter, layout.spaced, strict=True)
            try:
                for cells in rows:
                    if "".join(cells).strip(" \t"):
                        if len(cells) != width and not csv_layout.fits(cells, width):
                            raise _ragged(f"{file}, line {line}", len(cells), layout)
                        yield line, cells[:width]
                    line = layout.last_line + rows.line_num + 1
            except csv.Error as error:
                raise Refusal(
                    Family.DATA_ENCODING,
                    f"{file}, line {line}: a quoted cell does not end properly ({error}). "
                    "A quote inside one must be doubled. If the separator was misjudged, set `csv.delimiter`.",
                ) from None

    @contextmanager
    def _lines(self, file: str) -> Iterator[Iterator[str]]:
        encoding = self.settings.encoding or "utf-8"
        with io.TextIOWrapper(self.storage.unpacked(file), encoding, "surrogateescape", newline="") as text:
            yield self._decoded(file, text)

    def _decoded(self, file: str, text: io.TextIOWrapper) -> Iterator[str]:
        number = 1
        try:
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise Refusal(Family.DATA_ENCODING, f"{file}, line {number}: over {MAX_LINE >> 20} MB, the limit.")
                if not line.isascii() and _UNDECODED.search(line):
                    raise UnicodeError
                self.session.raise_if_cancelled()
                yield line.removeprefix("\ufeff") if number == 1 else line
                number += 1
        except OSError as error:
            if not str(error).startswith(("Truncated", "zlib", "ZSTD", "bz2")):
                raise
            raise Refusal(Family.DATA_ENCODING, f"{file} cannot be unpacked: {error}") from None
        except UnicodeError:
            raise Refusal(
                Family.DATA_ENCODING,
                f"{file}, line {number}: the text is not {text.encoding}. Set `csv.encoding`: Excel saves "
                "CSV as cp1252 in Western Europe and the Americas, and Unicode Text as utf-16.",
            ) from None


def _concat(cells: list[str]) -> str:
    return f"concat({', '.join(cells)})"


def _ragged(place: str, count: int, layout: Layout) -> Refusal:
    return Refusal(
        Family.DATA_ENCODING,
        f"{place}: the row has {count} cells, but the header on line {layout.first_line} has {len(layout.names)}. "
        f"Mend the row, or set `csv.skip_rows` if that is not the header, "
        f"or `csv.delimiter` if it is not {layout.delimiter!r}.",
    )
