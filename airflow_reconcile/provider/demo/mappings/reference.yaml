name: reference
source: {conn_id: shop}
target: {conn_id: warehouse}
tables: [regions, suppliers, stock]
recheck: {settle: 0s}
