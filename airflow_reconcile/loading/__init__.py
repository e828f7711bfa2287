"""YAML files to validated mappings. Imported while DAGs parse, so it opens no connection and loads no driver."""
