"""GoogleSQL. Every time names its zone, since a project may set another default than UTC."""

import re
from typing import ClassVar

from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.dialect import CONTROL
from airflow_reconcile.engines.nested import NestedSql
from airflow_reconcile.values.types import Column, Kind, Shape


def _escaped(text: str, mark: str) -> str:
    text = text.replace("\\", "\\\\").replace(mark, f"\\{mark}")
    return mark + CONTROL.sub(lambda control: f"\\x{ord(control[0]):02x}", text) + mark


class BigQuerySql(NestedSql):
    hashes = True
    grammar = "bigquery"
    capabilities = Capabilities(max_lookup=5000, max_lookup_bytes=500_000, max_key_length=64)  # a query may have 1 MB
    text_type, double_type = "string", "float64"
    sum_type = "bignumeric"
    has_concat_ws = False
    clock_digits = 6
    constants: ClassVar = {
        **dict.fromkeys((Kind.TEXT, Kind.OTHER), "{text}"),
        Kind.INTEGER: "cast({text} as int64)",
        Kind.DECIMAL: "bignumeric {text}",
        Kind.FLOAT64: "cast({text} as float64)",
        Kind.BOOLEAN: "({bare} = 1)",
        Kind.DATE: "date {text}",
        Kind.TIME: "time {text}",
        Kind.TIMESTAMP: "datetime {text}",
        Kind.INSTANT: "timestamp '{western}-08:00'",
        Kind.BINARY: "from_hex('{hex}')",
        Kind.JSON: "json {text}",
    }
    containers: ClassVar = {Shape.ARRAY: "[{}]", Shape.TUPLE: "struct({})"}

    def quote(self, identifier: str) -> str:
        return _escaped(identifier, "`")

    def literal(self, text: str) -> str:
        return _escaped(text, "'")

    def text(self, column: Column, sql: str) -> str:
        if column.kind is Kind.JSON:
            return self.json(column, sql) if column.shape else f"if({sql} is null, null, to_json_string({sql}))"
        if column.kind is Kind.INTERVAL:
            year, month, day, hour, minute, second, micro = (
                f"extract({unit} from {sql})"
                for unit in ("year", "month", "day", "hour", "minute", "second", "microsecond")
            )
            seconds = f"{hour} * 3600 + {minute} * 60 + {second} + {micro} * numeric '0.000001'"
            return self.interval_text(*map(self.cast_text, (f"{year} * 12 + {month}", day, seconds)))
        if column.kind is Kind.DECIMAL:  # which it prints without spare zeros
            return self.cast_text(sql)
        return super().text(column, sql)

    def printed(self, column: Column, sql: str) -> str:
        if column.kind in (Kind.TIMESTAMP, Kind.INSTANT):
            return f"format_datetime('%E4Y-%m-%d %H:%M:%E6S', {sql})"
        if column.kind is Kind.TIME:
            return f"format_time('%H:%M:%E6S', {sql})"
        return self.hex(f"st_asbinary({sql})") if column.type == "GEOGRAPHY" else self.cast_text(sql)

    def in_utc(self, column: Column, sql: str) -> str:
        return f"datetime({sql}, 'UTC')"

    def float_digits(self, sql: str, kind: Kind) -> str:
        digits = self.fewest_digits(sql, kind, lambda n: f"format('%.{n}g', {sql})", self.double, self.cast_text(sql))
        endless = f"when is_inf({sql}) then if({sql} < 0, '-Infinity', 'Infinity')"
        return f"case when is_nan({sql}) then 'NaN' {endless} else {digits} end"

    def hash(self, text: str) -> str:
        return f"cast(concat('0x', substr(to_hex(md5({text})), 1, 15)) as int64)"

    def sha256(self, text: str) -> str:
        return f"cast(concat('0x', substr(to_hex(sha256({text})), 1, 15)) as int64)"

    def sample(self, column: Column, text: str) -> str | None:
        if column.kind is Kind.INTERVAL:
            months, days, seconds = re.findall(r"-?[\d.]+", text)
            return f"(interval {months} month + interval {days} day + interval '{seconds}' second)"
        if column.type == "GEOGRAPHY":
            return f"st_geogpoint(0.{sum(text.encode())}, 1)"
        return None if text.startswith("[") else super().sample(column, text)  # JSON's long numbers are stored rounded

    def byte_length(self, text: str) -> str:
        return f"byte_length({text})"

    def divide(self, sql: str, divisor: int) -> str:
        return f"div({sql}, {divisor})"

    def remainder(self, sql: str, divisor: int) -> str:
        return f"mod({sql}, {divisor})"

    def groupable(self, text: str) -> str:
        return f"sha256({text})"  # a column's collation may ignore case

    def moment_constant(self, column: Column, moment: str) -> str:
        return f"timestamp '{moment}+00:00'" if column.kind is Kind.INSTANT else f"datetime '{moment}'"

    def number_literal(self, text: str) -> str:
        return text if re.fullmatch(r"-?\d{1,18}", text) else f"bignumeric '{text}'"  # or it would be a float

    def json_string(self, text: str) -> str:
        return f"to_json_string({text})"

    def is_finite(self, sql: str) -> str:
        return f"coalesce(not (is_nan({sql}) or is_inf({sql})), true)"

    def each(self, items: str, variable: str, text: str) -> str:
        rows = f"unnest({items}) {variable} with offset {variable}_place"
        return f"array_to_string(array(select {text} from {rows} order by {variable}_place), ',')"

    def entries(self, sql: str) -> str:
        raise NotImplementedError  # it has no maps

    def member(self, sql: str, place: int) -> str:
        return f"{sql}[ordinal({place})]"
