"""A gate task's `doc_md` declares its mapping, so that the pages can list and trigger it before its first run."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

_BLOCK = re.compile(r"^```json reconcile\n(.*)\n```$", re.MULTILINE | re.DOTALL)


class Manifest(NamedTuple):
    definition: dict[str, Any]  # of a mapping or a whole schema; a DAG's holds no password
    param_prefix: str

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def is_schema(self) -> bool:
        return "tables" in self.definition

    def to_markdown(self) -> str:
        return f"Reconciles `{self.name}`.\n\n```json reconcile\n{json.dumps(self._asdict(), indent=1)}\n```"


def read_manifest(doc_md: str | None) -> Manifest | None:
    block = _BLOCK.search(doc_md or "")
    return Manifest(**json.loads(block[1])) if block else None
