"""Which share of the suite runs, and where."""

import os
from zlib import crc32

import pytest

from tests.support.engines import ENGINES

WIDE = bool(os.environ.get("WIDE"))  # as in `make test-wide`
SERVERS = ["postgres", "mysql"]
CORE = [*SERVERS, "duckdb", "sqlite"]


def is_in_share(name, one_in):
    """By the name alone, so that a new test pushes no other out."""
    return WIDE or crc32(name.encode()) % one_in == 0


def on(engines, *values, id):
    """The parameters of a test that is about these engines."""
    marks = [pytest.mark.warehouse(name) for name in set(engines) if ENGINES[name].is_warehouse]
    if not (set(engines) & set(SERVERS) and set(engines) <= set(CORE)):
        marks.append(pytest.mark.any_version)
    if any(ENGINES[name].is_warehouse or name in ("delta", "iceberg") for name in engines):
        marks.append(pytest.mark.extra)
    return pytest.param(*values, id=id, marks=marks)
