"""Awkward values of each type, as an engine's constants. And whether the engine gave one back."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from airflow_reconcile.engines.dialect import Dialect
from airflow_reconcile.engines.driver_values import canonical_text
from airflow_reconcile.values.canonical import INEXACT, single
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.documents import Object, parse, read_json
from airflow_reconcile.values.types import FLOATS, Column, Kind, Shape

MOST = 6  # of one type
_LONG = "0123456789" * 7
_DIGITS = "1234567891" * 8
# An engine must have a constant for each of the first group. Of the second, it gives those that its type holds.
TEXTS: dict[Kind, tuple[tuple[str, ...], tuple[str, ...]]] = {
    Kind.INTEGER: (("-100", "0"), ("1234567891", "9007199254740993", "-9223372036854775807")),
    Kind.FLOAT32: (("0.1", "1234567"), ("-3.4e38",)),
    Kind.FLOAT64: (("0.30000000000000004", "-1.2345678901234567e-5"), ("1.7976931348623157e308", "NaN")),
    Kind.BOOLEAN: (("0", "1"), ()),
    Kind.TEXT: (("Ab ", "it's \\ , %"), ("", "\u00e9e\u0301\U0001f600", f" {_LONG}")),
    Kind.DATE: (("2024-02-29",), ("1969-12-31", "0001-01-01")),
    Kind.INTERVAL: ((), ("P14M3DT5400.5S", "P-14M0DT0S", "P25M0DT0S", "P0M3DT5400.5S", "P0M-3DT-0.001S")),
    Kind.UUID: (("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",), ()),
    Kind.BINARY: (("\\x00ff41",), ("\\x", f"\\x{_LONG}00")),
    Kind.JSON: (('{"a":"\\u00e9","b":{"C":-12}}',), ('[0.10000000000000000001,"\\u00e9",null]',)),
    # These have no canonical text, so they need only come out different.
    Kind.OTHER: ((f"{_LONG}a", f"{_LONG}A", f"{_LONG}a "), ()),
}


class Sample(NamedTuple):
    value: Any  # canonical text. Of a nested type, a list of its members' values
    constant: str


def of(dialect: Dialect, column: Column, more: Sequence[str] = ()) -> list[Sample]:
    """None at all, unless the engine has enough of them to show a mistake."""
    if column.shape:
        return _nested(dialect, column)
    usual, rare = _texts(column)
    empty = ("", "\\x") if dialect.capabilities.empty_is_null else ()
    texts = (*usual, *more, *dialect.more_samples(column), *rare)
    constants = {text: dialect.sample(column, text) for text in texts if text not in empty}
    found = [Sample(text, constant) for text, constant in constants.items() if constant]
    return found[:MOST] if all(map(constants.get, usual)) else []


def null_like(dialect: Dialect, column: Column, sample: Sample) -> Sample:
    if column.shape and not dialect.capabilities.containers_take_null:
        return sample
    return Sample(None, f"case when 1 = 0 then {sample.constant} end")


def _texts(column: Column) -> tuple[tuple[str, ...], tuple[str, ...]]:
    scale = 6 if column.scale is None else min(column.scale, 76)

    def fraction(digits: str) -> str:
        return f".{digits[:scale]}".rstrip("0").rstrip(".")

    finest = fraction("1".rjust(scale, "0"))
    if column.kind is Kind.DECIMAL:
        whole = _DIGITS[: max(min(20, 38 - scale), 0)]
        wide = ("100", whole + fraction(_DIGITS)) if len(whole) > 2 else ()
        return (f"-0{finest}" if scale else "-7", "0"), (f"0{fraction('5')}", *wide)
    if column.kind is Kind.TIME:
        return ("23:59:50", f"00:00:00{finest}"), (f"10:07:09{fraction('5')}",)
    if column.kind in (Kind.TIMESTAMP, Kind.INSTANT):
        far = ("2024-11-03 01:30:00", f"1969-12-31 23:59:59{fraction('5')}", f"9999-12-31 23:59:59{fraction('999')}")
        return (f"2024-11-03 01:30:00{finest}", "2024-02-29 23:59:50"), far
    return TEXTS.get(column.kind, ((), ()))


def _nested(dialect: Dialect, column: Column) -> list[Sample]:
    members = [of(dialect, member) for member in column.members]
    if not all(members):
        return []
    if column.shape is Shape.ARRAY:
        null = null_like(dialect, column.members[0], members[0][0])
        rows = [[*members[0], null], [null, members[0][-1]]]
    else:
        rows = [[each[place % len(each)] for each in members] for place in range(max(map(len, members)))]
    constants = [dialect.nested_sample(column, [each.constant for each in row]) for row in rows]
    made = zip(rows, constants, strict=True)
    return [Sample([each.value for each in row], constant) for row, constant in made if constant]


class Judge:
    def __init__(self) -> None:
        self._printed: dict[tuple[str, str], str] = {}  # the samples that have no canonical text, by what they got

    def is_right(self, cell: Cell, found: object, value: Any, is_widened: bool) -> bool:
        """A document or a float need only read back as the value, and a single as its double if it `is_widened`."""
        if value is None or not isinstance(found, str):
            return found is value is None
        with suppress(ValueError, ArithmeticError):
            if cell.kind is Kind.JSON:
                return self._is_member(cell.column, parse(found), value, cell.sql)
            return self._is_scalar(cell.column, found, value, cell.sql, is_widened)
        return False

    def _is_scalar(self, column: Column, found: str, value: str, path: str, is_widened: bool = False) -> bool:
        if column.kind in FLOATS:
            rounded = single if column.kind is Kind.FLOAT32 else float
            number = float(found) if is_widened else rounded(float(found.removeprefix(INEXACT)))
            return repr(number) == repr(rounded(float(value)))
        return (self._printed.setdefault((path, found), value) if column.kind is Kind.OTHER else found) == value

    def _is_member(self, column: Column, found: Any, value: Any, path: str) -> bool:
        """`found` is parsed JSON."""
        shape, members = column.shape, column.members
        if found is None or value is None:
            return found is value
        if shape is None and column.kind is Kind.JSON:
            return read_json(value, lambda _: found) == read_json(value)
        if shape is None:
            return self._is_scalar(column, canonical_text(found, column.kind), value, path)
        if type(found) is not (list if shape in (Shape.ARRAY, Shape.TUPLE) else Object):
            return False
        if shape is Shape.MAP:
            found = [part for key, item in found for part in (parse(key) if members[0].members else key, item)]
        elif shape is Shape.STRUCT:
            found = [item for member in members for name, item in found if name == member.name]
        places = [0] * len(value) if shape is Shape.ARRAY else range(len(members))
        return len(found) == len(value) and all(
            self._is_member(members[place], ours, theirs, f"{path}.{place}")
            for place, ours, theirs in zip(places, found, value, strict=True)
        )
