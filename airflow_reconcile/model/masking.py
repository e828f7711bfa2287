"""Which of a mapping's values may not be shown."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from airflow_reconcile.model.issues import Evidence
from airflow_reconcile.model.names import loose
from airflow_reconcile.model.results import MASKED, Mismatch


class Mask(NamedTuple):
    columns: frozenset[str]  # source names, loosely spelled
    keys_only: bool

    @classmethod
    def of(cls, definition: Mapping[str, Any]) -> Self:
        return cls(frozenset(map(loose, definition.get("mask", ()))), definition.get("evidence") == "keys")

    @property
    def hides_any(self) -> bool:
        return self.keys_only or bool(self.columns)

    def hides(self, column: str) -> bool:
        return self.keys_only or loose(column) in self.columns

    def evidence(self, row: Evidence) -> Evidence:
        """As a run under this mask would have stored it."""
        if not (row.cells and self.hides_any):
            return row
        masked = tuple(
            None if row.kind is absent else MASKED
            for absent in (Mismatch.MISSING_IN_SOURCE, Mismatch.MISSING_IN_TARGET)
        )
        cells = {name: masked if self.hides(name) else texts for name, texts in row.cells.items()}
        return row.model_copy(update={"cells": None if self.keys_only else cells})
