name: customers
description: Customer records, copied every night.
source: {conn_id: shop, table: customers}
target: {conn_id: warehouse, table: customers}
mask: [email]
