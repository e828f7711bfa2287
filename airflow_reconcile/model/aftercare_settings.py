"""What happens after a verdict: repair and anomaly watching."""

from pydantic import Field

from airflow_reconcile.model.settings import Settings


class RepairSettings(Settings):
    max_rows: int = Field(100_000, ge=1)
    delete_extra: bool = False


class AnomalySettings(Settings):
    threshold: float = Field(0.5, gt=0)
