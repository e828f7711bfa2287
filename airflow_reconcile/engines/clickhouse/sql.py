"""ClickHouse's SQL."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.classifying import inverted
from airflow_reconcile.engines.nested import NestedSql, split_type, with_members
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import ENUM, NO_OFFSET, Column, Kind, Logical, Notation, Shape

FIXED = "fixed"  # a trait: FixedString, which pads with zero bytes
_KINDS = inverted(
    {
        Kind.INTEGER: "int8 int16 int32 int64 uint8 uint16 uint32 uint64",
        Kind.DECIMAL: "decimal int128 int256 uint128 uint256",
        Kind.FLOAT32: "float32",
        Kind.FLOAT64: "float64",
        Kind.BOOLEAN: "bool",
        Kind.TEXT: "string fixedstring enum8 enum16 nothing",
        Kind.DATE: "date date32",
        Kind.INSTANT: "datetime datetime64",
        Kind.TIME: "time time64",
        Kind.UUID: "uuid",
        Kind.JSON: "array map tuple json",
    }
)
_WRAPPERS = ("nullable", "lowcardinality", "simpleaggregatefunction")
_SCALED = ("decimal", "datetime64", "time64")
_SAMPLE_YEARS = ("1900", "2262")  # what every version's widest types hold


class ClickHouseSql(NestedSql):
    hashes = True
    capabilities = Capabilities(max_lookup_bytes=16_000_000, max_key_length=256, containers_take_null=False)
    grammar = "clickhouse"
    text_type = "Nullable(String)"
    sum_type = "Nullable(Int128)"
    max_arguments = 500
    escapes_backslash = True
    constants: ClassVar = {
        **dict.fromkeys(Kind, "cast({text} as {type})"),
        **dict.fromkeys((Kind.TEXT, Kind.OTHER), "{text}"),
        Kind.INTEGER: "toInt64({text})",
        Kind.DECIMAL: "toDecimal256({text}, {scale})",
        Kind.FLOAT32: "toFloat32({bare})",
        Kind.FLOAT64: "toFloat64({bare})",
        Kind.DATE: "toDate32({text})",
        Kind.INSTANT: "toTimeZone(toDateTime64({text}, {scale}, 'UTC'), 'America/New_York')",
    }
    containers: ClassVar = {Shape.ARRAY: "[{}]", Shape.MAP: "map({})", Shape.TUPLE: "tuple({})"}

    def quote(self, identifier: str) -> str:
        return super().quote(identifier.replace("\\", "\\\\"))

    def parts(self, type_name: str) -> tuple[str, list[str]]:
        name, arguments = split_type(type_name)
        return self.parts(arguments[-1]) if name in _WRAPPERS else (name, arguments)

    def column_of(self, name: str, type_name: str) -> Column:
        base, arguments = self.parts(type_name)
        scale = int(arguments[-1] if base == "decimal" else arguments[0]) if base in _SCALED else None
        kind = _KINDS.get(base, Kind.OTHER)
        scale = scale or 0 if kind in (Kind.DECIMAL, Kind.INSTANT, Kind.TIME) else None
        traits = {FIXED} if base == "fixedstring" else {ENUM} if base.startswith("enum") else set()
        if kind is Kind.INSTANT and "'" not in type_name:  # there is no naive type, so one with no zone stands for it
            traits.add(NO_OFFSET)
        column = Column(
            name, type_name, kind, "Nullable(" in type_name or kind is Kind.OTHER, scale, traits=frozenset(traits)
        )
        if kind is Kind.JSON and base != "json":
            column = replace(column, traits=column.traits | {Notation.QUOTED})
        column = replace(column, logical=Logical.ADDRESS) if base in ("ipv4", "ipv6") else column
        return with_members(column, base, arguments, self.column_of)

    def text(self, column: Column, sql: str) -> str:
        match column.kind:
            case Kind.BOOLEAN:
                return f"toString(toUInt8({sql}))"
            case Kind.JSON:
                native = self.parts(column.type)[0] == "json"
                return f"if({sql} is null, null, toJSONString({sql}))" if native else self.json(column, sql)
            case Kind.OTHER if self.parts(column.type)[0] == "dynamic":  # a time is printed without its zone
                zone = f"if(dynamicType({sql}) like '%DateTime%/%', dynamicType({sql}), '')"
                return f"if({sql} is null, null, concat(toJSONString({sql}), {zone}))"
            case Kind.OTHER:
                mixed = self.parts(column.type)[0] == "variant"  # where 1 and '1' have one plain text
                return f"if({sql} is null, null, {'toJSONString' if mixed else 'toString'}({sql}))"
            case Kind.TEXT if ENUM not in column.traits:
                return self.cast_text(sql)
            case Kind.DECIMAL:  # which it prints without spare zeros
                return self.printed(column, sql)
        return super().text(column, sql)

    def printed(self, column: Column, sql: str) -> str:
        return f"toString({sql})"

    def in_utc(self, column: Column, sql: str) -> str:
        return f"toTimeZone({sql}, 'UTC')"

    def float_digits(self, sql: str, kind: Kind) -> str:
        special = f"isNaN({sql}), 'NaN', isInfinite({sql}), if({sql} < 0, '-Infinity', 'Infinity')"
        return f"multiIf({sql} = 0, '0', {special}, toString({sql}))"

    def hash(self, text: str) -> str:
        return f"toInt64(bitShiftRight(halfMD5({text}), 4))"

    def sha256(self, text: str) -> str:
        return f"toInt64(bitShiftRight(byteSwap(reinterpretAsUInt64(SHA256({text}))), 4))"

    def sample(self, column: Column, text: str) -> str | None:
        is_far = column.kind in (Kind.DATE, Kind.INSTANT) and not _SAMPLE_YEARS[0] < text < _SAMPLE_YEARS[1]
        constant = None if is_far or text.startswith("[") else super().sample(column, text)  # its JSON is an object
        return f"cast({constant} as Dynamic)" if self.parts(column.type)[0] == "dynamic" else constant

    def double(self, sql: str) -> str:
        return f"toFloat64({sql})"

    def concat(self, *parts: str) -> str:
        return f"concat({', '.join(parts)})"

    def join(self, parts: Sequence[str]) -> str:
        # `halfMD5` hashes the bytes of a plain String, and something else of any other type.
        return f"cast({super().join(parts)} as String)"

    def byte_length(self, text: str) -> str:
        return f"toInt64(length({text}))"

    def strip_end(self, text: str, character: str) -> str:
        return f"trim(trailing '{character}' from {text})"

    def divide(self, sql: str, divisor: int) -> str:
        return f"intDiv(toInt128({sql}), {divisor})"

    def remainder(self, sql: str, divisor: int) -> str:
        return f"toInt64(toInt128({sql}) % toInt64({divisor}))"

    def moment_literal(self, text: str) -> str:
        return f"toDateTime64({self.literal(text)}, {9 if len(text) > 26 else 6}, 'UTC')"

    def ordered(self, cell: Cell) -> tuple[Column, str] | None:
        if cell.kind is Kind.INSTANT and (cell.column.scale or 0) > 6:  # a far bound would overflow nanoseconds
            return replace(cell.column, kind=Kind.TEXT), self.own_text(cell)
        return super().ordered(cell)

    def key_literal(self, cell: Cell, text: str) -> str | None:
        """A decimal constant would be read as a float, and a time's must have the column's own type."""
        plain = cell.kind in (Kind.INTEGER, Kind.TEXT, Kind.UUID) and FIXED not in cell.column.traits
        return super().key_literal(cell, text) if plain else None

    def from_microseconds(self, sql: str) -> str:
        """NULL beyond the years that every version holds, or they would all be the last of those."""
        return f"if({sql} between -2.2e15 and 9.2e15, fromUnixTimestamp64Micro(toInt64({sql}), 'UTC'), null)"

    def json_string(self, text: str) -> str:
        return f"toJSONString({text})"

    def is_finite(self, sql: str) -> str:
        return f"coalesce(isFinite({sql}), 1)"

    def each(self, items: str, variable: str, text: str) -> str:
        return f"arrayStringConcat(arrayMap({variable} -> {text}, {items}), ',')"

    def entries(self, sql: str) -> str:
        return f"arrayZip(mapKeys({sql}), mapValues({sql}))"

    def member(self, sql: str, place: int) -> str:
        return f"tupleElement({sql}, {place})"
