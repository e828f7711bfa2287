"""connectorx + datacompy on Polars, run in their own environment: prints how many rows differ."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import datacompy
import polars

source, target, key = json.loads(sys.argv[1])


def read(side):
    if "path" in side:
        path = side["path"]
        return polars.read_parquet(path) if path.endswith(".parquet") else polars.read_csv(path, try_parse_dates=True)
    if side["url"].startswith("duckdb"):
        import duckdb

        return duckdb.connect(side["url"].removeprefix("duckdb:///"), read_only=True).sql("from orders").pl()
    url = side["url"].replace("sqlite:///", "sqlite://")
    partition = "id" if url.startswith("sqlite") else "customer_id"
    return polars.read_database_uri("select * from orders", url, partition_on=partition, partition_num=2)


def converted(column, kind):
    """datacompy reports every row of a column whose types differ, or whose JSON is spaced differently."""
    if column.dtype == polars.String and kind == polars.Boolean:
        return column == "t"
    if column.dtype == polars.String and kind == polars.Datetime:
        return column.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit=kind.time_unit, cache=False)
    if column.dtype == polars.Float64 and kind == polars.Decimal:
        return (column + 0.001).cast(polars.Decimal(38, 2)).cast(kind)  # the cast cuts 0.28999... short
    if column.name == "body" and target["url"].startswith("mysql"):
        return column.str.replace_all(" ", "", literal=True)
    return column.cast(kind)


with ThreadPoolExecutor(2) as pool:
    ours, theirs = pool.map(read, (source, target))
theirs = polars.DataFrame([converted(theirs[name], kind) for name, kind in ours.schema.items()])
comparison = datacompy.PolarsCompare(ours, theirs, join_columns=key or ours.columns)
print(len(comparison.intersect_rows) - comparison.count_matching_rows() + len(comparison.df1_unq_rows))
