"""Oracle's SQL, to which '' is NULL, and `||` takes NULL for ''."""

import re
from collections.abc import Sequence
from typing import ClassVar

from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.dialect import INVALID_UTF16, Dialect
from airflow_reconcile.engines.driver_values import interval_parts
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Column, Kind

_SECONDS = "YYYY-MM-DD HH24:MI:SS"
NANOSECONDS = f"{_SECONDS}.FF9"
_MOST_IN_A_LIST = 1000


def _plain(number: str) -> str:
    """With the zero that Oracle leaves out before the point."""
    text = f"to_char({number}, 'TM9')"
    return f"case when abs({number}) < 1 then regexp_replace({text}, '^(-?)[.]', '\\10.') else {text} end"


def _any_number(number: str) -> str:
    """TM9 turns to an exponent where a number's text would pass 64 characters."""
    text = f"to_char(abs({number}), 'TME')"
    digits = f"replace(substr({text}, 1, instr({text}, 'E') - 1), '.')"
    power = f"to_number(substr({text}, instr({text}, 'E') + 1))"
    sign = f"case when {number} < 0 then '-' end"
    return (
        f"case when abs({number}) >= 1e60 then {sign} || rpad({digits}, {power} + 1, '0') "
        f"when abs({number}) < 1e-20 and {number} <> 0 then {sign} || rpad('0.', 1 - {power}, '0') || {digits} "
        f"else {_plain(number)} end"
    )


def _first_bits(algorithm: str, text: str) -> str:
    return f"to_number(substr(rawtohex(standard_hash({text}, '{algorithm}')), 1, 15), '{'X' * 15}')"


def _national(text: str) -> str:
    """A constant that does not depend on the database's character set."""
    units = re.sub(r"[^ -&(-\[\]-~]+", lambda odd: "\\" + odd[0].encode("utf-16-be").hex("\\", 2), text)
    return f"unistr('{units}')"


class OracleSql(Dialect):
    hashes = True
    grammar = "oracle"
    capabilities = Capabilities(
        groups_by_position=False, empty_is_null=True, max_lookup=_MOST_IN_A_LIST, max_key_length=500
    )
    one_row_table = "dual"
    has_concat_ws = False
    max_text_bytes = 4000
    clock_digits = 9
    constants: ClassVar = {
        **dict.fromkeys((Kind.INTEGER, Kind.DECIMAL), "to_number({text})"),
        Kind.FLOAT32: "to_binary_float({text})",
        Kind.FLOAT64: "to_binary_double({text})",
        Kind.BOOLEAN: "to_boolean({bare})",
        Kind.TIMESTAMP: "timestamp {text}",
        Kind.INSTANT: "timestamp '{western} -08:00'",
        Kind.BINARY: "hextoraw('{hex}')",
    }

    def limited(self, select: str, limit: int, offset: int = 0, is_ordered: bool = False) -> str:
        if not limit:  # FETCH cannot take a LONG column
            return self.select(["*"], self.derived(select, "described"), ["1 = 0"])
        return f"{select} offset {offset} rows fetch next {limit} rows only"

    def text(self, column: Column, sql: str) -> str:
        match column.kind:
            case Kind.TEXT if column.type.startswith(("NCHAR", "NVARCHAR")):  # `to_char` may mend half a pair
                text = self.cast_text(sql)
                is_altered = f"{self.groupable(f'to_nchar({text})')} <> {self.groupable(sql)}"
                return f"case when {is_altered} then '{INVALID_UTF16}' || {self.hex(sql)} else {text} end"
            case Kind.DECIMAL:
                return _any_number(sql) if column.scale is None or column.scale > 60 else _plain(sql)
            case Kind.TIMESTAMP | Kind.INSTANT:
                sql = self.in_utc(column, sql)
                text = self.strip_fraction(f"to_char({sql}, '{NANOSECONDS}')")
                return f"({text} || case when {sql} < timestamp '0001-01-01 00:00:00' then ' BC' end)"
            case Kind.INTERVAL if "YEAR" in column.type:
                months = f"extract(year from {sql}) * 12 + extract(month from {sql})"
                return self.interval_text(months=self.cast_text(months))
            case Kind.INTERVAL:
                day, hour, minute, second = (
                    f"extract({unit} from {sql})" for unit in ("day", "hour", "minute", "second")
                )
                seconds = _plain(f"({hour} * 3600 + {minute} * 60 + {second})")
                return self.interval_text(days=self.cast_text(day), seconds=seconds)
        return super().text(column, sql)

    def in_utc(self, column: Column, sql: str) -> str:
        return f"sys_extract_utc({sql})" if column.kind is Kind.INSTANT else f"cast({sql} as timestamp(9))"

    def hex(self, sql: str) -> str:
        return f"rawtohex({sql})"

    def float_digits(self, sql: str, kind: Kind) -> str:
        number, read = f"to_number({sql})", "to_binary_float" if kind is Kind.FLOAT32 else "to_binary_double"

        def rounded(digits: int) -> str:
            return _plain(f"round({number}, {digits - 1} - floor(log(10, abs({number}))))")

        digits = self.fewest_digits(sql, kind, rounded, lambda text: f"{read}({text})", self.cast_text(sql))
        endless = f"when {sql} is infinite then case when {sql} < 0 then '-Infinity' else 'Infinity' end"
        return f"case when {sql} is nan then 'NaN' {endless} else {digits} end"

    def hash(self, text: str) -> str:
        return _first_bits("MD5", text)

    def sha256(self, text: str) -> str:
        return _first_bits("SHA256", text)

    def sample(self, column: Column, text: str) -> str | None:
        if column.kind is Kind.INTERVAL:
            months, seconds = interval_parts(text)
            if "YEAR" in column.type:
                return None if seconds else f"numtoyminterval({months}, 'MONTH')"
            return None if months else f"numtodsinterval({seconds}, 'SECOND')"
        if column.type == "DATE":
            return self.moment_literal(text)
        constant = _national(text) if column.kind is Kind.TEXT else super().sample(column, text)
        if constant and column.type.endswith("LOB"):
            return f"to_{'nclob' if column.kind is Kind.TEXT else 'blob'}({constant})"
        return constant

    def cast_text(self, sql: str) -> str:
        return f"to_char({sql})"

    def double(self, sql: str) -> str:
        return f"to_binary_double({sql})"

    def concat(self, *parts: str) -> str:
        filled = " and ".join(f"{part} is not null" for part in parts if not part.startswith("'"))
        return f"case when {filled} then {super().concat(*parts)} end"

    def byte_length(self, text: str) -> str:
        return f"lengthb({text})"

    def divide(self, sql: str, divisor: int) -> str:
        return f"(({sql} - {self.remainder(sql, divisor)}) / {divisor})"

    def remainder(self, sql: str, divisor: int) -> str:
        return f"mod({sql}, {divisor})"

    def groupable(self, text: str) -> str:
        return f"standard_hash({text}, 'SHA256')"  # a column's collation may ignore case

    def moment_literal(self, text: str) -> str:
        """Against a DATE, a TIMESTAMP would keep the index from being used."""
        return f"timestamp '{text}'" if "." in text else f"to_date('{text}', '{_SECONDS}')"

    def row_in(self, columns: Sequence[str], constants: Sequence[Sequence[str]]) -> str:
        """Each character set has a list of its own, since a list's members must be of one type."""

        def among(column: str, values: Sequence[str]) -> str:
            lists = ([each for each in values if each.startswith("unistr(") is national] for national in (False, True))
            return "(" + " or ".join(Dialect.row_in(self, [column], [each]) for each in lists if each) + ")"

        return " and ".join(map(among, columns, constants))

    def among_integers(self, column: str, listed: str) -> str:
        numbers = listed.split(",")
        lists = (numbers[start : start + _MOST_IN_A_LIST] for start in range(0, len(numbers), _MOST_IN_A_LIST))
        return "(" + " or ".join(f"{column} in ({','.join(each)})" for each in lists) + ")"

    def key_literal(self, cell: Cell, text: str) -> str | None:
        literal = super().key_literal(cell, text) if text and self.prints(cell.column) else None
        if literal and not text.isascii():
            return None if cell.column.padded else _national(text)  # which is not padded as a plain constant is
        return literal
