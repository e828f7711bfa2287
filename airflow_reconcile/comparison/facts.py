"""All that the planner may know. `gathering.py` asks the databases, and the proof and the diff add what they meet."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from airflow_reconcile.comparison.columns.layout import Layout
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.results import LastProof, Mark, Plan, Role, Window
from airflow_reconcile.model.self_check import SelfCheckFailure


@dataclass(frozen=True)
class Facts:
    # What the mapping and the catalogs say.
    mapping: TableMapping
    layout: Layout
    source: Side
    target: Side
    pairing: str = ""  # the paired columns and their types, as JSON
    files_alike: bool = False  # two CSV files with one header

    # What is asked for.
    window: Window | None = None
    guard: bool = False
    slices: tuple[int, ...] = ()
    newest: str | None = None  # the highest watermark that the target is known to have
    is_recorded: bool = False  # so a later run may build on its proof
    last_proof: LastProof | None = None  # that it may build on itself
    earlier: Plan | None = None  # under way, perhaps in another process, so its buckets and partitions must stay
    forced: Mapping[str, str] = field(default_factory=dict)  # a value by the name of its choice, wherever it is valid
    counts_will_do: bool = True  # past `issue_limit`
    needs_one_join: bool = False  # the caller reads the joined rows

    # What was measured.
    failed_checks: Mapping[Role, tuple[SelfCheckFailure, ...]] = field(default_factory=dict)
    canonical_keys: Collection[Role] = ()  # no row has a key that is not canonical
    rows: int | None = None  # of the larger side
    has_empty_side: bool = False
    key_span: tuple[int, int] | None = None  # of a key that starts with an integer
    varied_column: int | None = None  # the place of one whose first values hardly repeat
    even_end: Literal["left", "right"] | None = None  # whose bytes spread the first rows over the buckets
    marks: tuple[Mark, Mark] | None = None
    written: float = 0  # the share of a sample's rows that were written since the last proof, on the busier side

    # What a run has met.
    has_two_sides: bool = False  # neither is empty
    sample: tuple[int, int] | None = None  # so many buckets differed, of so many
    filled: range | None = None  # the buckets from a partition's first key to its last, as they are now
    mismatched: Sequence[int | None] = ()  # the buckets to look into
    in_guard: bool = False  # they are the guard's
    density: float | None = None  # the share of keys that differ, in a sample
    needs_listing: bool = False  # whole ranges were compared, and held no difference
    unaccounted: bool = False  # the rows that were found in them do not make the proof's gap
    is_sieved: bool = False  # a scan can leave out most rows but the suspects'
    suspects: int = 0  # keys whose rows are to be compared

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.source, self.target

    def side(self, role: Role) -> Side:
        return self.source if role == "source" else self.target
