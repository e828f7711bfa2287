"""Mass damage on a small table."""

from airflow_reconcile.comparison.diffing import counting
from airflow_reconcile.model.history import bulk

ROWS = 600


def with_small_masses(bench, monkeypatch):
    """A mass is over 50 differences, of which 10 are listed."""
    monkeypatch.setattr(bulk, "MASS", 50)
    monkeypatch.setattr(bulk, "LISTED_OF_A_MASS", 10)
    monkeypatch.setattr("airflow_reconcile.comparison.planning.diffing.KEYS_PER_JOIN", 20)
    monkeypatch.setattr(counting, "KEYS_PER_COUNT", 200)
    bench.settings = {"diff_limit": 10, "recheck": {"settle": "0s"}}
    row = "i, i * 37 % 101 + 1, 'note ' || i, timestamp '2024-03-01' + i * interval '7 min'"
    bench.both(f"insert into {{}} select {row} from generate_series(6, {ROWS}) i")
    return bench
