"""What an engine says of a table. An engine's plugin takes `Column` and `Kind` from here too."""

from dataclasses import dataclass

from airflow_reconcile.values.types import Column, Kind

__all__ = ["Column", "Kind", "ReducedFidelity", "Schema"]


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()  # enforced, NOT NULL, and covering every row
    row_estimate: int | None = None
    row_bytes: int | None = None  # on average
    clustered: tuple[str, ...] = ()  # indexed columns in whose order the rows are stored
    indexed: tuple[str, ...] = ()  # columns that lead an index
    is_paged: bool = False  # its dialect's `pages` can read it
    # "failed": the catalogue could not be read; "unsupported": the engine has none. Types then come from a result.
    unverified: str | None = None
    unverified_why: str | None = None


@dataclass(frozen=True)
class ReducedFidelity:
    """A reader gives less timestamp precision than the table stores."""

    column: str
    side: str
    reader: str
    cure: str
