"""Arrow's columns in a form that DuckDB takes without loss. Times go as counts, which `units` reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from airflow_reconcile.engines import arrow_values
from airflow_reconcile.engines.driver_values import canonical_text
from airflow_reconcile.files.columnar.units import MOST_NANOSECONDS, NANOSECONDS, plain, within
from airflow_reconcile.lazy import pa, pc
from airflow_reconcile.values.types import AS_TEXT, Column, Kind
from airflow_reconcile.workspace.database import Workspace

_DAY = 86_400 * 10**9


def text_columns(workspace: Workspace, schema: pa.Schema) -> dict[str, Column]:
    """Those for which DuckDB has no exact type: wide decimals, and values that may be of several types."""
    found = {}
    for field in schema:
        kinds = [plain(each.type) for each in within(field)]
        if any(map(pa.types.is_union, kinds)):
            is_scalar = pa.types.is_union(kinds[0]) and not any(each.num_fields for each in kinds[1:])
            found[field.name] = Column(field.name, "UNION", Kind.TEXT if is_scalar else Kind.JSON)
        elif arrow_values.is_too_wide(field.type):
            found[field.name] = arrow_values.column_held(workspace, field.name, field.type)
    return {name: replace(column, traits=frozenset({AS_TEXT})) for name, column in found.items()}


def check(rows: pa.Table) -> None:
    """Raises a ValueError for what DuckDB would take on trust, or would round."""
    for leaf in leaves(rows.column(0)):
        if not pa.types.is_temporal(leaf.type):  # Arrow would refuse a time beyond a day
            leaf.validate(full=True)
        elif pa.types.is_interval(leaf.type) and arrow_values.has_finer_intervals(leaf):
            raise ValueError("an interval of months and days is read to the microsecond, and one here is finer")


def storable(rows: pa.Table, as_text: Mapping[str, Column]) -> pa.Table:
    def converted(name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
        if name in as_text:
            texts = [None if each is None else canonical_text(each, as_text[name].kind) for each in values.to_pylist()]
            return pa.array(texts, pa.large_string())
        if pa.types.is_run_end_encoded(values.type):
            values = pc.run_end_decode(values)
        for as_counts in (False, True):  # Arrow casts no dictionary of times straight to counts
            if (kind := _stored(values.type, as_counts)) != values.type:
                values = values.cast(kind)
        return values

    return pa.table(list(map(converted, rows.column_names, rows.columns)), names=rows.column_names)


def beyond_range(rows: pa.Table) -> Iterator[str]:
    """The columns with a time that no type of DuckDB's holds."""
    for name, values in zip(rows.column_names, rows.columns, strict=True):
        for leaf in leaves(values):
            if _is_count(leaf.type) and leaf.null_count < len(leaf):
                ends = pc.min_max(leaf.view(_count(leaf.type))).as_py().values()
                least, most = (0, _DAY - 1) if pa.types.is_time(leaf.type) else (-MOST_NANOSECONDS, MOST_NANOSECONDS)
                if not all(least <= end * NANOSECONDS[leaf.type.unit] <= most for end in ends):
                    yield name


def leaves(values: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    """The arrays of scalars in it, at any depth."""
    kind = values.type
    if isinstance(values, pa.ChunkedArray):
        inner = values.chunks
    elif isinstance(kind, pa.BaseExtensionType):
        inner = [values.storage]
    elif pa.types.is_dictionary(kind):
        inner = [values.dictionary]
    elif pa.types.is_struct(kind) or pa.types.is_union(kind):
        inner = map(values.field, range(kind.num_fields))
    elif kind.num_fields:
        inner = [values.values]
    else:
        yield values
        return
    for each in inner:
        yield from leaves(each)


def _is_count(kind: pa.DataType) -> bool:
    is_coarse = pa.types.is_timestamp(kind) and kind.unit in ("s", "ms")
    return bool(is_coarse or pa.types.is_duration(kind) or pa.types.is_time(kind))


def _count(kind: pa.DataType) -> pa.DataType:
    return pa.int32() if kind.bit_width == 32 else pa.int64()


def _stored(kind: pa.DataType, as_counts: bool) -> pa.DataType:
    if not any(_is_count(each := plain(field.type)) or each == pa.float16() for field in within(pa.field("", kind))):
        return kind
    kind = plain(kind)
    fields = [kind.field(place) for place in range(kind.num_fields)]
    fields = [field.with_type(_stored(field.type, as_counts)) for field in fields]
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_map(kind):
        return pa.map_(*fields[0].type)
    if fields:
        return pa.large_list(fields[0])
    return pa.float32() if kind == pa.float16() else _count(kind) if as_counts else kind
