"""Redshift's SQL, of which only the part that also runs on compute nodes will do."""

from collections.abc import Sequence
from typing import ClassVar

from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.dialect import CASTS, Dialect
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import FLOATS, Column, Kind


class RedshiftSql(Dialect):
    hashes = True
    grammar = "redshift"
    capabilities = Capabilities(max_lookup=10_000, max_lookup_bytes=8_000_000, max_key_length=256)
    text_type = "varchar(64)"
    sum_type = "decimal(38, 0)"
    escapes_backslash = True
    has_concat_ws = False
    max_text_bytes = 65_535
    clock_digits = 6
    constants: ClassVar = {
        **CASTS,
        Kind.BOOLEAN: "({bare} = 1)",
        Kind.TEXT: "cast({text} as varchar(200))",
        Kind.TIME: "cast({text} as time)",
        Kind.TIMESTAMP: "cast({text} as timestamp)",
        Kind.INSTANT: "cast('{western}-08:00' as timestamptz)",
        Kind.BINARY: "cast(from_hex('{hex}') as varbyte(200))",
    }

    def prints(self, column: Column) -> bool:
        """The self-check's constants stay on the leader node, which may print a float unlike the compute nodes."""
        return super().prints(column) and column.kind not in (*FLOATS, Kind.JSON, Kind.INTERVAL, Kind.OTHER)

    def text(self, column: Column, sql: str) -> str:
        if column.kind is Kind.TEXT:
            return f"cast({sql} as varchar(4096))" if column.padded else sql  # any other might be cut by a cast
        if column.kind in (Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT):
            return self.strip_any_fraction(super().text(column, sql))
        return super().text(column, sql)

    def float_digits(self, sql: str, kind: Kind) -> str:
        return self.cast_text(sql)  # on which no proof rests: see `prints`

    def hash(self, text: str) -> str:
        return f"strtol(substring(md5({text}), 1, 15), 16)"

    def sha256(self, text: str) -> str:
        return f"strtol(substring(sha2({text}, 256), 1, 15), 16)"

    def join(self, parts: Sequence[str]) -> str:
        return super().join([f"collate({part}, 'case_sensitive')" for part in parts])  # two collations cannot meet

    def substring(self, text: str, start: int | str, length: int | None = None) -> str:
        return f"substring({text}, {start}, {length or self.max_text_bytes})"  # `substr` is the leader's alone

    def total(self, sql: str) -> str:
        return self.cast_text(super().total(sql))  # the driver rounds a decimal to 28 digits

    def groupable(self, text: str) -> str:
        return f"sha2({text}, 256)"  # it ignores trailing spaces, and in some databases case

    def key_literal(self, cell: Cell, text: str) -> str | None:
        is_foreign = cell.column.padded and not text.isascii()  # a CHAR holds only ASCII, and would raise an error
        return None if is_foreign else super().key_literal(cell, text)
