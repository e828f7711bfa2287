"""PostgreSQL's hash functions, which are Bob Jenkins's lookup3 with a seed, for whole columns at a time.

Hashes and seeds are unsigned 64-bit integers. A state is three arrays of 32-bit words, with a word for each value.
"""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from airflow_reconcile.lazy import np

if TYPE_CHECKING:
    Numbers = np.typing.NDArray[np.uint64]
    Places = np.typing.NDArray[np.intp]
    State = np.typing.NDArray[np.uint32]

LONGEST = 119  # bytes. Each twelve cost a pass, however few values are that long
_START, _BLOCK = 0x9E3779B9 + 3923095, 12
_MIXING, _ENDING = (4, 6, 8, 16, 19, 4), (14, 11, 25, 16, 4, 14, 24)  # rotations


def of_seeds(seeds: Numbers, words: State | int) -> Numbers:
    """Of values of four bytes, each with a seed of its own."""
    state = _seeded(seeds, 4)
    state[0] += words
    return _end(state)


def of_rows(seeds: tuple[int, ...], lengths: tuple[int, ...], values: Numbers) -> Numbers:
    """Each row has a seed, and values of four or eight bytes, given as little-endian numbers."""
    start, state = _starts(seeds, lengths), np.empty((3, *values.shape), np.uint32)
    halves = values.view("<u4")
    np.add(halves[:, 0::2], start[0], out=state[0])
    np.add(halves[:, 1::2], start[1], out=state[1])
    state[2] = start[2]
    return _end(state)


def of_bytes(seeds: tuple[int, ...], data: memoryview, starts: Places, lengths: Places) -> Numbers:
    """Of pieces of the data, none of them over LONGEST. Each seed in turn is for an equal share of them."""
    blocks = np.ndarray(len(data) + 1, f"V{_BLOCK}", b"".join([data, bytes(_BLOCK)]), strides=(1,))  # at every byte

    def words(at: Places) -> State:
        return blocks[at].view("<u4").reshape(-1, 3).T

    tables = lengths.reshape(len(seeds), -1) + np.arange(len(seeds))[:, None] * (LONGEST + 1)
    state, whole = _by_length(seeds).take(tables.ravel(), axis=1), _whole_blocks().take(lengths)
    if most := int(whole.max()):
        longest_first = np.flatnonzero(whole)
        longest_first = longest_first[np.argsort(~whole[longest_first], kind="stable")]
        part, at, counts = state.take(longest_first, axis=1), starts[longest_first], whole[longest_first]
        for done in range(most):
            left = np.count_nonzero(counts > done)
            part[:, :left] += words(at[:left] + done * _BLOCK)
            _mix(part[:, :left])
        for row, mixed in zip(state, part, strict=True):
            row[longest_first] = mixed
    last = _masks().take(lengths, axis=1)
    last &= words(starts + whole * _BLOCK)
    last[2] <<= 8
    state += last
    return _end(state)


@lru_cache(16)
def _starts(seeds: tuple[int, ...], lengths: tuple[int, ...]) -> State:
    return _seeded(np.array(seeds, np.uint64), np.array(lengths, np.uint32))[:, :, None]


@lru_cache(16)
def _by_length(seeds: tuple[int, ...]) -> State:
    lengths = np.arange(LONGEST + 1, dtype=np.uint32)
    return _seeded(np.array(seeds, np.uint64).repeat(len(lengths)), np.tile(lengths, len(seeds)))


@cache
def _whole_blocks() -> np.typing.NDArray[np.uint8]:
    return np.arange(LONGEST + 1, dtype=np.uint8) // _BLOCK


@cache
def _masks() -> State:
    """By a value's length, the bytes of its last block that belong to it."""
    masks = b"".join((b"\xff" * (length % _BLOCK)).ljust(_BLOCK, b"\0") for length in range(LONGEST + 1))
    return np.frombuffer(masks, "<u4").reshape(-1, 3).T.copy()


def _seeded(seeds: Numbers, lengths: State | int) -> State:
    state, halves = np.empty((3, *seeds.shape), np.uint32), seeds.view("<u4")
    state[2] = start = np.uint32(_START) + np.asarray(lengths, np.uint32)
    np.add(halves[..., 1::2], start, out=state[0])
    np.add(halves[..., 0::2], start, out=state[1])
    _mix(state)
    if not seeds.all():  # 0 is no seed
        np.copyto(state, start, where=seeds == 0)
    return state


def _rotated(words: State, bits: int) -> State:
    left, right = _shifts(bits)
    rotated = words << left
    rotated |= words >> right
    return rotated


@cache
def _shifts(bits: int) -> tuple[State, State]:
    return np.array(bits, np.uint32), np.array(32 - bits, np.uint32)  # which numpy need not convert each time


def _mix(state: State) -> None:
    a, b, c = state
    for bits in _MIXING:
        a -= c
        a ^= _rotated(c, bits)
        c += b
        a, b, c = b, c, a


def _end(state: State) -> Numbers:
    a, b, c = state
    for bits in _ENDING:
        c ^= b
        c -= _rotated(b, bits)
        a, b, c = b, c, a
    hashes = np.empty(a.shape, np.uint64)
    halves = hashes.view("<u4")
    halves[..., 0::2], halves[..., 1::2] = state[2], state[1]
    return hashes
