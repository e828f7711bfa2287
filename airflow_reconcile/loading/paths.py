"""A relative path in a file means a path beside that file, whichever folder a worker runs in."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

_PATHS = ("source.path", "target.path", "readiness.marker.file", "spill_dir")
_URLS = ("source.url", "target.url", "readiness.marker.url")
_FILE_URL = re.compile(r"((?:sqlite|duckdb)(?:\+\w+)?:///)(?!:memory:)(.+)")


def anchored(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    for field in _PATHS + _URLS:
        settings = _replaced(settings, field.split("."), folder)
    return settings


def _replaced(settings: Any, steps: list[str], folder: Path) -> Any:
    name, *rest = steps
    if not isinstance(settings, dict) or name not in settings:
        return settings
    value = settings[name]
    if rest:
        value = _replaced(value, rest, folder)
    elif isinstance(value, str) and name == "url":
        if match := _FILE_URL.fullmatch(value):
            value = match[1] + _beside(match[2], quote(str(folder)))
    elif isinstance(value, str):
        value = _beside(value, str(folder))
    return {**settings, name: value}


def _beside(path: str, folder: str) -> str:
    if not path or "://" in path or path.startswith(("{{", "{%", "${")):  # known only when it runs
        return path
    # Not pathlib, which would rewrite the slashes and dots inside a template.
    return os.path.join(folder, os.path.expanduser(path))  # noqa: PTH111, PTH118
