"""An engine's own hash, which the workspace can compute too. Neither side then makes text of a number or a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Kind
from airflow_reconcile.workspace.computed import Computed

_TYPED = {
    Kind.INTEGER: "bigint",
    Kind.BOOLEAN: "boolean",
    Kind.FLOAT32: "float",
    Kind.FLOAT64: "double",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "timestamp",
    Kind.INSTANT: "timestamptz",
}


def is_typed(cell: Cell) -> bool:
    """Whether its value is hashed, rather than its normalized text. The two cells of a pair must agree in this."""
    is_converted = cell.zone or cell.epoch or cell.read_as or cell.column.traits or cell.column.logical
    return cell.kind is cell.partner and cell.kind in _TYPED and not is_converted


def local_type(cell: Cell) -> str:
    """That holds what is hashed of it."""
    return _TYPED[cell.kind] if is_typed(cell) else "varchar"


class Mirror(ABC):
    """Both methods give the same signed 64-bit hash of the cells."""

    @abstractmethod
    def in_place(self, cells: Sequence[Cell]) -> str: ...

    @abstractmethod
    def in_workspace(self, cells: Sequence[Cell], normalized: Callable[[Cell], str]) -> Computed:
        """NULL for a row with a value that the engine could not hold."""
