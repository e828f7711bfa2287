name: products
description: The catalogue, whose copy loses a column.
source: {conn_id: shop, table: products}
target: {conn_id: warehouse, table: products}
