name: payments
description: Payments, loaded by their watermark.
source: {conn_id: shop, table: payments}
target: {conn_id: warehouse, table: payments}
watermark: paid_at
write_conn_id: warehouse
recheck: {settle: 0s}
