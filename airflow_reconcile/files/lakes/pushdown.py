"""What a statement needs of a table: some of its columns, and the rows that a coarse filter keeps.

DuckDB still applies the statement's own filter. So the coarse one may keep too much, and leaves out whatever another
library could read in another way.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, Literal, NamedTuple

import sqlglot
from sqlglot import exp

from airflow_reconcile.model.errors import Fault, Refusal
from airflow_reconcile.values.types import Column, Kind

_OPERATORS: dict[type, str] = {exp.EQ: "=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_MIRRORED = str.maketrans("<>", "><")
_CONSTANT = (exp.Literal, exp.Boolean, exp.Neg, exp.Paren, exp.Cast, exp.DataType, exp.DataTypeParam)
_NUMBER, _MOMENT = "(U?(TINY|SMALL|BIG|HUGE)INT|INTEGER|DECIMAL.*)", "DATE|TIMESTAMP( WITH TIME ZONE)?"
# The types of constant beside which DuckDB does not round a column. Floats are left out, since statistics omit NaN.
_BESIDE = {
    **dict.fromkeys((Kind.INTEGER, Kind.DECIMAL), _NUMBER),
    **dict.fromkeys((Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT), _MOMENT),
    Kind.TEXT: "VARCHAR",
    Kind.BOOLEAN: "BOOLEAN",
}
_MOST_TESTS = 100


class Test(NamedTuple):
    column: Column
    operator: str  # =, <, <=, >, >= or "is null"
    value: Any = None  # of the column's type; a time has no zone, and is UTC


class Junction(NamedTuple):
    word: Literal["and", "or"]
    parts: Sequence["Test | Junction"]


Filter = Test | Junction | None  # None keeps every row
Evaluate = Callable[[str], list[tuple[Any, ...]]]


def needs(sql: str, relation: str, columns: Sequence[Column], evaluate: Evaluate) -> tuple[list[str], Filter]:
    everything = [column.name for column in columns]
    if sql.lower().count(relation) != 1:
        return everything, None
    try:
        statement = sqlglot.parse_one(sql, "duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return everything, None
    statement = statement.expression if isinstance(statement, exp.Create) else statement
    tables = list(statement.find_all(exp.Table))
    if [table.sql() for table in tables] != [relation]:
        return everything, None
    select = tables[0].parent_select
    if select is None or select.args.get("joins") or not isinstance(tables[0].parent, exp.From):
        return everything, None
    wildcards = statement.find_all(exp.Star, exp.Columns, exp.PositionalColumn)
    is_explicit = all(isinstance(each, exp.Star) and isinstance(each.parent, exp.Count) for each in wildcards)
    names = [name for name in everything if not is_explicit or name.lower().replace('"', '""') in sql.lower()]
    where = select.args.get("where")
    is_short = where and sum(1 for _ in where.find_all(exp.Literal)) <= _MOST_TESTS
    return names or everything[:1], _Coarse(columns, evaluate).of(select.args["where"].this) if is_short else None


class _Coarse(NamedTuple):
    columns: Sequence[Column]
    evaluate: Evaluate

    def of(self, node: exp.Expr) -> Filter:
        match node := node.unnest():
            case exp.And() | exp.Or():
                return _joined("and" if isinstance(node, exp.And) else "or", list(map(self.of, node.flatten())))
            case exp.Between() if not node.args.get("symmetric"):
                return self._among("and", node.this, [(">=", node.args["low"]), ("<=", node.args["high"])])
            case exp.In():
                return self._among("or", node.this, [("=", each) for each in node.expressions])
            case exp.Is() if isinstance(node.expression, exp.Null) and not node.args.get("negate"):
                return Test(column, "is null") if (column := self._column(node.this)) else None
            case exp.Binary() if operator := _OPERATORS.get(type(node)):
                mirrored = node.right, operator.translate(_MIRRORED), node.left
                return self._test(node.left, operator, node.right) or self._test(*mirrored)
        return None

    def _among(self, word: Literal["and", "or"], left: exp.Expr, others: list[tuple[str, Any]]) -> Filter:
        """DuckDB gives all the constants one type, so one that is left out could change what the rest mean."""
        tests = [self._test(left, *other) for other in others]
        return _joined(word, tests) if all(tests) and len({each.is_string for _, each in others}) == 1 else None

    def _column(self, node: exp.Expr) -> Column | None:
        name = node.name.lower() if isinstance(node, exp.Column) and not node.table else None
        found = [each for each in self.columns if each.name.lower() == name]
        return found[0] if len(found) == 1 and found[0].kind in _BESIDE and "_NS" not in found[0].type else None

    def _test(self, left: exp.Expr, operator: str, right: exp.Expr) -> Test | None:
        column = self._column(left)
        if not column or not all(isinstance(node, _CONSTANT) for node in right.walk()):
            return None
        constant = right.sql("duckdb")
        value = f"try_cast({constant} as {column.type})"
        fits = "true" if right.is_string else f"typeof({constant}) similar to '{_BESIDE[column.kind]}'"
        shown = f"cast({value} as timestamp)" if column.kind is Kind.INSTANT else value
        with suppress(Refusal, Fault):  # the statement itself will say what is wrong
            for (exact,) in self.evaluate(f"select {shown} where {fits} and {value} = {constant}"):
                return Test(column, operator, exact) if _is_usual(column, exact) else None
        return None


def _is_usual(column: Column, value: Any) -> bool:
    """Writers have disagreed on the days before 1970, and `deltalake` reads a constant as 64 bits of nanoseconds."""
    if column.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT):
        return isinstance(value, date) and 1970 < value.year < 2262
    return not isinstance(value, str) or value.isprintable()


def _joined(word: Literal["and", "or"], parts: Sequence[Filter]) -> Filter:
    known = [part for part in parts if part]
    if not known or (word == "or" and len(known) < len(parts)):
        return None
    return Junction(word, known) if len(known) > 1 else known[0]
