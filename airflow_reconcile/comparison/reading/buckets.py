"""How rows fall into buckets, and buckets into partitions."""

from collections.abc import Iterator, Sequence
from math import isqrt

from airflow_reconcile.comparison.reading import scope
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.model.results import Buckets
from airflow_reconcile.values.cell import Cell

# Small buckets narrow the diff, but the proof is to stay under 0.1% of the table.
ROWS_PER_BUCKET = 1200
_BYTES_PER_PACKED_BUCKET = 38_000
_FEWEST_ROWS = 32
MAX_BUCKETS = 2**17
_DENSE_WIDTH = 2048
_MAX_WIDTH = 2**62
_RANGES_PER_QUERY = 32  # MariaDB tests each row against every range of its query


def choose(rows: int, key_span: tuple[int, int] | None, packed_row_bytes: int | None = None) -> Buckets:
    """`packed_row_bytes` is a row's size, if the buckets' totals will be sent packed."""
    size = max(_BYTES_PER_PACKED_BUCKET // packed_row_bytes, _FEWEST_ROWS) if packed_row_bytes else ROWS_PER_BUCKET
    count = max(1, min(rows // min(size, ROWS_PER_BUCKET), MAX_BUCKETS))
    if key_span is not None:
        low, high = key_span
        width = max((high - low) // max(count, 8) + 1, 2)  # so that an unsigned key's bucket fits 63 bits
        if width <= _MAX_WIDTH:
            first = _bucket_of(low, width)
            return Buckets(count=_bucket_of(high, width) - first + 1, low=first, width=width)
    return Buckets(count=count)


def spread_evenly(buckets: Buckets) -> Buckets:
    """By a prime remainder of the key, which no step or clustering defeats. Reading a bucket then takes a scan."""
    return buckets.model_copy(update={"modulus": prime_from(buckets.count)})


def prime_from(least: int) -> int:
    candidates = range(max(least, 2), 2 * least + 3)
    return next(number for number in candidates if all(number % factor for factor in range(2, isqrt(number) + 1)))


def are_dense(buckets: Buckets) -> bool:
    """Whether a bucket is sure to hold few rows."""
    return buckets.are_ranges and (buckets.width or 0) <= _DENSE_WIDTH


def between(buckets: Buckets, low: int, high: int) -> range:
    """The ranges that hold these keys and all between them."""
    width = buckets.width or 1
    return range(_bucket_of(low, width), _bucket_of(high, width) + 1)


def of_partition(buckets: Buckets, index: int, count: int) -> range:
    """The ranges that it had when the plan was made."""
    return range(*(buckets.low + buckets.count * edge // count for edge in (index, index + 1)))


def key_span(buckets: Buckets) -> tuple[int, int]:
    width = buckets.width or 1
    return _first_key(buckets.low, width), _first_key(buckets.low + buckets.count, width) - 1


def _bucket_of(key: int, width: int) -> int:
    return -(-key // width) if key < 0 else key // width


def _first_key(bucket: int, width: int) -> int:
    # Division goes towards zero, so bucket 0 reaches both ways.
    return bucket * width if bucket > 0 else (bucket - 1) * width + 1


def of_hash(scan: Scan, buckets: Buckets, digest: str) -> str:
    return f"abs({scan.dialect.remainder(digest, buckets.count)})"


def in_tail(scan: Scan, buckets: Buckets) -> str | None:
    if buckets.tail_after is None or scan.watermark is None:
        return None
    return scope.watermark_is(scan.dialect, scan.watermark, ">", buckets.tail_after)


def bucket_sql(scan: Scan, buckets: Buckets) -> str:
    bucket, tail = _own_bucket(scan, buckets), in_tail(scan, buckets)
    return f"case when {tail} then null else {bucket} end" if tail else bucket


def _own_bucket(scan: Scan, buckets: Buckets) -> str:
    if buckets.modulus is not None:
        return scan.dialect.remainder(scan.integer_key, buckets.modulus)
    if buckets.width is not None:
        return scan.dialect.divide(scan.integer_key, buckets.width)
    if buckets.end is not None:
        return _of_ends(scan, buckets, _tagging(scan, buckets))
    return of_hash(scan, buckets, tag_sql(scan, buckets))


def tag_sql(scan: Scan, buckets: Buckets) -> str:
    """A hash that equal rows share: of the key, or else of what gives a row its bucket."""
    cells = _tagging(scan, buckets)
    return scan.hash_of(cells) if cells else scan.row_hash


def _tagging(scan: Scan, buckets: Buckets) -> Sequence[Cell]:
    return scan.keys if buckets.column is None else (scan.values[buckets.column],)


def every(buckets: Buckets) -> range:
    """Of those that are not ranges of the key."""
    return range(1 - buckets.modulus, buckets.modulus) if buckets.modulus else range(buckets.count)


def follow_row_hash(scan: Scan, buckets: Buckets) -> bool:
    if buckets.width or buckets.end or buckets.column is not None:
        return False
    return not (scan.keys and scan.values)


def _of_ends(scan: Scan, buckets: Buckets, cells: Sequence[Cell]) -> str:
    dialect = scan.dialect
    ends = (dialect.first_bytes(f"{buckets.end}(coalesce({dialect.normalized(cell)}, ''), 7)") for cell in cells)
    first, *others = (dialect.remainder(end, buckets.count) for end in ends)
    for other in others:
        first = dialect.remainder(f"({first} * 7919 + {other})", buckets.count)
    return first


def partition_sql(scan: Scan, buckets: Buckets, index: int, count: int) -> str | None:
    if count == 1:
        return None
    if buckets.width is None:
        return f"{scan.dialect.remainder(f'coalesce({bucket_sql(scan, buckets)}, 0)', count)} = {index}"
    key, own = scan.integer_key, of_partition(buckets, index, count)
    start, end = _first_key(own.start, buckets.width), _first_key(own.stop, buckets.width)
    if index == 0:
        return f"({key} < {end} or {key} is null)" if scan.keys[0].column.nullable else f"{key} < {end}"
    return f"{key} >= {start}" + (f" and {key} < {end}" if index < count - 1 else "")


def selecting(scan: Scan, buckets: Buckets, wanted: Sequence[int | None], by_index: bool) -> Iterator[str | None]:
    """One predicate for each query that it takes to read the wanted buckets, which may bring others along."""
    numbers = sorted(bucket for bucket in wanted if bucket is not None)
    bucket = bucket_sql(scan, buckets)
    if buckets.width is None or buckets.modulus or not by_index:
        parts = [scan.dialect.among_integers(bucket, ", ".join(map(str, numbers)))] * bool(numbers)
        parts += [in_tail(scan, buckets) or f"{bucket} is null"] * (None in wanted)
        yield None if not buckets.are_ranges and len(numbers) == len(every(buckets)) else f"({' or '.join(parts)})"
        return
    key = scan.integer_key
    if None in wanted:
        yield f"{key} is null"
    ranges = [
        (_first_key(first, buckets.width), _first_key(last + 1, buckets.width) - 1) for first, last in _runs(numbers)
    ]
    for start in range(0, len(ranges), _RANGES_PER_QUERY):
        batch = ranges[start : start + _RANGES_PER_QUERY]
        yield f"({' or '.join(f'{key} between {low} and {high}' for low, high in batch)})"


def _runs(numbers: Sequence[int]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1] = (runs[-1][0], number)
        else:
            runs.append((number, number))
    return runs
