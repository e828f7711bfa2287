"""From facts to a plan, with no I/O. A change of course in mid-run is a new plan, from more facts."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from airflow_reconcile.comparison.facts import Facts
from airflow_reconcile.comparison.planning.choosing import Option
from airflow_reconcile.comparison.planning.diffing import Diffing
from airflow_reconcile.comparison.planning.dividing import is_large
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.model.results import KeyCheck, Plan, SidePlan
from airflow_reconcile.values.types import TEXTUAL, Kind


def plan(facts: Facts) -> Plan:
    return _Planner(facts).plan()


def valid_plans(facts: Facts) -> Iterator[Plan]:
    """Every combination of valid options, each of them forced."""
    made = plan(facts)
    choice = next((each for each in made.choices if each.others and each.name not in facts.forced), None)
    if choice is None:
        yield made
        return
    for value in (choice.value, *choice.others):
        yield from valid_plans(replace(facts, forced={**facts.forced, choice.name: value}))


def wants_marks(facts: Facts) -> bool:
    planner = _Planner(facts)
    return planner.may_carry and not planner.why_unmarked()


class _Planner(Diffing):
    def plan(self) -> Plan:
        algorithm = "md5" if self.has_md5 and self.hash != "sha256" else "sha256"
        paths = list(map(self._path, self.sides))
        method = f"{self.facts.pairing} {paths[0]} {paths[1]} {algorithm}"  # a row's bucket may turn on its hash
        decided: dict[str, Any] = {
            "source_path": paths[0],
            "target_path": paths[1],
            "algorithm": algorithm,
            "mirrored": self.remote[0].role if self.hash == "mirrored" else None,
            "signature": hashlib.sha256(method.encode()).hexdigest()[:16],
            **({} if self.facts.earlier else self._lasting()),
            **self._carrying(),
            "shares_lines": self._shares_lines(),
            "proof": self._proof(),
            "listing": self.listing,
            "diff": self.diff,
            "sides": tuple(map(self._side, self.sides)),
            "choices": tuple(self.choices.values()),
        }
        return self.facts.earlier.model_copy(update=decided) if self.facts.earlier else Plan(**decided)

    def _side(self, side: Side) -> SidePlan:
        return SidePlan(
            access=self.access[side.role],
            failed_checks=self.facts.failed_checks.get(side.role, ()),
            plain_keys=self._stored_keys(side) != side.keys,
            unique=self._is_unique(side),
            finds_keys_cheaply=self._finds_keys_cheaply(side),
            key_check=self._key_check(side) if self.has_key else "none",
            splits=self._splits(side) if self.has_key else 1,
            by_index=self.listing in ("packed", "index") and side in self.remote and side.is_indexed(side.keys[0]),
            fetch=self._fetch(side) if self.has_key else None,
        )

    def _key_check(self, side: Side) -> KeyCheck:
        # A join cannot see a row that is there twice, so the direct path takes no constraint's word for it.
        trusted = self._is_unique(side) and (not self.is_direct or side.has_row_id)
        needed = not trusted and not side.table.scd
        integral = len(side.keys) == 1 and side.keys[0].kind in TEXTUAL | {Kind.INTEGER}
        return self._choose(
            f"{side.role} duplicates",
            Option(
                "none",
                "a history table's are SCD violations" if side.table.scd else "a constraint rules them out",
                not needed,
            ),
            Option(
                "bitmap",
                "close integers are shown to be distinct by a bitmap, and other keys by grouping",
                needed and integral and side not in self.remote,
            ),
            Option("grouping", "no constraint can be relied on, so the keys are grouped", needed),
        )

    def _splits(self, side: Side) -> int:
        if not (side in self.remote and side.can.scans_on_one_core):
            return 1
        ways, whole = self.mapping.parallelism, self.partitions + self.guard == 1 and self.from_start
        is_split = self._takes(
            f"{side.role} scan",
            Option(
                "split",
                f"its engine scans on one core, so {ways} connections each take a range of the key",
                ways > 1 and side.is_in_key_order and not side.keys[0].column.nullable and not self.chained,
                whole and is_large(side, side.schema.row_estimate),
            ),
            Option("whole", "one connection reads each partition"),
        )
        return ways if is_split else 1
