"""Probes of replication tools. Outside packages add theirs under the entry point group `airflow_reconcile.probes`."""
