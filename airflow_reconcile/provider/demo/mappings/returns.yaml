name: returns
description: Keyed on a column that is not unique.
source: {conn_id: shop, table: returns}
target: {conn_id: warehouse, table: returns}
key: [order_id]
