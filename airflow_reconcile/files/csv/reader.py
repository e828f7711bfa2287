"""CSV files as people save them. Each is parsed once, into a table of text; no row is ever passed over."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from airflow_reconcile.files.csv import footer, shared_lines
from airflow_reconcile.files.csv import layout as csv_layout
from airflow_reconcile.files.csv.grid import Grid, is_filled
from airflow_reconcile.files.csv.layout import MAX_LINE, Layout
from airflow_reconcile.files.reader import Reader
from airflow_reconcile.files.storage import compression_of, unpacking
from airflow_reconcile.model.errors import Family, Refusal

_HEAD_LINES = 200
_BLOCK = 2**20  # characters
_BLANK = " \t\r\n,;|"
_UNDECODED = re.compile("[\udc80-\udcff]")


class Csv(Grid):
    def open(self) -> None:
        super().open()
        self.session.rows("set preserve_insertion_order = true")  # two files in one order need no join
        first = self.files[0]
        self._lone_file = first if self.files == [first] and self._is_regular(first) else None
        if not self._lone_file:
            self.load()

    def load(self) -> None:
        if not self._loaded:
            self._refuse_new_header()
            super().load()

    def may_share_lines(self, other: Reader) -> bool:
        if not (isinstance(other, Csv) and self._lone_file and other._lone_file):
            return False
        ours, theirs = self._layouts[self._lone_file], other._layouts[other._lone_file]
        one_header = ours.unread and theirs.unread and (ours.names, ours.delimiter) == (theirs.names, theirs.delimiter)
        is_usual = all(each.settings.quote_mark == '"' and not each.settings.escape_mark for each in (self, other))
        return bool(one_header) and is_usual and self.storage.is_one_file and other.storage.is_one_file

    def load_beside(self, other: Reader, key: Sequence[str]) -> bool:
        if not (isinstance(other, Csv) and self.may_share_lines(other)) or self._loaded or other._loaded:
            return False
        ours = self._layouts[self.files[0]]
        files = [each.storage.address(each.files[0], self.session.workspace) for each in (self, other)]
        self._refuse_new_header()
        other._refuse_new_header()
        tables = [f"{self.relation}_{name}" for name in ("shared", "ours", "theirs")]
        # Whatever is wrong with a file is then refused by `load`, which can name the line.
        with TemporaryDirectory(dir=self.session.workspace.folder) as folder, suppress(Refusal):
            parts = shared_lines.split(files, Path(folder), self.session.raise_if_cancelled)
            kept = (key, ours.names, ours.names)
            if parts and all(map(partial(self._holds_a_row_a_line, ours), parts, tables, kept)):
                for reader, unshared in zip((self, other), tables[1:], strict=True):
                    self.session.rows(
                        f"create view {reader.relation} as from {unshared} union all by name from {tables[0]}"
                    )
                    reader.unshared, reader._loaded = unshared, True
        if not self._loaded:
            self.session.rows("; ".join(f"drop table if exists {table}" for table in tables))
        return self._loaded

    def _holds_a_row_a_line(self, layout: Layout, part: shared_lines.Part, table: str, names: Sequence[str]) -> bool:
        """Loads those columns. Only if no row is blank or spans lines do the parts parse as the whole files would."""
        cells = [f"c{layout.names.index(name)}" for name in names]
        listed = ", ".join(f"{cell} as {self.session.quote(name)}" for cell, name in zip(cells, names, strict=True))
        source = self._source(self.exactly(part.path), layout, has_header=True)
        [(rows,)] = self.session.workspace.rows(
            f"create table {table} as select {listed} from {source} where {is_filled(cells)}"
        )
        return bool(rows == part.lines)

    def _layout(self, file: str) -> Layout | None:
        above, below = self.settings.skip_rows or 0, self.settings.skip_footer or 0
        with self._text(file) as text:
            lines = self._checked(file, iter(partial(text.readline, MAX_LINE), ""))
            head = list(itertools.islice(lines, above + _HEAD_LINES + below))
            while not "".join(head[above:]).strip(_BLANK) and (line := next(lines, "")):
                head += [line, *itertools.islice(lines, _HEAD_LINES)]
        layout = csv_layout.find_layout(head[: _start_of_last(head, below)] or head, self.settings)
        if layout and "\0" in "".join(layout.names):
            message = f"{self._place(file, layout.first_line)}: this is not CSV, or it needs `csv.encoding: utf-16-le`."
            raise Refusal(Family.DATA_ENCODING, message)
        return layout

    def _is_blank(self, file: str) -> bool:
        with self._text(file) as text:
            return not any(line.strip(_BLANK) for line in self._checked(file, text))

    def _is_regular(self, file: str) -> bool:
        """Whether DuckDB can be given the file itself."""
        settings, layout = self.settings, self._layouts[file]
        plain = self.storage.is_local and not compression_of(file) and not (settings.encoding or settings.widths)
        starts_at_once = layout.last_line == (1 if layout.unread else 0)
        return plain and not layout.spaced and starts_at_once and not settings.skip_footer

    def _refuse_new_header(self) -> None:
        if (file := self._lone_file) and self._layout(file) != self._layouts[file]:
            raise Refusal(Family.SCHEMA_UNAVAILABLE, f"The header of {file} changed while the run was under way.")

    def _last_row(self, file: str) -> Sequence[str]:
        if not self._is_regular(file):
            return super()._last_row(file)
        with self.storage.open(file) as stream:
            stream.seek(max(0, stream.seek(0, io.SEEK_END) - 4096))
            lines = _lines(stream.read().decode(errors="replace"))[1:]
        return (self._cells_by_line(lines, self._layouts[file]) or [[]])[-1]

    def _load(self, file: str, layout: Layout) -> None:
        """DuckDB reads the file, or a copy of its rows in UTF-8. What it rejects is gone through line by line."""
        copy = self.scratch("rows.csv")
        try:
            with suppress(Refusal, UnicodeError):
                if self._is_regular(file):
                    return self._insert(file, self._source(self.address(file), layout, bool(layout.unread)))
                if not layout.spaced:
                    with copy.open("w", encoding="utf-8", newline="") as stream:
                        stream.writelines(self._blocks(file, layout))
                    return self._insert(file, self._source(self.exactly(copy), layout))
            with copy.open("w", encoding="utf-8", newline="") as stream:
                writer = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
                writer.writerows(cells for _, cells in self._rows(file, layout))
            return self._insert(file, self._read_csv(self.exactly(copy), len(layout.names), ",", '"', '"'))
        finally:
            copy.unlink(missing_ok=True)

    def _source(self, address: str, layout: Layout, has_header: bool = False) -> str:
        """The rows as c0, c1 and so on. It fails where DuckDB would not read them as `_rows` does."""
        quote, escape, width = self.settings.quote_mark or "", self.settings.escape_mark, len(layout.names)
        fail = self.session.workspace.refuse(Family.DATA_ENCODING, "This needs a closer look.")
        if widths := self.settings.widths:
            starts = list(itertools.accumulate(widths, initial=1))
            cells = [f"nullif(trim(c0[{starts[at]}:{starts[at + 1] - 1}], ' '), '') as c{at}" for at in range(width)]
            lines = self._read_csv(address, 1, "\x1f", "", "")
            fits = f"case when strlen(c0) < {starts[-1]} then true when trim(c0[{starts[-1]}:], ' ') = '' then true"
            return f"(select {', '.join(cells)} from {lines} where c0 is not null and {fits} else {fail} end)"
        rows = self._read_csv(address, width, layout.delimiter, quote, quote and (escape or quote), has_header)
        if not escape:
            return rows
        cells = [f"c{place}" for place in range(width)]
        is_left = f"contains(concat({', '.join(cells)}), {self.session.literal(escape)})"
        return f"(from {rows} where case when {is_left} then {fail} else true end)"

    def _read_csv(self, address: str, width: int, delimiter: str, quote: str, escape: str, header: bool = False) -> str:
        columns, literal = {f"c{place}": "varchar" for place in range(width)}, self.session.literal
        return (
            f"read_csv({address}, auto_detect = false, header = {header}, delim = {literal(delimiter)}, "
            f"quote = {literal(quote)}, escape = {literal(escape)}, columns = {columns}, strict_mode = true, "
            f"compression = 'none', hive_partitioning = false, max_line_size = {MAX_LINE}, buffer_size = {MAX_LINE})"
        )

    def _rows(self, file: str, layout: Layout) -> Iterator[tuple[int, list[str]]]:
        width, line = len(layout.names), layout.last_line + 1
        lines = self._checked(file, itertools.chain.from_iterable(map(_lines, self._blocks(file, layout))), line)
        rows = csv_layout.records(lines, layout.delimiter, self.settings, layout.spaced, strict=True)
        try:
            for read, cells in rows:
                if "".join(cells).strip(" \t"):
                    if len(cells) != width and not csv_layout.fits(cells, width):
                        after = itertools.islice(filter(lambda each: each.strip(_BLANK), lines), footer.USUAL_LINES)
                        raise self._ragged(file, line, cells, layout, list(after))
                    yield line, cells[:width]
                line = layout.last_line + read + 1
        except csv.Error as error:
            raise Refusal(
                Family.DATA_ENCODING,
                f"{file}, line {line}: a quoted cell does not end properly ({error}). A quote inside one must be "
                "doubled, or follow `csv.escape`. Set `csv.quote: none` if quotes are plain text, "
                "or `csv.delimiter` if the separator was misjudged.",
            ) from None

    def _ragged(self, file: str, line: int, cells: Sequence[str], layout: Layout, after: Sequence[str]) -> Refusal:
        first = "the header" if layout.unread else "the first row"
        if self.settings.widths:
            problem, cure = f"goes on beyond the {sum(self.settings.widths)} characters of `csv.widths`", ""
        else:
            problem = f"has {len(cells)} cells, but {first} on line {layout.first_line} has {len(layout.names)}"
            cure = f" Mend the row, or set `csv.skip_rows` if that is not {first}, "
            cure += f"or `csv.delimiter` if it is not {layout.delimiter!r}."
        rest = self._cells_by_line(after, layout)
        if len(rest) < footer.USUAL_LINES and all(footer.is_labelled(row) or len(row) != layout.cells for row in rest):
            count = (self.settings.skip_footer or 0) + 1 + len(rest)
            cure = f" It ends the file: if it is a trailer, set `csv.skip_footer: {count}`.{cure}"
        return Refusal(Family.DATA_ENCODING, f"{file}, line {line}: the row {problem}.{cure}")

    def _blocks(self, file: str, layout: Layout) -> Iterator[str]:
        """The text between the header and the footer, many whole lines at a time."""
        with self._text(file) as text:
            for _ in range(layout.last_line):
                text.readline(MAX_LINE)
            before = last = ""
            while block := text.read(_BLOCK) + text.readline(MAX_LINE):
                self.session.raise_if_cancelled()
                yield before
                before, last = last, block if last or layout.last_line else block.removeprefix("\ufeff")
        lines, count = _lines(before + last), self.settings.skip_footer or 0
        self._note_end(file, self._cells_by_line(lines[_start_of_last(lines, count + footer.SAMPLE) :], layout))
        yield "".join(lines[: _start_of_last(lines, count)])

    def _cells_by_line(self, lines: Iterable[str], layout: Layout) -> list[list[str]]:
        """Of each line that is not blank, read by itself."""
        return [
            cells
            for line in lines
            if line.strip(_BLANK)
            for _, cells in csv_layout.records([line], layout.delimiter, self.settings, layout.spaced)
        ]

    @contextmanager
    def _text(self, file: str) -> Iterator[io.TextIOWrapper]:
        encoding = self.settings.encoding or "utf-8"
        with unpacking(file), self.storage.decompressed(file) as stream:
            try:
                yield io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
            except UnicodeError:
                raise self._undecoded(file) from None

    def _checked(self, file: str, lines: Iterable[str], first: int = 1) -> Iterator[str]:
        for number, line in enumerate(lines, first):
            if len(line) >= MAX_LINE:
                raise Refusal(Family.DATA_ENCODING, f"{file}, line {number}: over {MAX_LINE >> 20} MB, the limit.")
            if not line.isascii() and _UNDECODED.search(line):
                raise self._undecoded(self._place(file, number))
            self.session.raise_if_cancelled()
            yield line.removeprefix("\ufeff") if number == 1 else line

    def _undecoded(self, place: str) -> Refusal:
        return Refusal(
            Family.DATA_ENCODING,
            f"{place}: the text is not {self.settings.encoding or 'utf-8'}. Set `csv.encoding`: Excel saves "
            "CSV as cp1252 in Western Europe and the Americas, and Unicode Text as utf-16.",
        )


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _start_of_last(lines: Sequence[str], count: int) -> int:
    """The place of the first of the last so many lines that are not blank."""
    places = (place for place in reversed(range(len(lines))) if lines[place].strip(_BLANK))
    return next(itertools.islice(places, count - 1, None), 0) if count else len(lines)
