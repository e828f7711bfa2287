"""How a CSV file writes numbers and dates. Its own values or a `csv:` setting must decide that; nothing is guessed."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from airflow_reconcile.files.reader import Reader
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.settings.csv import CsvSettings
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import CSV, CommonType, Kind

CANONICAL = "canonical"  # a trait: every cell is already written as its common type's canonical text
LOCAL = "local"  # a trait: text that may spell numbers and dates as a CSV cell may
DAY, CLOCK = r"[1-9]\d{3}-\d\d-\d\d", r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d"
USUAL_CANONICAL = {
    CommonType.NUMBER: r"0|-?[1-9]\d*(\.\d*[1-9])?|-?0\.\d*[1-9]",
    CommonType.DATE: DAY,
    CommonType.MOMENT: rf"{DAY} {CLOCK}(\.\d{{0,5}}[1-9])?",
}
_MINUS = "\u2212"
_POINTED = r"-?\d*(\.\d+)?"
_CLOCK = r"([ T]\d{1,2}:\d\d.*)?"
_NUMERIC_DAY = rf"(\d{{1,2}})[./-](\d{{1,2}})[./-](\d{{4}}){_CLOCK}"
_WORDY_DAYS = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_UNREADABLE_DAY = rf"\d{{1,2}}[./-](\d{{1,2}}|[A-Za-z]{{3}})[./-]\d\d{_CLOCK}|\d{{5}}([.,]\d+)?|\d{{8}}"
# SQLite stores each value as it likes, so there the declared type says what a column is for.
_DECLARED = {
    CommonType.NUMBER: "int|real|floa|doub|numeric|decimal",
    CommonType.MOMENT: "datetime|timestamp",
    CommonType.DATE: "date",
}


def _between_thousands(mark: str) -> str:
    return " \u00a0\u202f\u2019'" + ("," if mark == "." else ".")


def _number(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{_between_thousands(mark)}]\d{{3}})+"
    return rf"[(+{_MINUS}-]?({whole})?([{mark}]\d+)?([eE][+-]?\d+)?[)-]?"


@dataclass(frozen=True)
class Signs:
    """A value that only the first reading fits, one that only the second does, and one that the two read apart."""

    first: str | None
    second: str | None
    either: str | None

    @property
    def verdict(self) -> bool | None:
        """Whether the first reading is the one, if the values say."""
        return None if (self.first is None) == (self.second is None) else self.first is not None


class Conventions:
    def __init__(
        self, csv: Reader, settings: CsvSettings, delimiter: str | None, place_of: Callable[[str, str], str]
    ) -> None:
        """`delimiter` is None if the files have several. `place_of` finds the line on which a column holds a value."""
        self._csv, self._settings, self._delimiter, self._place_of = csv, settings, delimiter, place_of
        self._literal = csv.session.literal
        self._first_row = cache(lambda sql: next(iter(csv.session.rows(sql)), None))  # each costs a look at every cell

    def delocalize(self, cell: Cell) -> Cell:
        common_type = cell.common_type
        if cell.partner is Kind.DYNAMIC and common_type is CommonType.TEXT:
            common_type = next(
                (each for each, names in _DECLARED.items() if re.search(names, cell.partner_type.lower())), common_type
            )
        if common_type not in _DECLARED or not cell.column.traits & {CSV, LOCAL}:
            return cell
        name = cell.column.name
        if common_type is cell.common_type and self._is_canonical(name, common_type):
            return replace(cell, column=replace(cell.column, traits=cell.column.traits | {CANONICAL}))
        is_number = common_type is CommonType.NUMBER
        return replace(
            cell, sql=self._numbers(name, cell.sql) if is_number else self._dates(name, cell.sql, common_type)
        )

    def _is_canonical(self, name: str, common_type: CommonType) -> bool:
        """One look at the column, where each later query would otherwise test every cell."""
        settings, pattern = self._settings, USUAL_CANONICAL[common_type]
        has_point = settings.decimal == "." if settings.decimal else self._delimiter == ","
        if common_type is CommonType.NUMBER and not has_point:
            pattern = r"0|-?[1-9]\d*"  # a point may stand between thousands
        own_format = common_type is not CommonType.NUMBER and settings.date_format
        return not own_format and self._example(name, "true", f"not {self._matches(pattern, 'cell')}") is None

    def _values(self, *names: str) -> str:
        listed = ", ".join(map(self._csv.session.quote, names))
        return f"(select trim(unnest([{listed}])) as v from {self._csv.relation})"

    def _matches(self, pattern: str, sql: str = "v") -> str:
        return f"regexp_full_match({sql}, {self._literal(pattern)})"

    def _example(self, name: str, condition: str, among: str = "true") -> str | None:
        """`among` is a cheap test of the untrimmed `cell`, which spares most rows the rest."""
        cells = f"(select {self._csv.session.quote(name)} as cell from {self._csv.relation})"
        values = f"(select case when {among} then trim(cell) end as v from {cells})"
        row = self._first_row(f"select v from {values} where v is not null and {condition} limit 1")
        return row[0] if row else None

    def _misfit(self, name: str, pattern: str, condition: str = "true") -> str | None:
        return self._example(
            name, f"not {self._matches(pattern)} and {condition}", f"not {self._matches(pattern, 'cell')}"
        )

    def _signs(self, names: list[str], first: str, second: str, differ: str) -> Signs:
        tests = (f"{first} and not {second}", f"{second} and not {first}", f"{first} and {second} and {differ}")
        listed = ", ".join(f"min(v) filter ({test})" for test in tests)
        return Signs(*self._first_row(f"select {listed} from {self._values(*names)}") or ())

    def _decide(self, own: Signs, signs_in: Callable[[list[str]], Signs]) -> bool | None:
        """A column that does not say follows the rest of the file."""
        if own.first is None and own.second is None:
            texts = [each.name for each in self._csv.columns if each.traits & {CSV, LOCAL}]
            return True if own.either is None else signs_in(texts).verdict
        return own.verdict

    def _refuse(self, name: str, value: str | None, problem: str) -> Refusal:
        message = f"{self._place_of(name, value or '')}: column '{name}' {problem}."
        return Refusal(Family.DATA_ENCODING, message, f"The value is '{value}'.")

    def _numbers(self, name: str, sql: str) -> str:
        given = self._settings.decimal
        plain = r"-?\d*" if given == "," else r"-?\d*(\.(\d{1,2}|\d{4,}))?"
        if self._misfit(name, plain, "regexp_matches(v, '[0-9]')") is None:
            return sql
        mark = given or self._decimal_mark(name)
        if mark == "." and self._misfit(name, _POINTED) is None:
            return sql
        bare = f"translate(trim({sql}), {self._literal(mark + _MINUS + _between_thousands(mark))}, '.-')"
        signed = rf"regexp_replace({bare}, '^(?:\((.+)\)|(.+)-)$', '-\1\2')"
        return f"case when {self._matches(_number(mark), f'trim({sql})')} then {signed} else {sql} end"

    def _decimal_mark(self, name: str) -> str:
        def signs_in(names: list[str]) -> Signs:
            point, comma = (self._matches(_number(mark)) for mark in ".,")
            return self._signs(names, point, comma, "regexp_matches(v, '[.,]')")

        has_comma = self._example(name, "true", "contains(cell, ',')") is not None
        if self._delimiter == "," and not has_comma:
            return "."
        own = signs_in([name])
        if self._delimiter is None and (own.either or (own.first and own.second)):
            problem = "is in files with different delimiters, which may not agree on what marks decimals"
            raise self._refuse(name, own.either or own.second, f"{problem}; set `csv.decimal` if they do")
        if self._delimiter == "," and own.first:
            return "."  # where commas separate cells, a stray one is a wrong value
        is_point = self._decide(own, signs_in)
        if is_point is None and not has_comma and self._delimiter != ";":
            return "."
        if is_point is None:
            problem = "does not show whether a point or a comma marks decimals; set `csv.decimal` to '.' or ','"
            raise self._refuse(name, own.second or own.either, problem)
        return "." if is_point else ","

    def _dates(self, name: str, sql: str, common_type: CommonType) -> str:
        text, given = f"trim({sql})", self._settings.date_format
        if given and re.search("%-?[HI]", given):
            moment = f"cast(try_strptime({text}, {self._literal(given)}) as varchar)"
            moment = f"replace({moment}, ' 00:00:00', '')" if common_type is CommonType.DATE else moment
            day = re.split("[ T]?%-?[HI]", given)[0]
            return f"coalesce({moment}, {self._by_formats(text, [day])}, {sql})"
        if given:
            return f"coalesce({self._by_formats(text, [given])}, {sql})"
        if self._misfit(name, "[0-9]{4}-.*") is None:
            return sql
        if self._misfit(name, _UNREADABLE_DAY) is None:
            problem = "has two-digit years or bare numbers for dates; set `csv.date_format`, such as %d/%m/%y"
            hint = "A spreadsheet's serial numbers must be saved as dates"
            raise self._refuse(name, self._example(name, "v <> ''"), f"{problem}. {hint}")
        order = "%d{0}%m{0}%Y" if self._day_comes_first(name) else "%m{0}%d{0}%Y"
        return f"coalesce({self._by_formats(text, [*map(order.format, './-'), *_WORDY_DAYS], True)}, {sql})"

    def _by_formats(self, text: str, formats: list[str], whole_years: bool = False) -> str:
        """The day as ISO has it, and then whatever time of day was written. NULL if no format fits."""
        day, clock = (f"regexp_extract({text}, '^(.*?){_CLOCK}$', {group})" for group in (1, 2))
        read = f"strftime(try_strptime({day}, [{', '.join(map(self._literal, formats))}]), '%Y-%m-%d') || {clock}"
        return rf"case when regexp_matches({day}, '\D\d{{4}}$') then {read} end" if whole_years else read

    def _day_comes_first(self, name: str) -> bool:
        def signs_in(names: list[str]) -> Signs:
            one, two = (f"try_cast(regexp_extract(v, '^{_NUMERIC_DAY}$', {group}) as integer)" for group in (1, 2))
            return self._signs(names, f"{two} <= 12", f"{one} <= 12", f"{one} <> {two}")

        own = signs_in([name])
        day_first = self._decide(own, signs_in)
        if day_first is None:
            problem = "does not show whether the day or the month comes first; set `csv.date_format`, such as %d/%m/%Y"
            raise self._refuse(name, own.second or own.either, problem)
        return day_first
