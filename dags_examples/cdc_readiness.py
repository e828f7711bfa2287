"""Watches a PostgreSQL logical replica. A run waits, holding no worker slot, until the subscription has caught up."""

from airflow_reconcile import ReconcileDag, Table, TableMapping

accounts = TableMapping(
    name="accounts",
    source=Table("public.accounts", conn_id="primary"),
    target=Table("public.accounts", conn_id="replica"),
    watermark="updated_at",
    readiness={
        "interval": "5s",
        "timeout": "2h",
        "replication": {"tool": "postgres_logical", "mode": "strict"},
    },
)
dag = ReconcileDag(accounts, schedule="@hourly")
