"""Where a CSV file's table starts, and how its cells are separated.

DuckDB's sniffer is not asked: it takes rows that have too few cells for a preamble, and drops them without a word.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from airflow_reconcile.model.csv_settings import CsvSettings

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
    last_line: int
    titles: int  # rows above the header that were taken for a title
    fit: float  # the share of the first rows that have the header's number of cells

    @property
    def looks_named(self) -> bool:
        return not any(_NO_NAME.fullmatch(name) for name in self.names)


def reader(lines: Iterable[str], delimiter: str, spaced: bool = False, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=strict)


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def fits(cells: Sequence[str], width: int) -> bool:
    return len(cells) >= width and not filled(cells[width:])


def find_layout(head: Sequence[str], settings: CsvSettings) -> Layout | None:
    """`head` is the file's first lines. None if they hold nothing."""
    skipped, delimiter = settings.skip_rows or 0, settings.delimiter
    if head and not skipped and (hint := _EXCEL_HINT.fullmatch(head[0])):
        skipped, delimiter = 1, delimiter or hint[1]
    seeks_header = settings.skip_rows is None
    layouts = [
        layout
        for each in ([delimiter] if delimiter else _DELIMITERS)
        if (layout := _layout(head, each, skipped, seeks_header))
    ]
    several = [layout for layout in layouts if len(layout.names) > 1]
    return (
        max(several, key=lambda layout: (layout.fit, -layout.titles)) if several else layouts[-1] if layouts else None
    )


def _layout(head: Sequence[str], delimiter: str, skipped: int, seeks_header: bool) -> Layout | None:
    records = list(_records(head, delimiter, skipped))
    if not records:
        return None
    # A title fills at most half of the columns. Anything fuller is the header, or else it would be a row lost.
    widest = max(filled(cells) for *_, cells in records)
    titles = next(place for place, (*_, cells) in enumerate(records) if filled(cells) * 2 > widest)
    if not seeks_header or titles > len(records) - titles:
        titles = 0
    first, last, cells = records[titles]
    named = cells[: max(place for place, cell in enumerate(cells) if cell.strip()) + 1]
    spaced = len(named) > 1 and all(cell.startswith(" ") for cell in named[1:])
    if spaced:
        records = list(_records(head, delimiter, skipped, spaced))
        named = records[titles][2][: len(named)]
    rows = [cells for *_, cells in records[titles:]]
    names = tuple(cell.strip() or f"column{place + 1}" for place, cell in enumerate(named))
    fit = sum(fits(cells, len(names)) for cells in rows) / len(rows)
    return Layout(delimiter, spaced, names, first, last, titles, fit)


def _records(
    head: Sequence[str], delimiter: str, skipped: int, spaced: bool = False
) -> Iterator[tuple[int, int, list[str]]]:
    """The first line, last line and cells of each record that is not blank."""
    rows, first = reader(head[skipped:], delimiter, spaced), skipped + 1
    for cells in rows:
        if filled(cells):
            yield first, skipped + rows.line_num, cells
        first = skipped + rows.line_num + 1
