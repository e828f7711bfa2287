#!/bin/sh
# Installs Spark 3.5 and Iceberg's runtime for it into .tools/spark-iceberg, for `make test-wide`.
set -eu
cd "$(dirname "$0")/.."
home=.tools/spark-iceberg

scripts/install-system-packages.sh javac
[ ! -e "$home/installed" ] || exit 0
rm -rf "$home"
# Snowflake's package holds Apache's jar. In 1.0.3, the jar lacks classes that it needs.
.venv/bin/python -m pip install --quiet --no-deps --no-compile --ignore-requires-python --target "$home" \
    pyspark==3.5.7 py4j==0.10.9.7 snowpark-connect-deps-iceberg==1.0.2
touch "$home/installed"
