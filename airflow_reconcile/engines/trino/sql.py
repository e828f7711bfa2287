"""Trino's SQL."""

from collections.abc import Sequence
from typing import ClassVar

from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.classifying import inverted
from airflow_reconcile.engines.driver_values import interval_parts
from airflow_reconcile.engines.nested import NestedSql, split_type, with_members
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Column, Kind, Logical, Shape

_KINDS = inverted(
    {
        Kind.INTEGER: "tinyint smallint integer bigint",
        Kind.DECIMAL: "decimal",
        Kind.FLOAT32: "real",
        Kind.FLOAT64: "double",
        Kind.BOOLEAN: "boolean",
        Kind.TEXT: "varchar char unknown",
        Kind.DATE: "date",
        Kind.TIMESTAMP: "timestamp",
        Kind.TIME: "time",
        Kind.UUID: "uuid",
        Kind.BINARY: "varbinary",
        Kind.JSON: "json array map row",
    }
)
_LOGICAL = {"ipaddress": Logical.ADDRESS, "time": Logical.ZONED_TIME}
_INTERVALS = ("interval day to second", "interval year to month")
_PARTS_PER_METHOD = 24
NOT_UTF8 = "text is not UTF-8"


def _first_bits(digest: str) -> str:
    return f"bitwise_right_shift(from_big_endian_64(substr({digest}, 1, 8)), 4)"


class TrinoSql(NestedSql):
    hashes = True
    grammar = "trino"
    capabilities = Capabilities(max_lookup=10_000, max_lookup_bytes=500_000, max_key_length=64)
    sum_type = "decimal(38, 0)"
    constants: ClassVar = {
        **dict.fromkeys(Kind, "cast({text} as {type})"),
        **dict.fromkeys((Kind.TEXT, Kind.OTHER), "cast({text} as varchar)"),
        Kind.INTEGER: "cast({text} as bigint)",
        Kind.DECIMAL: "cast({text} as decimal(38, {scale}))",
        Kind.INSTANT: "at_timezone(cast('{bare} UTC' as {type}), '-08:00')",
        Kind.BINARY: "x'{hex}'",
        Kind.JSON: "json {text}",
    }
    containers: ClassVar = {
        Shape.ARRAY: "array[{}]",
        Shape.MAP: "map_from_entries(array[({})])",
        Shape.TUPLE: "row({})",
    }

    def column_of(self, name: str, type_name: str) -> Column:
        base, arguments = split_type(type_name)
        kind = Kind.INTERVAL if base in _INTERVALS else _KINDS.get(base.removesuffix(" with time zone"), Kind.OTHER)
        if type_name.endswith(" with time zone"):
            kind = Kind.INSTANT if kind is Kind.TIMESTAMP else Kind.OTHER
        scaled = kind in (Kind.DECIMAL, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME)
        scale = int(arguments[-1]) if scaled and arguments else 3 if scaled else None
        width = int(arguments[0]) if base == "char" and arguments else 0
        logical = _LOGICAL.get(base.removesuffix(" with time zone")) if kind is Kind.OTHER else None
        column = Column(name, type_name, kind, scale=scale, padded=base == "char", width=width, logical=logical)
        return with_members(column, base, arguments, self.column_of)

    def text(self, column: Column, sql: str) -> str:
        match column.kind:
            case Kind.TEXT:
                # Bad bytes would reach us as U+FFFD, and so as equal to any other bad bytes.
                text = self.cast_text(sql)
                return f"if(from_utf8(to_utf8({text})) <> {text}, fail('{NOT_UTF8}'), {text})"
            case Kind.INTERVAL if "year" in column.type.lower():
                months = f"date_diff('month', date '2000-01-01', date '2000-01-01' + {sql})"
                return self.interval_text(months=self.cast_text(months))
            case Kind.INTERVAL:
                millis = f"to_milliseconds({sql})"
                seconds = self.strip_fraction(self.cast_text(f"{millis} % 86400000 * decimal '0.001'"))
                return self.interval_text(days=self.cast_text(f"{millis} / 86400000"), seconds=seconds)
            case Kind.JSON:
                return f"json_format({sql})" if column.type == "json" else self.json(column, sql)
        return super().text(column, sql)

    def in_utc(self, column: Column, sql: str) -> str:
        return f"cast(at_timezone({sql}, 'UTC') as timestamp({column.scale}))"

    def float_digits(self, sql: str, kind: Kind) -> str:
        plain = self.strip_fraction(self.cast_text(f"cast({sql} as decimal(38, 20))"))
        # Not a cast to varchar, which keeps only seven digits of a real.
        other = f"when {sql} is not null then format('%s', {sql})"
        return f"case when abs({sql}) between 1e-3 and 1e15 or {sql} = 0 then {plain} {other} end"

    def hash(self, text: str) -> str:
        return _first_bits(f"md5(to_utf8({text}))")

    def sha256(self, text: str) -> str:
        return _first_bits(f"sha256(to_utf8({text}))")

    def sample(self, column: Column, text: str) -> str | None:
        if column.kind is Kind.INTERVAL:
            months, seconds = interval_parts(text)
            if "year" in column.type.lower():
                return None if seconds else f"interval '{months}' month"
            return None if months else f"interval '0.001' second * {seconds * 1000:.0f}"
        return None if text.startswith("[") else super().sample(column, text)  # JSON's long numbers are stored rounded

    def byte_length(self, text: str) -> str:
        return f"length(to_utf8({text}))"

    def join(self, parts: Sequence[str]) -> str:
        if len(parts) <= _PARTS_PER_METHOD:
            return super().join(parts)
        # A lambda is compiled to a method of its own, and one method cannot hold a wide table's code.
        groups = (parts[start : start + _PARTS_PER_METHOD] for start in range(0, len(parts), _PARTS_PER_METHOD))
        return self.join([f"transform(array[0], reconcile_unused -> {self.join(group)})[1]" for group in groups])

    def key_literal(self, cell: Cell, text: str) -> str | None:
        """Only constants that need no cast, since thousands of casts take minutes to plan."""
        if cell.kind is Kind.DECIMAL or cell.column.padded or (cell.kind is Kind.INTEGER and len(text) > 18):
            return None
        literal = super().key_literal(cell, text)
        return literal and ("uuid " + literal if cell.kind is Kind.UUID else literal)

    def from_microseconds(self, sql: str) -> str:
        return f"cast(at_timezone(from_unixtime_nanos(cast({sql} as decimal(30, 0)) * 1000), 'UTC') as timestamp(6))"

    def json_string(self, text: str) -> str:
        return f"json_format(cast({text} as json))"

    def is_finite(self, sql: str) -> str:
        return f"coalesce(is_finite({sql}), true)"

    def each(self, items: str, variable: str, text: str) -> str:
        return f"array_join(transform({items}, {variable} -> {text}), ',')"

    def entries(self, sql: str) -> str:
        return f"map_entries({sql})"

    def member(self, sql: str, place: int) -> str:
        return f"{sql}[{place}]"
