"""The differences that were found: their counts, and their keys and cells as evidence."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from airflow_reconcile.comparison import evidence
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.model.results import Counts, Difference, Mismatch, make_all

_BATCH = 8_000
_FIELDS = "key, kind, source_digest, target_digest, source_watermark, target_watermark"
_PLAIN = f"{_FIELDS}, columns, null, copies, imbalance"


def key_order(first: str, whole: str) -> str:
    return f"order by try_cast({first} as double) nulls last, {whole}"


class Diff:
    """Takes in the tables that `join` makes, in key order. Only the first few are kept whole, for their cells."""

    def __init__(self, sides: Sides, rows: tuple[int, int] = (0, 0), complete: bool = True) -> None:
        self.sides, self.complete = sides, complete
        self.counts = Counts(source_rows=rows[0], target_rows=rows[1])
        self.column_counts: dict[str, int] = {}
        self.keys = 0
        self.table: str | None = None  # each difference but for its cells, numbered in `n` from 1
        self._with_cells: list[str] = []

    @property
    def _evidence_rows(self) -> int:
        mapping = self.sides.mapping
        return min(mapping.diff_limit, mapping.issue_limit) if mapping.evidence == "values" else 0

    @property
    def wants_cells(self) -> bool:
        return self.keys < self._evidence_rows

    @property
    def keys_truncated(self) -> bool:
        return self.keys > self.sides.mapping.issue_limit

    @property
    def evidence_truncated(self) -> bool:
        return self.sides.mapping.evidence == "values" and self.keys > self._evidence_rows

    def add(self, joined: str) -> bool:
        """Returns whether it still needs the table."""
        needed, first = self.wants_cells, self.keys
        workspace, pairs = self.sides.workspace, self.sides.layout.pairs
        sums = [f"coalesce(sum(copies) filter (kind = '{kind}'), 0)" for kind in Mismatch]
        sums += [f"coalesce(count_if(differs{place}), 0)" for place in range(len(pairs))]
        [(keys, in_source, in_target, changed, *cells)] = workspace.rows(
            f"select count(*), {', '.join(sums)} from {joined}"
        )
        if not keys:
            return False
        self.keys += keys
        self.counts = self.counts.plus(
            Counts(
                missing_in_target=in_source, missing_in_source=in_target, changed_rows=changed, changed_cells=sum(cells)
            )
        )
        by_name = Counter({pair.name: count for pair, count in zip(pairs, cells, strict=True)})
        self.column_counts = dict(Counter(self.column_counts) + by_name)
        number = f"{first} + row_number() over ({key_order('key ->> 0', 'key')}) as n"
        select = f"select {number}, {_FIELDS}, {self._names(cells)} as columns, copies, imbalance from {joined}"
        if self.table is None:
            self.table = workspace.keep(select)
        else:
            workspace.rows(f"insert into {self.table} {select}")
        self._with_cells += [joined] * needed
        return needed

    def _names(self, cells: Sequence[int]) -> str:
        literal = self.sides.source.local.literal
        names = [
            f"case when differs{place} then {literal(json.dumps(pair.name, ensure_ascii=False))} end"
            for place, pair in enumerate(self.sides.layout.pairs)
            if cells[place]
        ]
        return f"'[' || concat_ws(',', {', '.join(names)}) || ']'" if names else "'[]'"

    def batches(self) -> Iterator[list[Difference]]:
        """In key order, at most `issue_limit` in all, and the first `diff_limit` with their cells."""
        workspace, pairs = self.sides.workspace, self.sides.layout.pairs
        shown = [
            place for place, pair in enumerate(pairs) if self._has_one_sided_rows or pair.name in self.column_counts
        ]
        cells = ", ".join(f"source{place}, target{place}, differs{place}" for place in shown)
        shown_pairs = [pairs[place] for place in shown]
        for joined in self._with_cells:
            first = f"select n, {_PLAIN} from {self.table} where n <= {self._evidence_rows}"
            select = f"select listed.* exclude (n), {cells} from ({first}) listed join {joined} using (key) order by n"
            for chunk in workspace.chunks(select, 500):
                yield [
                    Difference._make((*row[:7], evidence.cells(shown_pairs, row[1], row[10:]), *row[8:10]))
                    for row in chunk
                ]
        last = min(self.keys, self.sides.mapping.issue_limit)
        for start in range(self._evidence_rows + 1, last + 1, _BATCH):
            yield from self._listed(f"n between {start} and {min(start + _BATCH - 1, last)} order by n")

    @property
    def _has_one_sided_rows(self) -> bool:
        return self.counts.differing_rows > self.counts.changed_rows

    def past_the_limit(self, keys: Iterable[str]) -> Iterator[list[Difference]]:
        """The differences on these keys that `batches` leaves out."""
        if self.keys_truncated:
            asked = self.sides.workspace.list_texts(keys)
            yield from self._listed(f"n > {self.sides.mapping.issue_limit} and key in (select r0 from {asked})")

    def _listed(self, rest: str) -> Iterator[list[Difference]]:
        for chunk in self.sides.workspace.chunks(f"select {_PLAIN} from {self.table} where {rest}", _BATCH):
            yield make_all(Difference, chunk)
