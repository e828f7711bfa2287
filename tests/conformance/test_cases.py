"""Every case gives its expected result. An engine joins with a fixture called `<engine>_server`."""

from pathlib import Path

import pytest
import yaml

from airflow_reconcile import compare
from tests.support.comparing import mapping_of

FILES = sorted(Path(__file__).parent.glob("*.yaml"))
CASES = [case for file in FILES for case in yaml.load(file.read_text(), yaml.CSafeLoader)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, new_database):
    sides = []
    for role in ("source", "target"):
        database = new_database(case[role]["engine"])
        database.run(*case[role]["sql"])
        sides.append(database.side(case[role].get("table", "t")) | case.get(f"{role}_settings", {}))
    result = compare(mapping_of(*sides, **case["mapping"]))
    found = {"status": result.status, "family": result.reason, **result.counts.model_dump()}
    assert {name: found[name] for name in case["expect"]} == case["expect"], result.message
