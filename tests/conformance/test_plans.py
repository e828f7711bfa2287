"""Whichever valid plan is forced, it is obeyed and gives the oracle's answer.

Two servers have thousands of plans. `make test` runs enough to take every option of every choice, and `make test-wide`
enough to take every two options together.
"""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from random import Random

import pytest

from airflow_reconcile.comparison import planner, planning
from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.model.results import Plan, Window
from tests.support.comparing import listed, mapping_of
from tests.support.engines import ENGINES
from tests.support.random_tables import Shape, random_trial
from tests.support.selection import CORE, WIDE, on

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("small_batches")]
SMALL = Shape(rows=(150,), edits=(14,), most_columns=4)
SHAPES = {
    "serial": replace(SMALL, key=("serial",), indexed=True),
    "rewritten": replace(SMALL, key=("serial",), indexed=True, edits=(600,)),
    "guarded": replace(SMALL, key=("serial",), indexed=True, edits=(30,)),
    "emptied": replace(SMALL, key=("code",), indexed=True),
    "code": replace(SMALL, key=("code",), indexed=True),
    "sparse": replace(SMALL, key=("bigint",)),
    "composite": replace(SMALL, key=("bigint", "varchar")),
    "keyless": replace(SMALL, key=(), columns=("code",)),
}
WINDOW_START = 40
COUNTING = "counted", "narrow"


@dataclass(frozen=True)
class Scene:
    engines: tuple
    shape: str
    options: str = ""  # that it is here to take

    def __str__(self):
        return "-".join([*self.engines, self.shape])


SCENES = [
    Scene(("postgres", "postgres"), "serial", "native md5 sha256 none in_place text values sample packed index scan"),
    Scene(
        ("postgres", "mysql"),
        "serial",
        "ranges remainder key chained summed several one batches one_join counted narrow",
    ),
    Scene(("mysql", "mysql"), "rewritten", "count every lookup pick all"),
    Scene(("mysql", "postgres"), "guarded", "checksum hash as_set"),
    Scene(("mysql", "postgres"), "code", "left right split whole"),
    Scene(("postgres", "mysql"), "composite", "grouping"),
    Scene(("mysql", "postgres"), "keyless", "column row buckets whole"),
    Scene(("postgres", "postgres"), "keyless", "sieve"),
    Scene(("postgres", "postgres"), "code", "sieve pages"),
    Scene(("duckdb", "postgres"), "guarded", "mirrored"),
    Scene(("postgres", "duckdb"), "keyless", "mirrored"),
    Scene(("postgres", "mysql"), "emptied", "empty one_side"),
    Scene(("postgres", "sqlite"), "serial", "chained"),
    Scene(("duckdb", "mysql"), "sparse", "workspace"),
    Scene(("duckdb", "sqlite"), "sparse", "in_order join bitmap narrow"),
    Scene(("sqlite", "duckdb"), "guarded"),
    Scene(("duckdb", "duckdb"), "keyless"),
    Scene(("csv", "csv"), "code", "unshared"),
    *(Scene(("postgres", name), "sparse") for name in ENGINES if name not in CORE),
    *(Scene((name, "postgres"), "keyless") for name in ENGINES if name not in CORE and WIDE),
]


def options_of(plan):
    return {(choice.name, choice.value) for choice in plan.choices}


def covering(plans, together, random):
    """A few of the plans, which between them take every so many options together that any plan does."""
    takes = {place: set(combinations(sorted(options_of(plan)), together)) for place, plan in enumerate(plans)}
    places, wanted = random.sample(list(takes), len(takes)), set().union(*takes.values())
    while wanted:
        best = max(places, key=lambda place: len(takes[place] & wanted))
        wanted -= takes[best]
        yield plans[best]


def seen_by_a_guard(trial):
    """Outside the window it sees which keys there are, but not their values."""
    source, target = trial.rows
    originals = {row[0]: row for row in source if row[0] < WINDOW_START}
    return replace(trial, rows=(source, [originals.get(row[0], row) for row in target]))


def carry_out(mapping, plan):
    """As a run's tasks would: the plan is made in one comparison, and another has only its JSON."""
    with Comparison(mapping) as comparison:
        made = comparison.plan(plan.window, plan.guard, forced=dict(options_of(plan)))
    assert (options_of(made), made.self_check_failed) == (options_of(plan), ())
    plan, counts_only = Plan.model_validate_json(made.model_dump_json()), plan.diff in COUNTING
    with Comparison(mapping.model_copy(update={"issue_limit": 2} if counts_only else {})) as comparison:
        proof = comparison.prove(plan)
        found = comparison.diff(plan, proof, known=[] if counts_only else None)
        return proof, found, frozenset((each.key, each.kind, each.columns, each.copies) for each in listed(found))


@pytest.mark.parametrize("scene", [on(scene.engines, scene, id=str(scene)) for scene in SCENES])
def test_every_plan_gives_the_oracles_answer(new_database, scene):
    random, is_guarded = Random(str(scene)), scene.shape == "guarded"
    trial = random_trial(random, scene.engines, SHAPES[scene.shape])
    trial = replace(trial, rows=(trial.rows[0], [])) if scene.shape == "emptied" else trial
    settings = {"key": trial.key, **({"watermark": "c0", "partitions": 2} if is_guarded else {})}
    mapping = mapping_of(*trial.load(new_database), **settings)
    counts, cells = (seen_by_a_guard(trial) if is_guarded else trial).expected()
    if is_guarded:
        inside = (sum(row[0] >= WINDOW_START for row in rows) for rows in trial.rows)
        counts |= dict(zip(("source_rows", "target_rows"), inside, strict=True))
    with Comparison(mapping) as comparison:
        plans = comparison.valid_plans(Window(start=str(WINDOW_START)) if is_guarded else None, guard=is_guarded)
    if scene.shape == "emptied":  # two local sides are not measured for their plan
        plans = [plan for plan in plans if plan.source_path != "direct"]

    taken, rows_listed = set(), set()
    for plan in covering(plans, 2 if WIDE and set(scene.engines) <= set(CORE) else 1, random):
        described = f"{trial} by {sorted(options_of(plan))}"
        proof, found, rows = carry_out(mapping, plan)
        assert not proof.matches, described
        assert (found.counts.model_dump(), found.column_counts, found.accounted) == (counts, cells, True), described
        rows_listed |= {rows} if plan.diff not in COUNTING else set()
        assert len(rows_listed) <= 1, described
        ended = options_of(found.scanner.plan)
        # A sample leads on to another proof, and a guard's keys, which are listed last, cannot be packed.
        passing = {("proof", "sample"), ("proof", "pages"), ("proof", "empty"), *[("suspects", "packed")] * is_guarded}
        assert options_of(plan) - ended <= passing, described
        taken |= options_of(plan) | ended
        if plan.proof == "sample" and proof.fingerprint("source") is None:
            taken.add(("proof", "count"))
    assert set(scene.options.split()) <= {value for _, value in taken}


def test_every_option_has_a_scene():
    files = [Path(planner.__file__), *Path(planning.__file__).parent.glob("*.py")]
    options = {option for file in files for option in re.findall(r'\bOption\(\s*"(\w+)"', file.read_text())}
    across_runs = {"carried", "hashed"}  # which tests/runs/test_carrying.py holds to the oracle
    assert options - across_runs == {option for scene in SCENES for option in scene.options.split()}
