"""What the proofs of all partitions must agree on: buckets, fingerprints, the guard and the partitions themselves."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from airflow_reconcile.comparison.facts import Facts
from airflow_reconcile.comparison.planning.choosing import Option
from airflow_reconcile.comparison.planning.hashing import Hashing
from airflow_reconcile.comparison.proving import guard as guarding
from airflow_reconcile.comparison.reading import buckets
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.model.results import SLICES, Buckets
from airflow_reconcile.values.types import MOMENTS, Kind

ROWS_PER_PARTITION = 10_000_000
MAX_OWN_PARTITIONS = 16
WORTH_SPLITTING = 5_000_000  # cells, of which a row counts for at least ten
_ROWS_PER_LEADING_VALUE = 64
_SHORT_ROW, _USUAL_ROW = 1000, 128  # bytes
_SAME_TEXT = {Kind.INTEGER, Kind.UUID, Kind.TEXT, Kind.DECIMAL} | MOMENTS


def bucket_columns(facts: Facts) -> list[int]:
    """The places of the values that could give a keyless row its bucket."""
    return [
        place
        for place, pair in enumerate(() if facts.layout.keys else facts.layout.values)
        if pair.source.kind is pair.target.kind and pair.source.kind in _SAME_TEXT and not pair.rule.relaxations
        if not pair.masked  # a bucket's number is kept, and tells something of the value
    ]


def cells_of(side: Side, rows: int | None) -> int:
    return (rows or 0) * max(len(side.keys + side.values), 10)


def is_large(side: Side, rows: int | None) -> bool:
    return cells_of(side, rows) >= WORTH_SPLITTING


class Dividing(Hashing):
    def _lasting(self) -> dict[str, Any]:
        facts, layout, guard = self.facts, self.facts.layout, self.guard
        # A direct path reads every value for some slices, and a join of them all costs little more.
        slices = tuple(range(SLICES)) if facts.slices and self.is_direct else facts.slices
        return {
            "window": self.window,
            "guard": guard,
            "watermark_place": guarding.watermark_place(layout) if guard else None,
            "watermark_by_hour": guard and guarding.goes_by_hour(layout),
            "checksum": guard and not self.is_direct and self._checksum(),
            "slices": slices if guard else (),
            "buckets": Buckets(count=1) if self.is_direct else self.buckets,
            "chained": not self.is_direct and self.chained,
            "partitions": self.partitions + guard,
            "self_check_failed": tuple(side.role for side in self.sides if facts.failed_checks.get(side.role)),
        }

    def _checksum(self) -> bool:
        place = guarding.watermark_place(self.facts.layout)
        numeric = guarding.is_integer(self.facts.source.keys) and not guarding.goes_by_hour(self.facts.layout)
        if numeric and place is not None:
            numeric = self.all_remote and all(side.dialect.as_integer(side.values[place]) for side in self.sides)
        return self._takes(
            "guard",
            Option(
                "checksum",
                "the keys and watermarks outside the window are numbers, and arithmetic costs less than a hash",
                numeric and self.hash != "native" and self._passes("checksum"),
            ),
            Option("hash", "the keys and watermarks outside the window are hashed"),
        )

    @cached_property
    def buckets(self) -> Buckets:
        if self.facts.earlier:
            return self.facts.earlier.buckets
        facts, span = self.facts, self.facts.key_span
        packs = all(side.can.packs for side in self.remote)
        sizes = (side.schema.row_bytes or _USUAL_ROW for side in self.remote)
        row_bytes = min(sizes, default=_USUAL_ROW) if packs else None
        ranges = buckets.choose(self.rows, span, row_bytes)
        # A first column such as a tenant would make a few huge buckets.
        spreads = span and (len(facts.layout.keys) == 1 or span[1] - span[0] >= self.rows // _ROWS_PER_LEADING_VALUE)
        columns = bucket_columns(facts)
        kind = self._choose(
            "buckets",
            Option(
                "ranges",
                "the key starts with an integer, so an index can find a bucket's rows",
                ranges.width,
                spreads and (buckets.are_dense(ranges) or self.rows > 2 * ROWS_PER_PARTITION),
            ),
            Option("remainder", "the integer key is sparse, so its ranges would fill unevenly", ranges.width, spreads),
            Option("key", "the key has no well spread integer to divide", self.has_key),
            Option(
                "column",
                "there is no key, but a column hardly repeats, and a changed row keeps its bucket by it",
                columns,
                facts.varied_column is not None,
            ),
            Option("row", "there is no key, so a row's own hash gives its bucket", not self.has_key),
        )
        if kind in ("ranges", "remainder"):
            return ranges if kind == "ranges" else buckets.spread_evenly(ranges)
        if row_bytes and kind == "key" and self.hash == "native":
            row_bytes = max(row_bytes // 2, 1)  # rows reach these in no order, and fewer fit the processor's cache
        count = buckets.choose(self.rows, None, row_bytes).count
        end = None if kind == "row" else self._end()
        return Buckets(
            count=buckets.prime_from(count) if end else count,
            column=(facts.varied_column or columns[0]) if kind == "column" else None,
            end=end,
            tail_after=None if self.has_key or (self.window and self.window.end is not None) else facts.newest,
        )

    def _end(self) -> Literal["left", "right"] | None:
        cuts = all(side.can.packs and side.can.cuts_between_letters for side in self.sides)
        valid, even = cuts and self.all_remote and self.hash != "native", self.facts.even_end
        end = self._choose(
            "bucket number",
            Option("left", "its first bytes vary enough, and cost less than a hash", valid, even == "left"),
            Option("right", "its last bytes vary enough, and cost less than a hash", valid, even == "right"),
            Option("hash", "a hash spreads any values evenly"),
        )
        return "left" if end == "left" else "right" if end == "right" else None

    @cached_property
    def chained(self) -> bool:
        if self.facts.earlier:
            return self.facts.earlier.chained
        whole = self.from_start and not isinstance(self.mapping.partitions, tuple)
        short = all(0 < (side.schema.row_bytes or 0) < _SHORT_ROW for side in self.remote)
        portable = self.hash in ("md5", "sha256") and self._passes("chained")
        return self._takes(
            "fingerprint",
            Option(
                "chained",
                "rows are short and in key order, so one hash of each bucket costs less than one of each row",
                whole and short and portable and self._packs_ranges(self.remote),
            ),
            Option("summed", "the rows' hashes are added up, in any order"),
        )

    @cached_property
    def partitions(self) -> int:
        """Without the guard's."""
        if self.facts.earlier:
            return self.facts.earlier.partitions - self.guard
        wanted, count = self.mapping.partitions, min(self.rows // ROWS_PER_PARTITION, MAX_OWN_PARTITIONS)
        ranged = all(map(self._reads_ranges, self.sides)) and is_large(self.facts.source, self.rows)
        if ranged and self.hash != "native":  # a native scan has its engine's own workers
            count = max(count, self.mapping.parallelism)
        given = wanted if isinstance(wanted, int) else max(len(wanted or ()), 1)
        barred = None if self.all_remote else "a local side is read once"
        if not (barred or self.has_key or self.mapping.is_static):
            barred = "there is no key, and a row that changed between two scans could be in neither"
        free = not barred and wanted is None
        kind = self._choose(
            "partitions",
            Option("as_set", "the mapping sets them", not barred and wanted is not None),
            Option(
                "several",
                "the table is large, and ranges of its key can be proven side by side",
                free,
                count > 1 and self.buckets.width and self.from_start and not self.facts.has_empty_side,
            ),
            Option("one", barred or "the table is small, or its key has no ranges to share out", free or barred),
        )
        return {"as_set": given, "several": max(count, 2), "one": 1}[kind]

    def _packs_ranges(self, sides: Sequence[Side]) -> bool:
        cheap = all(self._reads_ranges(side) and side.can.packs for side in sides)
        return cheap and buckets.are_dense(self.buckets) and abs(self.buckets.low) < 2**50
