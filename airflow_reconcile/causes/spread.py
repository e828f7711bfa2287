"""Where each cause's rows lie along the key, or else along the watermark."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from airflow_reconcile.causes.reading import Reader
from airflow_reconcile.comparison.columns.layout import Pair
from airflow_reconcile.comparison.diffing.findings import Diff
from airflow_reconcile.comparison.diffing.table import WATERMARK
from airflow_reconcile.comparison.reading import buckets
from airflow_reconcile.model.causes import Spread
from airflow_reconcile.values.types import CommonType, Kind

_BINS, _MASS = 40, 10**6
_NUMBER, _SECONDS = "try_cast(text as double)", "epoch(try_cast(text as timestamp))"
_EARLIEST, _LATEST = -62_135_510_400, 253_402_214_400  # what a datetime holds


def of(diff: Diff, reader: Reader, rows: str, signatures: Mapping[int, str]) -> Spread | None:
    """`rows` has a `key`, `copies` and the number of a `cause`."""
    layout, workspace = diff.scanner.layout, reader.workspace
    for pair, placed in _axes(diff, rows):
        place = next((at for at, each in enumerate(layout.pairs) if each.name == pair.name), None)
        sampled = [f"select c{place} as text from {each}" for each in reader.samples.values() if place is not None]
        texts = " union all ".join([f"select text from {placed}", *sampled])
        for position in [_NUMBER] * (pair.common_type in (CommonType.NUMBER, CommonType.TEXT)) + [_SECONDS]:
            extent = f"select min(x), max(x), count(x) / count(*) from (select {position} as x from ({texts}))"
            [(low, high, share)] = _planned_extent(diff, reader, pair) or workspace.rows(extent)
            is_time = position == _SECONDS
            if not (share > 0.9 and -1e300 < low < high < 1e300) or (is_time and not _EARLIEST < low < high < _LATEST):
                continue
            is_whole = not (is_time or low % 1 or high % 1)
            width = (high - low) // _BINS + 1 if is_whole else (high - low) / _BINS
            bins = int((high - low) // width) + 1 if is_whole else _BINS
            counts = {signature: [0] * bins for signature in signatures.values()}
            step = f"floor(({position} - {low:.17e}) / {width:.17e})"
            for cause, at, count in workspace.rows(f"select cause, {step}, sum(copies) from {placed} group by all"):
                if at is not None:
                    counts[signatures[cause]][min(max(int(at), 0), bins - 1)] += count
            edges = [_edge(min(low + width * at, high), is_time) for at in range(bins + 1)]
            return Spread.model_validate(
                {
                    "column": pair.name,
                    "is_key": pair.name in [key.name for key in layout.keys],
                    "edges": edges,
                    "rows": counts,
                }
            )
    return None


def _planned_extent(diff: Diff, reader: Reader, pair: Pair) -> list[tuple[int, int, int]]:
    """Spares a look at every key of a mass."""
    layout, is_known = diff.scanner.layout, reader.buckets.are_ranges and reader.window is None
    is_integer_key = layout.keys and pair is layout.keys[0] and pair.source.kind is pair.target.kind is Kind.INTEGER
    low, high = buckets.key_span(reader.buckets)
    low = low if reader.buckets.low else 0  # that bucket reaches both ways
    return [(low, high, 1)] if is_known and is_integer_key and diff.keys > _MASS else []


def _axes(diff: Diff, rows: str) -> Iterator[tuple[Pair, str]]:
    """A column, and the rows with its value as `text`. Only the listed rows have their watermarks."""
    layout, keeps_values = diff.scanner.layout, diff.scanner.mapping.evidence == "values"
    if layout.keys:
        yield layout.keys[0], f"(select *, split_part(key, '\"', 2) as text from {rows})"
    if layout.watermark and keeps_values and not (layout.watermark.masked or diff.keys_truncated):
        marked = f"(select key, coalesce({', '.join(map(str, WATERMARK.values()))}) as text from {diff.table})"
        yield layout.watermark, f"(from {rows} join {marked} using (key))"


def _edge(value: float, is_time: bool) -> str:
    if is_time:
        return str(datetime(1970, 1, 1) + timedelta(seconds=round(value)))
    return f"{value:.0f}" if value % 1 == 0 else f"{value:.6g}"
