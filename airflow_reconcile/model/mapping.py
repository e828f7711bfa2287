"""A mapping pairs one source with one target."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import ByteSize, Field, model_validator

from airflow_reconcile.model.gate import FailOn
from airflow_reconcile.model.names import loose
from airflow_reconcile.model.settings.base import Block, ConnId, Duration, DurationLike, Names, NamesLike, Settings
from airflow_reconcile.model.settings.policies import AnomalySettings, RepairSettings
from airflow_reconcile.model.settings.readiness import Readiness
from airflow_reconcile.model.settings.totals import Totals
from airflow_reconcile.model.table import Table
from airflow_reconcile.values.types import Epoch


class ColumnRule(Settings):
    """A source column's partner, and how its comparison is relaxed."""

    target: str | None = None
    tolerance: Annotated[Decimal, Field(ge=0)] | Duration | None = Field(None, union_mode="left_to_right")
    relative_tolerance: Decimal | None = Field(None, ge=0, lt=1)
    precision: Literal["s", "ms", "us"] | None = None
    trim: bool = False
    ignore_case: bool = False
    epoch: Epoch | None = None
    base64: bool = False
    source_sql: str | None = None
    target_sql: str | None = None

    if TYPE_CHECKING:

        def __init__(
            self, *, target: str | None = ..., source_sql: str | None = ..., target_sql: str | None = ...,
            tolerance: Decimal | DurationLike | None = ..., relative_tolerance: Decimal | float | str | None = ...,
            precision: Literal["s", "ms", "us"] | None = ..., trim: bool = ..., ignore_case: bool = ...,
            epoch: Epoch | None = ..., base64: bool = ...,
        ) -> None: ...  # fmt: skip

    @property
    def relaxations(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"target", "epoch", "base64"})


class PartitionPredicate(Settings):
    """One partition's predicate, where the two sides spell it differently."""

    source: str
    target: str


class Recheck(Settings):
    settle: Duration = timedelta(minutes=1)


class TableMapping(Settings):
    name: str = Field(pattern=r"^[\w.-]+$", max_length=200)
    group: str | None = None
    description: str | None = None
    source: Table
    target: Table

    key: Names | None = None
    exclude: Names = ()
    columns: dict[str, ColumnRule] = Field(default_factory=dict)
    totals: Totals | None = None

    watermark: str | None = None
    window: Literal["incremental", "full", "data_interval"] = "incremental"
    depth: Literal["full", "proof_only"] = "full"
    lookback: Duration = timedelta(hours=1)
    delete_check_every: Duration = timedelta(0)
    full_sweep_every: Duration | None = timedelta(days=7)
    prove_all_up_to: int = Field(10_000_000, ge=0)
    min_rows: int | None = Field(None, ge=0)
    readiness: Readiness = Field(default_factory=Readiness)
    recheck: Recheck = Field(default_factory=Recheck)
    on_drift: Literal["halt", "continue_excluding"] = "halt"
    on_unverifiable_schema: Literal["continue", "halt"] = "continue"
    on_missing_target: Literal["refuse", "issue"] = "refuse"
    fail_on: FailOn | None = None

    evidence: Literal["values", "keys"] = "values"
    mask: Names = ()
    diff_limit: int = Field(10_000, ge=0)
    issue_limit: int = Field(1_000_000, ge=1)

    partitions: Annotated[int, Field(ge=1, le=1024)] | tuple[str | PartitionPredicate, ...] | None = None
    parallelism: int = Field(2, ge=1, le=64)
    max_queries: int | None = Field(None, ge=1)
    statement_timeout: Duration = timedelta(hours=6)
    memory_limit: ByteSize | None = Field(None, ge=64 * 2**20)
    spill_dir: str | None = None
    run_timeout: Duration = Field(timedelta(hours=24), gt=timedelta(0), le=timedelta(days=365))
    retries: int = Field(2, ge=0, le=10)
    pause_after_errors: int | None = Field(None, ge=1)

    write_conn_id: ConnId | None = None
    repair: RepairSettings = Field(default_factory=RepairSettings)
    anomalies: AnomalySettings = Field(default_factory=AnomalySettings)
    stale_after: Duration | None = None

    if TYPE_CHECKING:

        def __init__(
            self, *, name: str, source: Table | Block, target: Table | Block, group: str | None = ...,
            description: str | None = ..., key: NamesLike | None = ..., exclude: NamesLike = ...,
            columns: Mapping[str, ColumnRule | Block] = ..., watermark: str | None = ...,
            window: Literal["incremental", "full", "data_interval"] = ..., depth: Literal["full", "proof_only"] = ...,
            lookback: DurationLike = ..., delete_check_every: DurationLike = ..., prove_all_up_to: int = ...,
            full_sweep_every: DurationLike | None = ..., min_rows: int | None = ..., readiness: Readiness | Block = ...,
            recheck: Recheck | Block = ..., on_drift: Literal["halt", "continue_excluding"] = ...,
            on_unverifiable_schema: Literal["continue", "halt"] = ..., fail_on: Any = ...,
            on_missing_target: Literal["refuse", "issue"] = ..., evidence: Literal["values", "keys"] = ...,
            mask: NamesLike = ..., diff_limit: int = ..., issue_limit: int = ..., parallelism: int = ...,
            partitions: int | Sequence[str | PartitionPredicate | Block] | None = ..., max_queries: int | None = ...,
            statement_timeout: DurationLike = ..., memory_limit: int | str | None = ..., spill_dir: str | None = ...,
            run_timeout: DurationLike = ..., retries: int = ..., pause_after_errors: int | None = ...,
            write_conn_id: str | None = ..., repair: RepairSettings | Block = ...,
            anomalies: AnomalySettings | Block = ..., stale_after: DurationLike | None = ...,
            totals: Totals | Block | None = ...,
        ) -> None: ...  # fmt: skip

    @property
    def is_static(self) -> bool:
        return self.source.is_static and self.target.is_static

    @property
    def expects_lag(self) -> bool:
        """Whether a mismatch is given time to go away."""
        return bool(self.recheck.settle) and not (self.source.is_static or self.target.is_static)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.key and len(set(self.key)) != len(self.key):
            raise ValueError("`key` names a column twice")
        if self.totals and self.watermark and loose(self.watermark) not in map(loose, self.totals.by):
            raise ValueError("with `totals`, the `watermark` must be one of `totals.by`")
        return self
