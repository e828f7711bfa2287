"""A run's keys in bulk, in parts. Each is a Parquet file with a row's `key`, `shape` and `gist`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from airflow_reconcile.lazy import pa, pc, pq
from airflow_reconcile.model.history.bulk import Shape
from airflow_reconcile.model.run import Run
from airflow_reconcile.store import mappings
from airflow_reconcile.store.tables import bulk

_part = bulk.c
Marks = dict[str, str | None]  # as an issue has them, by a shape's text


def pack(rows: pa.RecordBatch) -> dict[str, Any]:
    """A part's columns. It takes a while, so do it outside the transaction."""
    file, table = pa.BufferOutputStream(), pa.Table.from_batches([rows])
    options: dict[str, Any] = {"use_dictionary": ["shape"], "column_encoding": {"key": "DELTA_BYTE_ARRAY"}}
    pq.write_table(table, file, compression="zstd", write_statistics=False, **options)
    shapes = [[each["values"], each["counts"], None] for each in table["shape"].value_counts().to_pylist()]
    return {"shapes": shapes, "packed": file.getvalue().to_pybytes()}


def save(db: Connection, run: Run, number: int, part: dict[str, Any]) -> None:
    db.execute(insert(bulk).values(run_id=run.id, part=number, mapping=run.mapping, scope=run.scope, **part))


def parts(db: Connection, run_id: str) -> Iterator[tuple[pa.Table, Marks]]:
    for number, shapes in _shapes(db, run_id):
        packed = db.execute(select(_part.packed).filter_by(run_id=run_id, part=number)).scalar_one()
        yield pq.ParquetFile(pa.BufferReader(packed)).read(), {text: marks for text, _, marks in shapes}


def held(db: Connection, run_id: str, keys: Sequence[str]) -> set[str]:
    """Those of the keys that it has."""
    wanted = pa.array(keys, pa.string())
    found = (part["key"].filter(pc.is_in(part["key"], wanted)) for part, _ in parts(db, run_id))
    return {key for each in found for key in each.to_pylist()}


def _shapes(db: Connection, run_id: str) -> list[tuple[int, list[list[Any]]]]:
    """Of each part: a shape's text, its rows, and from the verdict on its marks."""
    query = select(_part.part, _part.shapes).filter_by(run_id=run_id).order_by("part")
    return [(number, shapes) for number, shapes in db.execute(query)]


def rows_by_shape(db: Connection, run_id: str) -> Counter[Shape]:
    rows = Counter[Shape]()
    for text, count, _ in (shape for _, shapes in _shapes(db, run_id) for shape in shapes):
        rows[Shape.read(text)] += count
    return rows


def rows_by_marks(db: Connection, run_id: str) -> Iterator[tuple[str | None, int]]:
    return ((marks, count) for _, shapes in _shapes(db, run_id) for _, count, marks in shapes)


def mark(db: Connection, run_id: str, marks_of: Callable[[Shape], str]) -> None:
    for number, shapes in _shapes(db, run_id):
        marked = [[text, count, marks_of(Shape.read(text))] for text, count, _ in shapes]
        db.execute(update(bulk).filter_by(run_id=run_id, part=number).values(shapes=marked))


def clear(db: Connection, run_id: str) -> None:
    db.execute(delete(bulk).filter_by(run_id=run_id))


def keep_only(db: Connection, mapping: str, scope: str, run_id: str | None) -> None:
    db.execute(delete(bulk).filter_by(mapping=mapping, scope=scope).where(_part.run_id != (run_id or "")))


def drop(db: Connection, mapping: str, scope: str) -> None:
    """The scope's own, and not what a run under way has found."""
    if standing := mappings.scope(db, mapping, scope).bulk:
        clear(db, standing.run_id)
        mappings.save_scope(db, mapping, scope, bulk=None)
