name: shipments
description: A copy whose replication has stalled.
source: {conn_id: shop, table: shipments}
target: {conn_id: warehouse, table: shipments}
watermark: shipped_at
readiness: {interval: 3s, timeout: 10s}
