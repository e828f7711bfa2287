"""Spark's SQL, which gives the same text whether or not the session is in ANSI mode."""

import json
import re
import struct
from collections.abc import Sequence
from typing import ClassVar

from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.classifying import inverted
from airflow_reconcile.engines.driver_values import interval_parts
from airflow_reconcile.engines.nested import NestedSql, split_type
from airflow_reconcile.engines.warehouse import unreadable
from airflow_reconcile.values.types import Column, Kind, Shape

_KINDS = inverted(
    {
        Kind.INTEGER: "tinyint smallint int bigint",
        Kind.DECIMAL: "decimal",
        Kind.FLOAT32: "float",
        Kind.FLOAT64: "double",
        Kind.BOOLEAN: "boolean",
        Kind.TEXT: "string varchar char void",
        Kind.DATE: "date",
        Kind.TIMESTAMP: "timestamp_ntz",
        Kind.INSTANT: "timestamp timestamp_ltz",
        Kind.TIME: "time",
        Kind.INTERVAL: "interval",
        Kind.BINARY: "binary",
        Kind.JSON: "variant array map struct",
    }
)
_SHAPES = ("geometry", "geography")
_ROUND_BRACKETS = str.maketrans("<>", "()")
_FIELD = re.compile(r"(?s)(.*?):([^:(]+(?:\(.*\))?)")  # names are not quoted; one that is misread fails the query


class SparkSql(NestedSql):
    hashes = True
    grammar = "spark"
    capabilities = Capabilities(max_lookup=10_000, max_lookup_bytes=8_000_000, max_key_length=256)
    quote_mark = "`"
    text_type, double_type, sum_type = "string", "double", "decimal(38, 0)"
    clock_digits = 6
    constants: ClassVar = {
        Kind.INTEGER: "bigint({text})",
        Kind.DECIMAL: "cast({text} as decimal(38, {scale}))",
        Kind.FLOAT32: "float({text})",
        Kind.FLOAT64: "double({text})",
        Kind.BOOLEAN: "boolean({text})",
        Kind.DATE: "date {text}",
        Kind.TIMESTAMP: "timestamp_ntz {text}",
        Kind.INSTANT: "timestamp_ltz '{western}-08:00'",
        Kind.TIME: "cast({text} as {type})",
        Kind.BINARY: "x'{hex}'",
        Kind.JSON: "parse_json({text})",
    }
    containers: ClassVar = {Shape.ARRAY: "array({})", Shape.MAP: "map({})"}

    def column_of(self, name: str, type_name: str) -> Column:
        base, arguments = split_type(type_name.translate(_ROUND_BRACKETS))
        # A bare interval has both months and seconds, and no cast gives either.
        kind = Kind.OTHER if base == "interval" else _KINDS.get(base.partition(" ")[0], Kind.OTHER)
        scale = int(arguments[-1]) if kind in (Kind.DECIMAL, Kind.TIME) else None
        width = int(arguments[0]) if base == "char" else 0
        column = Column(name, type_name, kind, scale=scale, padded=base == "char", width=width)
        if base == "struct":
            fields = (match.groups() if (match := _FIELD.fullmatch(each)) else ("", each) for each in arguments)
            return column.holding(Shape.STRUCT, (self.column_of(*field) for field in fields))
        members = (self.column_of("", each) for each in arguments)
        return column.holding(Shape(base), members) if base in ("array", "map") else column

    def literal(self, text: str) -> str:
        """Two quotes would make none, and ${name} would be replaced by a setting."""
        return "'" + re.sub(r"['\\$]", lambda mark: f"\\u{ord(mark[0]):04x}", text) + "'"

    def text(self, column: Column, sql: str) -> str:
        match column.kind:
            case Kind.TEXT if "collate" in column.type:
                return f"cast(cast({sql} as binary) as string)"
            case Kind.DECIMAL if column.scale:  # a cast may write 1E-7
                return f"format_number({sql}, '0.{'#' * column.scale}')"
            case Kind.TIME:  # whose cast leaves no spare zeros
                return self.cast_text(sql)
            case Kind.INTERVAL if re.search("year|month", column.type):
                return self.interval_text(months=f"cast(cast({sql} as interval month) as int)")
            case Kind.INTERVAL:
                seconds = f"cast(cast({sql} as interval second) as decimal(30, 6))"
                rest = f"format_number({seconds} % 86400, '0.######')"
                return self.interval_text(days=self.divide(seconds, 86400), seconds=rest)
            case Kind.JSON:
                return self.json(column, sql) if column.shape else f"to_json({sql})"
            case Kind.OTHER if column.type.startswith(_SHAPES):
                return self.concat(self.cast_text(f"st_srid({sql})"), "';'", self.hex(f"st_asbinary({sql})"))
            case Kind.OTHER:  # whose cast to text may leave something out
                raise unreadable(column)
        return super().text(column, sql)

    def printed(self, column: Column, sql: str) -> str:
        is_dated = column.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)
        return f"trim(leading '+' from {self.cast_text(sql)})" if is_dated else self.cast_text(sql)  # as in +10000

    def in_utc(self, column: Column, sql: str) -> str:
        return sql  # as the session is

    def float_digits(self, sql: str, kind: Kind) -> str:
        text = self.cast_text(sql)
        plain = f"format_number(cast({text} as decimal(38, 20)), '0.{'#' * 20}')"
        return f"case when abs({sql}) between 1e-3 and 1e15 or {sql} = 0 then {plain} else {text} end"

    def hash(self, text: str) -> str:
        return f"cast(conv(left(md5({text}), 15), 16, 10) as bigint)"

    def sha256(self, text: str) -> str:
        return f"cast(conv(left(sha2({text}, 256), 15), 16, 10) as bigint)"

    def sample(self, column: Column, text: str) -> str | None:
        if column.kind is Kind.TEXT:
            return self.literal(text) + "".join(re.findall(r" collate \S+", column.type))
        if column.kind is Kind.INTERVAL:
            months, seconds = interval_parts(text)
            if re.search("year|month", column.type):
                return None if seconds else f"interval '{months}' month"
            return None if months else f"interval '{seconds}' second"
        if column.type.startswith(_SHAPES):  # points that are a few bits apart
            point = struct.pack("<BIdQ", 1, 1, 1.5, 0x3FF0_0000_0000_0000 + sum(text.encode()))
            return f"st_{column.type[:4]}fromwkb(x'{point.hex()}')"
        return super().sample(column, text)

    def nested_sample(self, column: Column, members: Sequence[str]) -> str | None:
        if column.shape is not Shape.STRUCT:
            return super().nested_sample(column, members)
        fields = (f"{self.literal(each.name)}, {sql}" for each, sql in zip(column.members, members, strict=True))
        return f"named_struct({', '.join(fields)})"

    def from_microseconds(self, sql: str) -> str:
        return f"cast(timestamp_micros({sql}) as timestamp_ntz)"

    def hex(self, sql: str) -> str:
        return f"hex({sql})"

    def strip_end(self, text: str, character: str) -> str:
        return f"trim(trailing '{character}' from {text})"

    def divide(self, sql: str, divisor: int) -> str:
        return f"({sql} div {divisor})"

    def json(self, column: Column, sql: str, depth: int = 0) -> str:
        if column.shape is not Shape.STRUCT:
            return super().json(column, sql, depth)
        # A field has no number here, only a name.
        texts = {each.name: self.json(each, f"{sql}.{self.quote(each.name)}", depth + 1) for each in column.members}
        fields = [f"{self.literal(json.dumps(name) + ':')} || coalesce({text}, 'null')" for name, text in texts.items()]
        return f"case when {sql} is not null then '{{' || {self.join(fields or [self.literal('')])} || '}}' end"

    def json_string(self, text: str) -> str:
        return f"regexp_extract(to_json(array({text})), '(?s)^.(.*).\\\\z')"

    def is_finite(self, sql: str) -> str:
        return f"abs({sql}) < cast('inf' as double)"

    def each(self, items: str, variable: str, text: str) -> str:
        return f"array_join(transform({items}, {variable} -> {text}), ',')"

    def entries(self, sql: str) -> str:
        return f"map_entries({sql})"

    def member(self, sql: str, place: int) -> str:
        return f"{sql}.{('key', 'value')[place - 1]}"
