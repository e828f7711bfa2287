"""What a DAG does to a mapping: it renders its Jinja, and refuses a password that Airflow would keep and show."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from jinja2 import TemplateError

from airflow_reconcile.model.definition import definition
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.templates import TEMPLATES


def render(mapping: TableMapping, render_text: Callable[[str], str]) -> TableMapping:
    rendered: TableMapping = mapping
    for path in TEMPLATES:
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


def refuse_literal_passwords(mapping: Any) -> None:
    """A password is whatever the store would hide, in a mapping or a whole schema."""
    for field in _differences(mapping.model_dump(mode="json", exclude_defaults=True), definition(mapping)):
        raise Refusal(
            Family.OBJECT,
            f"Mapping '{mapping.name}' has a password in `{field}`, and Airflow would store and show it. "
            "Use a `conn_id`, or write ${VARIABLE} in its place and set that where the tasks run.",
        )


def _differences(given: dict[str, Any], redacted: dict[str, Any]) -> Iterator[str]:
    for field, value in given.items():
        if isinstance(value, dict):
            yield from (f"{field}.{inner}" for inner in _differences(value, redacted[field]))
        elif value != redacted[field]:
            yield field
