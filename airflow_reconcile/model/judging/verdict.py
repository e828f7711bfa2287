"""From what stood after the rechecks, to a status."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from airflow_reconcile.model.judging.picking import Picker
from airflow_reconcile.model.judging.suspects import ACCEPTED, AGREED, IN_FLIGHT, OPEN, Chunk, Suspect, Tally
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.report import PriorIssues, SchemaSection
from airflow_reconcile.model.results import Counts
from airflow_reconcile.model.status import Overlay, Status


@dataclass
class Findings:
    """Takes in a run's suspects, a chunk at a time."""

    evidence_limit: int
    issue_limit: int
    tally: Tally = field(default_factory=Tally)  # the differences that this run reports
    tolerated: Tally = field(default_factory=Tally)  # the accepted ones, and those in flight
    fates: Counter[tuple[str, str | None]] = field(default_factory=Counter)  # by fate, and state before the run
    unkept: int = 0  # new issues past `issue_limit`

    @cached_property
    def _picker(self) -> Picker:
        return Picker(self.evidence_limit)

    @property
    def evidence(self) -> list[Suspect]:
        return self._picker.picked

    def add(self, chunk: Chunk) -> Chunk:
        """Returns those whose keys are kept: the first `issue_limit`, and any that an earlier run kept."""
        room = self.issue_limit - (self.fates.total() - self._count(AGREED))
        states = [prior and prior.state for prior in chunk.priors]
        self.fates.update(zip(chunk.fates, states, strict=True))
        # Outside this run's window, an issue that was open already is old news.
        outcomes = zip(chunk.fates, chunk.in_window, states, strict=True)
        self.tally.add(chunk.rows, [fate == OPEN and (inside or was != OPEN) for fate, inside, was in outcomes])
        if ACCEPTED in chunk.fates or IN_FLIGHT in chunk.fates:
            self.tolerated.add(chunk.rows, [fate in (ACCEPTED, IN_FLIGHT) for fate in chunk.fates])
        self._picker.offer(chunk)
        return self._within(chunk, room) if len(chunk.fates) > room else chunk

    def _within(self, chunk: Chunk, room: int) -> Chunk:
        kept = []
        for suspect in chunk:
            if room > 0 or suspect.prior:
                kept.append(suspect)
            else:
                self.unkept += suspect.fate == OPEN
            room -= suspect.fate != AGREED
        return Chunk.of(kept)

    def _count(self, fate: str) -> int:
        return sum(rows for (ending, _), rows in self.fates.items() if ending == fate)

    @property
    def accepted(self) -> int:
        return self._count(ACCEPTED)

    @property
    def in_flight(self) -> int:
        return self._count(IN_FLIGHT)

    @property
    def open(self) -> int:
        return self._count(OPEN) - self.unkept

    @property
    def new_issues(self) -> int:
        return self._count(OPEN) - self.fates[OPEN, OPEN]

    @property
    def prior(self) -> PriorIssues:
        resolved, failing = self.fates[AGREED, OPEN], self.fates[OPEN, OPEN]
        return PriorIssues(rechecked=resolved + failing, resolved=resolved, still_failing=failing)


def failure(counts: Counts, by_key: bool) -> Status | None:
    """`by_key` is False for a keyless or proof-only run, which can only speak of the totals."""
    if not counts.differing_rows:
        return None
    if not by_key:
        return Status.FAIL_HASH if counts.source_rows == counts.target_rows else Status.FAIL_COUNT
    return Status.FAIL_COUNT if counts.missing_in_target or counts.missing_in_source else Status.FAIL_FIELD


def too_few_rows(rows: int, min_rows: int | None) -> list[str]:
    """The sentence that fails the run, if one does."""
    too_few = min_rows is not None and rows < min_rows
    return [f"The source has {rows:,} rows in scope, and `min_rows` is {min_rows:,}."] if too_few else []


def nothing_compared(mapping: TableMapping, counts: Counts, rows_expected: Callable[[], bool]) -> bool:
    """Only two whole tables that were never seen to have rows can be empty by no mistake."""
    filtered = any(side.where or side.query for side in (mapping.source, mapping.target))
    empty = not (counts.source_rows or counts.target_rows)
    return empty and mapping.min_rows is None and (filtered or rows_expected())


def no_new_data(prior: PriorIssues, open_issues: int) -> Status:
    return Status.NO_NEW_DATA_OPEN_ISSUES if open_issues and not prior.resolved else Status.NO_NEW_DATA


def overlays(
    schemas: SchemaSection, empty: bool, counts: Counts, accounted: bool, accepted: int = 0, in_flight: int = 0
) -> tuple[Overlay, ...]:
    """Every verdict comes through here, and none is clean unless its mismatch is `accounted` for."""
    causes = {side.cause for side in schemas.unverified}
    conditions = {
        Overlay.SCD_INVARIANT_VIOLATED: schemas.scd_violations,
        Overlay.SCHEMA_DRIFT: any(change.effect == "left_out" for change in schemas.changes),
        Overlay.SCHEMA_UNVERIFIED: "failed" in causes,
        Overlay.NOTHING_COMPARED: empty and not (accepted or in_flight),
        Overlay.COLUMN_NOT_COMPARED: any(change.effect == "not_compared" for change in schemas.changes),
        Overlay.SCHEMA_NOT_VERIFIABLE: "unsupported" in causes,
        Overlay.REDUCED_FIDELITY: schemas.reduced_fidelity,
        Overlay.ACCEPTED_DIFFERENCES: accepted,
        Overlay.ROWS_IN_FLIGHT: in_flight or not (accounted or counts.differing_rows),
    }
    return tuple(overlay for overlay, holds in conditions.items() if holds)


def proves(overlays: Iterable[Overlay]) -> bool:
    """Whether a pass with these has found its rows equal, as far as they can be read."""
    return {Overlay.SCHEMA_NOT_VERIFIABLE, Overlay.REDUCED_FIDELITY}.issuperset(overlays)


def caveats(schemas: SchemaSection) -> list[str]:
    """What the overlays and the schema badge are about, in sentences."""
    return [
        *(f"SCD check {check} failed {count:,} times." for check, count in schemas.scd_violations.items()),
        *(change.sentence for change in schemas.changes if change.effect in ("halts", "left_out", "not_compared")),
        *(f"The {side.side}'s schema was not verified: {side.why or side.cause}" for side in schemas.unverified),
        *(
            f"{loss.reader} reads the {loss.side}'s column '{loss.column}' with reduced precision. {loss.cure}"
            for loss in schemas.reduced_fidelity
        ),
    ]
