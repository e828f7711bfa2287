"""Spark 3.5 with Iceberg's runtime, as a program that answers each pickled statement with Arrow batches or an error.

The pyspark package of that version has no Spark Connect server, and this runtime does not load in Spark 4.
"""

import os
import pickle
import sys
from pathlib import Path

from pyspark.sql import SparkSession

home, folder = map(Path, sys.argv[1:])
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)  # Java may print
[runtime] = home.glob("*/jars/iceberg-spark-runtime-3.5_2.12-*.jar")
settings = {
    "master": "local[1]",
    "driver.host": "127.0.0.1",
    "driver.bindAddress": "127.0.0.1",
    "driver.extraClassPath": runtime,
    "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "ui.enabled": "false",
    "local.dir": folder,
    "sql.session.timeZone": "Asia/Tokyo",
    "sql.shuffle.partitions": 1,
    "sql.codegen.wholeStage": "false",
    "sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
    "sql.catalog.lake.type": "hadoop",
    "sql.catalog.lake.warehouse": folder,
}
spark = SparkSession.builder.config(map={f"spark.{name}": value for name, value in settings.items()}).getOrCreate()
while sys.stdin.buffer.peek():
    try:
        answer = spark.sql(pickle.load(sys.stdin.buffer))._collect_as_arrow()
    except Exception as error:
        answer = RuntimeError(str(error))
    pickle.dump(answer, answers)
    answers.flush()
spark.stop()
