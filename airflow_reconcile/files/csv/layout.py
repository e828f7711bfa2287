"""Where a CSV file's table starts, and how its cells are separated.

DuckDB's sniffer is not asked: it takes rows that have too few cells for a preamble, and drops them without a word.
"""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from airflow_reconcile.files.csv import header as csv_header
from airflow_reconcile.model.settings.csv import CsvSettings

Record = tuple[int, int, list[str]]  # its first line, last line and cells, which are not all blank
MAX_LINE = 2**25
_DELIMITERS = ("\t", ";", "|", ",")  # in a tie, a comma is the likeliest to be part of a value
_EXCEL_HINT = re.compile(r"sep=(.)\s*", re.IGNORECASE | re.DOTALL)
_NO_NAME = re.compile(r"[\d\s.,:/+-]+")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    spaced: bool  # a space follows every delimiter
    names: tuple[str, ...]
    first_line: int  # of the header, from 1
    last_line: int  # before the first row of data
    titles: int  # rows above the header that were taken for a title
    unread: tuple[tuple[str, ...], ...]  # those rows and the header, as they stand; none in a file without a header
    fit: float = field(compare=False)  # the share of the first rows that have the header's number of cells
    is_evident: bool = field(compare=False)  # that the header is one
    cells: int = field(compare=False)  # in the header or first row

    @property
    def header(self) -> list[str]:
        return [cell.strip().lower() for row in self.unread[-1:] for cell in row[: self.cells]]

    @property
    def looks_named(self) -> bool:
        return not any(_NO_NAME.fullmatch(name) for name in self.names)


def records(
    lines: Iterable[str], delimiter: str, settings: CsvSettings, spaced: bool = False, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """The cells of each record, after the number of lines that have been read. Fixed widths leave a last cell over."""
    if settings.widths:
        places = list(itertools.starmap(slice, itertools.pairwise([0, *itertools.accumulate(settings.widths), None])))
        for number, line in enumerate(lines, 1):
            yield number, [line.rstrip("\r\n")[place].strip(" ") for place in places]
        return
    quote, escape = settings.quote_mark, settings.escape_mark
    if escape:  # the library would drop one that stands before an ordinary character, and so turn `\n` into `n`
        special = re.escape(escape + delimiter + (quote or ""))
        marks = re.compile(rf"{re.escape(escape)}([{special}\r\n])?")
        lines = (marks.sub(lambda found: found[0] if found[1] else 2 * found[0], line) for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    rows = csv.reader(
        lines,
        delimiter=delimiter,
        quotechar=quote,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        escapechar=escape,
        skipinitialspace=spaced,
        strict=strict,
    )
    for cells in rows:
        yield rows.line_num, cells


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def fits(cells: Sequence[str], width: int) -> bool:
    return len(cells) >= width and not filled(cells[width:])


def find_layout(head: Sequence[str], settings: CsvSettings) -> Layout | None:
    """`head` is the file's first lines. None if they hold nothing."""
    skipped, delimiter = settings.skip_rows or 0, "," if settings.widths else settings.delimiter
    if head and not skipped and (hint := _EXCEL_HINT.fullmatch(head[0])):
        skipped, delimiter = 1, delimiter or hint[1]
    layouts = [
        layout
        for each in ([delimiter] if delimiter else _DELIMITERS)
        if each not in (settings.quote, settings.escape) and (layout := _layout(head, each, skipped, settings))
    ]
    several = [layout for layout in layouts if layout.cells > 1]
    return (
        max(several, key=lambda layout: (layout.fit, -layout.titles)) if several else layouts[-1] if layouts else None
    )


def _layout(head: Sequence[str], delimiter: str, skipped: int, settings: CsvSettings) -> Layout | None:
    layout = layout_of(list(_records(head, delimiter, skipped, settings)), delimiter, settings)
    header = layout.unread[-1] if layout and layout.unread else ()
    if layout and filled(header) > 1 and all(cell.startswith(" ") for cell in header[1 : len(layout.names)]):
        spaced = layout_of(list(_records(head, delimiter, skipped, settings, True)), delimiter, settings)
        return spaced and replace(spaced, spaced=True, unread=layout.unread)
    return layout


def layout_of(head: Sequence[Record], delimiter: str, settings: CsvSettings) -> Layout | None:
    if not head:
        return None
    if not settings.has_header:
        first, _, cells = head[0]
        names = settings.columns or tuple(map(_unnamed, range(len(settings.widths or cells))))
        fit = sum(fits(row, len(names)) for *_, row in head) / len(head)
        return Layout(delimiter, False, names, first, first - 1, 0, (), fit, True, len(cells))
    # A title fills at most half of the columns. Anything fuller is the header, or else it would be a row lost.
    widest = max(filled(cells) for *_, cells in head)
    titles = next(place for place, (*_, cells) in enumerate(head) if filled(cells) * 2 > widest)
    if settings.skip_rows is not None or titles > len(head) - titles:
        titles = 0
    first, last, cells = head[titles]
    width = len(settings.widths or ()) or max(place for place, cell in enumerate(cells) if cell.strip()) + 1
    named = [cell.strip() for cell in cells[:width]]
    unread = tuple(tuple(cells) for *_, cells in head[: titles + 1])
    rows = [cells for *_, cells in head[titles:]]
    names = settings.columns or tuple(cell or _unnamed(place) for place, cell in enumerate(named))
    fit = sum(fits(cells, len(names)) for cells in rows) / len(rows)
    is_evident = settings.header or csv_header.is_evident(named, rows[1:])
    return Layout(delimiter, False, names, first, last, titles, unread, fit, is_evident, width)


def _unnamed(place: int) -> str:
    return f"column{place + 1}"


def _records(
    head: Sequence[str], delimiter: str, skipped: int, settings: CsvSettings, spaced: bool = False
) -> Iterator[Record]:
    first = skipped + 1
    for read, cells in records(head[skipped:], delimiter, settings, spaced):
        if filled(cells):
            yield first, skipped + read, cells
        first = skipped + read + 1
