"""PostgreSQL's SQL."""

import json
import re
from collections.abc import Sequence

from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.dialect import CONTROL, SAFE_TEXT, Chain, Dialect
from airflow_reconcile.engines.postgres import native
from airflow_reconcile.engines.postgres.mirror import PostgresMirror
from airflow_reconcile.engines.postgres.pages import PostgresPages
from airflow_reconcile.engines.postgres.writes import PostgresWrites
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import NESTED, Column, Kind, Shape

ARRAY, MONEY, BIT = Shape.ARRAY.value, "money", "bit"  # traits
HAS_JSON_CAST = "has_json_cast"  # a trait: `to_json` would call someone's own function, which may round
GROUPS = re.compile(r"/\* (\d+) groups \*/")  # tells the session what the planner cannot know of an expression
BY_INDEX = "/* by index */"
# The settings that decide how a value is printed or read.
OUTPUT_SETTINGS = {
    "client_encoding": "UTF8",
    "timezone": "UTC",
    "datestyle": "ISO",
    "intervalstyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "array_nulls": "on",
    "xmloption": "content",
}
_NULL_OR_BOUNDS = r'[(,{][\\" ]*null[\\" ]*[,)}]|[0-9]]='  # in a row's own output
_TYPES = {
    Kind.INTEGER: "bigint",
    Kind.DECIMAL: "numeric",
    Kind.FLOAT32: "real",
    Kind.FLOAT64: "float8",
    Kind.INSTANT: "timestamptz",
    Kind.BINARY: "bytea",
    Kind.OTHER: "text",
}


class PostgresSql(Dialect):
    hashes = True
    grammar = "postgres"
    text_type = "text"
    clock_digits = 6

    def __init__(self, encoding: str = "UTF8", version: int = 14) -> None:
        self.encoding, self._has_date_bin = encoding, version >= 14
        self.writes = PostgresWrites(self.literal)
        self.pages = PostgresPages(self.literal)
        self.mirror = PostgresMirror(self, self._own_hash) if encoding == "UTF8" else None
        self.capabilities = Capabilities(
            native_family=f"postgres/{encoding}",  # its text hash reads the stored bytes
            packs=True,
            cuts_between_letters=encoding != "SQL_ASCII",
            pairs_keys=True,
            replication_log="wal",
        )

    def literal(self, text: str) -> str:
        if SAFE_TEXT.fullmatch(text):
            return f"'{text}'"
        quoted = text.replace("'", "''").replace("\\", "\\\\")
        escaped = CONTROL.sub(lambda control: f"\\x{ord(control[0]):02x}", quoted)
        return f"E'{escaped}'" if "\\" in escaped else f"'{escaped}'"  # E'' means the same under every setting

    def text(self, column: Column, sql: str) -> str:
        match column.kind:
            case Kind.TEXT:
                return f'({sql}::text collate "C")'
            case Kind.BOOLEAN if BIT not in column.traits:
                return f"case when {sql} then '1' when not {sql} then '0' end"
            case Kind.DECIMAL:
                return f"trim_scale({sql}::numeric)::text"
            case Kind.FLOAT32:
                return f"{sql}::float8::text"
            case Kind.INSTANT:
                return f"{sql}::timestamp::text"  # the session is in UTC
            case Kind.INTERVAL:
                year, month, day, hour, minute, second = (
                    f"extract({unit} from {sql})::numeric"
                    for unit in ("year", "month", "day", "hour", "minute", "second")
                )
                seconds = f"trim_scale({hour} * 3600 + {minute} * 60 + {second})"
                exact = f"'P' || {year} * 12 + {month} || 'M' || {day} || 'DT' || {seconds} || 'S'"
                return f"case when isfinite({sql}) then {exact} else {sql}::text end"
            case Kind.JSON if NESTED in column.traits:
                written, odd = self._json(column, sql, 0), self._defies_json(column, sql, 0)
                return f"case when {odd} then {sql}::text else {written} end" if odd else written
            case Kind.OTHER:  # the type's own output, which a cast to text need not be
                return f'(case when num_nulls({sql}) = 0 then concat({sql}) end collate "C")'
        return f"{sql}::text"

    def _json(self, column: Column, sql: str, depth: int) -> str:
        if not is_built_by_member(column):
            return f"to_json({sql})::text"
        if HAS_JSON_CAST in column.traits:
            return f"to_json(case when num_nulls({sql}) = 0 then concat({sql}) end)::text"
        if NESTED not in column.traits:
            return self.document_member(f"{sql}::text", f"{column.type}_typeof({sql}) = 'null'")

        def member(inner: Column, inner_sql: str) -> str:
            return f"coalesce({self._json(inner, inner_sql, depth + 1)}, 'null')"

        if ARRAY in column.traits:
            element, place, rows = _elements(sql, depth)
            each = f"string_agg({member(column.members[0], element)}, ',' order by {place})"
            written = f"'[' || coalesce((select {each} from {rows}), '') || ']'"
        else:
            fields = [
                f"{self.literal(json.dumps(field.name) + ':')} || {member(field, f'({sql}).{self.quote(field.name)}')}"
                for field in column.members
            ]
            written = f"'{{' || {self.join(fields)} || '}}'"
        return f"case when num_nulls({sql}) = 0 then {written} end"

    def _defies_json(self, column: Column, sql: str, depth: int) -> str | None:
        """True of a value that has the same JSON as another, and so is written as PostgreSQL prints it."""
        if column.type == "record":  # whose fields are unknown
            return f"{sql}::text ~ {self.literal(_NULL_OR_BOUNDS)}"
        if ARRAY not in column.traits:
            tests = [self._defies_json(field, f"({sql}).{self.quote(field.name)}", depth) for field in column.members]
            return " or ".join(filter(None, tests)) or None
        [inner] = column.members
        # A further dimension would read as an element that is an array.
        bounded = "" if is_built_by_member(column) else f" and strpos(replace(array_dims({sql}), '[1:', ''), ':') > 0"
        test = f"array_lower({sql}, 1) <> 1 or array_ndims({sql}) > 1{bounded}"
        element, _, rows = _elements(sql, depth)
        within = self._defies_json(inner, element, depth + 1)
        return f"{test} or exists (select from {rows} where {within})" if within else test

    def double(self, sql: str) -> str:
        return f"{sql}::float8"

    def float_digits(self, sql: str, kind: Kind) -> str:
        plain_below = "1e6" if kind is Kind.FLOAT32 else "1e15"
        ordinary = f"abs({sql}) >= 0.001::float8 and abs({sql}) < {plain_below}::float8"
        return f"case when {ordinary} then {sql}::text else {sql}::text::numeric::text end"

    def _utf8(self, text: str) -> str:
        return text if self.encoding == "UTF8" else f"convert_to({text}, 'UTF8')"

    def byte_length(self, text: str) -> str:
        return f"octet_length({self._utf8(text)})"

    def hash(self, text: str) -> str:
        return f"('x' || md5({self._utf8(text)}))::bit(60)::bigint"

    def join_number(self, sql: str) -> str:
        return sql

    def encode(self, cells: Sequence[Cell]) -> str:
        """Given a number or a date, `concat_ws` prints it faster than a cast does, but would skip a NULL."""
        typed = [cell for cell in cells if not cell.has_length]
        if len(cells) == 1 or not typed or any(cell.empty_is_null and cell.kind is Kind.BINARY for cell in typed):
            return super().encode(cells)
        parts = []
        for cell in cells:
            text = self.normalized(cell)
            parts += self.with_length(text) if cell.has_length else [text.removesuffix("::text")]
        filled = " and ".join(f"{cell.sql} is not null" for cell in typed)
        return f"case when {filled} then {self.join(parts)} else {super().encode(cells)} end"

    def packed(self, first: str, second: str) -> str:
        return f"string_agg(int8send(({first})::bigint) || int8send(({second})::bigint), '')"

    def _bytes(self, text: str) -> str:
        return f"textsend({text})" if self.encoding == "UTF8" else self._utf8(text)

    def sha256(self, text: str) -> str:
        return f"('x' || encode(sha256({self._bytes(text)}), 'hex'))::bit(60)::bigint"

    def first_bytes(self, text: str) -> str:
        return f"('x' || encode({self._bytes(text)}, 'hex'))::bit(56)::bigint"

    def chained(self, chain: Chain) -> str:
        """An index scan for each planned bucket, since grouping sorts the rows' text. Newer keys are grouped."""
        key, width, (low, high) = chain.key, chain.width, chain.planned
        bucket = "reconcile_series.n"
        first = f"{bucket} * {width} - case when {bucket} > 0 then 0 else {width - 1} end"
        last = f"{bucket} * {width} + case when {bucket} < 0 then 0 else {width - 1} end"
        tail = chain.tail(f"{key} between {first} and {last}")
        lines = f"select {chain.row} as reconcile_line{tail} order by {key}"
        total = self.sha256("string_agg(reconcile_line, ';') || ';'")
        hashed = f"select count(*) as n, {total} as total from ({lines}) lines"
        ends = f"{self.divide(str(low), width)}::bigint, {self.divide(str(high), width)}"
        newer = self.sha256(f"string_agg({chain.row}, ';' order by {key}) || ';'")
        beyond = chain.tail(f"({key} < {low} or {key} > {high})")
        return (
            f"select {bucket} as bucket, hashed.n, total from generate_series({ends}) reconcile_series(n), "
            f"lateral ({hashed}) hashed where hashed.n > 0 "
            f"union all select {self.divide(key, width)}, count(*), {newer}{beyond} group by 1"
        )

    def sample(self, column: Column, text: str) -> str | None:
        if not (text.isascii() or self.encoding == "UTF8"):
            return None
        native_type = "bit(1)" if BIT in column.traits else _TYPES.get(column.kind, column.kind)
        return f"({self.literal(text)}::{'jsonb' if column.type == 'jsonb' else native_type})"

    def nested_sample(self, column: Column, members: Sequence[str]) -> str | None:
        """A composite's own type would cut the samples down to its fields' types, so a record stands for it."""
        if ARRAY in column.traits:
            return None if ARRAY in column.members[0].traits else f"array[{', '.join(members)}]"
        if is_built_by_member(column) or self._defies_json(column, "", 0):
            return None  # its text names its fields, which a record's cannot
        fields = {self.quote(field.name): sql for field, sql in zip(column.members, members, strict=True)}
        return f"({self.select(['reconcile_record'], self.derived(self.select(fields), 'reconcile_record'))})"

    def to_utc(self, cell: Cell) -> str | None:
        # A name without a slash, such as CET, would be read as an abbreviation with no summer time.
        if cell.kind is not Kind.TIMESTAMP or "/" not in (cell.zone or ""):
            return None
        return f"({cell.sql} at time zone {self.literal(cell.zone or '')})::timestamp"

    def key_literal(self, cell: Cell, text: str) -> str | None:
        literal = super().key_literal(cell, text) if text.isascii() or self.encoding == "UTF8" else None
        if literal is None or MONEY in cell.column.traits:
            return None
        return literal + ("::uuid" if cell.kind is Kind.UUID else "::bpchar" if cell.column.padded else "")

    def expecting_groups(self, select: str, groups: int) -> str:
        return f"{select} /* {groups} groups */"

    def microseconds(self, sql: str) -> str | None:
        number = f"(date_part('epoch', {sql}) * 1000000)::bigint"
        return f"case when {sql} between '0001-01-01' and '9999-12-31' then {number} end"

    def from_microseconds(self, sql: str) -> str:
        days, rest = self.divide(sql, native.DAY), self.remainder(sql, native.DAY)  # too many digits for a double
        return f"(timestamp '1970-01-01' + {days} * interval '1 day' + {rest} * interval '1 microsecond')"

    def by_index(self, predicate: str) -> str:
        return f"{predicate} {BY_INDEX}"

    def once(self, select: str) -> str:
        return f"{select} offset 0"

    def among_integers(self, column: str, listed: str) -> str:
        return f"{column} = any('{{{listed}}}'::bigint[])"  # one constant is parsed faster than thousands

    def row_in(self, columns: Sequence[str], constants: Sequence[Sequence[str]]) -> str:
        if len(columns) == 1:
            return super().row_in(columns, constants)
        # Of VALUES, the planner knows how many there are, and it would rather read the whole index.
        arrays = ", ".join(f"array[{', '.join(values)}]" for values in constants)
        return f"({', '.join(columns)}) in (select * from unnest({arrays}))"

    def native_hash(self, cells: Sequence[Cell]) -> str:
        return native.combined([self._own_hash(cell, native.seed_of(at, "value")) for at, cell in enumerate(cells)])

    def _own_hash(self, cell: Cell, seed: int) -> str:
        return native.of_value(cell, seed, self.normalized, self._has_date_bin)


def is_built_by_member(column: Column) -> bool:
    """Whether it is or holds something that `to_json` would not tell from another value."""
    is_document = column.kind is Kind.JSON and NESTED not in column.traits
    holds_arrays = ARRAY in column.traits and ARRAY in column.members[0].traits
    return is_document or holds_arrays or HAS_JSON_CAST in column.traits or any(map(is_built_by_member, column.members))


def _elements(array: str, depth: int) -> tuple[str, str, str]:
    """An element, its place, and the rows that hold them. In FROM, `unnest` would take a composite apart."""
    name = f"reconcile_elements{depth}"
    rows = f"(select unnest({array}) as element, generate_subscripts({array}, 1) as place) {name}"
    return f"{name}.element", f"{name}.place", rows
