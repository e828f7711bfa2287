from pathlib import Path

import pytest
import yaml

from airflow_reconcile.model.errors import Refusal
from tests.support.comparing import find

CASES = [
    case
    for file in sorted(Path(__file__).parent.glob("*.yaml"))
    for case in yaml.load(file.read_text(), yaml.CSafeLoader)
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, new_database):
    sides = []
    for role in ("source", "target"):
        database = new_database(case[role]["engine"])
        database.run(*case[role]["sql"])
        sides.append(database.side(case[role].get("table", "t")))
    expect = dict(case["expect"])
    if expect.pop("status") == "config_error":
        with pytest.raises(Refusal) as refusal:
            find(*sides, **case["mapping"])
        assert refusal.value.family == expect["family"]
        return
    found = find(*sides, **case["mapping"])
    assert not found.plan.self_check_failed
    assert found.counts.model_dump(include=set(expect)) == expect
