import pytest

from airflow_reconcile.comparison.diffing import counting, keyless
from airflow_reconcile.comparison.reading import buckets


@pytest.fixture
def small_batches(monkeypatch):
    """So that a hundred rows fill many buckets and batches."""
    monkeypatch.setattr(buckets, "ROWS_PER_BUCKET", 4)
    monkeypatch.setattr("airflow_reconcile.comparison.planning.diffing.KEYS_PER_JOIN", 9)
    monkeypatch.setattr(counting, "KEYS_PER_COUNT", 14)
    monkeypatch.setattr(keyless, "ROWS_PER_PART", 5)
