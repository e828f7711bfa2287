"""What a run waits for before it compares."""

from datetime import timedelta

from airflow_reconcile.model.settings import Duration, Settings


class Readiness(Settings):
    interval: Duration = timedelta(seconds=30)
    timeout: Duration = timedelta(hours=1)
    alert_after: Duration = timedelta(minutes=30)
    max_lag: Duration | None = None
