ONE = """\
name: orders
schedule: "@hourly"
source: {conn_id: shop, table: public.orders, where: "region = 'EU'"}
target: {url: "duckdb:///warehouse.duckdb", table: orders}
key: [order_id]  # größe
watermark: updated_at
columns:
  amount: {target: total, tolerance: 0.01}
  note: {trim: true}
readiness: {interval: 30s, timeout: 2h}
"""

MANY = """\
group: sales
schedule: 0 * * * *
dag: {tags: [finance]}
profiles:
  cdc: {tool: postgres_logical, mode: strict}
defaults:
  source: {conn_id: shop}
  target: {conn_id: warehouse}
  watermark: updated_at
  exclude: [etl_note]
  readiness: {replication: cdc}
mappings:
  - name: orders
    source: {table: orders}
    target: {table: orders}
  - name: items
    source: {table: items}
    target: {table: items}
    watermark: null
    exclude: price
    readiness: {interval: 5s}
"""

WHOLE_SCHEMA = """\
name: music
source: {conn_id: old, schema: public}
target: {conn_id: new}
tables: "*"
exclude_tables: [tmp_*]
recheck: {settle: 0s}
overrides:
  track: {exclude: [composer]}
"""
