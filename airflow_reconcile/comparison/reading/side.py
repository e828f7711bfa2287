"""One side of a comparison, as data: its settings, what its catalog says, and the cells that are compared."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from airflow_reconcile.comparison.columns.layout import Layout
from airflow_reconcile.comparison.reading.relation import Relation
from airflow_reconcile.comparison.reading.scope import Flag
from airflow_reconcile.engines.capabilities import Capabilities
from airflow_reconcile.engines.dialect import Dialect
from airflow_reconcile.model.results import Role
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.table import Table
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import CommonType, Kind


@dataclass(frozen=True)
class Side:
    role: Role
    table: Table
    schema: Schema
    dialect: Dialect
    keys: tuple[Cell, ...]
    values: tuple[Cell, ...]
    watermark: Cell | None = None
    filters: tuple[str, ...] = ()  # the user's `where`
    flags: tuple[Flag, ...] = ()
    expressions: frozenset[str] = frozenset()  # the user's SQL that stands for columns
    in_workspace: bool = False
    is_derived: bool = False  # a change log's newest versions, or totals
    is_copied: bool = False  # to the workspace, as the rows of a lake are, so a window is best applied first

    @classmethod
    def of(cls, relation: Relation, layout: Layout) -> Self:
        role, session = relation.role, relation.session
        return cls(
            role,
            relation.table,
            relation.schema,
            session.dialect,
            keys=tuple(pair.cell(role) for pair in layout.keys),
            values=tuple(pair.cell(role) for pair in layout.values),
            watermark=layout.watermark.cell(role) if layout.watermark else None,
            filters=relation.where,
            flags=relation.flags,
            expressions=frozenset(relation.expressions),
            in_workspace=session.in_workspace,
            is_derived=bool(relation.derived),
            is_copied=not session.joins_locally(has_user_sql=False),
        )

    @property
    def can(self) -> Capabilities:
        return self.dialect.capabilities

    @property
    def all_cells(self) -> tuple[Cell, ...]:
        """Also those that only say which rows count."""
        return (*self.keys, *self.values, *(flag.cell for flag in self.flags), *filter(None, [self.watermark]))

    @property
    def has_user_sql(self) -> bool:
        return bool(self.table.query or self.filters or self.expressions or self.is_derived)

    @property
    def orders_watermark(self) -> bool:
        """Whether its database can apply a window."""
        if self.watermark is None:
            return not self.in_workspace
        return (self.is_copied or not self.in_workspace) and self.dialect.ordered(self.watermark) is not None

    def is_plain(self, cell: Cell) -> bool:
        return cell.sql not in self.expressions

    def is_indexed(self, cell: Cell) -> bool:
        return cell.column.name in self.schema.indexed and self.is_plain(cell)

    @property
    def has_key_index(self) -> bool:
        return any(map(self.is_indexed, self.keys))

    @property
    def is_in_key_order(self) -> bool:
        return bool(self.keys) and self.keys[0].column.name in self.schema.clustered and self.is_plain(self.keys[0])

    @property
    def is_paged(self) -> bool:
        """A subquery of the user's would be run again for each run of pages."""
        has_subquery = any("select" in sql.lower() for sql in (*self.filters, *self.expressions))
        return self.schema.is_paged and not (self.is_derived or has_subquery)

    @property
    def has_row_id(self) -> bool:
        """Whether it is a whole table whose key is the row id."""
        is_integer = [key.kind for key in self.keys] == [Kind.INTEGER]
        return self.can.integers_are_row_ids and is_integer and not self.has_user_sql

    @cached_property
    def loose_keys(self) -> tuple[Cell, ...]:
        """Text that can spell one key in several ways, which its index would tell apart."""
        return tuple(key for key in self.keys if key.merges_values and key.kind is Kind.TEXT and self.has_key_index)

    @cached_property
    def plain_keys(self) -> tuple[Cell, ...]:
        """The keys, if every row is known to spell its key in the canonical way."""
        return tuple(as_stored(key) if key in self.loose_keys else key for key in self.keys)


def as_stored(text: Cell) -> Cell:
    return replace(text, common_type=CommonType.TEXT, unpad=False)
