"""When the copy differs, plans a repair and waits under Required Actions until a named user approves it."""

from datetime import timedelta

from airflow.sdk import DAG

from airflow_reconcile import ReconcileOperator, RepairOperator, Table, TableMapping

stock = TableMapping(
    name="stock",
    source=Table("public.stock", conn_id="shop"),
    target=Table("stock", conn_id="warehouse"),
    write_conn_id="warehouse_writer",
    recheck={"settle": "0s"},
)

with DAG("repair_with_approval"):
    reconcile = ReconcileOperator(task_id="reconcile", mapping=stock)
    repair = RepairOperator(task_id="repair", mapping=stock, approvers=["admin"], response_timeout=timedelta(days=1))
    reconcile >> repair
