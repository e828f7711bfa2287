"""Rows of cells with perhaps a title, a header and a footer: what a CSV file and a sheet have in common."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from airflow_reconcile.files.csv import footer
from airflow_reconcile.files.csv.conventions import Conventions
from airflow_reconcile.files.csv.header import is_a_value
from airflow_reconcile.files.csv.layout import Layout
from airflow_reconcile.files.reader import MAX_COLUMNS, AssumedHeader, Reader
from airflow_reconcile.lazy import pa
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.settings.csv import CsvSettings
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import CSV, Column, Kind

_WHERE_IT_IS = "set `csv.skip_rows`, or `csv.header: false` if there is none"


class Grid(Reader):
    @abstractmethod
    def _layout(self, file: str) -> Layout | None:
        """None if the file holds nothing below `skip_rows`."""

    @abstractmethod
    def _is_blank(self, file: str) -> bool: ...

    @abstractmethod
    def _load(self, file: str, layout: Layout) -> None:
        """Gives its rows to `_insert`, and its last ones to `_note_end`."""

    @abstractmethod
    def _rows(self, file: str, layout: Layout) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header that is not blank, with the line on which it starts."""

    @cached_property
    def settings(self) -> CsvSettings:
        return self.table.csv or CsvSettings()

    def open(self) -> None:
        self._layouts = {file: self._valid(file, layout) for file in self.files if (layout := self._layout(file))}
        for file in self.files if self.settings.skip_rows and self.settings.has_header else ():
            if file not in self._layouts and not self._is_blank(file):
                message = f"{file} has no header below the lines that `csv.skip_rows` skips, which may be its rows."
                raise Refusal(Family.DATA_ENCODING, message)
        if not self._layouts:
            raise Refusal(Family.SCHEMA_UNAVAILABLE, f"{self.table.path} is empty: it has not even a header.")
        first = next(iter(self._layouts))
        names = self._names(first)
        self.columns = tuple(Column(name, "VARCHAR", Kind.TEXT, traits=frozenset({CSV})) for name in names)
        self.relation = self._cells = self.new_name()
        for file in self._layouts:
            self._refuse_unlike(first, file)
        if not any(layout.is_evident for layout in self._layouts.values()):
            place, unread = self._place(first, self._layouts[first].first_line), self._layouts.values()
            self.assumed_header = AssumedHeader(place, [each.unread for each in unread], list(self._folders(first)))
        self.is_unnamed = not (self.settings.has_header or self.settings.columns)
        self._loaded, self._last_rows = False, dict[str, Sequence[str]]()

    def _refuse_unlike(self, first: str, file: str) -> None:
        if odd := {name.lower() for name in self._names(file)} ^ {name.lower() for name in self._names(first)}:
            raise Refusal(Family.OBJECT, f"Of {first} and {file}, only one has a column '{min(odd)}'.")
        one, other = self._layouts[first], self._layouts[file]
        if self.settings.columns and one.header != other.header:
            message = f"{first} and {file} have different headers, so `csv.columns` may not suit both."
            raise Refusal(Family.OBJECT, f"{message} Compare each set of files by itself.")
        if not self.settings.has_header and one.delimiter != other.delimiter:
            message = f"{first} seems to be separated by {one.delimiter!r}, and {file} by {other.delimiter!r}"
            raise Refusal(Family.DATA_ENCODING, f"{message}; set `csv.delimiter`.")

    def load(self) -> None:
        if not self._loaded:
            listed = ", ".join(f"{self.session.quote(column.name)} varchar" for column in self.columns)
            self.session.rows(f"create or replace table {self._cells} ({listed})")
            for file, layout in self._layouts.items():
                self._load(file, layout)
            self._loaded = True

    def adopt(self, names: Sequence[str]) -> None:
        self.load()
        listed = ", ".join(f"#{place} as {self.session.quote(name)}" for place, name in enumerate(names, 1))
        self.relation = f"(select {listed} from {self.relation})"
        self.columns = tuple(replace(column, name=name) for column, name in zip(self.columns, names, strict=True))
        for file, layout in self._layouts.items():
            self._layouts[file] = replace(layout, names=tuple(names[: len(layout.names)]))
        self.is_unnamed = False

    def skipped(self) -> list[str]:
        return [*super().skipped(), *(file for file in self.files if file not in self._layouts)]

    def conventions_of(self, rows: Reader) -> Callable[[Cell], Cell]:
        delimiter, *others = {layout.delimiter for layout in self._layouts.values()}
        return Conventions(rows, self.settings, None if others else delimiter, self._place_of).delocalize

    def trailer(self) -> str | None:
        for file in self._layouts if self.settings.skip_footer != 0 else ():
            if footer.is_labelled(cells := self._last_row(file)) or self._holds_a_sum(file, cells):
                return file
        return None

    def _holds_a_sum(self, file: str, cells: Sequence[str]) -> bool:
        """Whether it alone starts with a gap, and has only numbers, one of them the sum of several above it."""
        if len(self._layouts) > 1 or not cells or cells[0].strip() or not all(map(is_a_value, filter(None, cells))):
            return False
        self.load()
        sums = [
            f"count({number}) filter ({number} <> 0) > 2 and sum({number}) / 2 = {self._number(self.constant(cell))}"
            for place, cell in enumerate(cells[: len(self._layouts[file].names)], 1)
            if cell and (number := self._number(f"#{place}"))
        ]
        verdict = f"count(#1) = count(*) - 1 and ({' or '.join(sums) or 'false'})"
        return bool(self.session.rows(f"select {verdict} from {self._cells}")[0][0])

    def _number(self, text: str) -> str:
        return f"try_cast(replace({text}, ',', '.') as decimal(28, 6))"

    def _last_row(self, file: str) -> Sequence[str]:
        return self._last_rows.get(file, ())

    def _note_end(self, file: str, rows: Sequence[Sequence[str]]) -> None:
        """Takes the last rows that are not blank, the footer's among them. A row that is skipped is never compared."""
        count = self.settings.skip_footer or 0
        above, skipped = rows[: len(rows) - count], rows[len(rows) - count :]
        if len(rows) < count:
            raise Refusal(Family.DATA_ENCODING, f"{file} has fewer rows than `csv.skip_footer: {count}` would skip.")
        for place, cells in enumerate(skipped):
            if footer.looks_like_data(cells, above, len(self._layouts[file].names)):
                raise Refusal(
                    Family.DATA_ENCODING,
                    f"{file}: `csv.skip_footer` would skip a row that looks like data, number {count - place} from the "
                    "end. The file may be cut short. If that row is a footer, leave it out with `where` instead.",
                )
        self._last_rows[file] = above[-1] if above else ()

    def _insert(self, file: str, source: str, arrow: "pa.Table | None" = None) -> None:
        """`source` has the cells as c0, c1 and so on."""
        cells = [f"c{place}" for place in range(len(self._layouts[file].names))]
        constants = map(self.constant, self._folders(file).values())
        self.session.workspace.rows(
            f"insert into {self._cells} ({', '.join(map(self.session.quote, self._names(file)))}) "
            f"select {', '.join([*cells, *constants])} from {source} where {is_filled(cells)}",
            arrow,
        )

    def _folders(self, file: str) -> dict[str, str | None]:
        return self.from_folders(file, self._layouts[file].names)

    def _names(self, file: str) -> list[str]:
        return [*self._layouts[file].names, *self._folders(file)]

    def _place(self, file: str, line: int) -> str:
        return f"{file}, line {line}"

    def _place_of(self, name: str, value: str) -> str:
        """The first line on which the column holds the value, for a message."""
        for file, layout in self._layouts.items():
            places = [place for place, own in enumerate(layout.names) if own.lower() == name.lower()]
            for line, cells in self._rows(file, layout):
                if any(cells[place].strip() == value.strip() for place in places):
                    return self._place(file, line)
        return str(self.table.path)

    def _valid(self, file: str, layout: Layout) -> Layout:
        place, width = self._place(file, layout.first_line), len(layout.names)
        if width > MAX_COLUMNS:
            message = f"{place}: the header has {width:,} columns, and the limit is {MAX_COLUMNS:,}."
            raise Refusal(Family.ENGINE_REQUIREMENT, message)
        if layout.titles and not layout.looks_named:
            raise Refusal(Family.DATA_ENCODING, f"{place}: cannot tell which line is the header; {_WHERE_IT_IS}.")
        if self.settings.columns and layout.cells != width and (layout.unread or not layout.fit):
            raise Refusal(Family.OBJECT, f"{place}: the row has {layout.cells} cells, but `csv.columns` has {width}.")
        [(name, count)] = Counter(name.lower() for name in layout.names).most_common(1)
        if count > 1:
            message = f"{place}: the header has a name twice. If this line is not the header, {_WHERE_IT_IS}."
            raise Refusal(Family.OBJECT, message, f"The name is '{name}'.")
        return layout


def is_filled(cells: list[str]) -> str:
    return f"case when {cells[0]} >= '!' then true else trim(concat({', '.join(cells)}), ' ' || chr(9)) <> '' end"
