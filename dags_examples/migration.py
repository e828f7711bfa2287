"""A DAG for each YAML file in the folder. The one there proves a migrated schema, table by table."""

from pathlib import Path

from airflow_reconcile import load_dags

dags = load_dags(Path(__file__).parent / "mappings")
