"""Predicates that say which of a side's rows count: its window, soft deletes, and current versions."""

import math
from decimal import Decimal
from typing import Literal, NamedTuple

from airflow_reconcile.engines.dialect import Dialect
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.results import Window
from airflow_reconcile.values import epochs
from airflow_reconcile.values.canonical import TRUE_WORDS, parse_number, plain_number, read_date, read_moment, single
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import MOMENTS, NUMBERS, TEXTUAL, CommonType, Kind


class Flag(NamedTuple):
    """A column that says whether its row counts."""

    purpose: Literal["deleted", "current", "valid_to"]
    cell: Cell
    open_end: str | None = None

    def condition(self, dialect: Dialect) -> str:
        if self.purpose == "valid_to":
            return _is_open_ended(dialect, self.cell, self.open_end)
        is_set = _is_set(dialect, self.cell)
        return is_set if self.purpose == "current" else f"{as_number(is_set)} = 0"


def watermark_is(dialect: Dialect, cell: Cell, operator: str, bound: str) -> str:
    ordered = dialect.ordered(cell)
    assert ordered, "the caller chooses a dialect that can order the watermark"
    column, sql = ordered
    if cell.common_type is CommonType.NUMBER:
        if (number := parse_number(bound)) is None or not number.is_finite():
            raise Refusal(Family.WATERMARK, f"The watermark '{column.name}' is a number, but a window bound is not.")
        if column.kind is Kind.FLOAT32 and math.isfinite(held := single(float(number))):  # which holds 0.7 as 0.69999…
            number = Decimal(repr(held))
        return f"{sql} {operator} {dialect.number_literal(plain_number(number))}"
    if (moment := read_moment(bound)) is None:
        raise Refusal(Family.WATERMARK, f"The watermark '{column.name}' is a time, but a window bound is not.")
    if cell.epoch and column.kind is Kind.INTEGER:  # the bound is converted, so that an index can serve
        return f"{sql} {operator} {epochs.bound(moment, cell.epoch, rounds_up=operator in ('>=', '<'))}"
    return dialect.moment_is(column, sql, operator, moment)


def in_window(dialect: Dialect, cell: Cell, window: Window) -> str:
    _, sql = dialect.ordered(cell) or (None, None)
    bounds = [(">=", window.start), ("<=" if window.include_end else "<", window.end)]
    between = [watermark_is(dialect, cell, operator, bound) for operator, bound in bounds if bound is not None]
    parts = [" and ".join(between) or f"{sql} is not null"]
    if window.include_null:
        parts.append(f"{sql} is null")
    if window.future_after is not None:
        parts.append(watermark_is(dialect, cell, ">", window.future_after))
    return f"({' or '.join(f'({part})' for part in parts)})"


def outside_window(dialect: Dialect, cell: Cell, window: Window) -> str:
    """Spelled out rather than negated, so that an index can serve it."""
    _, sql = dialect.ordered(cell) or (None, None)
    before = [watermark_is(dialect, cell, "<", window.start)] if window.start is not None else []
    after = [after_window(dialect, cell, window)] if window.end is not None else []
    known = " or ".join(before + after) or "1 = 0"
    if window.future_after is not None:
        known = f"({known}) and {watermark_is(dialect, cell, '<=', window.future_after)}"
    return f"({known})" if window.include_null else f"(({known}) or {sql} is null)"


def after_window(dialect: Dialect, cell: Cell, window: Window) -> str:
    return watermark_is(dialect, cell, ">" if window.include_end else ">=", window.end or "")


def as_number(predicate: str) -> str:
    """1 or 0, never NULL."""
    return f"case when {predicate} then 1 else 0 end"


def _is_set(dialect: Dialect, cell: Cell) -> str:
    text = dialect.own_text(cell)
    if cell.kind in NUMBERS:
        return f"{text} <> '0'"
    if cell.kind in MOMENTS:
        return f"{text} not like '0000%'"
    if cell.kind not in TEXTUAL:
        return f"{text} is not null"
    # Only a yes, a number or a date: a word that we do not know must not take its row out of the proof.
    words, digits = (", ".join(f"'{each}'" for each in values) for values in (TRUE_WORDS, "123456789"))
    return f"(lower({text}) in ({words}) or {dialect.substring(text, 1, 1)} in ({digits}))"


def _is_open_ended(dialect: Dialect, cell: Cell, open_end: str | None) -> str:
    text = dialect.own_text(cell)
    parts = [f"{text} is null", f"{text} like '9999-%'", f"{text} = 'infinity'"]
    if open_end is not None:
        day = (read_date(open_end) or "")[:10]
        parts.append(f"{text} like '{day}%'" if day else f"{text} = {dialect.literal(open_end)}")
    return f"({' or '.join(parts)})"
