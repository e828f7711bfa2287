"""Reads the rows that causes are held against: those that differ, a fair sample of all, and those of a condition.

Each reading is a workspace relation with a row's `key` as the diff names it, its `copies`, and the text of each cell
that was asked for in c0, c1, ..., by its pair's place.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from airflow_reconcile.comparison.diffing import by_keys, join, own_texts
from airflow_reconcile.comparison.diffing.ledger import Ledger
from airflow_reconcile.comparison.diffing.table import COPIES, KEY, VALUE
from airflow_reconcile.comparison.reading import buckets, lookup
from airflow_reconcile.comparison.reading.local_sql import BriefSql
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.model.results import Buckets, Role, Window
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Column, CommonType, Kind
from airflow_reconcile.workspace.database import Workspace

_SAMPLED_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 40_000, 500, 2000
_SMALL_TABLE = 100_000
_FLAG = Cell(Column("flag", "integer", Kind.INTEGER), "", CommonType.NUMBER, Kind.INTEGER)


def some(relation: str, rows: int) -> str:
    """A fair sample, and the same one each time."""
    return f"(from {relation} order by hash(key) limit {rows})"


@dataclass
class Reader:
    scanner: Scanner
    ledger: Ledger
    rows: dict[Role, int]  # in the window
    window: Window | None
    buckets: Buckets
    samples: dict[Role, str] = field(default_factory=dict)

    @property
    def workspace(self) -> Workspace:
        return self.scanner.workspace

    @property
    def places(self) -> range:
        return range(len(self.scanner.layout.pairs))

    @cached_property
    def useful(self) -> list[int]:
        """The places that are read by default. A document or a blob that agrees says nothing, and may be large."""
        layout, bulky = self.scanner.layout, (CommonType.JSON, CommonType.BINARY)
        skipped = [
            at for at in self.places[len(layout.keys) :] if layout.keys and layout.pairs[at].common_type in bulky
        ]
        return [at for at in self.places if at not in skipped or at in self.ledger.cells]

    @property
    def sample_size(self) -> int:
        return min(max(_SAMPLED_CELLS // len(self.places), _FEWEST_SAMPLED), _MOST_SAMPLED)

    def count(self, relation: str) -> int:
        return int(self.workspace.value(f"select coalesce(sum(copies), 0) from {relation}"))

    def as_cell(self, role: Role, place: int, own_text: str) -> Cell:
        return own_texts.as_cell(self.scanner, role, place, own_text)

    def text(self, role: Role, place: int, own_text: str) -> str:
        """As rules and conditions read a cell: in UTC, and rid of a file's own notation."""
        return own_texts.standard(self.scanner, role, place, own_text)

    def at_hand(self, role: Role, keys: str, places: Sequence[int]) -> str | None:
        """Rows that differ, if the diff has kept them whole."""
        if not self.ledger.whole:
            return None
        cells = "".join(f", {self.text(role, place, str(VALUE[role][place]))} as c{place}" for place in places)
        parts = " union all ".join(f"from {part}" for part in self.ledger.whole)
        return f"(select {KEY}, {COPIES}{cells} from ({parts}) where {KEY} in (select key from {keys}))"

    def differing(self, role: Role, keys: str, places: Sequence[int] | None = None) -> str:
        """Of a relation of keys that differ."""
        found = self.at_hand(role, keys, self.useful if places is None else places)
        return self.workspace.keep(f"from {found}") if found else self.by_key(role, keys, places)

    def by_key(self, role: Role, keys: str, places: Sequence[int] | None = None) -> str:
        asked = by_keys.keys_in(self.scanner, f"(select key as r0 from {keys})")
        scanner, places = by_keys.planned_for(self.scanner, asked), self.useful if places is None else places
        side = scanner.facts.side(role)
        scan = lookup.rows_of(scanner, side, asked, self._values(role, places))
        return self._kept(scan, places)

    def sample(self, role: Role) -> str:
        if role not in self.samples:
            scan = self.scanner.scan(self.scanner.facts.side(role), self.window)
            values = tuple(scan.cells[at] for at in self.useful if at >= len(scan.keys))
            scan = replace(scan.where(self._sampling(scan)), values=values)
            self.samples[role] = self.settled(self._kept(self._local(scan), self.useful))
        return self.samples[role]

    def meeting(self, role: Role, conditions: Sequence[str], places: Sequence[int]) -> str:
        """The rows that meet any, in one scan. f0, f1, ... say which. Without a key, the rows are whole."""
        places = places if self.scanner.layout.keys else self.places
        flags = [replace(_FLAG, sql=f"case when {each} then 1 else 0 end") for each in conditions]
        scan = self.scanner.in_database(self.scanner.facts.side(role), self.window)
        scan = replace(scan, values=(*self._values(role, places), *flags))
        any_of = f"({' or '.join(f'({each})' for each in conditions)})"
        return self._kept(self._local(self.scanner.open(scan.where(any_of))), places, len(flags))

    def settled(self, rows: str) -> str:
        """Without those that have come to differ since the diff: a row that is on its way refutes nothing."""
        if not self._can_settle:
            return rows
        known = " union all ".join(
            f"select key from {each}" for each in [self.ledger.lone, *self.ledger.cells.values()] if each
        )
        asked = by_keys.keys_in(self.scanner, f"(select key as r0 from {rows} where key not in ({known}))")
        if not asked.count:
            return rows
        differing = by_keys.join_keys(by_keys.planned_for(self.scanner, asked), asked, with_cells=False).table
        return self.workspace.keep(f"from {rows} anti join {differing} using (key)")

    @cached_property
    def _can_settle(self) -> bool:
        scanner = self.scanner
        cheap = all(side.finds_keys_cheaply for side in scanner.plan.sides) or self.rows["source"] <= _SMALL_TABLE
        return bool(scanner.mapping.expects_lag and scanner.layout.keys and cheap)

    def _sampling(self, scan: Scan) -> str | None:
        """By the key or the row, not by chance, so that a run can be repeated."""
        rows, dialect, side = self.rows[scan.role], scan.dialect, self.scanner.facts.side(scan.role)
        if rows <= 2 * self.sample_size:
            return None
        step = buckets.prime_from(rows // self.sample_size)
        cells = scan.keys or (scan.values if self.buckets.column is None else [scan.values[self.buckets.column]])
        if scan.is_local:
            return f"hash({', '.join(cell.sql for cell in cells)}) % {step} = 0"
        if [key.kind for key in scan.keys] != [Kind.INTEGER]:
            digest = dialect.native_hash(cells) if side.can.native_family else scan.hash_of(cells)
            return f"{dialect.remainder(digest, step)} = 0"
        low, high = buckets.key_span(self.buckets)
        if self.buckets.are_ranges and side.has_key_index and high - low < min(20 * rows, side.can.max_lookup * step):
            keys = random.Random(0).sample(range(low, high + 1), (high - low) // step)
            return dialect.among_integers(scan.keys[0].sql, ", ".join(map(str, sorted(keys))))
        # Through a large prime first, or the sample would keep step with whatever repeats along the key.
        mixed = dialect.remainder(f"({dialect.remainder(scan.keys[0].sql, 2147483659)} * 3474701543)", 2147483693)
        return f"{dialect.remainder(mixed, step)} = 0"

    def _values(self, role: Role, places: Sequence[int]) -> list[Cell]:
        layout = self.scanner.layout
        return [layout.pairs[place].cell(role) for place in places if place >= len(layout.keys)]

    def _local(self, scan: Scan) -> Scan:
        return scan if scan.is_local else self.scanner.copy(scan)

    def _kept(self, scan: Scan, places: Sequence[int], flags: int = 0) -> str:
        role, keys = scan.role, len(scan.keys)
        brief = BriefSql(self.workspace, self.scanner.session(role).delocalize)
        is_whole = len(scan.cells) - flags == len(self.places)  # a lookup may give more than it was asked for
        held = self.places if is_whole else [*range(keys), *(place for place in places if place >= keys)]
        cells = dict(zip(held, scan.cells, strict=False))
        columns = [f"{join.key_of(self.scanner, scan)} as key"]
        columns += [f"{self.text(role, place, brief.own_text(cells[place]))} as c{place}" for place in places]
        columns += [f"{brief.own_text(cell)} = '1' as f{at}" for at, cell in enumerate(scan.cells[len(held) :])]
        rows = f"select {', '.join(columns)}{scan.tail}"
        if keys:
            return self.workspace.keep(f"select *, 1 as copies from ({rows})")
        return self.workspace.keep(
            f"select key, any_value(columns(* exclude key)), count(*) as copies from ({rows}) group by key"
        )
