"""The whole status vocabulary: what is stored, what people are shown, and what follows from it."""

from enum import StrEnum
from typing import Any, NamedTuple

from pydantic import Field

from airflow_reconcile.model.coverage import Coverage, Policy
from airflow_reconcile.model.errors import Category, Family
from airflow_reconcile.model.readiness import WHAT_HAPPENS_NEXT, WHAT_TO_CHECK
from airflow_reconcile.model.results import Counts, Record


class Status(StrEnum):
    RUNNING = "running"
    PASS_CLEAN = "pass_clean"
    PASS_RESOLVED_LAG = "pass_resolved_lag"
    FAIL_COUNT = "fail_count"
    FAIL_FIELD = "fail_field"
    FAIL_HASH = "fail_hash"
    NO_NEW_DATA = "no_new_data"
    NO_NEW_DATA_OPEN_ISSUES = "no_new_data_open_issues"
    READINESS_ERROR = "readiness_error"
    CONFIG_ERROR = "config_error"
    SCHEMA_DRIFT_ERROR = "schema_drift_error"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"
    SYSTEM_ERROR = "system_error"


FAILS = frozenset({Status.FAIL_COUNT, Status.FAIL_FIELD, Status.FAIL_HASH})
ISSUES = FAILS | {Status.NO_NEW_DATA_OPEN_ISSUES}
PASSES = frozenset({Status.PASS_CLEAN, Status.PASS_RESOLVED_LAG, Status.NO_NEW_DATA})
VERDICTS = PASSES | ISSUES
UNFINISHED = frozenset({Status.SYSTEM_ERROR, Status.CANCELLED})  # these may be restarted or deleted


class Reason(StrEnum):
    """The reasons that are neither a hold reason, a refusal family nor an error category."""

    SCHEMA_UNVERIFIED = "schema_unverified"
    SCHEDULE_SKIPPED = "schedule_skipped"
    COALESCED = "coalesced"
    UPSTREAM_FAILED = "upstream_failed"
    START_FAILED = "start_failed"
    LOST_VISIBILITY = "lost_visibility"
    INTERRUPTED = "interrupted"
    RUN_TIMEOUT = "run_timeout"


class Activity(StrEnum):
    """What a live run is doing."""

    QUEUED = "queued"
    THROTTLED = "throttled"
    STARTING = "starting"
    CHECKING_READINESS = "checking_readiness"
    VERIFYING = "verifying"
    PROOF_PASSED = "proof_passed"
    DIFF_QUEUED = "diff_queued"
    COMPARING_FIELDS = "comparing_fields"
    RECHECKING = "rechecking"
    RETRYING = "retrying"
    REPAIRING = "repairing"


class Overlay(StrEnum):
    """Conditions that keep a compared run from being a clean pass, in order of precedence."""

    SCD_INVARIANT_VIOLATED = "scd_invariant_violated"
    SCHEMA_DRIFT = "schema_drift"
    SCHEMA_UNVERIFIED = "schema_unverified"
    NOTHING_COMPARED = "nothing_compared"
    COLUMN_NOT_COMPARED = "column_not_compared"
    SCHEMA_NOT_VERIFIABLE = "schema_not_verifiable"
    REDUCED_FIDELITY = "reduced_fidelity"
    ACCEPTED_DIFFERENCES = "accepted_differences"
    ROWS_IN_FLIGHT = "rows_in_flight"


COUNT_AS_ISSUES = frozenset({Overlay.SCD_INVARIANT_VIOLATED, Overlay.SCHEMA_UNVERIFIED})


class Display(NamedTuple):
    headline: str
    qualifier: str

    def __str__(self) -> str:
        return f"{self.headline} \N{MIDDLE DOT} {self.qualifier}"


class Wording(NamedTuple):
    headline: str
    qualifier: str  # the usual one; empty where the reason or the activity gives it
    meaning: str
    next_step: str


_SEE_ROWS = "Look at the differing rows. Then fix the pipeline and repair the target, or accept a known difference."
_SEE_TOTALS = "Look at the differing groups. Then fix the pipeline and load them again, or accept a known difference."
_NOTHING = "Nothing."

# By `display_status`: the overlay that is shown, or else the status.
WORDING: dict[str, Wording] = {
    Status.RUNNING: Wording("Running", "", "The run has not ended yet.", "Wait, or cancel it."),
    Status.PASS_CLEAN: Wording("Pass", "Clean", "Source and target agree over the window.", _NOTHING),
    Status.PASS_RESOLVED_LAG: Wording(
        "Pass", "Resolved on recheck", "Some rows differed at first, and agreed once replication caught up.", _NOTHING
    ),
    Status.FAIL_COUNT: Wording("Issue detected", "Missing rows", "Some rows are on one side only.", _SEE_ROWS),
    Status.FAIL_FIELD: Wording(
        "Issue detected", "Wrong values", "Both sides have the same keys, but some values differ.", _SEE_ROWS
    ),
    Status.FAIL_HASH: Wording(
        "Issue detected",
        "Data disagreement",
        "Both sides have as many rows, but not the same ones.",
        "Run at full depth, with a `key`, to see every row and cell that differs.",
    ),
    Status.NO_NEW_DATA: Wording(
        "No new data",
        "No outstanding issues",
        "The watermark has not moved, and nothing new was found.",
        "Nothing, unless the source should have changed.",
    ),
    Status.NO_NEW_DATA_OPEN_ISSUES: Wording(
        "No new data", "Open issues", "The watermark has not moved, and no earlier issue has cleared.", _SEE_ROWS
    ),
    Status.READINESS_ERROR: Wording(
        "Readiness hold", "", f"The target never became ready. {WHAT_HAPPENS_NEXT}", "Check the replication."
    ),
    Status.CONFIG_ERROR: Wording(
        "Config refusal",
        "",
        "The mapping cannot be compared as configured. Nothing was compared.",
        "Correct what the message names. `airflow-reconcile validate` checks a mapping without a run.",
    ),
    Status.SCHEMA_DRIFT_ERROR: Wording(
        "Schema drift",
        "Not compared",
        "A compared column was dropped or retyped. Nothing was compared.",
        "Undo the change, or accept the new schema.",
    ),
    Status.CANCELLED: Wording(
        "Cancelled", "By operator", "The run was stopped. It says nothing about the data.", "Restart or delete it."
    ),
    Status.SKIPPED: Wording("Skipped", "", "The run did not start. It says nothing about the data.", _NOTHING),
    Status.SYSTEM_ERROR: Wording(
        "System problem",
        "System error",
        "A fault ended the run. It says nothing about the data.",
        "Read the error and the task's log, then restart the run.",
    ),
    Overlay.SCD_INVARIANT_VIOLATED: Wording(
        "SCD invariant violated",
        "Data passed",
        "A history table has several current rows for one key, or validity intervals that overlap.",
        "Correct the job that closes old versions. Until then, its current rows cannot be trusted.",
    ),
    Overlay.SCHEMA_DRIFT: Wording(
        "Schema drift",
        "Available data passed",
        "A column that was dropped or retyped was left out of the comparison.",
        "Undo the change, or accept the new schema.",
    ),
    Overlay.SCHEMA_UNVERIFIED: Wording(
        "Pass",
        "Schema unverified",
        "The rows agree, but a side's schema could not be read, so drift may have gone unseen.",
        "Let the connection's user read the catalogue.",
    ),
    Overlay.NOTHING_COMPARED: Wording(
        "Nothing compared",
        "No rows on either side",
        "The filter or window selects nothing, or tables that had rows are both empty.",
        "Check the filter, the window and the load. If no rows is right, set `min_rows: 0`.",
    ),
    Overlay.COLUMN_NOT_COMPARED: Wording(
        "Pass",
        "Column not compared",
        "The other columns agree, but a new source column has no partner that it can be compared with.",
        "Copy the column, name its partner with `columns.NAME.target`, or put it under `exclude`.",
    ),
    Overlay.SCHEMA_NOT_VERIFIABLE: Wording(
        "Pass", "Schema not verifiable", "The rows agree, but a side's engine cannot describe its schema.", _NOTHING
    ),
    Overlay.REDUCED_FIDELITY: Wording(
        "Pass",
        "Reduced timestamp fidelity",
        "The rows agree as far as they can be read, but a reader gives less timestamp precision than is stored.",
        "Apply the cure that the run names for the column.",
    ),
    Overlay.ACCEPTED_DIFFERENCES: Wording(
        "Pass", "Accepted differences", "The only differences are accepted ones.", "Fix them before they expire."
    ),
    Overlay.ROWS_IN_FLIGHT: Wording(
        "Pass",
        "Rows still in flight",
        "The only differences are on rows that kept changing while they were read.",
        "Nothing: the next run checks those rows again.",
    ),
}

_QUALIFIERS: dict[str, str] = {
    Activity.RECHECKING: "Rechecking in-flight rows",
    Family.OBJECT: "Object or connection config",
    Family.WATERMARK: "Watermark config",
    Family.FILTER_SQL: "Filter SQL",
    Family.SNAPSHOT_PIN: "Snapshot pin unavailable",
    Family.OTHER: "Operator action required",
}

HINTS: dict[str | None, str] = {
    **{str(reason): hint for reason, hint in WHAT_TO_CHECK.items()},
    Category.CONNECTION_REFUSED: "Check that the server is up, and its host and port as the workers see them.",
    Category.AUTHENTICATION: "Check the connection's user, password and grants.",
    Category.TLS: "Check the connection's TLS settings, and the server's certificate.",
    Category.CONNECTION_TIMEOUT: "Check the network and firewall between the workers and the server.",
    Category.QUERY_TIMEOUT: "Raise `statement_timeout`, split the scan with `partitions`, or free the lock.",
    Category.TYPE_CONVERSION: "Check the column's values, and its `source_sql` or `target_sql`.",
    Category.RATE_LIMIT: "Lower `parallelism` or `max_queries`, or run less often.",
    Category.OUT_OF_RESOURCES: "Check free memory and connections. Lower `parallelism`, or set `max_queries`.",
    Category.CONFLICT: "Run again once the other work has ended. The message says what was in the way.",
    Category.STORAGE: "Check the store's database, and the free space there and in `spill_dir`.",
    Reason.SCHEMA_UNVERIFIED: "Let the connection's user read the catalogue, or set `on_unverifiable_schema`.",
    Reason.UPSTREAM_FAILED: "Fix the task that failed, and clear it with its downstream tasks.",
    Reason.START_FAILED: "Check that the DAG is unpaused and parses, and that the scheduler is running.",
    Reason.LOST_VISIBILITY: "Check whether the DAG run was deleted, then trigger a new run.",
    Reason.INTERRUPTED: "Find out why the worker died (memory is the usual cause), then restart the run.",
    Reason.RUN_TIMEOUT: "Raise `run_timeout`, or split the scan with `partitions`.",
}

_AGREED = frozenset({Status.PASS_CLEAN, Status.PASS_RESOLVED_LAG})
_EXIT_CODES = {Status.CONFIG_ERROR: 2, Status.SCHEMA_DRIFT_ERROR: 2, Status.SYSTEM_ERROR: 4}


def _words(code: str) -> str:
    return _QUALIFIERS.get(code) or code.replace("_", " ").capitalize()


def running(activity: Activity) -> Display:
    """Also for a repair, which has a record of its own, since its run's verdict never changes."""
    return Display(WORDING[Status.RUNNING].headline, _words(activity))


class Summary(Record):
    """How a run or a one-off comparison stands."""

    id: str
    mapping: str
    status: Status
    reason: str | None = None
    activity: Activity | None = None
    overlays: tuple[Overlay, ...] = ()
    counts: Counts = Field(default_factory=Counts)
    counts_partial: bool = False  # a proof-only run stopped at its first difference: there may be more
    too_few_rows: bool = False  # the scope is under `min_rows`
    open_issues: int = 0  # in the run's scope, when it ended
    resolved_issues: int = 0  # earlier issues that this run found fixed
    accepted_issues: int = 0  # differences that it found, and that are accepted
    superseded_issues: int = 0  # those that were open, under the mapping as it was before an edit
    tolerated_rows: int = 0  # differences that are accepted or in flight, which `counts` leaves out
    older_rows: int = 0  # the scope's rows outside the window, where some differences may lie among them
    coverage: Coverage | None = None  # of a verdict
    policy: Policy | None = None
    message: str | None = None  # holds no row value
    detail: str | None = None  # may hold row values: not for logs, notifications or viewers

    @property
    def live(self) -> bool:
        return self.status is Status.RUNNING

    @property
    def has_verdict(self) -> bool:
        return self.status in VERDICTS

    @property
    def data_failed(self) -> bool:
        return self.status in ISSUES or (self.has_verdict and self.open_issues > 0)

    @property
    def has_issue(self) -> bool:
        return self.data_failed or not COUNT_AS_ISSUES.isdisjoint(self.overlays)

    @property
    def passed(self) -> bool:
        return self.has_verdict and not self.has_issue

    @property
    def clean(self) -> bool:
        """Green: it counts as a pass, and may emit the Asset event."""
        return self.passed and not self.overlays

    @property
    def display_status(self) -> str:
        """The key into WORDING, by which runs are filtered."""
        overlay = next((overlay for overlay in Overlay if overlay in self.overlays), None)
        if overlay in (Overlay.SCD_INVARIANT_VIOLATED, Overlay.SCHEMA_DRIFT) or (overlay and not self.data_failed):
            return str(overlay)
        return str(self.status)

    @property
    def display(self) -> Display:
        if self.live:
            return running(self.activity or Activity.QUEUED)
        shown = self.display_status
        headline, qualifier, *_ = WORDING[shown]
        if self.data_failed and shown != self.status:
            qualifier = qualifier.replace("passed", "failed")
        elif self._of_totals:
            qualifier = "Totals differ" if self.status in FAILS else "Totals agree"
        elif shown == Status.NO_NEW_DATA and self.resolved_issues:
            qualifier = "Some resolved, some still open" if self.open_issues else "Issues resolved"
        elif self.reason == Reason.SCHEMA_UNVERIFIED:
            headline = "Schema unverified"
        elif not qualifier or self.reason in (Reason.START_FAILED, Reason.LOST_VISIBILITY):
            qualifier = _words(self.reason or self.status)
        return Display(headline, qualifier)

    @property
    def compared_totals(self) -> bool:
        return bool(self.coverage and self.coverage.totals)

    @property
    def unit(self) -> str:
        """What its counts are of."""
        return "group" if self.compared_totals else "row"

    @property
    def _of_totals(self) -> bool:
        """Whether the usual words would speak of rows, which were not compared."""
        return self.compared_totals and self.display_status in FAILS | _AGREED

    @property
    def tone(self) -> str:
        """One of running, green, amber, red and grey."""
        if self.live:
            return "running"
        if self.status in (Status.CANCELLED, Status.SKIPPED):
            return "grey"
        if self.data_failed or self.status is Status.SYSTEM_ERROR:
            return "red"
        return "green" if self.clean else "amber"

    @property
    def meaning(self) -> str:
        if self.reason == Reason.SCHEMA_UNVERIFIED:
            return "A side's schema could not be verified. Nothing was compared."
        meaning = WORDING[self.display_status].meaning
        if self._of_totals:
            meaning = f"The control {self.display.qualifier.lower()}. Rows were not compared one by one."
        return f"{meaning} Issues from earlier runs are still open." if self._only_old_issues else meaning

    @property
    def next_step(self) -> str:
        step = _SEE_ROWS if self._only_old_issues else HINTS.get(self.reason) or WORDING[self.display_status].next_step
        return _SEE_TOTALS if step == _SEE_ROWS and self.compared_totals else step

    @property
    def small_print(self) -> list[str]:
        """What a verdict covers, and all that it leaves out, in sentences."""
        superseded = f"An edit of the mapping superseded its open issues: {self.superseded_issues:,}."
        lines = [line for part in (self.coverage, self.policy) if part for line in part.lines]
        return lines + [superseded] * bool(self.superseded_issues) if self.has_verdict else []

    @property
    def _only_old_issues(self) -> bool:
        return self.status in PASSES and self.open_issues > 0

    @property
    def exit_code(self) -> int:
        return int(self.has_issue) if self.has_verdict else _EXIT_CODES.get(self.status, 3)

    @property
    def match_rows(self) -> int:
        """The rows that the match is a share of."""
        return self.counts.source_rows + self.older_rows + self.counts.missing_in_source

    @property
    def match_percent(self) -> float | None:
        """Rounded down to two places, so that it never reads 100.00 while a row differs. None of no rows."""
        differing = max(self.counts.differing_rows, self.open_issues) + self.tolerated_rows
        rows = max(self.match_rows, differing)
        return (rows - differing) * 10_000 // rows / 100 if self.has_verdict and rows else None

    def to_json(self) -> dict[str, Any]:
        """The object that the command line prints and the REST API returns. It holds no row value."""
        return {
            **self.model_dump(mode="json", include={"id", "mapping", "status", "reason"}),
            "display": self.display._asdict(),
            "display_status": self.display_status,
            **self.model_dump(mode="json", include={"counts", "open_issues", "message", "overlays"}),
            **self.model_dump(mode="json", include={"accepted_issues", "superseded_issues", "coverage", "policy"}),
        }
