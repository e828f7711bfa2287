"""What only a file's Arrow schema says of its values, and DuckDB does not read.

Parquet has no type for a duration, nor for a time in whole seconds, so such a column is stored as a bare count.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as attribute
from typing import Any

from airflow_reconcile.engines.duckdb.sql import DuckDbSql, column_of
from airflow_reconcile.engines.session import Session
from airflow_reconcile.lazy import duckdb, pa
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.values.types import AS_TEXT, DURATION, Column, Kind

_SQL = DuckDbSql()
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
MOST_NANOSECONDS = 9 * 10**21  # a little less than 64 bits of microseconds hold
# The extension types whose stored values mean something else under another setting.
_SETTINGS = {"pandas.period": "freq", "pandas.interval": "closed"}


@dataclass(frozen=True)
class Part:
    """The rows of one shape's files."""

    relation: str
    columns: Sequence[Column]
    declared: pa.Schema | None
    is_converted: bool = False
    beyond: set[str] = attribute(default_factory=set)  # the columns with a time outside DuckDB's range, in lower case


def declared_schema(file: str, metadata: bytes) -> pa.Schema:
    """Without the notes that differ from file to file."""
    try:
        return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(metadata))).remove_metadata()
    except (ValueError, OSError, pa.ArrowException):
        message = f"The Arrow schema in the metadata of {file} cannot be read, so its columns' units are unknown."
        raise Refusal(Family.SCHEMA_UNAVAILABLE, message) from None


def with_units(session: Session, parts: Sequence[Part]) -> list[Part]:
    """Each count as the time that it stands for. A column that DuckDB's type would cut is canonical text."""
    fields = [_fields(part) for part in parts]
    inexact = {
        column.name.lower()
        for part, declared in zip(parts, fields, strict=True)
        for column, field in declared.items()
        if column.kind is Kind.INTEGER
        and pa.types.is_duration(kind := plain(field.type))
        and session.rows(f"select 1 from {part.relation} where {_fits_no_interval(column, kind.unit)} limit 1")
    }
    as_text = inexact.union(*(part.beyond for part in parts))
    return [_converted_part(session, part, declared, as_text) for part, declared in zip(parts, fields, strict=True)]


def _fits_no_interval(count: Column, unit: str) -> str:
    sql, most = _SQL.quote(count.name), MOST_NANOSECONDS // NANOSECONDS[unit]
    return f"{sql} % 1000 <> 0" if unit == "ns" else f"{sql} not between -{most} and {most}"


def _fields(part: Part) -> dict[Column, pa.Field]:
    if (schema := part.declared) is None:
        return {}
    # Some tools add or drop columns, and copy the metadata as it was.
    named = {field.name: field for field in schema}
    in_order = len(schema) == len(part.columns) and not any(
        column.name in named and column.name != field.name for column, field in zip(part.columns, schema, strict=True)
    )
    if in_order:
        return dict(zip(part.columns, schema, strict=True))
    return {column: named[column.name] for column in part.columns if column.name in named}


def _converted_part(session: Session, part: Part, fields: dict[Column, pa.Field], as_text: Collection[str]) -> Part:
    changed = {}
    for column, field in fields.items():
        if AS_TEXT not in column.traits and any(pa.types.is_temporal(plain(each.type)) for each in within(field)):
            name, stored = _SQL.quote(column.name), duckdb.sqltype(column.type)
            if (sql := _converted(field.type, stored, name, 0, column.name.lower() in as_text)) != name:
                changed[column] = f"{sql} as {name}"
    relation = f"(select * replace ({', '.join(changed.values())}) from {part.relation})" if changed else part.relation
    held = {column.name: column for column in session.columns(f"from {relation}")} if changed else {}

    def described(stored: Column) -> Column:
        if stored not in fields:
            return stored
        kind, traits = plain(fields[stored].type), frozenset({AS_TEXT} if stored.name.lower() in as_text else ())
        if stored in changed and pa.types.is_duration(kind):
            return Column(stored.name, "INTERVAL", Kind.INTERVAL, traits=traits | {DURATION})
        if stored in changed and traits and not kind.num_fields:
            name = "TIME" if pa.types.is_time(kind) else "TIMESTAMP" + " WITH TIME ZONE" * bool(kind.tz)
            return replace(column_of(stored.name, name), traits=traits)
        return replace(held[stored.name] if stored in changed else stored, meaning=meaning_of(fields[stored]))

    return replace(
        part,
        relation=relation,
        columns=list(map(described, part.columns)),
        is_converted=part.is_converted or bool(changed),
    )


def plain(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return plain(kind.storage_type)
    return plain(kind.value_type) if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind) else kind


def within(field: pa.Field) -> Iterator[pa.Field]:
    yield field
    kind = plain(field.type)
    for place in range(kind.num_fields):
        yield from within(kind.field(place))


def meaning_of(field: pa.Field) -> str | None:
    return ", ".join(filter(None, map(_meaning, within(field)))) or None


def _meaning(field: pa.Field) -> str | None:
    kind, metadata = field.type, field.metadata or {}
    if isinstance(kind, pa.FixedShapeTensorType):
        return f"a tensor of shape {kind.shape}" + f" in order {kind.permutation}" * bool(kind.permutation)
    if isinstance(kind, pa.ExtensionType):  # only once pandas has registered it
        name, settings = kind.extension_name, kind.__arrow_ext_serialize__()
    else:
        name, settings = metadata.get(b"ARROW:extension:name", b"").decode(), metadata.get(b"ARROW:extension:metadata")
    return f"{name}[{json.loads(settings)[_SETTINGS[name]]}]" if name in _SETTINGS else None


def _converted(declared: pa.DataType, held: Any, sql: str, depth: int, as_text: bool) -> str:
    """`sql` itself where nothing in it is a count. Inside a nested value, a duration is always text."""
    kind, item = plain(declared), f"reconcile_item{depth}"
    if pa.types.is_temporal(kind):
        as_text = as_text or (depth > 0 and pa.types.is_duration(kind))
        return _from_count(kind, sql, as_text) if held.id in ("integer", "bigint") else sql
    if pa.types.is_struct(kind) and held.id == "struct" and kind.num_fields == len(held.children):
        stored = {name: f"struct_extract({sql}, {_SQL.literal(name)})" for name, _ in held.children}
        members = {
            name: _converted(field.type, child, stored[name], depth + 1, as_text)
            for field, (name, child) in zip(kind, held.children, strict=True)
        }
        packed = ", ".join(f"{_SQL.quote(name)} := {member}" for name, member in members.items())
        return sql if members == stored else f"case when {sql} is not null then struct_pack({packed}) end"
    if pa.types.is_map(kind) and held.id == "map":
        (_, held_key), (_, held_value) = held.children
        key = _converted(kind.key_type, held_key, f"{item}.key", depth + 1, as_text)
        value = _converted(kind.item_type, held_value, f"{item}.value", depth + 1, as_text)
        entries = f"list_transform(map_entries({sql}), lambda {item}: ({key}, {value}))"
        return sql if (key, value) == (f"{item}.key", f"{item}.value") else f"map_from_entries({entries})"
    if kind.num_fields == 1 and held.id in ("list", "array"):
        element = _converted(kind.field(0).type, held.children[0][1], item, depth + 1, as_text)
        return sql if element == item else f"list_transform({sql}, lambda {item}: {element})"
    return sql


def _from_count(kind: pa.DataType, count: str, as_text: bool) -> str:
    if pa.types.is_date(kind):
        return f"epoch_ms({count})" if kind == pa.date64() else f"(date '1970-01-01' + {count}::integer)"
    nanoseconds = f"({count}::hugeint * {NANOSECONDS[kind.unit]})"
    if pa.types.is_duration(kind) and as_text:
        return f"('P0M0DT' || {_seconds(nanoseconds)} || 'S')"
    if as_text:
        return _clock_text(nanoseconds) if pa.types.is_time(kind) else _moment_text(kind, count)
    if kind.unit == "ns" and not pa.types.is_duration(kind):
        moment = f"make_timestamp_ns({count})"
    else:
        microseconds = f"cast({nanoseconds} // 1000 as bigint)"
        if pa.types.is_duration(kind):
            return f"to_microseconds({microseconds})"
        moment = f"make_timestamp({microseconds})"
    if pa.types.is_time(kind):
        return f"cast({moment} as {'time_ns' if kind.unit == 'ns' else 'time'})"
    return f"cast({moment} as {'timestamptz_ns' if kind.unit == 'ns' else 'timestamptz'})" if kind.tz else moment


def _seconds(nanoseconds: str) -> str:
    return _SQL.strip_fraction(f"cast(cast({nanoseconds} as decimal(29, 0)) * 0.000000001 as varchar)")


def _clock_text(nanoseconds: str) -> str:
    """Of a time that may be negative, or longer than a day."""
    size, minute = f"abs({nanoseconds})", 60 * 10**9
    return (
        f"printf('%s%02d:%02d:%s%s', if({nanoseconds} < 0, '-', ''), ({size} // {60 * minute})::bigint, "
        f"({size} // {minute} % 60)::bigint, if({size} % {minute} < {10**10}, '0', ''), "
        f"{_seconds(f'{size} % {minute}')})"
    )


def _moment_text(kind: pa.DataType, count: str) -> str:
    """The calendar repeats every 400 years, so any timestamp is one near 1970 with another year."""
    cycle = 146_097 * 86_400 * 10**9 // NANOSECONDS[kind.unit]
    near = f"make_timestamp(({count} % {cycle}) * {NANOSECONDS[kind.unit] // 1000})"
    year = f"(year({near}) + 400 * ({count} // {cycle}))"
    return (
        f"case {count} when {2**63 - 1} then 'infinity' when {1 - 2**63} then '-infinity' "
        f"else printf('%04d%s%s', if({year} > 0, {year}, 1 - {year}), cast({near} as varchar)[5:], "
        f"if({year} > 0, '', ' BC')) end"
    )
