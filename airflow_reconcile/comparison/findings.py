"""The differences that were found: their counts, and their keys and cells as evidence."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from typing import Any, Self

from airflow_reconcile.comparison.layout import Pair
from airflow_reconcile.comparison.scan import Scan
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.engines.dialect import Cell
from airflow_reconcile.model.results import MASKED, Counts, Difference, Mismatch
from airflow_reconcile.model.schema import Kind

MAX_CELL = 2000  # characters of a value that are kept as evidence
_JSON = json.JSONEncoder(ensure_ascii=False)
_FIELDS = "key, kind, source_digest, target_digest, source_watermark, target_watermark"
_ORDER = "order by try_cast(key ->> 0 as double) nulls last, key"


@dataclass(frozen=True)
class Diff:
    sides: Sides
    table: str | None  # as `join` describes it
    counts: Counts
    column_counts: dict[str, int]
    keys: int
    complete: bool = True
    scans: tuple[Scan, Scan] | None = None  # the rows that a recheck joined

    @classmethod
    def of_nothing(cls, sides: Sides, rows: tuple[int, int]) -> Self:
        return cls(sides, None, Counts(source_rows=rows[0], target_rows=rows[1]), {}, 0)

    @classmethod
    def of(cls, sides: Sides, table: str, rows: tuple[int, int], complete: bool = True) -> Self:
        pairs = sides.layout.pairs
        sums = [f"coalesce(sum(copies) filter (kind = '{kind}'), 0)" for kind in Mismatch]
        sums += [f"coalesce(count_if(differs{place}), 0)" for place in range(len(pairs))]
        [(keys, in_source, in_target, changed, *cells)] = sides.workspace.rows(
            f"select count(*), {', '.join(sums)} from {table}"
        )
        counts = Counts(
            source_rows=rows[0],
            target_rows=rows[1],
            missing_in_target=in_source,
            missing_in_source=in_target,
            changed_rows=changed,
            changed_cells=sum(cells),
        )
        return cls(
            sides,
            table,
            counts,
            {pair.name: count for pair, count in zip(pairs, cells, strict=True) if count},
            keys,
            complete,
        )

    @property
    def keys_truncated(self) -> bool:
        return self.keys > self.sides.mapping.issue_limit

    @property
    def evidence_truncated(self) -> bool:
        return self.sides.mapping.evidence == "values" and self.keys > self._with_cells

    @property
    def _with_cells(self) -> int:
        mapping = self.sides.mapping
        return min(mapping.diff_limit, mapping.issue_limit, self.keys) if mapping.evidence == "values" else 0

    @property
    def _columns(self) -> str:
        literal = self.sides.source.local.literal
        names = [
            f"case when differs{place} then {literal(json.dumps(pair.name, ensure_ascii=False))} end"
            for place, pair in enumerate(self.sides.layout.pairs)
            if pair.name in self.column_counts
        ]
        return f"'[' || concat_ws(',', {', '.join(names)}) || ']'" if names else "'[]'"

    def past_the_limit(self, keys: Sequence[str]) -> Iterator[list[Difference]]:
        """The differences on these keys that `batches` leaves out."""
        if not (keys and self.keys_truncated):
            return
        import pyarrow as pa

        workspace = self.sides.workspace
        asked = workspace.new_table(["varchar"])
        workspace.append(asked, pa.record_batch({"key": pa.array(keys, pa.string())}))
        listed = f"select key from {self.table} {_ORDER} limit {self.sides.mapping.issue_limit}"
        wanted = f"key in (select r0 from {asked} except ({listed}))"
        select = f"select {_FIELDS}, {self._columns}, null, copies from {self.table} where {wanted}"
        for chunk in workspace.chunks(select, 20_000):
            yield list(map(Difference._make, chunk))

    def batches(self) -> Iterator[list[Difference]]:
        """In key order, at most `issue_limit` in all, and the first `diff_limit` with their cells."""
        if not self.keys:
            return
        workspace, pairs, columns, order = self.sides.workspace, self.sides.layout.pairs, self._columns, _ORDER
        if self._with_cells:
            cells = ", ".join(f"source{place}, target{place}, differs{place}" for place in range(len(pairs)))
            first = f"select rowid from {self.table} {order} limit {self._with_cells}"
            select = f"select {_FIELDS}, {columns}, copies, {cells} from {self.table} where rowid in ({first}) {order}"
            for chunk in workspace.chunks(select, 500):
                yield [Difference(*row[:7], _cells(pairs, row[1], row[8:]), row[7]) for row in chunk]  # type: ignore[call-arg]
        if rest := min(self.keys, self.sides.mapping.issue_limit) - self._with_cells:
            page = f"{order} limit {rest} offset {self._with_cells}"
            select = f"select {_FIELDS}, {columns}, null, copies from {self.table} {page}"
            for chunk in workspace.chunks(select, 20_000):
                yield list(map(Difference._make, chunk))


def _cells(pairs: Sequence[Pair], kind: str, values: Sequence[Any]) -> str:
    cells = {}
    flags = values[2::3] if kind == Mismatch.CHANGED else repeat(True)
    for pair, ours, theirs in compress(zip(pairs, values[::3], values[1::3], strict=True), flags):
        if pair.masked:
            cells[pair.name] = [
                MASKED if kind != Mismatch.MISSING_IN_SOURCE else None,
                MASKED if kind != Mismatch.MISSING_IN_TARGET else None,
            ]
        else:
            cells[pair.name] = _excerpts(_shown(pair.source, ours), _shown(pair.target, theirs))
    return _JSON.encode(cells)


def _shown(cell: Cell, text: str | None) -> str | None:
    if text is not None and cell.kind is Kind.BOOLEAN:
        return {"0": "false", "1": "true"}.get(text, text)
    return f"{text}+00:00" if text and cell.kind is Kind.INSTANT and text[-1].isdigit() else text


def _excerpts(ours: str | None, theirs: str | None) -> list[str | None]:
    """Long values are cut down to the stretch in which they first differ."""
    if max(len(ours or ""), len(theirs or "")) <= MAX_CELL:
        return [ours, theirs]
    shared = len(os.path.commonprefix([ours or "", theirs or ""]))  # noqa: RUF071 (these are not paths)
    start = max(0, shared - MAX_CELL // 4)

    def excerpt(text: str) -> str:
        after = len(text) - start - MAX_CELL
        return (
            f"[{start:,} characters]\u2026" * (start > 0)
            + text[start : start + MAX_CELL]
            + f"\u2026[{after:,} characters]" * (after > 0)
        )

    return [None if text is None else excerpt(text) for text in (ours, theirs)]
