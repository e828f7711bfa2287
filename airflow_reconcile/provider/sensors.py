"""The tasks that mostly wait. They defer only when there is something to wait for."""

from airflow_reconcile.model.run import Phase
from airflow_reconcile.provider.base import RunTask


class ReadinessSensor(RunTask):
    """Waits until the target has caught up, as the mapping's `readiness` says. Fails when the run ends as held."""

    phase = Phase.READINESS


class RecheckSensor(RunTask):
    """Reads the mismatched keys again once the target has had time to get them, and rechecks the open issues."""

    phase = Phase.RECHECK
