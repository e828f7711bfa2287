"""Telling lag from damage: what each new reading of a mismatched key says about it."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, Self

from airflow_reconcile.model.history.bulk import stand_in_digest
from airflow_reconcile.model.results import Counts, Difference, Differences, Mismatch

# A suspect's fate. The last three are also the states of the issue that it leaves.
# In this round, its copy has stood still, has moved, or has kept up with its source's watermark and yet differed.
PENDING, MOVING, LEVEL = UNDECIDED = "pending", "moving", "level"
AGREED, OPEN, IN_FLIGHT, ACCEPTED = "agreed", "open", "in_flight", "accepted"


class Prior(NamedTuple):
    """The key's row in the issues, as the run found it."""

    id: int
    state: str
    source_digest: str | None
    target_digest: str | None
    unmoved_runs: int
    causes: str | None = None

    def has_gist(self, gist: int | None) -> bool:
        """Whether it came out of the bulk with just this difference."""
        return self.source_digest == stand_in_digest(gist)


class Suspect(NamedTuple):
    row: Difference  # the newest reading that differed
    fate: str = PENDING
    in_window: bool = True  # this run's own diff found it
    seen: Sequence[str | None] = ()  # earlier versions of the source row
    prior: Prior | None = None

    @property
    def unmoved_runs(self) -> int:
        """Of a key in flight: how many runs in a row, this one included, saw this copy in the target."""
        if self.fate != IN_FLIGHT:
            return 0
        unmoved = self.prior and self.prior.target_digest == self.row.target_digest
        return self.prior.unmoved_runs + 1 if self.prior and unmoved else 1

    @property
    def fills_prior(self) -> bool:
        """Whether the key's issue came out of the bulk, and stands as it did: it only lacks its digests."""
        return self.prior is not None and self.prior.state == self.fate and self.prior.has_gist(self.row.gist)

    @property
    def alters_prior(self) -> bool:
        """Whether the key's issue needs a new state or reading."""
        stored = self.prior and not self.fills_prior and self.prior[1:-1]
        return bool(stored) and stored != (self.fate, self.row.source_digest, self.row.target_digest, self.unmoved_runs)

    def ends(self, fate: str) -> "Suspect":
        return Suspect(self.row, fate, self.in_window, self.seen, self.prior)


Ending = Callable[[Suspect], Suspect]


@dataclass(frozen=True)
class Chunk:
    """Many suspects, held by field. When much has gone wrong, most meet one fate and need not be judged one by one."""

    rows: Differences
    fates: Sequence[str]
    in_window: Sequence[bool]
    seen: Sequence[Sequence[str | None]]
    priors: Sequence[Prior | None]

    @classmethod
    def of(cls, suspects: Iterable[Suspect]) -> Self:
        rows, *rest = list(zip(*suspects, strict=True)) or [()] * len(Suspect._fields)
        return cls(Differences.of(rows), *rest)

    @classmethod
    def found(cls, rows: Differences, priors: Mapping[str, Prior]) -> Self:
        """What the run's own diff found, with the issues that earlier runs left on those keys."""
        if priors:
            return cls.of(
                known_suspect(row, priors[row.key], True) if row.key in priors else Suspect(row) for row in rows
            )
        size = len(rows)
        return cls(rows, [PENDING] * size, [True] * size, [()] * size, [None] * size)

    def __iter__(self) -> Iterator[Suspect]:
        return map(Suspect, self.rows, self.fates, self.in_window, self.seen, self.priors)

    def judged(self, ending: Ending) -> Self:
        return self.of(ending(suspect) if suspect.fate in UNDECIDED else suspect for suspect in self)

    def opened(self, keys: Collection[str]) -> Self:
        return self.of(each.ends(OPEN) if each.row.key in keys else each for each in self) if keys else self

    def confirmed(self) -> Self:
        """With the pending ones now open."""
        return replace(self, fates=[OPEN if fate == PENDING else fate for fate in self.fates])


def known_suspect(row: Difference, prior: Prior, in_window: bool) -> Suspect:
    """A run's first reading of a key that an earlier run left. An unchanged source row has no lag to wait for."""
    same_gist = prior.has_gist(row.gist)
    same_source = same_gist or row.source_digest == prior.source_digest
    if prior.state == OPEN and same_source:
        return Suspect(row, OPEN, in_window, (), prior)
    if prior.state == ACCEPTED and same_source and (same_gist or row.target_digest == prior.target_digest):
        return Suspect(row, ACCEPTED, in_window, (), prior)
    return Suspect(row, PENDING, in_window, (), prior)


def fixed_suspect(key: str, prior: Prior) -> Suspect:
    """A key that an earlier run left, and that no longer differs."""
    return Suspect(Difference(key, Mismatch.CHANGED, None, None, None, None, "[]", None, 1), AGREED, False, (), prior)


def judge(suspect: Suspect, reading: Difference | None) -> Suspect:
    """`reading` is the key's difference when it is read again."""
    before, fate, in_window, seen, prior = suspect
    if reading is None:
        return suspect.ends(AGREED)
    same_source, moved = reading.source_digest == before.source_digest, reading.target_digest != before.target_digest
    if not moved and reading.kind == before.kind and (same_source or reading.kind != Mismatch.CHANGED):
        reading = reading._replace(causes=before.causes)
    if same_source and not moved:
        return suspect if before.cells else suspect._replace(row=reading)
    seen = seen if same_source else (*seen, before.source_digest)
    if reading.target_digest in seen:
        return suspect.ends(AGREED)
    if not moved:  # what the target lacks is as old as the first change that it missed
        return Suspect(reading._replace(source_watermark=before.source_watermark), fate, in_window, seen, prior)
    # A clock of whole seconds gives two versions one watermark, so it cannot show that a copy is current.
    marks = {before.source_watermark, reading.source_watermark}
    level = all(row.source_watermark == row.target_watermark for row in (before, reading))
    keeps_up = fate != MOVING and level and len(marks) > 1 and any("." in (mark or "") for mark in marks)
    return Suspect(reading, LEVEL if keeps_up else MOVING, in_window, seen, prior)


def judge_keyless(suspect: Suspect, reading: Difference | None) -> Suspect:
    """A keyless row has no versions, but the number of its copies may move."""
    before = suspect.row
    if reading is None or reading.kind != before.kind:
        return suspect.ends(AGREED)
    reading = reading._replace(causes=before.causes)
    if reading.in_target != before.in_target:
        return suspect._replace(row=reading, fate=MOVING, seen=(*suspect.seen, before.source_digest))
    return suspect._replace(row=reading) if reading.copies < before.copies else suspect


def end_round(suspect: Suspect, is_last: bool) -> Suspect:
    """A copy that stood still through a round is wrong, whatever its source did. One that moved gets another."""
    if suspect.fate == PENDING:
        return suspect.ends(OPEN)
    if not is_last:
        return suspect.ends(PENDING)
    stands = suspect.prior and (suspect.prior.state != IN_FLIGHT or suspect.fate == LEVEL)
    return suspect.ends(OPEN if stands or not suspect.seen else IN_FLIGHT)


def allow_lag(suspect: Suspect, runs_since_due: int) -> Suspect:
    """Excuses a recent change, unless a run before the changes that are due already saw this copy in the target."""
    excused, is_issue = suspect.ends(IN_FLIGHT), suspect.prior and suspect.prior.state != IN_FLIGHT
    return suspect if suspect.fate == AGREED or is_issue or excused.unmoved_runs - 1 > runs_since_due else excused


def with_copies(row: Difference) -> Difference:
    """A keyless row whose digests change with its number of surplus copies, as an acceptance must."""
    version = f"{row.copies} copies"
    surplus_in_source = row.kind == Mismatch.MISSING_IN_TARGET
    return row._replace(
        source_digest=version if surplus_in_source else None, target_digest=None if surplus_in_source else version
    )


class Tally:
    """Counts differences by kind, column and cause."""

    def __init__(self) -> None:
        self.shapes: Counter[tuple[str, str, int, str | None]] = Counter()

    def add(self, rows: Differences, counted: Iterable[bool]) -> None:
        self.shapes.update(compress(rows.pick("kind", "columns", "copies", "causes"), counted))

    def plus(self, other: "Tally") -> "Tally":
        both = Tally()
        both.shapes = self.shapes + other.shapes
        return both

    @property
    def columns(self) -> Counter[str]:
        cells: Counter[str] = Counter()
        for (_, columns, *_), rows in self.shapes.items():
            cells.update(dict.fromkeys(json.loads(columns), rows))
        return cells

    @property
    def counts(self) -> Counts:
        kinds: Counter[str] = Counter()
        for (kind, _, copies, _), rows in self.shapes.items():
            kinds[kind] += rows * copies
        return Counts(
            missing_in_target=kinds[Mismatch.MISSING_IN_TARGET],
            missing_in_source=kinds[Mismatch.MISSING_IN_SOURCE],
            changed_rows=kinds[Mismatch.CHANGED],
            changed_cells=self.columns.total(),
        )
