"""A row's hash from PostgreSQL's own functions, which need no text."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache

from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Kind

FIRST_DAY = "2000-01-01"  # from which the server counts days and microseconds
# A timestamp's own hash folds its halves into 32 bits, which keeps apart any two within 35 minutes. So the start of its
# period is hashed too. The length is one that no clock or mistake keeps step with.
PERIOD = 1_799_999_983  # microseconds
FIRST_PERIOD = -211_813_488 * 10**9 % PERIOD  # so that one starts with the earliest timestamp
DAY = 86_400_000_000  # microseconds


@cache
def seed_of(place: int, purpose: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{purpose} {place}".encode()).digest()[:8]) >> 1


def tag_of(seed: int) -> int:
    return seed % 2**30


def combined(hashes: Sequence[str]) -> str:
    """Each column goes through its own keyed 64-bit hash, and the combination through one more.

    The last step is what makes a sum of rows notice values that were swapped between them.
    """
    parts = [f"coalesce({each}, {seed_of(place, 'null')})" for place, each in enumerate(hashes)]
    if len(parts) == 1:
        return parts[0]
    while len(parts) > 1:  # a balanced tree, for wide tables
        parts = [f"({' # '.join(parts[start : start + 8])})" for start in range(0, len(parts), 8)]
    return f"hashint4extended(1, {parts[0]})"


def _of_integer(sql: str, seed: int) -> str:
    """It goes in as the seed: as a value, its two halves would be folded into one."""
    return f"hashint4extended({tag_of(seed)}, {sql})"


def days(date: str, endless: int) -> str:
    start = f"date '{FIRST_DAY}'"
    beyond = f"when {date} > {start} then {endless} when {date} < {start} then {-endless}"
    return f"case when isfinite({date}) then {date} - {start} {beyond} end"


def _of_period(sql: str, seed: int, has_date_bin: bool) -> str:
    if has_date_bin:
        origin = f"timestamp '{FIRST_DAY}' + interval '{FIRST_PERIOD} microseconds'"
        return _of_moment(f"date_bin(interval '{PERIOD} microseconds', {sql}, {origin})", seed)
    held = f"(({sql}::date - date '{FIRST_DAY}') * {DAY} + (date_part('epoch', {sql}::time) * 1000000)::bigint)"
    start = f"{held} - (({held} - {FIRST_PERIOD}) % {PERIOD} + {PERIOD}) % {PERIOD}"
    return f"case when isfinite({sql}) then hashint8extended({start}, {seed}) else {_of_moment(sql, seed)} end"


def _of_moment(sql: str, seed: int) -> str:
    return f"timestamp_hash_extended({sql}, {seed})"


def of_value(cell: Cell, seed: int, normalized: Callable[[Cell], str], has_date_bin: bool) -> str:
    sql = cell.sql
    match cell.kind if cell.kind is cell.partner and not cell.zone else None:
        case Kind.INTEGER:
            return _of_integer(sql, seed)
        case Kind.BOOLEAN:
            return _of_integer(f"{sql}::int", seed)
        case Kind.DECIMAL:  # the numeric hash ignores the sign, and confuses NaN with infinity
            sql = f"{sql}::numeric"
            never_infinite = cell.column.scale is not None and cell.column.type == cell.partner_type
            is_nan = "" if never_infinite else f" + ({sql} = 'NaN')::int"
            digits = f"hash_numeric_extended({sql}, {seed})"
            return f"hashint4extended({tag_of(seed)} + numeric_cmp({sql}, 0){is_nan}, {digits})"
        case Kind.FLOAT32 | Kind.FLOAT64:
            return f"hashfloat8extended({sql}, {seed})"
        case Kind.UUID:
            return f"uuid_hash_extended({sql}, {seed})"
        case Kind.DATE:
            return _of_integer(days(sql, endless=2**40), seed)
        case Kind.TIMESTAMP:
            return f"{_of_moment(sql, seed)} # {_of_period(sql, seed + 1, has_date_bin)}"
        case Kind.INSTANT:
            return f"hash_array_extended(array[timestamptz_send({sql})], {seed})"
    return f'hashtextextended(({normalized(cell)}) collate "C", {seed})'
