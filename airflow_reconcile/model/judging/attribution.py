"""Counts the differences that stood by their causes. A diff names the causes, but lag may since have taken rows."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from airflow_reconcile.model.causes import Cause, Pattern
from airflow_reconcile.model.judging.suspects import Tally
from airflow_reconcile.model.results import Counts, Difference, Mismatch

_rest = lru_cache(maxsize=4096)(Cause.rest)


class Attribution:
    """Reads the signatures on rows. A row that has none changed after the diff, and belongs to the rest."""

    def __init__(self, found: Iterable[Cause]) -> None:
        self.known = {cause.signature: cause for cause in found}

    def of(self, kind: str, columns: str, causes: str | None) -> list[Cause]:
        """The cause of each of a row's columns, or those of a one-sided row."""
        signatures = json.loads(causes or "[]")
        if signatures and all(signature in self.known for signature in signatures):
            return [self.known[signature] for signature in signatures]
        rest = (_rest(kind, column) for column in json.loads(columns) or [None])
        return [self.known.setdefault(cause.signature, cause) for cause in rest]

    def count(self, tally: Tally) -> list[Cause]:
        """A pair counts once, also where only one of its halves is in the tally."""
        rows, partners, cells = Counter[str](), Counter[str](), Counter[str]()
        for (kind, columns, copies, causes), alike in tally.shapes.items():
            own = self.of(kind, columns, causes)
            for signature, paired in {cause.signature: cause.paired for cause in own}.items():
                (partners if paired and kind == Mismatch.MISSING_IN_SOURCE else rows)[signature] += alike * copies
            for cause in own if kind == Mismatch.CHANGED else ():
                cells[cause.signature] += alike
        return [_sized(self.known[each], count, cells[each]) for each, count in (rows | partners).items()]


def _sized(cause: Cause, rows: int, cells: int) -> Cause:
    return cause.model_copy(update={"rows": rows, "cells": cells})


def added(causes: Sequence[Cause], more: Iterable[Cause], sign: int = 1) -> list[Cause]:
    sums = {cause.signature: cause for cause in causes}
    for cause in more:
        own = sums.get(cause.signature) or _sized(cause, 0, 0)
        sums[cause.signature] = _sized(own, own.rows + sign * cause.rows, own.cells + sign * cause.cells)
    return [cause for cause in sums.values() if cause.rows > 0]


def within(unlisted: Sequence[Cause], counts: Counts, columns: dict[str, int]) -> list[Cause]:
    """Rows without keys are only counted again. Where fewer then differ, the lag is taken from the vaguest causes."""
    cells = Counter(columns)
    lone = Counter({Pattern.MISSING: counts.missing_in_target, Pattern.EXTRA: counts.missing_in_source})
    kept = []
    for cause in sorted(unlisted, key=lambda each: (each.column is None, each.pattern is Pattern.UNEXPLAINED)):
        if cause.cells:
            taken = 0
            for column in cause.columns if cause.column else list(cells):
                share = min(cells[column], cause.rows if cause.column else cause.cells - taken)
                cells[column] -= share
                taken += share
            kept.append(_sized(cause, -(-cause.rows * taken // cause.cells), taken))
        elif cause.paired:
            kept.append(_sized(cause, min(cause.rows, counts.missing_in_target), 0))
        else:
            kept.append(_sized(cause, min(cause.rows, lone[cause.pattern]), 0))
            lone[cause.pattern] -= kept[-1].rows
    changed_since = (_sized(_rest(Mismatch.CHANGED, column), count, count) for column, count in (+cells).items())
    return [*kept, *changed_since]


def of_unknown_rows(counts: Counts) -> list[Cause]:
    """For a mismatch whose rows could not be found."""
    kinds = Mismatch.MISSING_IN_TARGET, Mismatch.MISSING_IN_SOURCE
    return [_sized(_rest(kind), counts.by_kind[kind], 0) for kind in kinds]


def with_ids(rows: Iterable[Difference], causes: Iterable[Cause]) -> list[Difference]:
    """As evidence holds them: ids in place of signatures. A cause with no counted row has none."""
    ids = {cause.signature: cause.id for cause in causes}

    @lru_cache(maxsize=4096)
    def translated(kind: str, columns: str, marks: str | None) -> str:
        rest = (_rest(kind, column).signature for column in json.loads(columns) or [None])
        return json.dumps(list(map(ids.get, json.loads(marks) if marks else rest)), separators=(",", ":"))

    return [row._replace(causes=translated(row.kind, row.columns, row.causes)) for row in rows]
