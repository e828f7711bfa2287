"""T-SQL. Text stays in UTF-16 until it is measured or hashed, for which the UTF-8 collations of 2019 are needed."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.dialect import CASTS, INVALID_UTF16, Dialect
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Column, Kind

_BINARY_ORDER = "Latin1_General_100_BIN2"
# Past the 8,000 bytes at which many functions stop. At the very end, it would cost the driver its connection.
_HALF_A_PAIR = INVALID_UTF16 + "7800" * 4000 + "3DD87800"
UTF8_ORDER = f"{_BINARY_ORDER}_UTF8"
TICKS = "datetime"  # it counts in three-hundredths of a second, which every tool writes as milliseconds


def is_utf16(column: Column) -> bool:
    return column.type.startswith(("nchar", "nvarchar", "ntext", "xml"))


def utf16_bytes(text: str) -> str:
    return f"cast(cast({text} as nvarchar(max)) as varbinary(max))"


def decoded(data: bytes) -> str:
    """The canonical text, from `utf16_bytes`."""
    try:
        return data.decode("utf-16-le")
    except UnicodeDecodeError:
        return INVALID_UTF16 + data.hex().upper()


def _utf8(text: str) -> str:
    """By way of its bytes, which have no collation: text that was given one may not be given another."""
    return f"cast(cast({utf16_bytes(text)} as nvarchar(max)) collate {UTF8_ORDER} as varchar(max))"


def _first_bits(algorithm: str, text: str) -> str:
    digits = f"left(convert(varchar(64), hashbytes('{algorithm}', {_utf8(text)}), 2), 15)"
    return f"cast(convert(binary(8), '0' + {digits}, 2) as bigint)"


class SqlServerSql(Dialect):
    hashes = True
    grammar = "tsql"
    capabilities = Capabilities(groups_by_position=False, max_lookup=2000, max_key_length=450)
    text_type, double_type = "varchar(50)", "float"
    sum_type = "decimal(38, 0)"
    clock_digits = 7
    constants: ClassVar = {
        **CASTS,
        **dict.fromkeys((Kind.TEXT, Kind.JSON, Kind.OTHER), "cast({text} as nvarchar(200))"),
        Kind.FLOAT64: "cast({text} as float)",
        Kind.BOOLEAN: "cast({bare} as bit)",
        Kind.TIME: "cast({text} as time({scale}))",
        Kind.TIMESTAMP: "cast({text} as datetime2({scale}))",
        Kind.INSTANT: "cast('{western} -08:00' as datetimeoffset({scale}))",
        Kind.UUID: "cast({text} as uniqueidentifier)",
        Kind.BINARY: "cast(0x{hex} as varbinary(200))",
    }

    def quote(self, identifier: str) -> str:
        return f"[{identifier.replace(']', ']]')}]"

    def literal(self, text: str) -> str:
        """A backslash at the end of a line would continue it. UTF-16 would keep a `varchar`'s index from being used."""
        return "N" * (not text.isascii()) + re.sub(r"\\(?=[\r\n])", r"\\' + N'", super().literal(text))

    def select(self, columns: Sequence[str] | Mapping[str, str], *parts: Any, **clauses: Any) -> str:
        def wide(sql: str) -> str:
            return "count_big(*)" if sql == "count(*)" else sql

        named = {name: wide(sql) for name, sql in columns.items()} if isinstance(columns, Mapping) else None
        return super().select(named or list(map(wide, columns)), *parts, **clauses)

    def limited(self, select: str, limit: int, offset: int = 0, is_ordered: bool = False) -> str:
        if offset:
            return f"{select} offset {offset} rows fetch next {limit} rows only"
        return f"select top ({limit}){select.removeprefix('select')}"

    def text(self, column: Column, sql: str) -> str:
        match column.kind:
            case Kind.TEXT | Kind.JSON:
                return f"(({self._unicode(column, sql)}) collate {_BINARY_ORDER})"
            case Kind.BOOLEAN:
                return self.cast_text(sql)
            case Kind.TIME:
                return self.strip_fraction(self.cast_text(f"cast({sql} as time(7))"))
            case Kind.TIMESTAMP | Kind.INSTANT:
                return self.strip_fraction(f"convert(varchar(27), {self.in_utc(column, sql)}, 121)")
            case Kind.OTHER if column.type == "sql_variant":
                base = self.cast_text(f"sql_variant_property({sql}, 'BaseType')")
                return self.concat(base, "' '", self.hex(f"cast({sql} as varbinary(8000))"))
            case Kind.OTHER:
                return self.hex(sql)
        return super().text(column, sql)

    def _unicode(self, column: Column, sql: str) -> str:
        """UTF-8 has a mark in place of half a surrogate pair, so such a text does not come back from it."""
        text, held = f"cast({sql} as nvarchar(max))", utf16_bytes(sql)
        if not (is_utf16(column) and self.prints(column)):
            return text
        spelled = f"'{INVALID_UTF16}' + convert(varchar(max), {held}, 2)"
        return f"case when {utf16_bytes(_utf8(sql))} <> {held} then {spelled} else {text} end"

    def printed(self, column: Column, sql: str) -> str:
        if column.kind is Kind.UUID:
            return f"lower({self.cast_text(sql)})"
        return self.cast_text(f"cast({sql} as decimal(19, 4))" if "money" in column.type else sql)  # or it has two

    def in_utc(self, column: Column, sql: str) -> str:
        sql = f"switchoffset({sql}, '+00:00')" if column.kind is Kind.INSTANT else self._as_written(column, sql)
        return f"cast({sql} as datetime2(7))"

    def _as_written(self, column: Column, sql: str) -> str:
        return f"cast({sql} as datetime2(3))" if column.type == TICKS else sql

    def hex(self, sql: str) -> str:
        return f"convert(varchar(max), cast({sql} as varbinary(max)), 2)"

    def float_digits(self, sql: str, kind: Kind) -> str:
        # The server may compute a CASE's branches in any order, so none may fail.
        number, place = f"try_cast({sql} as decimal(38, 22))", f"floor(log10(nullif(abs({sql}), 0)))"

        def rounded(digits: int) -> str:
            return self.strip_fraction(self.cast_text(f"round({number}, {digits - 1} - cast({place} as int))"))

        native_type = "real" if kind is Kind.FLOAT32 else "float"
        scientific = f"convert(varchar(30), {self.double(sql)}, 3)"
        return self.fewest_digits(sql, kind, rounded, lambda text: f"try_cast({text} as {native_type})", scientific)

    def hash(self, text: str) -> str:
        return _first_bits("MD5", text)

    def sha256(self, text: str) -> str:
        return _first_bits("SHA2_256", text)

    def more_samples(self, column: Column) -> Sequence[str]:
        return [_HALF_A_PAIR] * is_utf16(column)

    def sample(self, column: Column, text: str) -> str | None:
        if text.startswith(INVALID_UTF16):
            return f"cast(0x{text.removeprefix(INVALID_UTF16)} as nvarchar(max))"
        if column.type == "sql_variant":
            return f"cast({super().sample(column, text)} as sql_variant)"
        if "money" in column.type:
            return f"cast('{text}' as money)" if len(text) < 12 else None
        return None if text == "NaN" else super().sample(column, text)

    def concat(self, *parts: str) -> str:
        return f"({' + '.join(parts)})"

    def join(self, parts: Sequence[str]) -> str:
        """Unless an argument is of unlimited length, the result is cut at 8,000 bytes."""
        return super().join(parts).replace("concat_ws(',', ", "concat_ws(cast(',' as nvarchar(max)), ", len(parts) > 1)

    def byte_length(self, text: str) -> str:
        return f"datalength({_utf8(text)})"

    def substring(self, text: str, start: int | str, length: int | None = None) -> str:
        return f"substring({text}, {start}, {2**31 - 1 if length is None else length})"

    def strip_end(self, text: str, character: str) -> str:
        """Before 2022, only spaces can be trimmed. Any other character must be in text that has none."""
        if character == " ":
            return f"rtrim({text})"
        return f"replace(rtrim(replace({text}, '{character}', ' ')), ' ', '{character}')"

    def strip_fraction(self, text: str) -> str:
        unspaced = f"replace({text}, ' ', '_')"
        return f"replace({super().strip_fraction(unspaced)}, '_', ' ')"

    def divide(self, sql: str, divisor: int) -> str:
        return f"(cast({sql} as bigint) / cast({divisor} as bigint))"  # a large constant is a decimal

    def remainder(self, sql: str, divisor: int) -> str:
        return f"(cast({sql} as bigint) % cast({divisor} as bigint))"

    def groupable(self, text: str) -> str:
        return f"hashbytes('SHA2_256', {text})"  # every collation ignores trailing spaces

    def moment_literal(self, text: str) -> str:
        return f"cast('{text}' as datetime2(7))"

    def ordered(self, cell: Cell) -> tuple[Column, str] | None:
        found = super().ordered(cell)
        return found and (found[0], self._as_written(*found))

    def among_integers(self, column: str, listed: str) -> str:
        """A long IN list is planned as so many ORs, which the server gives up on."""
        return f"{column} in (select n from (values ({listed.replace(',', '),(')})) listed(n))"

    def key_literal(self, cell: Cell, text: str) -> str | None:
        return None if cell.column.type == TICKS or "\\" in text else super().key_literal(cell, text)
