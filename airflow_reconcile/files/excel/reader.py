"""A sheet of each workbook, which calamine reads. A column has a type if all its cells have that one."""

import itertools
import zipfile
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import date, datetime, time, timedelta
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from airflow_reconcile.engines.driver_values import canonical_text
from airflow_reconcile.files.archive import ZIP_ERRORS
from airflow_reconcile.files.csv import footer
from airflow_reconcile.files.csv.conventions import Conventions
from airflow_reconcile.files.csv.grid import Grid
from airflow_reconcile.files.csv.layout import Layout, filled, layout_of
from airflow_reconcile.files.excel import checks
from airflow_reconcile.files.reader import Reader
from airflow_reconcile.files.typed_text import NUMBER, typed
from airflow_reconcile.model.errors import Family, MissingObject, Refusal
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Kind

_HEAD_ROWS = 200
_BATCH_CELLS = 200_000
_TYPES = {float: NUMBER, int: NUMBER, bool: "BOOLEAN", date: "DATE", datetime: "TIMESTAMP", time: "TIME"}
_IN_ARROW = {str: pa.string(), float: pa.float64(), bool: pa.bool_(), date: pa.date32()}  # which writes them faster
_Row = tuple[int, list[Any]]  # its number, and its cells


class Excel(Grid):
    def open(self) -> None:
        settings = self.settings
        if any((settings.delimiter, settings.encoding, settings.quote, settings.escape, settings.widths)):
            message = f"{self.table.path} is a workbook, which has no delimiter, encoding, quote, escape or widths."
            raise Refusal(Family.OBJECT, message)
        self._sheet_names: dict[str, str] = {}
        self._kept: dict[str, CalamineSheet] = {}  # one at most
        self._held: dict[str, set[type]] = defaultdict(set)  # the types of each column's cells
        super().open()
        self.load()
        self._kept.clear()
        headed = {cell.strip().lower() for each in self._layouts.values() for cell in (each.unread or [each.names])[-1]}
        held = {column: self._held.get(column.name.lower(), {str}) for column in self.columns}
        # A margin, or a gap between two groups of columns, is no column.
        kept = [each for each in self.columns if held[each] or settings.columns or each.name.lower() in headed]
        types = {each.name: kind for each in kept if (kind := _type_of(held[each]))}
        self.relation, self.columns = typed(self.session, self._cells, kept, types)

    def adopt(self, names: Sequence[str]) -> None:
        self._held = {
            new.lower(): self._held.get(old.name, set()) for old, new in zip(self.columns, names, strict=True)
        }
        super().adopt(names)

    def identity(self) -> object:
        return super().identity(), sorted(self._sheet_names.values())

    def conventions_of(self, rows: Reader) -> Callable[[Cell], Cell]:
        """The text of a number cell has a point, whatever the text cells in its column have."""
        of_text = super().conventions_of(rows)
        pointed = Conventions(rows, self.settings.model_copy(update={"decimal": "."}), ",", self._place_of).delocalize
        return lambda cell: (of_text if self._held.get(cell.column.name.lower()) == {str} else pointed)(cell)

    def _place(self, file: str, line: int) -> str:
        return f"{file}, sheet '{self._sheet_names[file]}', row {line}"

    def _layout(self, file: str) -> Layout | None:
        count = self.settings.skip_footer or 0
        rows = itertools.islice(self._filled_rows(file, self.settings.skip_rows or 0), _HEAD_ROWS + count)
        head = [(number, number, list(map(_text, cells))) for number, cells in rows]
        return layout_of(head[: len(head) - count] or head, ",", self.settings)

    def _is_blank(self, file: str) -> bool:
        return not any(self._filled_rows(file, 0))

    def _rows(self, file: str, layout: Layout) -> Iterator[tuple[int, list[str]]]:
        return ((number, list(map(_text, cells))) for number, cells in self._filled_rows(file, layout.last_line))

    def _load(self, file: str, layout: Layout) -> None:
        rows, count = self._filled_rows(file, layout.last_line), self.settings.skip_footer or 0
        waiting, last = list(itertools.islice(rows, count)), deque[_Row](maxlen=count + footer.SAMPLE)
        last.extend(waiting)
        while batch := list(itertools.islice(rows, _BATCH_CELLS // layout.cells + 1)):
            last.extend(batch)
            waiting += batch
            self._insert(file, "arrow", self._texts(file, layout, waiting[: len(batch)]))
            del waiting[: len(batch)]
        self._note_end(file, [list(map(_text, cells)) for _, cells in last])

    def _texts(self, file: str, layout: Layout, rows: Sequence[_Row]) -> pa.Table:
        flat, across = list(itertools.chain.from_iterable(row for _, row in rows)), len(rows[0][1])
        columns, width = [flat[place::across] for place in range(across)], len(layout.names)
        if any(cells.count(None) < len(rows) for cells in columns[width:]):
            for number, row in rows:
                if filled(list(map(_text, row[width:]))):
                    message = f"{self._place(file, number)}: a cell stands to the right of the last column's name."
                    raise Refusal(Family.DATA_ENCODING, f"{message} Name its column, or set `csv.skip_rows`.")
        arrays = []
        for name, cells in zip(layout.names, columns, strict=False):
            types = set(map(type, cells)) - {type(None)}
            if str in types and "" in cells:  # as a formula gives for nothing
                cells = [None if cell == "" else cell for cell in cells]
                types = set(map(type, cells)) - {type(None)}
            self._held[name.lower()] |= types
            kind = _IN_ARROW.get(next(iter(types))) if len(types) == 1 else None
            texts = cells if kind else [None if cell is None else _text(cell) for cell in cells]
            arrays.append(pa.array(texts, kind or pa.string()).cast(pa.string()))
        return pa.table({f"c{place}": array for place, array in enumerate(arrays)})

    def _filled_rows(self, file: str, skipped: int) -> Iterator[_Row]:
        if file not in self._kept:
            self._kept.clear()
            self._kept[file] = self._sheet(file)
        sheet = self._kept[file]
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.start else iter(())
        for number, cells in itertools.islice(enumerate(rows, 1), skipped, None):
            if type(cells[0]) is float or any(_text(cell).strip() for cell in cells):
                yield number, cells

    def _sheet(self, file: str) -> CalamineSheet:
        try:
            with ExitStack() as stack:
                stream = stack.enter_context(self.storage.open(file))
                zipped = stack.enter_context(zipfile.ZipFile(stream)) if stream.read(2) == b"PK" else None
                if zipped:
                    checks.refuse_too_large(file, zipped)
                stream.seek(0)
                book = stack.enter_context(CalamineWorkbook.from_filelike(stream))

                def read(name: str) -> CalamineSheet:
                    self.session.raise_if_cancelled()
                    if zipped:
                        checks.refuse_unreadable_sheet(file, zipped, name)
                    return book.get_sheet_by_name(name, load_merged_cells=False)

                names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
                sheet = self._chosen(file, names, read)
        except (CalamineError, ParseError, KeyError, *ZIP_ERRORS) as error:
            cause = "it needs a password" if isinstance(error, PasswordError) else str(error)
            message = f"{file} cannot be read as a workbook: {cause}. If it is text, set `format: csv`."
            raise Refusal(Family.DATA_ENCODING, message) from None
        self._sheet_names[file] = sheet.name
        return sheet

    def _chosen(self, file: str, names: Sequence[str], read: Callable[[str], CalamineSheet]) -> CalamineSheet:
        """The one that the side names, or the only one that holds anything. A hidden sheet counts like any other."""
        listed = ", ".join(f"'{name}'" for name in names) or "none"
        wanted = [name for name in names if name.casefold() == (self.table.sheet or name).casefold()]
        if not wanted:
            missing = f"no sheet '{self.table.sheet}'" if self.table.sheet else "no sheet of cells"
            raise MissingObject(f"{file} has {missing}; it has {listed}.", is_file=True)
        used = list(itertools.islice(filter(lambda sheet: sheet.start, map(read, wanted)), 2))
        if len(used) > 1:
            raise Refusal(Family.OBJECT, f"{file} has several sheets: {listed}. Choose one with `sheet`.")
        return used[0] if used else read(wanted[0])


def _type_of(held: set[type]) -> str | None:
    """A timestamp at midnight is given as a date."""
    types = {_TYPES.get(each) for each in (held - {date} if datetime in held else held)}
    return types.pop() if len(types) == 1 else None


def _text(cell: Any) -> str:
    """An error is its own text, such as #N/A, which equals no number and no NULL."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        return canonical_text(cell, Kind.TIME)
    return str(cell).lower().removesuffix(".0")
