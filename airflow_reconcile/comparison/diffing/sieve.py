"""Narrows mismatched buckets down to little more than the rows that differ, before any key or value is sent.

Each side sends a pair of hashes for each row: its tag, and its own. They are added up here, by the tag, in millions of
slots. A row is worth reading only if its slot in each of two such tables is out of balance.
"""

from __future__ import annotations

import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from airflow_reconcile.comparison.reading import buckets
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.lazy import np
from airflow_reconcile.model.results import Buckets, Role

if TYPE_CHECKING:
    Numbers = np.typing.NDArray[np.int64]

Sieve = dict[Role, str]  # a predicate that every row meets which differed, whatever has become of its values since
_SHIFTS = 20, 42  # of a tag, for its slots. Its lowest bits may have given it its bucket
_FEWEST_SLOTS, _MOST_SLOTS = 2**12, 2**22
_SLOTS_PER_DIFFERENCE = 64  # in what is sent back


def make(scanner: Scanner, scans: Sequence[Scan], wanted: Sequence[int | None]) -> Sieve:
    chosen = scanner.plan.buckets
    rows = (scanner.facts.rows or _MOST_SLOTS) * len(wanted) // chosen.count
    sums, adding = np.zeros((len(_SHIFTS), _slots_for(rows * 2)), np.int64), threading.Lock()
    by_role = {scan.role: scan for scan in scans}

    def add(side: Side) -> None:
        scan, sign = by_role[side.role], 1 if side.role == "source" else -1
        with closing(_pairs(scanner, scan.where(*buckets.selecting(scan, chosen, wanted, by_index=False)))) as runs:
            for tags, hashes in runs:
                with adding:
                    for slots, shift in zip(sums, _SHIFTS, strict=True):
                        np.add.at(slots, (tags >> shift) & (len(slots) - 1), hashes * sign)

    scanner.each(add)
    bitmaps = [_bitmap(slots != 0) for slots in sums]

    def predicate(scan: Scan) -> str:
        tag = buckets.tag_sql(scan, chosen)
        return " and ".join(scan.pages.has_bit(bits, tag, shift) for bits, shift in zip(bitmaps, _SHIFTS, strict=True))

    return {scan.role: predicate(scan) for scan in scans}


def or_buckets(
    sieve: Sieve | None, scan: Scan, chosen: Buckets, wanted: Sequence[int | None], by_index: bool
) -> Iterable[str | None]:
    """As `buckets.selecting`, but through the sieve if one was made for those buckets."""
    return [sieve[scan.role]] if sieve else buckets.selecting(scan, chosen, wanted, by_index)


def _slots_for(count: int) -> int:
    return min(max(1 << count.bit_length(), _FEWEST_SLOTS), _MOST_SLOTS)


def _bitmap(uneven: np.typing.NDArray[np.bool_]) -> bytes:
    size = min(_slots_for(int(np.count_nonzero(uneven)) * _SLOTS_PER_DIFFERENCE), len(uneven))
    return np.packbits(uneven.reshape(-1, size).any(axis=0), bitorder="little").tobytes()


def _pairs(scanner: Scanner, scan: Scan) -> Generator[tuple[Numbers, Numbers], None, None]:
    dialect, tag = scan.dialect, buckets.tag_sql(scan, scanner.plan.buckets)

    def packed(pages: str) -> str:
        rows = scan.where(pages)
        if tag != scan.row_hash:
            return rows.select([dialect.packed(tag, scan.row_hash)])
        hashed = dialect.derived(dialect.once(rows.select({"digest": tag})), "hashed")
        return dialect.select([dialect.packed("digest", "digest")], hashed)

    for (run,) in scanner.session(scan.role).packed_rows(scan.pages.in_runs(scan.relation, packed)):
        numbers = np.frombuffer(run or b"", ">i8").astype(np.int64)
        yield numbers[0::2], numbers[1::2]
