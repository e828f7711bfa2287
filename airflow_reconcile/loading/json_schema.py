"""The JSON Schema of a mapping file, for editors."""

from typing import Any

from pydantic.json_schema import models_json_schema

from airflow_reconcile.loading.files import FileSettings, ManyMappings
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.schema_mapping import SchemaMapping

_TEXT = {"type": "string"}


def _ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def file_schema() -> dict[str, Any]:
    """No mapping field is required, since `defaults` may supply it. Loading the file checks that."""
    models = (TableMapping, SchemaMapping, ManyMappings)
    parts = models_json_schema([(model, "validation") for model in models])[1]["$defs"]
    for part in parts.values():
        for name, field in part.get("properties", {}).items():
            field.pop("title", None)
            part["properties"][name] = _with_shorthand(field)
    parts["Readiness"]["properties"]["replication"]["anyOf"].append({**_TEXT, "description": "A profile's name"})

    table, schema, many = (parts.pop(model.__name__)["properties"] for model in models)
    del schema["defaults"]
    schema["overrides"]["additionalProperties"] = _ref("Mapping")
    sides = {role: {"anyOf": [table[role], schema[role]]} for role in ("source", "target")}
    parts["Mapping"] = _object({**schema, **table, **sides})
    many["defaults"] = many["mappings"]["items"] = _ref("Mapping")
    one = {name: _ref(f"Mapping/properties/{name}") for name in parts["Mapping"]["properties"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "airflow-reconcile mapping file",
        "if": {"required": ["mappings"]},
        "then": _object(many),
        "else": _object({**one, **{name: many[name] for name in FileSettings.model_fields}}),
        "$defs": parts,
    }


def _with_shorthand(field: dict[str, Any]) -> dict[str, Any]:
    """One name may stand for a list of names."""
    forms = field.get("anyOf", [field])
    if not any(form.get("items") == _TEXT for form in forms):
        return field
    notes: dict[str, Any] = {name: field[name] for name in ("default", "description") if name in field}
    return {"anyOf": [*({k: v for k, v in form.items() if k not in notes} for form in forms), _TEXT], **notes}
