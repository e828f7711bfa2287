"""Finds the mappings that a command's arguments mean."""

import re
from collections.abc import Iterable
from pathlib import Path

from airflow_reconcile.cli.surroundings import resolve
from airflow_reconcile.loading.files import Definition, load_mappings
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.readiness_settings import MARKER_TEMPLATES
from airflow_reconcile.model.settings import nearest

# Narrower than Jinja's own signs, which SQL uses too: '{{1,2},{3,4}}', LIKE '{%'.
_TEMPLATE = re.compile(r"\{\{-?\s*[A-Za-z_(]|\{\{-?\s|\{%-?\s*(?:if|for|set)\b")


def tables_of(definition: Definition) -> list[TableMapping]:
    if isinstance(definition, TableMapping):
        return [definition]
    from airflow_reconcile.lifecycle.discovery import expand

    return expand(definition, resolve)


def definitions(file: str, only: list[str] | None) -> list[Definition]:
    """With `only`, the mappings of those names, which may be tables of a whole schema."""
    every = load_mappings(file)
    if not only:
        return every
    known = {definition.name: definition for definition in every}
    for definition in every:
        if any(name.startswith(f"{definition.name}.") for name in only):
            known |= {mapping.name: mapping for mapping in tables_of(definition)}
    for name in only:
        if name not in known:
            raise unknown_mapping(name, known)
    return [known[name] for name in dict.fromkeys(only)]


def unknown_mapping(name: str, known: Iterable[str]) -> Refusal:
    hint = nearest(name, known)
    return Refusal(Family.OTHER, f"There is no mapping '{name}'" + (f"; the nearest is '{hint}'." if hint else "."))


def mappings_in(name_or_file: str) -> list[TableMapping] | None:
    """The mappings of a file, or None if the argument is a mapping's name."""
    if Path(name_or_file).suffix.lower() not in (".yaml", ".yml"):
        return None
    return [mapping for definition in load_mappings(name_or_file) for mapping in tables_of(definition)]


def templated_field(mapping: TableMapping) -> str | None:
    """A field that only a DAG can fill in. Left as it is, a filter could match nothing on both sides, and pass."""
    side_fields = ("table", "query", "where", "path")
    parts = {
        "source": (mapping.source, side_fields),
        "target": (mapping.target, side_fields),
        "readiness.marker": (mapping.readiness.marker, MARKER_TEMPLATES),
    }
    for prefix, (settings, fields) in parts.items():
        for field in fields:
            if _TEMPLATE.search(getattr(settings, field, None) or ""):
                return f"{prefix}.{field}"
    return None


def refuse_templates(mapping: TableMapping) -> None:
    if field := templated_field(mapping):
        raise Refusal(Family.OTHER, f"`{field}` of '{mapping.name}' is a Jinja template, which only a DAG can fill in.")
