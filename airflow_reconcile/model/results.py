"""What a comparison is asked, and what it answers. Plans and proofs are JSON, so that they can wait in the store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import compress, repeat
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from airflow_reconcile.model.building import DEFER_BUILD
from airflow_reconcile.model.self_check import SelfCheckFailure

Role = Literal["source", "target"]
ROLES: tuple[Role, Role] = ("source", "target")
SLICES = 251  # of a table's keys, for proving it in rotation; a prime, so that keys with a step fill them evenly
CARRYING = "unwritten rows"  # the name of the choice whether to carry the last proof over
_MOST_DOUBTFUL = 5000  # buckets, since each later scan tests its rows against them


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=DEFER_BUILD)


class Window(Record):
    """The rows whose watermark lies from `start` (included) to `end`. A missing bound is open.

    Bounds are canonical text: `2024-03-05 10:07:09.5` in UTC, or a number.
    """

    start: str | None = None
    end: str | None = None
    include_end: bool = True
    include_null: bool = False
    future_after: str | None = None  # rows with a watermark beyond this are in the window too


class Path(StrEnum):
    """How a side's rows are fingerprinted."""

    NATIVE = "native"  # in the database, with the engine's own hash
    PORTABLE = "portable"  # in the database, with a hash of the portable encoding
    REFERENCE = "reference"  # streamed out and hashed here
    DIRECT = "direct"  # both sides are local, and are joined without hashing


class Buckets(Record):
    """A row's bucket is its key divided by `width`, or, without a width, a hash of its key modulo `count`."""

    count: int
    low: int = 0  # the first bucket that had rows when the plan was made
    width: int | None = None
    modulus: int | None = None  # of a sparse key, whose ranges fill unevenly: they then serve only as partitions
    column: int | None = None  # without a key: the place of a well spread column, which is hashed in place of the row
    tail_after: str | None = None  # without a key: rows with a later watermark stay in bucket None as they change
    end: Literal["left", "right"] | None = None  # the bytes at this end of each text, in place of a hash

    @property
    def are_ranges(self) -> bool:
        return self.width is not None and self.modulus is None


class Mark(Record):
    """Where a side stood in its server's order of transactions."""

    identity: str  # of the server's history, the table as it is defined and stored, and the SQL that hashes it
    settled: int  # every transaction before this one had ended
    newest: int

    def follows(self, earlier: "Mark", reach: int) -> bool:
        """Whether the rows that were written since `earlier` can be told from the others."""
        same_history = self.identity == earlier.identity and self.settled >= earlier.settled
        return same_history and self.newest - earlier.settled < reach


class LastProof(Record):
    """Outside the `doubtful` buckets, a key whose rows neither side has written since the marks has equal rows."""

    marks: tuple[Mark, Mark]
    buckets: Buckets
    doubtful: tuple[int | None, ...]


class Choice(Record):
    """One of the planner's decisions, for people to read and tests to force. It holds no row value."""

    name: str
    value: str
    reason: str
    others: tuple[str, ...] = ()  # the values that are valid too
    forced: bool = False


Access = Literal["in_place", "text", "values", "workspace"]
KeyCheck = Literal["none", "bitmap", "grouping"]
Fetch = Literal["lookup", "pick", "all"]
ProofMethod = Literal["in_order", "join", "empty", "sample", "pages", "count", "hash"]
Listing = Literal["one_side", "every", "packed", "index", "sieve", "scan"]
DiffMethod = Literal["narrow", "counted", "batches", "one_join", "sieve", "buckets", "whole"]


class SidePlan(Record):
    access: Access
    failed_checks: tuple[SelfCheckFailure, ...]
    plain_keys: bool  # its keys are read as they are stored, since none was seen in another spelling
    unique: bool  # by a constraint
    finds_keys_cheaply: bool  # asking for some keys costs no scan
    key_check: KeyCheck
    splits: int  # connections that share a scan
    by_index: bool  # the buckets that differ are read as ranges of its key
    fetch: Fetch | None  # of the suspects' rows

    @property
    def in_place(self) -> bool:
        return self.access == "in_place"

    @property
    def encodes(self) -> bool:
        """Whether its database makes the canonical text."""
        return self.access in ("in_place", "text")


class Plan(Record):
    """`comparison/planning/` says what each value means. Old plans lack all that follows `signature`."""

    window: Window | None
    guard: bool  # the rows outside the window are checked by key, as the last partition
    watermark_place: int | None = None  # among the values, if the guard checks the watermark too
    watermark_by_hour: bool = False  # it has a `precision`, so that its exact value may differ in every row
    checksum: bool = False  # the guard adds up arithmetic on keys and watermarks, which costs far less than a hash
    slices: tuple[int, ...] = ()  # in which the guard, or a carried proof, compares whole rows
    buckets: Buckets
    chained: bool = False  # a bucket's rows are hashed together, in key order, rather than one by one
    partitions: int
    source_path: Path
    target_path: Path
    self_check_failed: tuple[Role, ...] = ()
    signature: str  # of the paired columns and their types: a plan is void once it changes
    algorithm: Literal["md5", "sha256"] = "md5"  # of the portable hash
    mirrored: Role | None = None  # that side hashes in its engine's own way, which is computed here for the other
    shares_lines: bool = False  # of two CSV files, only the lines that differ are read whole
    proof: ProofMethod | None = None
    listing: Listing | None = None  # of the suspect keys
    diff: DiffMethod | None = None
    sides: tuple[SidePlan, ...] = ()
    choices: tuple[Choice, ...] = ()
    marks: tuple[Mark, Mark] | None = None  # from before any row was read, if a later run may build on this proof
    carried: LastProof | None = None  # which stands for the values of the rows that were not written since

    def of(self, role: Role) -> SidePlan:
        return self.sides[ROLES.index(role)]


class SideProof(Record):
    rows: int
    fingerprint: str | None  # None on the direct path, and where a sample had already failed the proof
    seconds: float
    sql: str
    marked: bool = False  # its fingerprints were read under the plan's mark
    carried: int = 0  # rows of which only the key was hashed


class PartitionProof(Record):
    index: int
    is_guard: bool = False
    source: SideProof
    target: SideProof
    matches: bool
    mismatched_buckets: tuple[int | None, ...]  # None holds the NULL key
    read_at: str
    whole_rows: tuple[int, int] | None = None  # each side's in all partitions, if a row can change its own


@dataclass(frozen=True)
class Proof:
    """All the partitions of a plan."""

    partitions: tuple[PartitionProof, ...]

    @property
    def matches(self) -> bool:
        return all(partition.matches for partition in self.partitions)

    def rows(self, role: Role) -> int:
        whole = self.partitions[0].whole_rows if self.partitions else None
        return whole[ROLES.index(role)] if whole else sum(side.rows for side in self._sides(role))

    @property
    def totals(self) -> tuple[int, int]:
        """The source's and the target's rows, with those outside the window."""
        guards = [partition for partition in self.partitions if partition.is_guard]
        source, target = (self.rows(role) + sum(getattr(each, role).rows for each in guards) for role in ROLES)
        return source, target

    @property
    def surplus(self) -> int:
        return self.totals[0] - self.totals[1]

    def fingerprint(self, role: Role) -> str | None:
        parts = [side.fingerprint for side in self._sides(role)]
        return None if None in parts else str(sum(int(part or 0) for part in parts))

    @property
    def imbalance(self) -> int | None:
        source, target = map(self.fingerprint, ROLES)
        return None if source is None or target is None else int(source) - int(target)

    @property
    def seconds(self) -> float:
        """Database time, summed over both sides."""
        return sum(partition.source.seconds + partition.target.seconds for partition in self.partitions)

    @property
    def carried(self) -> int:
        return sum(partition.source.carried for partition in self.partitions)

    def to_keep(self, plan: Plan) -> LastProof | None:
        """What a later run may build on. It does not turn on the verdict: any bucket that mismatched is in doubt."""
        marked = [part.source.marked and part.target.marked for part in self.partitions]
        doubtful = tuple({bucket: None for part in self.partitions for bucket in part.mismatched_buckets})
        if not plan.marks or marked != [True] * plan.partitions or len(doubtful) > _MOST_DOUBTFUL:
            return None
        return LastProof(marks=plan.marks, buckets=plan.buckets, doubtful=doubtful)

    def _sides(self, role: Role) -> list[SideProof]:
        return [getattr(partition, role) for partition in self.partitions if not partition.is_guard]


class Counts(Record):
    source_rows: int = 0
    target_rows: int = 0
    missing_in_target: int = 0
    missing_in_source: int = 0  # rows that only the target has
    changed_rows: int = 0
    changed_cells: int = 0

    @property
    def differing_rows(self) -> int:
        return self.missing_in_target + self.missing_in_source + self.changed_rows

    @property
    def by_kind(self) -> dict["Mismatch", int]:
        return dict(zip(Mismatch, (self.missing_in_target, self.missing_in_source, self.changed_rows), strict=True))

    def plus(self, other: "Counts", sign: int = 1) -> "Counts":
        return Counts(**{name: value + sign * getattr(other, name) for name, value in self})


class Mismatch(StrEnum):
    MISSING_IN_TARGET = "missing_in_target"
    MISSING_IN_SOURCE = "missing_in_source"
    CHANGED = "changed"

    @property
    def label(self) -> str:
        """Of one row, wherever people read it."""
        return {"missing_in_target": "missing in target", "missing_in_source": "only in target"}.get(
            self, "wrong value"
        )

    @property
    def heading(self) -> str:
        """Over such rows, or their count."""
        return self.label.capitalize() + "s" * (self is Mismatch.CHANGED)


FINGERPRINT_MODULUS = 2**62


class Difference(NamedTuple):
    """One differing key. Every field is text or a number, ready for the store."""

    key: str  # a JSON array of the key's canonical texts; for a keyless row, of its digest
    kind: str  # a Mismatch
    source_digest: str | None  # names the row's version, comparably across sides and runs; None where it is absent
    target_digest: str | None
    source_watermark: str | None
    target_watermark: str | None
    columns: str  # a JSON array of the source names of the differing columns; empty unless the row is changed
    # JSON, {column: [source text, target text]}: the differing cells, or every cell of a one-sided row.
    # Already masked. None past `diff_limit`, and with `evidence: keys`.
    cells: str | None
    copies: int  # 1, but for surplus copies of a keyless row
    imbalance: int | None = None  # its hash in the source less that in the target, if the databases gave them
    in_target: int | None = None  # without a key: all its copies there
    hash: int | None = None  # without a key: as the proof hashed it
    # A JSON array of signatures: the cause of each of `columns`, or those of a one-sided row. None if none were sought.
    causes: str | None = None
    gist: int | None = (
        None  # a digest of just the cells that differ; of a one-sided row, the source's surplus of copies
    )


@dataclass(frozen=True)
class Differences:
    """Many of them, held by field: making an object of each costs more than storing it."""

    fields: dict[str, Sequence[Any]]  # those of a Difference, in its order

    @classmethod
    def by_field(cls, columns: Iterable[Sequence[Any]]) -> Self:
        return cls(dict(zip(Difference._fields, columns, strict=True)))

    @classmethod
    def of(cls, rows: Iterable[Sequence[Any]]) -> Self:
        return cls.by_field(list(zip(*rows, strict=True)) or [()] * len(Difference._fields))

    def __len__(self) -> int:
        return len(self.fields["key"])

    def __iter__(self) -> Iterator[Difference]:
        return map(tuple.__new__, repeat(Difference), self.pick(*Difference._fields))

    def among(self, wanted: Sequence[bool]) -> Self:
        return self if all(wanted) else self.by_field(list(compress(each, wanted)) for each in self.fields.values())

    def pick(self, *names: str) -> Iterator[tuple[Any, ...]]:
        return zip(*(self.fields[name] for name in names), strict=True)


def balances(imbalances: Iterable[int | None], total: int | None) -> bool:
    """Whether some differences are all that tells two sums of hashes apart, as when they were read."""
    known = list(imbalances)
    return total is not None and None not in known and (sum(filter(None, known)) - total) % FINGERPRINT_MODULUS == 0


MASKED = "\N{BULLET}" * 6


class ColumnPairing(Record):
    source: str
    target: str
    source_type: str
    target_type: str
    is_key: bool
    relaxations: dict[str, str | bool]


class Pairing(Record):
    """Which column is compared with which."""

    key: tuple[str, ...]  # source names; empty for a keyless table
    columns: tuple[ColumnPairing, ...]
    excluded: tuple[str, ...]
    target_only: tuple[str, ...]


class Usage(Record):
    """What a comparison has cost so far."""

    rows_fetched: int = 0
    bytes_fetched: int = 0
    database_seconds: float = 0
    metered: dict[str, float] = {}
