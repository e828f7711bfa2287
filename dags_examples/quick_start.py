"""Compares a table with its copy every hour."""

from airflow_reconcile import ReconcileDag, Table, TableMapping

orders = TableMapping(
    name="orders",
    source=Table("public.orders", conn_id="shop"),
    target=Table("orders", conn_id="warehouse"),
    watermark="updated_at",
)
dag = ReconcileDag(orders, schedule="@hourly")
