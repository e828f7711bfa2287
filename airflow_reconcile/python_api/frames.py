"""A frame becomes a side by way of a private Arrow file, which can be read many times, as a stream cannot."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from datetime import date, time, timedelta
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from airflow_reconcile.files.columnar.units import plain, within
from airflow_reconcile.lazy import pa
from airflow_reconcile.model.table import Table


class Frame(Protocol):
    def __arrow_c_stream__(self, *arguments: Any, **options: Any) -> Any: ...


Rows = Table | str | PathLike[str] | Frame


def as_side(rows: Rows, role: str, spill_dir: str | None, files: ExitStack) -> Table:
    if isinstance(rows, Table):
        return rows
    if isinstance(rows, str | PathLike):
        return Table(path=rows)
    if not hasattr(rows, "__arrow_c_stream__"):
        cure = "a Table, a path, or a frame that gives Arrow, such as pandas', Polars' (collected) or DuckDB's"
        raise TypeError(f"The {role} is a {type(rows).__name__}, but must be {cure}.")
    path = Path(files.enter_context(TemporaryDirectory(prefix="reconcile-", dir=spill_dir))) / f"{role}.arrows"
    try:
        batches = pa.RecordBatchReader.from_stream(_without_loss(rows))
        with pa.ipc.new_stream(path, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
    except (pa.ArrowException, OverflowError, ValueError) as error:
        raise TypeError(f"The {role}, a {type(rows).__name__}, gives no exact Arrow table: {error}") from error
    return Table(path=path)


class _LossError(ValueError):
    def __init__(self, column: object, what: str) -> None:
        super().__init__(f"column '{column}' holds {what}. Give it one exact type, or make it text.")


def _without_loss(frame: Any) -> Any:
    """Some libraries drop a part of a value as they hand it over, and unequal values would then pass."""
    if _is_a(frame, "pandas", "DataFrame"):
        return _of_pandas(frame)
    if _is_a(frame, "duckdb", "DuckDBPyRelation"):
        for name, type_ in zip(frame.columns, frame.types, strict=True):
            if "TIME WITH TIME ZONE" in str(type_):
                raise _LossError(name, "times of day with an offset")
            if "UHUGEINT" in str(type_):
                raise _LossError(name, "unsigned integers of 128 bits")
    return frame


def _is_a(frame: object, library: str, name: str) -> bool:
    return library in sys.modules and isinstance(frame, getattr(sys.modules[library], name))


def _of_pandas(frame: Any) -> pa.Table:
    levels = [place for place in range(frame.index.nlevels) if _is_data(frame, frame.index.get_level_values(place))]
    frame = frame.reset_index(level=levels) if levels else frame
    table = pa.Table.from_pandas(frame, preserve_index=False)
    for (name, own), given in zip(frame.items(), table.columns, strict=True):
        holds_objects = getattr(own.dtype, "categories", own).dtype == object
        kinds = (plain(each.type) for each in within(pa.field("", given.type)))
        is_guessed = holds_objects and any(pa.types.is_temporal(kind) or pa.types.is_binary(kind) for kind in kinds)
        if is_guessed and any(map(_is_changed, own, given.to_pylist())):
            raise _LossError(name, f"objects that are not all a {given.type}")
    return table


def _is_changed(old: Any, new: Any) -> bool:
    """In a time or in bytes, at any depth."""
    if isinstance(new, dict):
        return any(_is_changed(old.get(name), each) for name, each in new.items())
    if isinstance(new, list):
        return any(map(_is_changed, old, new))
    return isinstance(new, date | time | timedelta | bytes) and bool(new != old)


def _is_data(frame: Any, level: Any) -> bool:
    """Of an index, which may only number the rows, or repeat a column."""
    if level.name is None:
        return len(level) > 0 and level.dtype.kind not in "iu"
    return not (level.name in frame.columns and level.array.equals(frame[level.name].array))
