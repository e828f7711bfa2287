"""Runs scans of both sides as a plan says: in their databases, straight from the workspace, or on a copy there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, TypeVar

from airflow_reconcile.comparison import planner
from airflow_reconcile.comparison.columns.layout import Layout
from airflow_reconcile.comparison.facts import Facts
from airflow_reconcile.comparison.reading.local_sql import LocalSql
from airflow_reconcile.comparison.reading.relation import Relation
from airflow_reconcile.comparison.reading.scan import UNHASHABLE, Scan
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.comparison.threads import together
from airflow_reconcile.engines.session import Session
from airflow_reconcile.engines.statements import numbered
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.results import Path, Plan, Role, Window
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import AS_TEXT, MOMENTS, NUMBERS, Column, Kind, fetched_as_text
from airflow_reconcile.workspace.database import Workspace

T = TypeVar("T")
Field = tuple[Column, str]
_SHORT = NUMBERS | MOMENTS | {Kind.TIME, Kind.UUID}  # their texts are never empty, and hold no comma


@dataclass(frozen=True)
class Scanner:
    facts: Facts
    plan: Plan
    relations: Mapping[Role, Relation]
    workspace: Workspace
    stop: Callable[[], None]
    progress: Callable[[str, int, int | None], None]
    seen: dict[object, Any] = field(default_factory=dict)  # copies of rows, and facts about them, until `start_afresh`

    @property
    def mapping(self) -> TableMapping:
        return self.facts.mapping

    @property
    def layout(self) -> Layout:
        return self.facts.layout

    @property
    def source(self) -> Side:
        return self.facts.source

    @property
    def target(self) -> Side:
        return self.facts.target

    def replanned(self, **more: Any) -> Self:
        """The same connections and copies, under the plan that these further facts lead to."""
        facts = replace(self.facts, **more)
        return replace(self, facts=facts, plan=planner.plan(facts))

    def start_afresh(self, keep: str | None = None) -> None:
        self.seen.clear()
        self.workspace.clear(keep)

    def each(self, work: Callable[[Side], T]) -> tuple[T, T]:
        """Does the work on both sides at once."""
        source, target = together([partial(work, side) for side in self.facts.sides], self.stop)
        return source, target

    def session(self, role: Role) -> Session:
        return self.relations[role].session

    def local(self, role: Role) -> LocalSql:
        return LocalSql(self.workspace, self.session(role).delocalize)

    def stored_keys(self, side: Side) -> tuple[Cell, ...]:
        return side.plain_keys if self.plan.of(side.role).plain_keys else side.keys

    # Making scans.

    def in_database(self, side: Side, window: Window | None = None) -> Scan:
        """In the side's own SQL. Only a side that is read in place can run all of it; `open` suits any."""
        hashing: Any = "native" if self.plan.source_path is Path.NATIVE else self.plan.algorithm
        if self.plan.mirrored:
            hashing = self.facts.side(self.plan.mirrored).dialect.mirror
        cells = side.keys, side.values, side.watermark
        return Scan(
            side.role, side.dialect, self.relations[side.role].sql, *cells, hashing, side.filters, side.flags, window
        )

    def scan(self, side: Side, window: Window | None = None) -> Scan:
        return self.open(self.in_database(side, window))

    def open(self, scan: Scan) -> Scan:
        """The same rows, wherever the plan reads that side."""
        if self.plan.of(scan.role).in_place:
            return scan
        if self.session(scan.role).joins_locally(self.facts.side(scan.role).has_user_sql or bool(scan.predicates)):
            return replace(scan, dialect=self.local(scan.role), is_local=True)
        return self.copy(scan)

    def summary(self, side: Side) -> Scan:
        """For a count or an extreme watermark, which most databases can give without sending their rows."""
        scan = self.in_database(side)
        brief = replace(scan, keys=(), values=())
        if side.orders_watermark and (self.plan.of(side.role).encodes or not side.flags):
            return brief
        for identity in [each for each in list(self.seen) if isinstance(each, tuple) and each[0] == side.role]:
            del self.seen[identity]  # an old copy would give an old answer
        return self.open(brief if brief.all_cells else scan)

    def copy(self, scan: Scan, lookups: Sequence[str] | None = None, hashed: Sequence[Cell] = ()) -> Scan:
        """The rows, in the workspace. Each lookup is one query's predicate, and no row may match two.

        If the side is read in place, the copy also holds its database's hash of the `hashed` cells.
        """
        role, orders = scan.role, self.facts.side(scan.role).orders_watermark
        fields = tuple(dict.fromkeys((cell.column, cell.sql) for cell in scan.all_cells))
        hashes = (scan.hash_of(hashed),) if hashed and self.plan.of(role).in_place else ()
        pushed = replace(scan, flags=(), window=scan.window if orders else None)
        if lookups is not None:
            table, columns = self._load(fields, hashes, [pushed.where(lookup) for lookup in lookups], True)
        else:
            identity = role, scan.relation, fields, hashes, pushed.conditions, self.plan.of(role).encodes
            table, columns = self.seen[identity] = self.seen.get(identity) or self._load(fields, hashes, [pushed])
        held = {field: (column, f"r{place}") for place, (field, column) in enumerate(zip(fields, columns, strict=True))}

        def moved(cell: Cell) -> Cell:
            column, sql = held[cell.column, cell.sql]
            return replace(cell, column=column, sql=sql)

        return replace(
            scan.moved(table, moved),
            dialect=self.local(role),
            is_local=True,
            hashing=self.plan.algorithm if self.plan.of(role).in_place else scan.hashing,
            held_hash=f"r{len(fields)}" if hashes else None,
            flags=tuple(flag._replace(cell=moved(flag.cell)) for flag in scan.flags),
            window=None if orders else scan.window,
        )

    def picked(self, scan: Scan) -> Scan:
        """A local scan's rows in a table of their own, since each later query would read the whole side again."""
        return scan.held_in(lambda columns: self.workspace.keep(scan.select(columns)))

    def _load(
        self, fields: Sequence[Field], hashes: Sequence[str], parts: Sequence[Scan], are_bounded: bool = False
    ) -> tuple[str, tuple[Column, ...]]:
        role, dialect = parts[0].role, parts[0].dialect
        if not self.plan.of(role).encodes:
            (table, columns), *others = (
                self.session(role).load(fields, part.relation, part.conditions) for part in parts
            )
            for other, _ in others:
                self.workspace.rows(f"insert into {table} from {other}")
                self.workspace.drop(other)
            return table, self.local(role).narrowed(table, columns)
        as_bytes = dialect.capabilities.sends_bytes
        columns = tuple(c if c.kind is Kind.BINARY and as_bytes else fetched_as_text(c) for c, _ in fields)
        types = ["varchar" if AS_TEXT in column.traits else "blob" for column in columns]
        texts = [sql if kind == "blob" else dialect.text(c, sql) for kind, (c, sql) in zip(types, fields, strict=True)]
        table = self.workspace.new_table(types := types + ["bigint"] * len(hashes))
        are_short = are_bounded and all(column.kind in _SHORT and not column.logical for column, _ in fields)
        fetch = self.session(role).fetch_short if are_short else self.session(role).fetch
        for part in parts:
            fetch(part.select(numbered([*texts, *hashes])), types, table)
        return table, columns

    # Running them.

    def rows(self, scan: Scan, sql: str) -> list[tuple[Any, ...]]:
        """Of a statement that was made from the scan."""
        return (self.workspace if scan.is_local else self.session(scan.role)).rows(sql)

    def count(self, scan: Scan) -> int:
        return int(self.rows(scan, scan.select(["count(*)"]))[0][0])

    def is_empty(self, scan: Scan) -> bool:
        return not self.rows(scan, scan.select({"one": "1"}, limit=1))

    def total(self, scan: Scan) -> int:
        """Of the rows' hashes."""
        return int(self.rows(scan, scan.select([scan.dialect.total(scan.row_hash)]))[0][0] or 0)

    def extent(self, scan: Scan, rows: int | None = None) -> tuple[int, list[int]]:
        """The count, unless it is given, and the first and last integer key, in one pass."""
        columns = [str(rows or "count(*)"), f"min({scan.integer_key})", f"max({scan.integer_key})"]
        [(counted, *ends)] = self.rows(scan, scan.select(columns))
        return int(counted), [int(end) for end in ends if end is not None]

    def indexed_extent(self, scan: Scan) -> tuple[int, list[int]]:
        """Asked for apart, the first and last key need only the index."""
        parts = ("count(*)", f"min({scan.integer_key})", f"max({scan.integer_key})")
        [(counted, *ends)] = self.rows(scan, scan.dialect.select([f"({scan.select([part])})" for part in parts]))
        return int(counted), [int(end) for end in ends if end is not None]

    def append_hashed(self, scan: Scan, expressions: Sequence[str], types: Sequence[str], table: str) -> None:
        """As `append`, and then the row's hash."""
        if computed := scan.computed_hash:
            columns = [f"cast({sql} as {kind})" for sql, kind in zip(expressions, types, strict=True)]
            computed.append(self.workspace, columns, scan.tail, table, UNHASHABLE[scan.role])
        else:
            self.append(scan, [*expressions, scan.row_hash], [*types, "bigint"], table)

    def append(self, scan: Scan, expressions: Sequence[str], types: Sequence[str], table: str) -> None:
        """Adds these columns of each row to a workspace table."""
        select = scan.select(numbered(expressions))
        if scan.is_local:
            self.workspace.rows(f"insert into {table} {select}")
        else:
            self.session(scan.role).fetch(select, types, table)
