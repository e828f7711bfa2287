"""`airflow-reconcile demo`: a throwaway Airflow with example mappings."""
