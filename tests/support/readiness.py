from datetime import UTC, datetime, timedelta

from airflow_reconcile import TableMapping
from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.readiness.evaluation import Occasion, evaluate


class Waiter:
    """One run's evaluations of a mapping, on a clock that the test moves."""

    def __init__(self, source, target, **settings):
        self.mapping = TableMapping(name="t", source=source, target=target, **settings)
        self.now = datetime(2024, 3, 5, 12, tzinfo=UTC)
        self.state = None

    def look(self, after=0, **occasion):
        self.now += timedelta(seconds=after)
        with Comparison(self.mapping, occasion.get("resolver")) as comparison:
            evaluation = evaluate(self.mapping, comparison, Occasion(self.now, **occasion), self.state)
        self.state = evaluation.state
        return evaluation

    def give_up(self, **occasion):
        held = self.look(self.mapping.readiness.timeout.total_seconds(), **occasion)
        assert held.wait_seconds is None
        return held
