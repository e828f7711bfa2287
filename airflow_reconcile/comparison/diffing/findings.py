"""The differences that were found: their counts, and their keys and cells as evidence."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

from airflow_reconcile.comparison.diffing import evidence
from airflow_reconcile.comparison.diffing.ledger import Ledger, extended
from airflow_reconcile.comparison.diffing.summing import Summer
from airflow_reconcile.comparison.diffing.table import COPIES, DIFFERS, DIGEST, KEY, KIND, OF_THE_ROW, VALUE
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.lazy import pa
from airflow_reconcile.model.amounts import Amounts
from airflow_reconcile.model.causes import Cause, Spread
from airflow_reconcile.model.history import bulk
from airflow_reconcile.model.results import Choice, Counts, Difference, Differences, Mismatch

Known = Callable[[], str]  # gives a workspace table of keys
_BATCH, _BULK_PART = 8_000, 100_000
_BRIEF = f"{KEY}, {KIND}, {COPIES}, columns, causes, gist"
_SHAPE = f"concat_ws('{bulk.BETWEEN_FIELDS}', {KIND}, columns, {COPIES}, coalesce(causes, ''))"
_BUT_FOR_CELLS = ", ".join("null" if name == "cells" else name for name in Difference._fields)


def key_order(scanner: Scanner, first: str, whole: str) -> str:
    return f"order by try_cast({first} as double), {first}" + f", {whole}" * (len(scanner.layout.keys) > 1)


class Diff:
    """Takes in the parts of the diff's `table`, in key order. Only the first few are kept whole, for their cells.

    Wherever they lie, the first rows of each kind and of each differing column are listed too, as its samples.
    """

    def __init__(
        self,
        scanner: Scanner,
        rows: tuple[int, int] | None = None,
        complete: bool = True,
        known: Known | None = None,
        for_causes: bool = False,
        keeps: int = 0,
    ) -> None:
        """Of mass damage it `keeps` so many keys, and lists only the first. With none, it lists `issue_limit`."""
        self.scanner, self.complete, self.known, self._keeps = scanner, complete, known, keeps
        self._rows, self._for_causes = rows or (0, 0), for_causes
        self.start_over()

    def start_over(self) -> None:
        self.ledger = Ledger(self.scanner.workspace) if self._for_causes else None
        self.summer = Summer(self.scanner, wanted=self._for_causes)
        self.counts = Counts(source_rows=self._rows[0], target_rows=self._rows[1])
        self.column_counts: dict[str, int] = {}
        self.keys = 0
        self.unread = 0  # rows of which only the number is known
        self.counted: str | None = None  # those that are kept though not listed, with the fields of `_BRIEF`
        self.accounted = False  # it has been shown to hold all that made the proof's mismatch
        self.unfound: list[str] = []  # tables of the keys that were asked for, and that neither side gave
        self.imbalance: int | None = None  # of a keyless table: its differences' hashes, added up
        self.table: str | None = None  # each listed difference but for its cells, numbered in `n` from 1
        self.too_new: str | None = None  # as in Keys
        self.causes: tuple[Cause, ...] = ()  # these three are set by the `causes` package
        self.marks: dict[int, str] = {}  # as in `Explanation`
        self.spread: Spread | None = None
        self._with_cells: list[str] = []
        self._listed = Counter[str]()  # by sort, without the rows that were only counted
        self._samples: set[str] = set()  # keys
        self.samples_to_read: set[str] = set()  # those from tables without cells
        self.read_samples: list[str] = []  # parts, as `table` describes them
        self._kept_characters = 0

    @property
    def limit(self) -> int:
        """On the keys that are listed."""
        mapping = self.scanner.mapping
        is_mass = self._keeps and max(self.keys, self.scanner.facts.suspects) > bulk.MASS
        return min(mapping.issue_limit, max(mapping.diff_limit, bulk.LISTED_OF_A_MASS) if is_mass else sys.maxsize)

    @property
    def _evidence_rows(self) -> int:
        mapping = self.scanner.mapping
        return min(mapping.diff_limit, mapping.issue_limit) if mapping.evidence == "values" else 0

    @property
    def sample_size(self) -> int:
        """Together, the samples fit in `diff_limit`, if that has room for a row of each."""
        limit = min(self.scanner.mapping.diff_limit, self.scanner.mapping.issue_limit)
        return limit and max(limit // (len(self.scanner.layout.values) + 2), 1)

    @property
    def wants_cells(self) -> bool:
        return self.keys < self._evidence_rows

    def wants_cells_of(self, kinds: Iterable[Mismatch]) -> bool:
        """For rows of these kinds that cannot be read again."""
        scarce = any(self.counts.by_kind[kind] < self.sample_size for kind in kinds)
        return bool(self.ledger) or self.wants_cells or (scarce and self._evidence_rows > 0)

    @property
    def changed_choices(self) -> tuple[Choice, ...]:
        """Where it took another way than the run's plan foresaw."""
        earlier = self.scanner.facts.earlier
        foreseen = {(each.name, each.value) for each in earlier.choices} if earlier else set()
        return tuple(each for each in self.scanner.plan.choices if (each.name, each.value) not in foreseen)

    @property
    def amounts(self) -> Amounts:
        return self.summer.amounts(self.counts, self.complete)

    @property
    def keys_truncated(self) -> bool:
        return self.keys > self.limit

    @property
    def evidence_truncated(self) -> bool:
        return self.scanner.mapping.evidence == "values" and self.keys > self._evidence_rows

    def count(self, joined: str) -> None:
        """Rows that are not listed."""
        has_room, first = self.keys < self._keeps, self.keys
        cells = self._count(joined)
        if has_room and self.keys > first:
            select = f"select {KEY}, {KIND}, {COPIES}, {self._summary(cells)} from {joined}"
            self.counted = extended(self.scanner.workspace, self.counted, select)

    def count_unread(self, kind: Mismatch, rows: int) -> None:
        self.keys, self.unread = self.keys + rows, self.unread + rows
        self.counts = self.counts.plus(Counts.model_validate({kind: rows}))

    def _count(self, joined: str) -> list[int]:
        """Returns the differing cells of each pair."""
        workspace, pairs = self.scanner.workspace, self.scanner.layout.pairs
        sums = [f"coalesce(sum({COPIES}) filter ({KIND} = '{kind}'), 0)" for kind in Mismatch]
        sums += [f"coalesce(count_if({DIFFERS[place]}), 0)" for place in range(len(pairs))]
        [(keys, in_source, in_target, changed, *cells)] = workspace.rows(
            f"select count(*), {', '.join(sums)} from {joined}"
        )
        self.keys += keys
        self.counts = self.counts.plus(
            Counts(
                missing_in_target=in_source, missing_in_source=in_target, changed_rows=changed, changed_cells=sum(cells)
            )
        )
        by_name = Counter({pair.name: count for pair, count in zip(pairs, cells, strict=True)})
        self.column_counts = dict(Counter(self.column_counts) + by_name)
        if self.ledger:
            self.ledger.add(joined, keys > changed, cells)
        self.summer.add_changed(joined, cells)
        return cells

    def add(self, joined: str, has_cells: bool = False) -> bool:
        """Returns whether it still needs the table. One that it asked for while it `wants_cells` has them."""
        needed, first, counts = self.wants_cells, self.keys, self.counts
        before = self._counts_by_sort()
        cells = self._count(joined)
        if self.keys == first:
            return False
        self.summer.add_lone(joined, counts, self.counts)
        added = self._counts_by_sort() - before
        if self.keys > self._evidence_rows:
            samples = self._sample(joined, added)
            self._samples |= samples
            needed = needed or (has_cells and bool(samples))
            self.samples_to_read |= set() if needed or not self._evidence_rows else samples
        self._listed += added
        self._list(joined, first, cells)
        self._with_cells += [joined] * needed
        return needed

    def _list(self, joined: str, first: int, cells: Sequence[int]) -> None:
        number, fields = f"{first} + row_number() over ({self._key_order}) as n", ", ".join(map(str, OF_THE_ROW))
        select = f"select {number}, {fields}, {self._summary(cells)} from {joined}"
        self.table = extended(self.scanner.workspace, self.table, select)

    def add_samples(self, keys: Iterable[str], parts: Sequence[str], only_counted: str | None = None) -> None:
        """Lists these too, with their cells from `parts`. `only_counted` has the rows of those not yet in `table`."""
        self._samples.update(keys)
        self.read_samples += parts
        if only_counted:
            self._list(
                only_counted, self.keys, [self.column_counts.get(each.name, 0) for each in self.scanner.layout.pairs]
            )

    @property
    def _key_order(self) -> str:
        return key_order(self.scanner, f"{KEY} ->> 0", str(KEY))

    def _counts_by_sort(self) -> Counter[str]:
        """By the condition that picks such rows."""
        kinds = Mismatch.MISSING_IN_TARGET, Mismatch.MISSING_IN_SOURCE
        columns = enumerate(self.column_counts.get(pair.name, 0) for pair in self.scanner.layout.pairs)
        one_sided = {f"{KIND} = '{kind}'": self.counts.by_kind[kind] for kind in kinds}
        return Counter(one_sided | {str(DIFFERS[place]): count for place, count in columns})

    def _sample(self, joined: str, sorts: Iterable[str]) -> set[str]:
        room = Counter(dict.fromkeys(sorts, self.sample_size)) - self._listed
        selects = (f"select {KEY} from {joined} where {sort} {self._key_order} limit {n}" for sort, n in room.items())
        return {key for select in selects for (key,) in self.scanner.workspace.rows(select)}

    def _summary(self, cells: Sequence[int]) -> str:
        """The fields `columns`, `causes` and `gist`. Should DuckDB change its hash, a gist only fails to match."""
        literal, pairs = self.scanner.local("source").literal, self.scanner.layout.pairs
        texts = [
            f"case when {DIFFERS[at]} then concat({literal(pair.name)}, ' ', "
            f"strlen({VALUE['source'][at]}), ' ', {VALUE['source'][at]}, '=' || {VALUE['target'][at]}, chr(0)) end"
            for at, pair in enumerate(pairs)
            if cells[at]
        ]
        digest = f"cast(hash(concat({', '.join(texts)})) >> 1 as bigint)" if texts else "null"
        sides = f"when '{Mismatch.MISSING_IN_TARGET}' then {COPIES} when '{Mismatch.MISSING_IN_SOURCE}' then -{COPIES}"
        return (
            f"{self._names(cells)} as columns, null::varchar as causes, case {KIND} {sides} else {digest} end as gist"
        )

    def _names(self, cells: Sequence[int]) -> str:
        literal = self.scanner.local("source").literal
        names = [
            f"case when {DIFFERS[place]} then {literal(json.dumps(pair.name, ensure_ascii=False))} end"
            for place, pair in enumerate(self.scanner.layout.pairs)
            if cells[place]
        ]
        return f"'[' || concat_ws(',', {', '.join(names)}) || ']'" if names else "'[]'"

    def batches(self, size: int = _BATCH) -> Iterator[Differences]:
        """In key order: the first `limit`, and then the samples and the known ones.

        The first `diff_limit` have their cells, as do the samples.
        """
        workspace, limit = self.scanner.workspace, self.limit
        select, last = f"select {_BUT_FOR_CELLS} from {self.table}", min(self.keys, limit) if self.table else 0
        samples = [workspace.list_texts(self._samples)] if self._samples else []
        of_samples = dict(self._sample_cells(samples[0])) if samples and self._evidence_rows else {}
        first_cells = (text for _, text in self._cells(f"n <= {self._evidence_rows}", self._with_cells))
        cells = chain(first_cells, repeat(None))

        def with_cells(listed: Iterable[Sequence[Any]]) -> Differences:
            rows = Differences.of(listed)
            texts = list(islice(cells, len(rows)))
            if of_samples:
                texts = [text or of_samples.get(key) for text, key in zip(texts, rows.fields["key"], strict=True)]
            return Differences(rows.fields | {"cells": texts})

        for start in range(0, last, size):
            yield with_cells(
                workspace.rows(f"{select} where n > {start} and n <= {min(start + size, last)} order by n")
            )
        if self.keys_truncated and self.table:
            later = f"{select} where n > {limit} and {self._is_wanted(samples)} order by n"
            yield from map(with_cells, workspace.chunks(later, size))

    def _is_wanted(self, samples: Sequence[str]) -> str:
        tables = [*samples, *([self.known()] if self.known else [])]
        return f"({' or '.join([f'{KEY} in (select r0 from {table})' for table in tables] or ['false'])})"

    def has_all_known(self) -> bool:
        absent = self.known and f"from {self.known()} where r0 not in ({self.all_keys})"
        return not (absent and self.scanner.workspace.rows(f"{absent} limit 1"))

    @property
    def all_keys(self) -> str:
        """A query for those that are kept."""
        selects = [f"select {KEY} from {table}" for table in (self.table, self.counted) if table]
        return " union all ".join(selects) or "select '' limit 0"

    def in_bulk(self, listed: int) -> Iterator[pa.RecordBatch]:
        """The `key`, `shape` and `gist` of the kept rows that are not among the `listed` ones that `batches` gave."""
        if not (self.keys_truncated and self.table and self._keeps > listed):
            return
        workspace = self.scanner.workspace
        unwanted = f"not {self._is_wanted([workspace.list_texts(self._samples)])}"
        selects = [f"select {_BRIEF} from {self.table} where n > {self.limit} and {unwanted}"]
        selects += [f"select {_BRIEF} from {self.counted} anti join {self.table} using ({KEY})"] * bool(self.counted)
        rows = f"select {KEY}, {_SHAPE} as shape, gist from ({' union all '.join(selects)})"
        yield from workspace.batches(f"{rows} limit {self._keeps - listed}", _BULK_PART)

    def still_differing(self, earlier: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
        """Of the parts that another diff gave `in_bulk`, which are read at once. Each row is as it is now."""
        workspace = self.scanner.workspace
        kept = [f"select {KEY}, {_SHAPE} as shape, gist from {each}" for each in (self.table, self.counted) if each]
        if not kept:
            return iter(())
        table = workspace.keep(f"select '' as {KEY}, '' as shape, 0::bigint as gist limit 0")
        for part in earlier:
            workspace.append(table, *part.to_batches())
        shape = "case when was.gist = now.gist then was.shape else now.shape end as shape"  # which has its causes
        rows = f"{table} was join ({' union all '.join(kept)}) now using ({KEY})"
        return workspace.batches(f"select {KEY}, {shape}, now.gist from {rows}", _BULK_PART)

    def too_new_keys(self) -> Iterator[str]:
        """Shuffled, so that a caller who keeps only some does not always drop the same ones."""
        if self.too_new:
            for chunk in self.scanner.workspace.chunks(f"select r0 from {self.too_new} order by random()", _BATCH):
                yield from (key for (key,) in chunk)

    def unfound_keys(self) -> set[str]:
        return {key for table in self.unfound for (key,) in self.scanner.workspace.rows(f"select r0 from {table}")}

    def _sample_cells(self, samples: str) -> Iterator[tuple[str, str]]:
        tables = list(dict.fromkeys(self._with_cells + self.read_samples))
        return self._cells(f"n > {self._evidence_rows} and {KEY} in (select r0 from {samples})", tables)

    def _cells(self, condition: str, tables: Sequence[str]) -> Iterator[tuple[str, str]]:
        """The key and cells of those listed rows. One that was read again has none if it had changed by then."""
        pairs, one_sided = self.scanner.layout.pairs, self.counts.differing_rows > self.counts.changed_rows
        shown = {place: pair for place, pair in enumerate(pairs) if one_sided or pair.name in self.column_counts}
        cells = ", ".join(f"{VALUE['source'][at]}, {VALUE['target'][at]}, {DIFFERS[at]}" for at in shown)
        shown_pairs, wanted = list(shown.values()), f"from {self.table} where {condition}"
        same = " and ".join(f"listed.{digest} is not distinct from part.{digest}" for digest in DIGEST.values())
        for joined in tables:
            rows = f"({wanted}) listed join {joined} part using ({KEY}) where {same}"
            select = f"select {KEY}, part.{KIND}, {cells} from {rows} order by n"
            for key, kind, *values in chain.from_iterable(self.scanner.workspace.chunks(select, 500)):
                roomy = self._kept_characters < evidence.ROOM_FOR_WHOLE
                text = evidence.cells(shown_pairs, kind, values, evidence.LONGEST_WHOLE if roomy else evidence.EXCERPT)
                self._kept_characters += len(text)
                yield key, text
