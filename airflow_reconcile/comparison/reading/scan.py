"""A query over one side, as data: which rows and cells, in which SQL, and how a row is hashed. A `Scanner` runs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

from airflow_reconcile.comparison.reading import scope
from airflow_reconcile.engines.dialect import Algorithm, Dialect
from airflow_reconcile.engines.mirror import Mirror
from airflow_reconcile.engines.pages import Pages
from airflow_reconcile.engines.statements import numbered
from airflow_reconcile.model.results import Role, Window
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Kind
from airflow_reconcile.workspace.computed import Computed

# In place of a NULL hash, which `sum` would skip. They differ, so such a row is always left to the diff.
UNHASHABLE: dict[Role, int] = {"source": 0x5A3C96E1D2B487F, "target": 0xC1F07B5924E6A3D}


@dataclass(frozen=True)
class Scan:
    role: Role
    dialect: Dialect
    relation: str
    keys: tuple[Cell, ...]
    values: tuple[Cell, ...]
    watermark: Cell | None
    hashing: Algorithm | Literal["native"] | Mirror
    predicates: tuple[str, ...] = ()
    flags: tuple[scope.Flag, ...] = ()
    window: Window | None = None
    outside: bool = False  # it has the rows that are not in the window
    is_local: bool = False  # the workspace runs it
    held_hash: str | None = None  # SQL for the row's hash, such as the column in which a copy keeps it

    @property
    def cells(self) -> tuple[Cell, ...]:
        return self.keys + self.values

    @property
    def all_cells(self) -> tuple[Cell, ...]:
        """Also those that only say which rows count."""
        return (*self.cells, *(flag.cell for flag in self.flags), *filter(None, [self.watermark]))

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        conditions = (*self.predicates, *(flag.condition(self.dialect) for flag in self.flags))
        if self.window is None or self.watermark is None:
            return conditions
        test = scope.outside_window if self.outside else scope.in_window
        return *conditions, test(self.dialect, self.watermark, self.window)

    def where(self, *predicates: str | None) -> Self:
        return replace(self, predicates=(*self.predicates, *filter(None, predicates)))

    def select(self, columns: Sequence[str] | Mapping[str, str], **clauses: Any) -> str:
        return self.dialect.select(columns, self.relation, self.conditions, **clauses)

    @property
    def tail(self) -> str:
        """For SQL that only the workspace runs."""
        return f" from {self.relation}" + (f" where {' and '.join(self.conditions)}" if self.conditions else "")

    @property
    def pages(self) -> Pages:
        assert self.dialect.pages, "the plan reads only such a side by its pages"
        return self.dialect.pages

    def moved(self, relation: str, move: Callable[[Cell], Cell]) -> Self:
        """The same rows, in a relation that holds no others."""
        keys, values = tuple(map(move, self.keys)), tuple(map(move, self.values))
        cells = replace(self, keys=keys, values=values, watermark=self.watermark and move(self.watermark))
        return replace(cells, relation=relation, predicates=(), flags=(), window=None)

    def held_in(self, make: Callable[[dict[str, str]], str]) -> Self:
        """The same rows, in the relation that `make` gives for these named columns."""
        held = numbered([*dict.fromkeys(cell.sql for cell in self.all_cells), *filter(None, [self.held_hash])])
        names = {sql: name for name, sql in held.items()}
        moved = self.moved(make(held), lambda cell: replace(cell, sql=names[cell.sql]))
        return replace(moved, held_hash=self.held_hash and names[self.held_hash])

    def hash_of(self, cells: Sequence[Cell]) -> str:
        if isinstance(self.hashing, Mirror):
            return self.dialect.mirrored_hash(self.hashing, cells)
        if self.hashing == "native":
            return self.dialect.native_hash(cells)
        return self.dialect.digest(self.dialect.encode(cells), self.hashing)

    @property
    def computed_hash(self) -> Computed | None:
        """The row's, where it is Python that computes it."""
        if not (self.is_local and isinstance(self.hashing, Mirror)) or self.held_hash:
            return None
        return self.hashing.in_workspace(self.cells, self.dialect.normalized)

    @property
    def row_hash(self) -> str:
        return self.or_unhashable(self.held_hash or self.hash_of(self.cells))

    def or_unhashable(self, digest: str) -> str:
        return f"coalesce({digest}, {UNHASHABLE[self.role]})"

    @property
    def integer_key(self) -> str:
        """The key's first column as an integer. Local text that is not one falls wherever its cast puts it."""
        key = self.keys[0]
        if key.kind is Kind.INTEGER and not (self.is_local and (key.column.traits or key.epoch or key.read_as)):
            return key.sql
        return f"try_cast({self.dialect.normalized(key)} as hugeint)"

    @property
    def key_texts(self) -> list[str]:
        return [self.dialect.normalized(cell) for cell in self.keys]
