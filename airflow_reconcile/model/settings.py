"""What every part of a mapping shares: strict fields, and durations as people type them."""

import difflib
import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

_SECONDS = {
    unit: seconds
    for seconds, units in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for unit in units.split()
}
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)\s*([a-z]+)\s*")


def _read_duration(value: Any) -> Any:
    if not isinstance(value, str) or value.startswith("P"):  # pydantic reads ISO 8601, and numbers as seconds
        return value
    text = value.strip().lower()
    parts = _AMOUNT.findall(text)
    if not parts or _AMOUNT.sub("", text) or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f"{value!r} is not a duration; write it like 30s, 5m, 1h30m or 7d")
    return timedelta(seconds=sum(float(amount) * _SECONDS[unit] for amount, unit in parts))


Duration = Annotated[
    timedelta,
    BeforeValidator(_read_duration),
    Field(ge=timedelta(0)),
    WithJsonSchema({"type": ["string", "number"], "description": "A duration such as 30s, 5m, 1h30m or 7d"}),
]


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate most like `name`, for "did you mean" hints."""
    folded = {candidate.casefold(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0)
    return folded[matches[0]] if matches else None


class Settings(BaseModel):
    """An immutable group of settings that refuses a field it does not know."""

    # Inputs stay out of errors because a URL may hold a password.
    model_config = ConfigDict(
        frozen=True, extra="forbid", hide_input_in_errors=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for name in data:
                if name not in cls.model_fields:
                    hint = nearest(str(name), cls.model_fields)
                    raise ValueError(f"unknown field '{name}'; the nearest valid name is '{hint}'")
        return data
