"""After any damage, a repair with deletes makes the target equal, and touches nothing else."""

import itertools
import os
from collections import Counter
from random import Random

import pytest

from airflow_reconcile.model.errors import Refusal
from tests.aftercare.workshop import ENGINES
from tests.conformance.test_cases import CASES
from tests.support.comparing import find
from tests.support.random_tables import random_trial

pytestmark = pytest.mark.slow
SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", 1)))
EVERY = 1 if "PROPERTY_SEEDS" in os.environ else 5
DAMAGED = [case for case in CASES if case["expect"]["status"] in ("fail_count", "fail_field")]
# The target's column cannot hold the source's value, which is what these cases are about.
LOSSY = {
    *("zero-date-is-not-null", "narrower-scale-lost-digits", "bigint-against-nearest-double", "two-is-not-true"),
    *("numeric-specials-are-not-zero-or-null", "microseconds-lost-in-the-target", "time-does-not-wrap-at-midnight"),
    *("sqlite-text-that-does-not-parse", "text-is-not-rounded-into-the-other-type"),
}
REFUSED = dict.fromkeys(LOSSY, "without loss")
REFUSED |= {"keyless-extra-copy": "needs a key", "mysql-row-longer-than-a-packet": "max_allowed_packet"}


def damaged_trial(random, engines):
    while True:
        trial = random_trial(random, engines)
        counts, _ = trial.expected()
        if trial.key_width and counts["changed_rows"] + counts["missing_in_target"] + counts["missing_in_source"] > 2:
            return trial


def dump(database):
    return Counter(map(repr, database.run("select * from t")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("engines", list(itertools.product(ENGINES, repeat=2)), ids="-".join)
def test_random_damage(workshop, engines, seed):
    trial, shop = damaged_trial(Random(f"repair {engines} {seed}"), engines), workshop(*engines)
    described = f"{trial.key_width} key columns of {[(a.ddl, b.ddl) for a, b in zip(*trial.types, strict=True)]}"
    shop.source.run(*trial.statements(0))
    shop.target.run(*trial.statements(1), "alter table t add column own varchar(9)", "update t set own = 'mine'")
    shop.configure(key=trial.key)
    source_before, (counts, _) = dump(shop.source), trial.expected()

    repair = shop.repair()

    assert repair.state == "repaired", (described, repair.summary, repair.detail)
    expected = counts["missing_in_target"], counts["changed_rows"], counts["missing_in_source"]
    assert (repair.written.inserts, repair.written.updates, repair.written.deletes) == expected
    assert not find(shop.source, shop.target, key=trial.key).differences, described
    assert dump(shop.source) == source_before
    kept = counts["target_rows"] - counts["missing_in_source"]
    assert Counter(shop.rows("own")) == Counter({("mine",): kept, (None,): counts["missing_in_target"]})
    assert shop.open_issues == 0


@pytest.mark.parametrize("case", DAMAGED[::EVERY], ids=lambda case: case["id"])
def test_conformance_case(workshop, case):
    shop = workshop(case["source"]["engine"], case["target"]["engine"])
    shop.source.run(*case["source"]["sql"])
    shop.target.run(*case["target"]["sql"])
    shop.configure(
        **{role: {"table": case[role].get("table", "t")} for role in ("source", "target")}, **case["mapping"]
    )
    if case["id"] in REFUSED:
        with pytest.raises(Refusal, match=REFUSED[case["id"]]):
            shop.plan()
    else:
        repair = shop.repair()
        assert repair.state == "repaired", (repair.summary, repair.detail)
        assert shop.run().clean
