"""Snowflake's SQL."""

from typing import ClassVar

from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.dialect import Dialect
from airflow_reconcile.values.types import Column, Kind

_DAY, _CLOCK = "YYYY-MM-DD", "HH24:MI:SS.FF9"
_ALL_DIGITS = "FM9.0000000000000000EEEEE"  # the 17 that tell any two doubles apart. EEEE ends at an exponent of 99
_DOUBLE_OR_TIME = "[0-9][eE][-+]?[0-9]|[0-9]:[0-9][0-9]"
DECFLOAT = "DECFLOAT"
ROUNDED = "rounded:"  # in an error, before a column's name in hexadecimal


class SnowflakeSql(Dialect):
    hashes = True
    grammar = "snowflake"
    capabilities = Capabilities(max_lookup=10_000, max_lookup_bytes=500_000, max_key_length=64)
    escapes_backslash = True
    sum_type = "number(38, 0)"
    constants: ClassVar = {
        Kind.DECIMAL: "cast({text} as number(38, {scale}))",
        **dict.fromkeys((Kind.TEXT, Kind.OTHER), "cast({text} as varchar)"),
        Kind.INTEGER: "cast({text} as number(38, 0))",
        Kind.FLOAT64: "cast({text} as float)",
        Kind.BOOLEAN: "cast({text} as boolean)",
        Kind.DATE: "cast({text} as date)",
        Kind.TIME: "cast({text} as time)",
        Kind.TIMESTAMP: "cast({text} as timestamp_ntz)",
        Kind.INSTANT: "cast('{western}-08:00' as timestamp_tz)",
        Kind.BINARY: "hex_decode_binary('{hex}')",
        Kind.JSON: "parse_json({text})",
    }

    def text(self, column: Column, sql: str) -> str:
        match column.kind:
            case Kind.TEXT:
                return f"collate({sql}, '')"  # sheds the column's collation
            case Kind.DATE:
                return f"to_char(cast({sql} as date), '{_DAY}')"
            case Kind.TIME:
                moment = f"timestamp_ntz_from_parts(cast('1970-01-01' as date), {sql})"
                return self.strip_fraction(f"to_char({self.in_utc(column, moment)}, '{_CLOCK}')")
            case Kind.TIMESTAMP | Kind.INSTANT:
                return self.strip_fraction(f"to_char({self.in_utc(column, sql)}, '{_DAY} {_CLOCK}')")
            case Kind.JSON:
                return self._document(column.name, f"to_variant({sql})")
        return super().text(column, sql)

    def prints(self, column: Column) -> bool:
        return column.type != DECFLOAT  # whose text may have an exponent

    def hex(self, sql: str) -> str:
        return f"hex_encode({sql})"

    def to_json(self, variant: str) -> str:
        return f"to_json({variant})"

    def _document(self, name: str, variant: str) -> str:
        """TO_JSON cuts doubles to 16 digits, and times to the session's format. Where that shows, the query fails."""
        text = self.to_json(variant)
        doubtful = f"regexp_replace({text}, '{_DOUBLE_OR_TIME}', '') <> {text}"
        # No function raises an error, but a cast does. Its operand is no constant, or it might fail while compiling.
        alarm = self.concat(self.literal(f"{ROUNDED}{name.encode().hex()}."), f"left({text}, 0)")
        failing = f"cast(case when {doubtful} and parse_json({text}) <> {variant} then {alarm} end as integer)"
        return f"coalesce({self.cast_text(failing)}, {text})"

    def in_utc(self, column: Column, sql: str) -> str:
        moment = f"convert_timezone('UTC', {sql})" if column.kind is Kind.INSTANT else sql
        return f"cast({moment} as timestamp_ntz)"

    def float_digits(self, sql: str, kind: Kind) -> str:
        """A cast keeps too few digits for some doubles, so it counts only where it reads back."""
        short = self.cast_text(sql)
        plain = f"regexp_replace({short}, '[.]0$', '')"
        return (
            f"case when {sql} = 0 then '0' when try_cast({short} as double) = {sql} then {plain} "
            f"else to_char({sql}, '{_ALL_DIGITS}') end"
        )

    def hash(self, text: str) -> str:
        return f"cast(bitshiftright(md5_number_upper64({text}), 4) as number(38, 0))"

    def sha256(self, text: str) -> str:
        return f"to_number(left(sha2({text}, 256), 15), '{'X' * 15}')"

    def sample(self, column: Column, text: str) -> str | None:
        return f"cast('{text}' as decfloat)" if column.type == DECFLOAT else super().sample(column, text)

    def byte_length(self, text: str) -> str:
        return f"octet_length(to_binary({text}, 'UTF-8'))"

    def strip_fraction(self, text: str) -> str:
        return f"regexp_replace({text}, '[.]?0*$', '')"

    def total(self, sql: str) -> str:
        return self.cast_text(super().total(sql))  # so that no client makes a float of it

    def divide(self, sql: str, divisor: int) -> str:
        return f"cast(({sql} - {self.remainder(sql, divisor)}) / {divisor} as number(38, 0))"  # `/` alone rounds

    def moment_literal(self, text: str) -> str:
        return f"cast({self.literal(text)} as timestamp_ntz)"
