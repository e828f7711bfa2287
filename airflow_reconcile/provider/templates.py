"""What a DAG does to a mapping: it renders its Jinja, and refuses a password that Airflow would keep and show."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from jinja2 import TemplateError

from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.readiness_settings import MARKER_TEMPLATES

_SIDE_TEMPLATES = ("table", "query", "where", "path")
_TEMPLATES = (
    *((role, field) for role in ("source", "target") for field in _SIDE_TEMPLATES),
    *(("readiness", "marker", field) for field in MARKER_TEMPLATES),
)
_URL_FIELDS = ("url", "metrics_url", "path")
_SECRETS_IN_URL = re.compile(
    r"://[^:/@]*:(?P<password>.+)@|[?&;]\w*(?:password|passwd|pwd|secret|token)\w*=(?P<option>[^&;]+)", re.I | re.S
)
_VARIABLE = re.compile(r"\$\{\w+\}")


def render(mapping: TableMapping, render_text: Callable[[str], str]) -> TableMapping:
    rendered: TableMapping = mapping
    for path in _TEMPLATES:
        rendered = _render_field(rendered, path, ".".join(path), render_text)
    return rendered


def _render_field(settings: Any, path: tuple[str, ...], name: str, render_text: Callable[[str], str]) -> Any:
    value = getattr(settings, path[0])
    if value is None:
        return settings
    if path[1:]:
        return settings.model_copy(update={path[0]: _render_field(value, path[1:], name, render_text)})
    try:
        text = render_text(value)
    except (TemplateError, ValueError, TypeError, LookupError) as error:
        raise Refusal(Family.OTHER, f"The template in `{name}` cannot be rendered: {error}") from None
    if not text.strip() and path[0] != "where":
        raise Refusal(Family.OTHER, f"The template in `{name}` renders as empty text.")
    return settings.model_copy(update={path[0]: text if text.strip() else None})


def refuse_literal_passwords(name: str, definition: dict[str, Any]) -> None:
    for field, url in _urls(definition, ""):
        for match in _SECRETS_IN_URL.finditer(url):
            if not _VARIABLE.fullmatch(match["password"] or match["option"]):
                raise Refusal(
                    Family.OBJECT,
                    f"Mapping '{name}' has a password in `{field}`, and Airflow would store and show it. "
                    "Use a `conn_id`, or write ${VARIABLE} in its place and set that where the tasks run.",
                )


def _urls(settings: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for field, value in settings.items():
        if isinstance(value, dict):
            yield from _urls(value, f"{prefix}{field}.")
        elif field in _URL_FIELDS and isinstance(value, str):
            yield f"{prefix}{field}", value
