"""connectorx + datacompy on Polars, run in their own environment: prints how many rows differ."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import datacompy
import polars

source, target, key, partition = json.loads(sys.argv[1])


def read(side):
    if "path" in side:
        path = side["path"]
        return polars.read_parquet(path) if path.endswith(".parquet") else polars.read_csv(path, try_parse_dates=True)
    if side["url"].startswith("duckdb"):
        import duckdb

        return duckdb.connect(side["url"].removeprefix("duckdb:///"), read_only=True).sql("from orders").pl()
    split = {"partition_on": partition, "partition_num": 2} if partition else {}
    return polars.read_database_uri("select * from orders", side["url"].replace("sqlite:///", "sqlite://"), **split)


with ThreadPoolExecutor(2) as pool:
    ours, theirs = pool.map(read, (source, target))
theirs = theirs.cast(dict(ours.schema), strict=False)  # it reports every row of a column whose types differ
comparison = datacompy.PolarsCompare(ours, theirs, join_columns=key or ours.columns)
print(len(comparison.intersect_rows) - comparison.count_matching_rows() + len(comparison.df1_unq_rows))
