"""Proves that a vendor's daily CSV file was loaded whole. A scheduled run waits until the file is there."""

from datetime import datetime

from airflow_reconcile import ReconcileDag, Table, TableMapping

prices = TableMapping(
    name="vendor_prices",
    source=Table(path="{{ var.value.vendor_inbox }}/prices_{{ ds }}.csv"),
    target=Table("vendor_prices", conn_id="warehouse", where="file_date = '{{ ds }}'"),
    key=["sku"],
    recheck={"settle": "0s"},
)
dag = ReconcileDag(prices, schedule="0 6 * * *", start_date=datetime(2025, 1, 1))
