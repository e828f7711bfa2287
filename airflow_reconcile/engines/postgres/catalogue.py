"""What PostgreSQL's catalogue says of a query's types, and of a table's keys and size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from airflow_reconcile.engines.classifying import inverted
from airflow_reconcile.engines.postgres.sql import ARRAY, BIT, HAS_JSON_CAST, MONEY
from airflow_reconcile.engines.postgres.writes import IS_ONE_SERVER
from airflow_reconcile.engines.session import Session
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.values.types import ALIASED, ENUM, NESTED, Column, Kind, Logical, Notation

_KINDS = inverted(
    {
        Kind.INTEGER: "int2 int4 int8",
        Kind.DECIMAL: "numeric money",
        Kind.FLOAT32: "float4",
        Kind.FLOAT64: "float8",
        Kind.BOOLEAN: "bool",
        Kind.TEXT: "text varchar bpchar name char citext",
        Kind.DATE: "date",
        Kind.TIMESTAMP: "timestamp",
        Kind.INSTANT: "timestamptz",
        Kind.TIME: "time",
        Kind.INTERVAL: "interval",
        Kind.UUID: "uuid",
        Kind.BINARY: "bytea",
        Kind.JSON: "json jsonb",
    }
)
_LOGICAL = inverted(
    {
        Logical.ADDRESS: "inet cidr",
        Logical.BITS: "bit varbit",
        Logical.GEOMETRY: "point path geometry geography",
        Logical.MONEY: "money",
        Logical.PAIRS: "hstore",
        Logical.XML: "xml",
        Logical.ZONED_TIME: "timetz",
    }
)
_BOUNDS = inverted(
    {Kind.INTEGER: "int4 int8", Kind.DECIMAL: "num", Kind.DATE: "date", Kind.TIMESTAMP: "ts", Kind.INSTANT: "tstz"}
)
_SAMPLE = "case t.typname when 'money' then 1234567.891::money::text end"
_FEW_BYTES = 2**23  # such a table is cheap to read in any order, and may have no statistics yet
# NOT NULL binds neither a child by inheritance nor a foreign table, which a partition may be.
_TABLE_FACTS = """
select c.reltuples::bigint,
       (c.relpages::bigint + coalesce((select relpages from pg_class where oid = c.reltoastrelid), 0)) * 8192,
       array(select attname::text from pg_attribute where attrelid = c.oid and attnotnull
             and (c.relkind = 'p' or not c.relhassubclass)
             and not exists (with recursive tree(id) as (select c.oid union select inhrelid from pg_inherits
                                                         join tree on inhparent = id)
                             select from tree join pg_foreign_table on ftrelid = id)
             and not exists (select from pg_constraint where conrelid = c.oid and contype = 'n'
                             and attnum = any(conkey) and not convalidated)),
       array(select attname::text from pg_stats where schemaname = n.nspname and tablename = c.relname
             and abs(correlation) > 0.9 and c.relkind in ('r', 'm')),
       c.relkind = 'r' and not c.relhassubclass and pg_relation_size(c.oid) < {few_bytes},
       c.relkind in ('r', 'm') and not c.relhassubclass and c.relam = (select oid from pg_am where amname = 'heap')
           and current_setting('server_version_num')::int >= 140000 and has_table_privilege(c.oid, 'select')
           and {is_one_server}
from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = {table}"""
_UNIQUE_INDEXES = """
select i.indisprimary, i.indisunique and not (c.relhassubclass and c.relkind = 'r'),
       array(select a.attname::text from unnest(i.indkey) with ordinality k(attnum, place)
             join pg_attribute a on a.attrelid = c.oid and a.attnum = k.attnum
             where k.place <= i.indnkeyatts order by k.place)
from pg_index i join pg_class c on c.oid = i.indrelid
where c.oid = {table} and i.indisvalid and i.indpred is null and i.indexprs is null"""

# These types and all that they hold. `to_json` honours a cast only for a type that is not built in; hstore's is exact.
_TYPES_WITHIN = """
with recursive reached(oid) as (
    select unnest(array{oids})::oid
    union select within from reached join pg_type t using (oid), lateral (
        values (t.typbasetype), (t.typelem) union all select atttypid from pg_attribute where attrelid = t.typrelid
    ) types(within))
select oid, format_type(oid, -1), typname, typtype, typcategory, {sample},
       case typtype when 'd' then typbasetype else typelem end,
       oid >= 16384 and typname <> 'hstore'
           and exists (select from pg_cast where castsource = t.oid and casttarget = 'json'::regtype),
       typtypmod, fields.names, fields.oids, fields.modifiers
from reached join pg_type t using (oid), lateral (
    select coalesce(array_agg(attname::text order by attnum), '{{}}') as names,
           coalesce(array_agg(atttypid order by attnum), '{{}}') as oids,
           coalesce(array_agg(atttypmod order by attnum), '{{}}') as modifiers
    from pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped) fields"""


def columns_of_query(session: Session, select: str) -> tuple[Column, ...]:
    with session.described(select) as cursor:
        result = cursor.pgresult
        found = [(result.fname(i).decode(), result.ftype(i), result.fmod(i)) for i in range(result.nfields)]
    if not found:
        return ()
    listed = ", ".join(f"({place}, {oid}::oid, {modifier})" for place, (_, oid, modifier) in enumerate(found))
    types = session.rows(
        "select format_type(t.oid, v.modifier), t.typname, t.typtype, t.typcategory, "
        f"{_SAMPLE} "
        f"from (values {listed}) v(place, oid, modifier) join pg_type t on t.oid = v.oid order by v.place"
    )
    columns = [_column(name, modifier, *facts) for (name, _, modifier), facts in zip(found, types, strict=True)]
    nested = {place: found[place][1] for place, column in enumerate(columns) if NESTED in column.traits}
    if nested:
        within = session.rows(_TYPES_WITHIN.format(oids=list(nested.values()), sample=_SAMPLE))
        reached = {oid: facts for oid, *facts in within}
        for place, oid in nested.items():
            columns[place] = replace(columns[place], members=_member("", oid, found[place][2], reached).members)
    return tuple(columns)


def describe(session: Session, name: Sequence[str]) -> Schema:
    columns = session.columns_of(session.qualified(name))
    table = f"{session.literal(session.qualified(name))}::regclass"
    facts = _TABLE_FACTS.format(table=table, few_bytes=_FEW_BYTES, is_one_server=IS_ONE_SERVER)
    [(estimate, size, required, ordered, small, is_paged)] = session.rows(facts)
    indexes = session.rows(_UNIQUE_INDEXES.format(table=table))
    return Schema(
        tuple(replace(column, nullable=column.name not in required) for column in columns),
        primary_key=next((tuple(names) for primary, _, names in indexes if primary), ()),
        unique_keys=tuple(tuple(names) for _, unique, names in indexes if unique and set(names) <= set(required)),
        row_estimate=estimate if estimate > 0 else None,
        row_bytes=size // estimate if estimate > 0 else None,
        clustered=tuple(names[0] for _, unique, names in indexes if unique and (small or names[0] in ordered)),
        indexed=tuple(names[0] for *_, names in indexes),
        is_paged=bool(is_paged),
    )


def _member(name: str, oid: int, modifier: int, reached: dict[int, list[Any]]) -> Column:
    native_type, base, sort, category, sample, inner, has_json_cast, domain_modifier, *fields = reached[oid]
    if sort == "d":
        column = _member(name, inner, domain_modifier, reached)
        return replace(column, type=native_type) if ARRAY in column.traits else column  # only so can it be an element
    column = _column(
        name, -1, "bit(1)" if (base, modifier) == ("bit", 1) else native_type, base, sort, category, sample
    )
    if column.padded:
        return replace(column, width=max(modifier - 4, 0))
    if NESTED not in column.traits:
        return replace(column, traits=column.traits | {HAS_JSON_CAST}) if has_json_cast else column
    members = [("", inner, modifier)] if ARRAY in column.traits else zip(*fields, strict=True)
    return replace(column, members=tuple(_member(field, of, size, reached) for field, of, size in members))


def _column(
    name: str, modifier: int, native_type: str, base: str, sort: str, category: str, sample: str | None
) -> Column:
    kind, traits = _KINDS.get(base, Kind.OTHER), set()
    if sort == "e" or base in ("char", "name"):
        kind, traits = Kind.TEXT, {ENUM}
    elif category == "A" and base.startswith("_"):
        kind, traits = Kind.JSON, {ARRAY, NESTED} | ({ALIASED} if base[1:] not in _KINDS else set())
    elif sort == "c" or base == "record":
        kind, traits = Kind.JSON, {NESTED}
    elif native_type == "bit(1)":
        kind, traits = Kind.BOOLEAN, {BIT}
    elif base == "money":
        traits = {MONEY}
    scale = (modifier - 4) & 0xFFFF if base == "numeric" and modifier >= 0 else None
    traits |= {Notation.BRACED} if NESTED in traits else set()
    column = Column(name, native_type, kind, scale=scale, padded=base == "bpchar", traits=frozenset(traits))
    if sort in "rm" and (bounds := _BOUNDS.get(base.removesuffix("range").removesuffix("multi"))):
        return replace(column, logical=Logical.RANGE, bounds=bounds)
    return replace(column, logical=_LOGICAL.get(base), sample=sample) if sort == "b" else column
