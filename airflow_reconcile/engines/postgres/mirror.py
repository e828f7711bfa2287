"""A row's hash from PostgreSQL's own functions: as SQL for the server, and as the same arithmetic for the workspace."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING

from airflow_reconcile.engines.dialect import Dialect
from airflow_reconcile.engines.duckdb.sql import DuckDbSql
from airflow_reconcile.engines.mirror import Mirror, is_typed, local_type
from airflow_reconcile.engines.postgres import lookup3, native
from airflow_reconcile.engines.postgres.lookup3 import LONGEST
from airflow_reconcile.engines.postgres.native import FIRST_DAY, FIRST_PERIOD, PERIOD, seed_of, tag_of
from airflow_reconcile.lazy import np, pa
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import FLOATS, MOMENTS, Kind
from airflow_reconcile.workspace.computed import Computed

if TYPE_CHECKING:
    from airflow_reconcile.engines.postgres.lookup3 import Numbers

_SINCE_1970 = 946_684_800 * 10**6  # microseconds, until FIRST_DAY
_LAST_DAY, _LAST_MOMENT = 2**31 - 1, 2**63 - 1  # which stand for infinity
_NAN = 0x7FF8 << 48
_IN_AN_ARRAY = 31  # is added to the hash of its one element, which for NULL is 0
_OPEN_ENDED = FLOATS | {Kind.DECIMAL, Kind.BINARY}  # no other kind but free text prints LONGEST bytes
_NARROW_TYPES = "integer", "smallint"
_WITH_SCALE = re.compile(r"(?:numeric|DECIMAL)\((\d+),(?!\1\))(\d+)\)")


class _Way(Enum):
    """In which a value is hashed."""

    WIDE = "an integer, as the seed"
    NARROW = "an integer of 32 bits, which takes half the arithmetic"
    FLOAT = "a double"
    TIMESTAMP = "microseconds, and the start of their period"
    INSTANT = "microseconds, as an array that holds their bytes"
    TEXT = "text"


_TYPES = {_Way.TEXT: "varchar", _Way.FLOAT: "double"}


def _way(cell: Cell, type_in_server: str) -> _Way:
    if not is_typed(cell):
        return _Way.TEXT
    if cell.kind in (Kind.TIMESTAMP, Kind.INSTANT):
        return _Way[cell.kind.name]
    is_wide = cell.kind is Kind.INTEGER and type_in_server not in _NARROW_TYPES
    return _Way.WIDE if is_wide else _Way.FLOAT if cell.kind in FLOATS else _Way.NARROW


def _prints_alike(cell: Cell) -> bool:
    """Decimals of one scale need not have their spare zeros removed."""
    ours, theirs = map(_WITH_SCALE.fullmatch, (cell.column.type, cell.partner_type))
    return bool(ours and theirs and ours[2] == theirs[2] and not (cell.epoch or cell.read_as))


def _text(cell: Cell, normalized: Callable[[Cell], str]) -> str:
    return f"{cell.sql}::text" if _prints_alike(cell) else f"({normalized(cell)})"


def _may_be_long(cell: Cell) -> bool:
    """Such a text goes by its digest, so that the workspace never hands over more than LONGEST bytes."""
    is_open = cell.free_text or not _OPEN_ENDED.isdisjoint((cell.kind, cell.partner))
    return is_open and not (is_typed(cell) or _prints_alike(cell))


def _if_long(dialect: Dialect, text: str, place: int) -> str:
    digest = dialect.hash(dialect.concat(f"'{place} '", text))
    return f"when {dialect.byte_length(text)} > {LONGEST} then {digest}"


class PostgresMirror(Mirror):
    def __init__(self, dialect: Dialect, own_hash: Callable[[Cell, int], str]) -> None:
        self._dialect, self._own_hash = dialect, own_hash

    def in_place(self, cells: Sequence[Cell]) -> str:
        return native.combined([self._of_cell(cell, place) for place, cell in enumerate(cells)])

    def _of_cell(self, cell: Cell, place: int) -> str:
        sql, seed, way = cell.sql, seed_of(place, "value"), _way(cell, cell.column.type)
        if way is _Way.NARROW:
            number = native.days(sql, _LAST_DAY) if cell.kind is Kind.DATE else sql
            return f"hashint8extended({number}{'::int' * (cell.kind is Kind.BOOLEAN)}, {seed})"
        if way is not _Way.TEXT:
            return self._own_hash(cell, seed)
        text = _text(cell, self._dialect.normalized)
        short = f'hashtextextended({text} collate "C", {seed})'
        long = f"{_if_long(self._dialect, text, place)} # {seed_of(place, 'null')}"  # as it is NULL to `_hashes`
        return f"case {long} else {short} end" if _may_be_long(cell) else short

    def in_workspace(self, cells: Sequence[Cell], normalized: Callable[[Cell], str]) -> Computed:
        ways = tuple(_way(cell, cell.partner_type or cell.column.type) for cell in cells)  # a self-check has no partner
        arguments, digests = [], ["0"]
        for place, (cell, way) in enumerate(zip(cells, ways, strict=True)):
            sql = _number(cell, way) if is_typed(cell) else _text(cell, normalized)
            if _may_be_long(cell):
                digests.append(f"case {_if_long(DuckDbSql(), sql, place)} else 0 end")
                sql = f"case when strlen({sql}) <= {LONGEST} then {sql} end"
            arguments.append((sql, _TYPES.get(way, "bigint")))
        unfit = " or ".join(test for cell in cells if is_typed(cell) and (test := _is_unfit(cell))) or "false"
        rest = f"cast(case when ({unfit}) is not true then {_xor(digests)} end as bigint)"
        return Computed(ways, partial(_hashes, ways), [(rest, "bigint"), *arguments])


def _xor(numbers: Sequence[str]) -> str:
    half = len(numbers) // 2
    return f"xor({_xor(numbers[:half])}, {_xor(numbers[half:])})" if half else numbers[0]


def _number(cell: Cell, way: _Way) -> str:
    """A time before any that PostgreSQL holds stays so, and comes no nearer to overflowing."""
    if cell.kind not in MOMENTS:
        return f"try_cast({cell.sql} as {_TYPES.get(way, 'bigint')})"
    sql = f"cast({cell.sql} as {local_type(cell)})"
    number, last = f"greatest(epoch_us({sql}), {-(2**62)})", _LAST_MOMENT
    if cell.kind is Kind.DATE:
        number, last = f"greatest({sql} - date '{FIRST_DAY}', {-(2**30)})", _LAST_DAY
    endless = f"when {sql} > '{FIRST_DAY}' then {last} when {sql} is not null then {-last}"
    return f"case when isfinite({sql}) then {number} {endless} end"


def _is_unfit(cell: Cell) -> str | None:
    """True of a value that the partner's type could not hold, and whose hash might be another's."""
    sql, name = cell.sql, cell.column.type.upper()
    if cell.kind is not Kind.INTEGER:
        return (
            f"(isfinite(cast({sql} as {local_type(cell)})) and epoch_ns({sql}) % 1000 <> 0)" if "_NS" in name else None
        )
    partner = "integer" if cell.partner_type in _NARROW_TYPES else "bigint"
    fits = name in ("TINYINT", "SMALLINT", "INTEGER", partner.upper())
    return None if fits else f"(try_cast({sql} as {partner}) is null and {sql} is not null)"


def _hashes(ways: Sequence[_Way], rest: pa.Array, *columns: pa.Array) -> pa.Array:
    """The columns of one way are hashed together, since a call to numpy costs as much as a thousand values.

    `rest` has the digests of a row's long texts, and is NULL if the row is to have no hash.
    """
    places = {way: [place for place, own in enumerate(ways) if own is way] for way in _Way}
    parts = np.zeros((len(ways), len(columns[0])), np.uint64)
    if wide := places[_Way.WIDE]:
        tags = np.array([[tag_of(seed_of(place, "value"))] for place in wide], np.uint32)
        parts[wide] = lookup3.of_seeds(np.stack([_values(columns[place]) for place in wide]), tags)
    if texts := places[_Way.TEXT]:
        seeds = tuple(seed_of(place, "value") for place in texts)
        parts[texts] = _of_texts(seeds, [columns[place] for place in texts]).reshape(len(texts), -1)
    if words := [(place, *word) for place, way in enumerate(ways) for word in _words(way, place, columns[place])]:
        _, seeds, lengths, values = zip(*words, strict=True)
        hashes = lookup3.of_rows(seeds, lengths, np.stack(values))
        for hashed, (place, seed, _, value) in zip(hashes, words, strict=True):
            if ways[place] is _Way.FLOAT:
                hashed[value << np.uint64(1) == 0] = seed  # of either zero
            elif ways[place] is _Way.INSTANT:
                hashed += np.uint64(_IN_AN_ARRAY)
            parts[place] ^= hashed
    for place, column in enumerate(columns):
        if column.null_count:
            of_null = _IN_AN_ARRAY if ways[place] is _Way.INSTANT else seed_of(place, "null")
            parts[place][column.is_null().to_numpy(zero_copy_only=False)] = of_null
    combined = np.bitwise_xor.reduce(parts) ^ _values(rest)
    unfit = rest.is_null().to_numpy(zero_copy_only=False) if rest.null_count else None
    return pa.array((lookup3.of_seeds(combined, 1) if len(ways) > 1 else combined).view(np.int64), mask=unfit)


def _values(column: pa.Array) -> Numbers:
    return np.frombuffer(column.buffers()[1], np.uint64, len(column), column.offset * 8)


def _words(way: _Way, place: int, column: pa.Array) -> Iterator[tuple[int, int, Numbers]]:
    """Each has a seed, a length in bytes, and the values."""
    seed = seed_of(place, "value")
    if way is _Way.NARROW:
        yield seed, 4, _folded(_values(column).view(np.int64))
    elif way is _Way.FLOAT:
        yield seed, 8, np.where(np.isnan(_values(column).view(np.float64)), np.uint64(_NAN), _values(column))
    elif way in (_Way.TIMESTAMP, _Way.INSTANT):
        moments = _values(column).view(np.int64)
        held, endless = moments - _SINCE_1970, np.flatnonzero(np.abs(moments) == _LAST_MOMENT)
        held[endless] = moments[endless] - (moments[endless] < 0)
        if way is _Way.INSTANT:
            yield seed, 8, held.byteswap().view(np.uint64)
            return
        starts = (held - FIRST_PERIOD) // PERIOD * PERIOD + FIRST_PERIOD
        starts[endless] = held[endless]
        yield seed, 4, _folded(held)
        yield seed + 1, 4, _folded(starts)


def _folded(numbers: np.typing.NDArray[np.int64]) -> Numbers:
    """Into 32 bits, which leaves one that fits them as it is."""
    return ((numbers ^ numbers >> 32 ^ numbers >> 63) & 0xFFFFFFFF).view(np.uint64)


def _of_texts(seeds: tuple[int, ...], columns: Sequence[pa.Array]) -> Numbers:
    texts = pa.concat_arrays(columns)
    _, offsets, held = texts.buffers()
    edges = np.frombuffer(offsets, np.int32, len(texts) + 1).astype(np.intp)
    lengths = np.minimum(edges[1:] - edges[:-1], LONGEST)  # only a NULL can take up more
    return lookup3.of_bytes(seeds, memoryview(held or b""), edges[:-1], lengths)
