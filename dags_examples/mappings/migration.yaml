name: migration
source: {conn_id: old_database, schema: public}
target: {conn_id: new_database}
tables: "*"
exclude_tables: [schema_history]
recheck: {settle: 0s}
overrides:
  invoices: {exclude: [migrated_at]}
