"""The SQL that an engine is asked: canonical text, the portable row encoding, and lookups by key.

An engine states only how it differs. `values/canonical.py` defines the canonical text.
"""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import starmap
from typing import ClassVar, Literal, Self

from airflow_reconcile.engines.mirror import Mirror
from airflow_reconcile.engines.pages import Pages
from airflow_reconcile.engines.statements import Statements
from airflow_reconcile.engines.writes import Writes
from airflow_reconcile.values import epochs
from airflow_reconcile.values.canonical import INEXACT, read_moment
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.documents import JSON_NULL
from airflow_reconcile.values.types import ENUM, FLOATS, MOMENTS, TEXTUAL, Column, CommonType, Kind, Shape

SAFE_TEXT = re.compile(r"[^\\'\x00-\x1f]*")  # needs no escaping between quotes
CONTROL = re.compile(r"([\x00-\x1f])")

UNPRINTABLE = "unprintable"  # a trait: `text` might fail for the column's type or size, or cut a value short
INVALID_UTF16 = "invalid UTF-16: "  # and then its bytes: the canonical text of one with half a surrogate pair
# For `Dialect.constants`, as the standard writes them.
CASTS = {
    Kind.INTEGER: "cast({text} as bigint)",
    Kind.DECIMAL: "cast({text} as decimal(38, {scale}))",
    Kind.FLOAT32: "cast({text} as real)",
    Kind.FLOAT64: "cast({text} as double precision)",
    Kind.DATE: "cast({text} as date)",
}

Algorithm = Literal["md5", "sha256"]
# Primes and factors just over 2^31: every engine then computes a checksum in 64 bits, and no product overflows them.
MIXERS = ((2147483659, 3474701543), (2147483693, 3037000493))
NO_NUMBER = 4_611_686_018_427_387_847  # in a checksum, in place of NULL

_COMMA = " || ',' || "
_OVERLONG = "too long"  # in place of a row's encoding, none of which it can be
_INTEGER = re.compile(r"-?\d{1,38}", re.ASCII)
_DECIMAL = re.compile(r"-?\d{1,35}(\.\d{1,30})?", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Keys that every engine quotes alike, a line each, and one of them.
_PLAIN_KEYS = {
    Kind.INTEGER: (re.compile(r"(?:-?\d{1,17}\n)++", re.ASCII), "1234567"),
    Kind.UUID: (re.compile(rf"(?:{_UUID.pattern}\n)++"), "01234567-89ab-cdef-0123-456789abcdef"),
    Kind.TEXT: (re.compile(rf"(?:(?!{INVALID_UTF16})[\w .,:/@#+=-]{{1,64}}\n)++", re.ASCII), "plain-key"),
}
_COUNTED, _MICROSECONDS = (CommonType.DATE, CommonType.MOMENT), Column("", "timestamp", Kind.TIMESTAMP, scale=6)
_EXACT_BELOW = {Kind.FLOAT32: 2**24, Kind.FLOAT64: 2**53}  # where shortest digits stop being an integer's own


@dataclass(frozen=True)
class Chain:
    """Rows to hash a bucket at a time. A bucket is the key divided by `width`."""

    row: str
    key: str
    width: int
    planned: tuple[int, int]  # the first and last key of the buckets that had rows when the plan was made
    relation: str
    conditions: tuple[str, ...]
    is_source: bool

    def tail(self, *more: str) -> str:
        return f" from {self.relation} where {' and '.join([*self.conditions, *more]) or '1 = 1'}"


class Dialect(Statements):
    hashes: ClassVar[bool] = False  # it has `float_digits`, `hash` and `constants`, and so proves in place
    grammar: ClassVar[str | None] = None  # sqlglot's name for it
    text_type: ClassVar[str] = "varchar"
    double_type: ClassVar[str] = "double precision"
    sum_type: ClassVar[str | None] = None  # one that holds any sum of 64-bit integers, if `sum` does not widen to it
    max_arguments: ClassVar[int] = 90
    has_concat_ws: ClassVar[bool] = True
    max_text_bytes: ClassVar[int | None] = None  # a row with a longer encoding gets no hash, and is left to the diff
    clock_digits: ClassVar[int] = 99  # of a second, in a constant
    # By kind, for `sample`. {text} is the quoted canonical text, {bare} the same without quotes, {hex} a binary
    # value's digits, {western} an instant's time at -08:00, and {scale} and {type} the column's.
    constants: ClassVar[Mapping[Kind, str]] = {}
    containers: ClassVar[Mapping[Shape, str]] = {}  # for `nested_sample`. A struct is written as a tuple
    mirror: Mirror | None = None
    pages: Pages | None = None  # for a table whose schema `is_paged`
    writes: Writes | None = None  # with a `native_hash` and `packs`, it lets a proof be carried over

    # What an engine that hashes in place implements.

    def text(self, column: Column, sql: str) -> str:
        """The value's canonical text, NULL only for NULL. A float may have any digits that read back as its double."""
        if column.kind is Kind.BOOLEAN:
            return f"case when {sql} then '1' when not {sql} then '0' end"
        if column.kind in FLOATS:
            return self.float_digits(self.double(sql), Kind.FLOAT64)
        if column.kind is Kind.BINARY:
            return self.concat(self.literal("\\x"), f"lower({self.hex(sql)})")
        text = self.printed(column, self.in_utc(column, sql) if column.kind is Kind.INSTANT else sql)
        return self.strip_fraction(text) if column.scale else text

    def float_digits(self, sql: str, kind: Kind) -> str:
        """The shortest digits that read back as this float, without an exponent wherever that is cheap."""
        raise NotImplementedError

    def hash(self, text: str) -> str:
        """The first 15 hexadecimal digits of the MD5 of the UTF-8 text, as an integer."""
        raise NotImplementedError

    def sample(self, column: Column, text: str) -> str | None:
        """A constant of the column's kind with this canonical text, for the self-check. None if it cannot exist."""
        template, scale = self.constants.get(column.kind), 6 if column.scale is None else column.scale
        parts = {"text": self.literal(text), "bare": text, "hex": text[2:], "scale": scale, "type": column.type}
        if column.kind is Kind.INSTANT:
            parts["western"] = f"{datetime.fromisoformat(text[:19]) - timedelta(hours=8)}{text[19:]}"
        return template and template.format(**parts)

    def more_samples(self, column: Column) -> Sequence[str]:
        """Canonical texts that are awkward for this engine alone."""
        return ()

    def nested_sample(self, column: Column, members: Sequence[str]) -> str | None:
        """A constant array of these elements, map of this key and value, or struct of these fields."""
        template = self.containers.get(Shape.TUPLE if column.shape in (Shape.STRUCT, None) else column.shape)
        return template and template.format(", ".join(members))

    def native_hash(self, cells: Sequence[Cell]) -> str:
        raise NotImplementedError

    def mirrored_hash(self, mirror: Mirror, cells: Sequence[Cell]) -> str:
        return mirror.in_place(cells)

    def sha256(self, text: str) -> str:
        """The first 60 bits of the SHA-256 of the UTF-8 text, as an integer."""
        raise NotImplementedError

    def first_bytes(self, text: str) -> str:
        """The first seven bytes of the UTF-8 text, filled up with zeros, as a big-endian integer."""
        raise NotImplementedError

    def packed(self, first: str, second: str) -> str:
        """An aggregate of two integers a row, as eight big-endian bytes each, up to 4 MB in all."""
        raise NotImplementedError

    def chained(self, chain: Chain) -> str:
        """A query for each `bucket`, its count `n`, and as `total` the first 60 bits of a SHA-256.

        That is of its rows' encodings in key order, each followed by a semicolon.
        """
        raise NotImplementedError

    def missing_methods(self) -> list[str]:
        """Those of the above that it promises, by `hashes` and its capabilities, and lacks."""
        can = self.capabilities
        promised = ["float_digits", "hash" if can.has_md5 else "sha256"] * self.hashes
        promised += ["native_hash"] * bool(can.native_family) + [
            "sha256",
            "packed",
            "chained",
            "first_bytes",
        ] * can.packs
        return [name for name in promised if getattr(type(self), name) is getattr(Dialect, name)]

    def prints(self, column: Column) -> bool:
        """Whether `text` is exact for this type. A side with any other is read through its driver."""
        return UNPRINTABLE not in column.traits

    def without_filters(self) -> Self:
        """For a server that failed the check of them."""
        other = copy(self)
        other.capabilities = replace(self.capabilities, filters=False)
        return other

    # SQL that most engines share.

    def printed(self, column: Column, sql: str) -> str:
        """The canonical text, but for the spare zeros of a fixed scale. An instant comes here as `in_utc` made it."""
        return self.cast_text(sql)

    def in_utc(self, column: Column, sql: str) -> str:
        """An instant as a naive timestamp."""
        return f"({sql} at time zone 'UTC')"

    def hex(self, sql: str) -> str:
        return f"to_hex({sql})"

    def cast_text(self, sql: str) -> str:
        return f"cast({sql} as {self.text_type})"

    def double(self, sql: str) -> str:
        return f"cast({sql} as {self.double_type})"

    def concat(self, *parts: str) -> str:
        """NULL if any part is."""
        return f"({' || '.join(parts)})"

    def interval_text(self, months: str = "'0'", days: str = "'0'", seconds: str = "'0'") -> str:
        """From the text of each part."""
        return self.concat("'P'", months, "'M'", days, "'DT'", seconds, "'S'")

    def join(self, parts: Sequence[str]) -> str:
        """Parts that are never NULL, with commas between them."""
        if len(parts) > self.max_arguments:
            step = self.max_arguments
            return self.join([self.join(parts[start : start + step]) for start in range(0, len(parts), step)])
        if not self.has_concat_ws:
            return f"({_COMMA.join(parts)})"
        return parts[0] if len(parts) == 1 else f"concat_ws(',', {', '.join(parts)})"

    def join_number(self, sql: str) -> str:
        """An integer, as a part for `join`."""
        return self.cast_text(sql)

    def document_member(self, text: str, is_null: str) -> str:
        """The text of a document inside an array, struct or map, where plain null is a NULL member."""
        return f"case when {is_null} then '{JSON_NULL}' else {text} end"

    def byte_length(self, text: str) -> str:
        return f"octet_length({text})"

    def substring(self, text: str, start: int | str, length: int | None = None) -> str:
        return f"substr({text}, {start}{'' if length is None else f', {length}'})"

    def strip_end(self, text: str, character: str) -> str:
        return f"rtrim({text}, '{character}')"

    def strip_fraction(self, text: str) -> str:
        """Drops spare zeros from text that is known to have a decimal point."""
        return self.strip_end(self.strip_end(text, "0"), ".")

    def strip_any_fraction(self, text: str) -> str:
        return f"case when {text} like '%.%' then {self.strip_fraction(text)} else {text} end"

    def fewest_digits(
        self, sql: str, kind: Kind, rounded: Callable[[int], str], read: Callable[[str], str], scientific: str
    ) -> str:
        """`float_digits`, from plain text that is `rounded` to so many digits, and SQL to `read` it as a float."""
        texts = map(rounded, range(6, 10) if kind is Kind.FLOAT32 else range(15, 18))
        tries = " ".join(f"when {read(text)} = {sql} then {text}" for text in texts)
        far = f"not (abs({sql}) >= 0.0001 and abs({sql}) < {'1e6' if kind is Kind.FLOAT32 else '1e15'})"
        return f"case when {sql} = 0 then '0' when {far} then {scientific} {tries} else {scientific} end"

    def divide(self, sql: str, divisor: int) -> str:
        """Integer division, towards zero."""
        return f"({sql} / {divisor})"

    def remainder(self, sql: str, divisor: int) -> str:
        return f"({sql} % {divisor})"

    def total(self, sql: str) -> str:
        """An exact sum of 64-bit integers that cannot overflow."""
        return f"sum(cast({sql} as {self.sum_type}))" if self.sum_type else f"sum({sql})"

    def microseconds(self, sql: str) -> str | None:
        """Of a date or timestamp since 1970, if that costs much less than its text.

        NULL for one that has none. Centuries away, it may be rounded.
        """
        return None

    def by_index(self, predicate: str) -> str:
        """One of many lookups of keys that have an index."""
        return predicate

    def groupable(self, text: str) -> str:
        """What to group by so that only identical text falls together."""
        return text

    def to_utc(self, cell: Cell) -> str | None:
        """The naive timestamp moved from the cell's zone to UTC, or None if the engine cannot be trusted to."""
        return None

    def from_microseconds(self, sql: str) -> str | None:
        """The naive timestamp that is so many after 1970, exactly or else NULL. None if there is no way."""
        return None

    def moment_literal(self, text: str) -> str:
        return f"timestamp {self.literal(text)}"

    def moment_is(self, column: Column, sql: str, operator: str, moment: str) -> str:
        if column.kind is Kind.TEXT:
            return f"{sql} {operator} {self.literal(moment)}"
        if (held := self.held_moment(column, moment)) != moment:  # and no value lies between the two
            operator = {">=": ">", "<": "<="}.get(operator, operator)
        return f"{sql} {operator} {self.moment_constant(column, held)}"

    def held_moment(self, column: Column, moment: str) -> str:
        """The latest that is not later, and that a constant can hold."""
        return moment[:19] + moment[19 : 20 + self.clock_digits].rstrip("0").rstrip(".")

    def moment_constant(self, column: Column, moment: str) -> str:
        """For an engine that compares a column only with a constant of its own type."""
        return self.moment_literal(moment)

    def number_literal(self, text: str) -> str:
        return text

    def row_in(self, columns: Sequence[str], constants: Sequence[Sequence[str]]) -> str:
        """True for the rows that each column's constants make, and for their mixtures too unless it `pairs_keys`.

        MariaDB's own row IN misses rows across charsets.
        """
        lists = (", ".join(dict.fromkeys(values)) for values in constants)
        return " and ".join(f"{column} in ({listed})" for column, listed in zip(columns, lists, strict=True))

    def among_integers(self, column: str, listed: str) -> str:
        return f"{column} in ({listed})"

    def key_literal(self, cell: Cell, text: str) -> str | None:
        """A constant that the bare column equals wherever the cell has this text, so that an index can be used."""
        kind, longest = cell.kind, self.capabilities.max_key_length
        if cell.merges_values or ENUM in cell.column.traits or (longest and len(text) > longest):
            return None
        if kind in (Kind.INTEGER, Kind.DECIMAL):
            return (
                self.number_literal(text) if (_INTEGER if kind is Kind.INTEGER else _DECIMAL).fullmatch(text) else None
            )
        if kind is Kind.TEXT:
            return self.literal(text) if "\0" not in text and not text.startswith(INVALID_UTF16) else None
        if kind is Kind.UUID:
            return self.literal(text) if _UUID.fullmatch(text) else None
        if kind in MOMENTS and text[:1].isdigit() and not text.startswith("0000") and (moment := read_moment(text)):
            return (
                self.moment_constant(cell.column, moment) if self.held_moment(cell.column, moment) == moment else None
            )
        return None

    def key_literals(self, cell: Cell, texts: Sequence[str]) -> list[str | None]:
        """`key_literal` of each. If all are plain, one call serves them all."""
        if cell.kind in _PLAIN_KEYS and None not in texts:
            (plain, sample), lines = _PLAIN_KEYS[cell.kind], "\n".join(texts) + "\n"
            before, found, after = (self.key_literal(cell, sample) or "").partition(sample)
            if found and lines.count("\n") == len(texts) and plain.fullmatch(lines):
                return [f"{before}{text}{after}" for text in texts]
        return [None if text is None else self.key_literal(cell, text) for text in texts]

    # The encoding, written once.

    def normalized(self, cell: Cell) -> str:
        """Text that equals the partner's only if the values are equal. Equal values may still differ in it."""
        if cell.epoch:  # any other count is left to the diff
            marked = self.concat(f"'{INEXACT}'", self.own_text(cell))
            return f"coalesce({self.epoch_text(cell) or 'null'}, {marked})"
        if cell.kind in FLOATS:
            return self._float_normalized(cell)
        text = self.text(cell.column, (self.to_utc(cell) if cell.zone else None) or cell.sql)
        if cell.kind is Kind.DATE and cell.common_type is CommonType.MOMENT:
            midnight = self.concat(f"replace({text}, ' BC', '')", "' 00:00:00'")
            return (
                f"case when {text} like '%infinity' then {text} "
                f"when {text} like '% BC' then {self.concat(midnight, self.literal(' BC'))} else {midnight} end"
            )
        if cell.one_null:
            return f"replace({text}, '{JSON_NULL}', 'null')"
        if self.needs_unpadding(cell):
            text = self.strip_end(text, " ")
        if cell.kind is Kind.TEXT and cell.partner in FLOATS:
            text = f"replace({text}, '{INEXACT}', '{INEXACT * 2}')"
        if cell.empty_is_null and cell.kind in (Kind.TEXT, Kind.BINARY, Kind.OTHER):
            text = f"case when {self.byte_length(text)} > {2 if cell.kind is Kind.BINARY else 0} then {text} end"
        if cell.common_type is CommonType.UUID and cell.kind is not Kind.UUID:
            is_binary = cell.kind is Kind.BINARY
            digits, otherwise = (self.substring(text, 3), text) if is_binary else (f"lower({text})",) * 2
            undashed = f"{self.byte_length(text)} = {34 if is_binary else 32}"
            return f"case when {undashed} then {self._dashed(digits)} else {otherwise} end"
        return text

    def epoch_text(self, cell: Cell) -> str | None:
        """Of an ordinary count that has an `epoch`, and else NULL. None if the engine can read none."""
        if not cell.epoch or cell.kind is not Kind.INTEGER or cell.zone or cell.common_type not in _COUNTED:
            return None
        count, size, is_date = cell.sql, epochs.NANOSECONDS[cell.epoch], cell.common_type is CommonType.DATE
        microseconds = self.divide(count, 1000) if size == 1 else f"({self.wide_integer(count)} * {size // 1000})"
        if (moment := self.from_microseconds(microseconds)) is None:
            return None
        text, step = self.text(_MICROSECONDS, moment), (epochs.NANOSECONDS["days"] if is_date else 1000) // size
        first, last = epochs.ordinary_range(cell.epoch)
        whole = f" and {self.remainder(count, step)} = 0" if step > 1 else ""
        text = self.substring(text, 1, 10) if is_date else text
        return f"case when {count} between {first} and {last}{whole} then {text} end"

    def wide_integer(self, sql: str) -> str:
        return f"cast({sql} as bigint)"

    def needs_unpadding(self, cell: Cell) -> bool:
        return cell.unpad and cell.kind is Kind.TEXT

    def needs_normalizing(self, cell: Cell) -> str:
        """True at least wherever `normalized` changes the text of a cell that `merges_values`."""
        text = self.own_text(cell)
        tests = [f"{text} like '% '"] * self.needs_unpadding(cell)
        tests += [f"{self.byte_length(text)} = 32", f"{text} <> lower({text})"] * (cell.common_type is CommonType.UUID)
        return " or ".join(tests)

    def _dashed(self, digits: str) -> str:
        groups = [self.substring(digits, start, size) for start, size in ((1, 8), (9, 4), (13, 4), (17, 4), (21, 12))]
        return self.concat(*[part for group in groups for part in ("'-'", group)][1:])

    def _float_normalized(self, cell: Cell) -> str:
        widened = self.float_digits(self.double(cell.sql), Kind.FLOAT64)
        if cell.partner is cell.kind or (cell.kind, cell.partner) == (Kind.FLOAT64, Kind.FLOAT32):
            return widened
        digits, marked = self.float_digits(cell.sql, cell.kind), self.concat(f"'{INEXACT}'", widened)
        return f"case when abs({cell.sql}) < {_EXACT_BELOW[cell.kind]} then {digits} else {marked} end"

    def digest(self, text: str, algorithm: Algorithm) -> str:
        digest = self.hash(text) if algorithm == "md5" else self.sha256(text)
        if self.max_text_bytes:
            digest = f"nullif({digest}, {digest_of(_OVERLONG, algorithm)})"
        if not self.capabilities.empty_is_null:
            return digest
        return f"coalesce({digest}, case when {text} is null then {digest_of('', algorithm)} end)"

    def as_integer(self, cell: Cell) -> str | None:
        """The cell as a number for `checksum`, if both sides can make the same one."""
        if cell.kind is cell.partner is Kind.INTEGER:
            return cell.sql
        return self.microseconds(cell.sql) if {cell.kind, cell.partner} <= MOMENTS and not cell.zone else None

    def checksum(self, key: str, numbers: Sequence[str]) -> str:
        """Of integers, for less than a hash costs. Unlike a plain sum, its total is not fooled by 1 + 4 = 2 + 3."""

        def mixed(prime: int, factor: int) -> str:
            others = (f"abs({self.remainder(f'coalesce({each}, {NO_NUMBER})', prime)})" for each in numbers)
            return self.remainder(f"({' + '.join([f'{self.remainder(key, prime)} * {factor}', *others])} + 1)", prime)

        return f"coalesce({' * '.join(starmap(mixed, MIXERS))}, 0)"

    def encode(self, cells: Sequence[Cell]) -> str:
        """One text for the cells, from which each could be read back."""
        return self.encode_texts([(self.normalized(cell), cell.has_length) for cell in cells])

    def encode_texts(self, texts: Sequence[tuple[str, bool]]) -> str:
        """Only free text can be empty or hold a comma, so it has its length before it."""
        parts = []
        for text, free in texts:
            parts += self.with_length(text) if free else [f"coalesce({text}, '')"]
        if not self.max_text_bytes or len(parts) == 1:
            return self.join(parts)
        size = " + ".join(f"coalesce({self.byte_length(part)}, 0)" for part in parts)
        return f"case when {size} <= {self.max_text_bytes - len(parts)} then {self.join(parts)} else '{_OVERLONG}' end"

    def with_length(self, text: str) -> list[str]:
        return [self.join_number(f"coalesce({self.byte_length(text)}, -1)"), f"coalesce({text}, '')"]

    def own_text(self, cell: Cell) -> str:
        """The value as it stands in its own column, whatever its partner."""
        return self.text(cell.column, cell.sql)

    def ordered(self, cell: Cell) -> tuple[Column, str] | None:
        """The cell as something that sorts as a UTC time or a number, if the engine can make that."""
        if cell.epoch and cell.kind is not Kind.INTEGER:
            return None
        sql = self.to_utc(cell) if cell.zone else cell.sql
        return (cell.column, sql) if sql and self.capabilities.filters and cell.kind not in TEXTUAL else None


def digest_of(text: str, algorithm: Algorithm) -> int:
    """What `Dialect.digest` must give."""
    return int(hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()[:15], 16)
