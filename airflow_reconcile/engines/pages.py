"""SQL for an engine that can read a table's storage a piece at a time. It needs `native_hash` and `packs`."""

from abc import ABC, abstractmethod
from collections.abc import Callable


class Pages(ABC):
    @abstractmethod
    def in_runs(self, table: str, select: Callable[[str], str]) -> str:
        """One statement with a row for each run of pages. `select` makes that row from a condition."""

    @abstractmethod
    def sampled(self, table: str, count: int, select: Callable[[str], str]) -> str:
        """The rows that `select` gives for each of so many pages, each with the page's number before it."""

    @abstractmethod
    def has_bit(self, bitmap: bytes, number: str, shift: int) -> str:
        """True if the bit is set that the number, shifted right, names. The size is a power of two, low bits first."""
