name: orders
description: Orders, as finance reports on them.
source: {conn_id: shop, table: orders}
target: {conn_id: warehouse, table: orders}
write_conn_id: warehouse
recheck: {settle: 0s}
