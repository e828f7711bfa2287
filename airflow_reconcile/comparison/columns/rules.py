"""What two columns are compared as, and which relaxations suit that."""

import re
from datetime import timedelta
from decimal import Decimal

from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.mapping import ColumnRule
from airflow_reconcile.model.mends import Change
from airflow_reconcile.values.coercion import COUNTS, TIMES, compared_as
from airflow_reconcile.values.types import BYTES, Column, CommonType, Kind


def common_type_of(source: Column, target: Column, rule: ColumnRule, same_engine: bool) -> CommonType:
    if source.meaning and target.meaning and source.meaning != target.meaning:
        raise _incomparable(source, source.meaning, target, target.meaning)
    if rule.base64:
        return _of_base64(source, target)
    common = compared_as(source, target, rule.epoch)
    if common is CommonType.TEXT:  # which is read as something else only on request
        return CommonType.NUMBER if _is_for_numbers(rule) else CommonType.MOMENT if _is_for_times(rule) else common
    same_type = same_engine and _bare(source.type) == _bare(target.type)
    same_type |= BYTES in source.traits & target.traits  # of a query's, MySQL says only that it is a geometry
    if common is None or (source.kind is target.kind is Kind.OTHER and not (same_type or source.logical)):
        raise _incomparable(source, source.type, target, target.type)
    return common


def may_be_base64(column: Column, partner: Column) -> bool:
    return (column.kind is Kind.TEXT and partner.kind in (Kind.DECIMAL, Kind.BINARY)) or (
        column.kind is Kind.JSON and partner.kind is Kind.DECIMAL
    )


def _of_base64(source: Column, target: Column) -> CommonType:
    if not (may_be_base64(source, target) or may_be_base64(target, source)):
        problem = "`base64` needs text on one side, and a decimal or bytes on the other"
        raise Refusal(Family.OBJECT, f"Column '{source.name}': {problem}.")
    return CommonType.BINARY if Kind.BINARY in (source.kind, target.kind) else CommonType.NUMBER


def _incomparable(source: Column, ours: str, target: Column, theirs: str) -> Refusal:
    setting, kinds = f"columns.{source.name}", {source.kind, target.kind}
    cure = f"Convert one with `{setting}.source_sql` or `{setting}.target_sql`"
    if kinds & COUNTS and kinds & TIMES:
        cure = f"Say what the number counts with `{setting}.epoch` (days, s, ms, us or ns), c{cure[1:]}"
    return Refusal(
        Family.ENGINE_REQUIREMENT,
        f"Column '{source.name}' ({ours}) cannot be compared exactly with '{target.name}' ({theirs}). "
        f"{cure}, or put it under `exclude`.",
    )


def _bare(type_name: str) -> str:
    """Without its size, or the schema that its extension is installed in."""
    return re.sub(r'\([\d, ]*\)|^(?:\w+|"(?:[^"]|"")+")\.', "", type_name)


def has_tolerance(rule: ColumnRule) -> bool:
    return rule.tolerance is not None or rule.relative_tolerance is not None


def is_inexact(rule: ColumnRule) -> bool:
    """Such a column cannot tell one row from another."""
    return has_tolerance(rule) or rule.precision is not None


def _is_for_numbers(rule: ColumnRule) -> bool:
    return isinstance(rule.tolerance, Decimal) or rule.relative_tolerance is not None


def _is_for_times(rule: ColumnRule) -> bool:
    return isinstance(rule.tolerance, timedelta) or rule.precision is not None


def check_rule(name: str, rule: ColumnRule, common: CommonType, identifies_rows: bool) -> None:
    if identifies_rows and is_inexact(rule):
        problem = "a tolerance or precision cannot apply to a key, or to a table without one"
    elif _is_for_numbers(rule) and common is not CommonType.NUMBER:
        problem = "a tolerance needs numbers, or for dates and times a unit, as in 5m or 1d"
    elif _is_for_times(rule) and common not in (CommonType.MOMENT, CommonType.DATE, CommonType.TIME):
        problem = f"{'`precision`' if rule.precision else 'a tolerance with a unit'} needs timestamps or times"
    else:
        return
    exact = dict.fromkeys(rule.relaxations.keys() & {"tolerance", "relative_tolerance", "precision"})
    raise Refusal(Family.OBJECT, f"Column '{name}': {problem}.", mend=Change({"columns": {name: exact}}))
