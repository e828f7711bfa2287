"""A mapping's latest `mask` and `evidence` settings also cover what its earlier runs and repairs stored."""

from sqlalchemy import Connection, select, update

from airflow_reconcile.model.errors import Family
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.masking import Mask
from airflow_reconcile.store import mappings, tables

_run = tables.runs.c


def of_run(db: Connection, run_id: str) -> Mask:
    query = select(tables.mappings.c.definition).join(tables.runs, _run.mapping == tables.mappings.c.name)
    return Mask.of(db.scalar(query.where(_run.id == run_id)) or {})


def tighten(db: Connection, mapping: TableMapping) -> None:
    """Takes on what the mapping newly hides. Errors' details are erased, since a driver may have quoted any cell."""
    if not (mapping.mask or mapping.evidence == "keys") or not (known := mappings.state(db, mapping.name).definition):
        return
    if not Mask.of(known).hides_any:
        quoting = _run.detail.is_not(None), _run.reason.is_distinct_from(Family.DUPLICATE_KEYS)
        db.execute(update(tables.runs).where(_run.mapping == mapping.name, *quoting).values(detail=None))
    stricter = mapping.model_dump(include={"evidence"}, exclude_defaults=True)
    stricter["mask"] = list(dict.fromkeys([*known.get("mask", ()), *mapping.mask]))
    mappings.save(db, mapping.name, definition=known | stricter)
