"""A plan spelled as SQL, a statement per row, for people to read. What runs is the same change, in batches."""

import json
from collections.abc import Iterator

from sqlalchemy import Connection

from airflow_reconcile.engines.dialect import Dialect
from airflow_reconcile.lifecycle.errors import NotFound
from airflow_reconcile.model.repair import Change, Destination, Repair
from airflow_reconcile.model.results import MASKED, Mismatch
from airflow_reconcile.store import masking, repairs, runs
from airflow_reconcile.store.database import Store


def load(db: Connection, repair_id: str) -> Repair:
    if repair := repairs.get(db, repair_id):
        return repair
    raise NotFound(f"The store has no repair {repair_id!r}.")


def statements(store: Store, repair_id: str) -> Iterator[str]:
    """A masked value is the placeholder `:masked`, so that nobody can write the mask by running these."""
    with store.read() as db:
        repair = load(db, repair_id)
        mask, pairing = masking.of_run(db, repair.run_id), runs.cards(db, repair.run_id).pairing
    destination, columns = repair.destination, pairing.columns if pairing else ()
    hidden = {each.target for each in columns if (mask.hides_in_key if each.is_key else mask.hides)(each.source)}
    dialect = Dialect()
    if destination.engine == "mysql":
        from airflow_reconcile.engines.mysql_sql import MySqlSql

        dialect = MySqlSql()
    planned = (change for chunk in repairs.changes(store, repair_id) for change in chunk if change.kind)
    return (_statement(dialect, destination, change, hidden) for change in planned)


def _statement(dialect: Dialect, destination: Destination, change: Change, hidden: set[str]) -> str:
    def value(text: str | None) -> str:
        return "NULL" if text is None else ":masked" if text == MASKED else dialect.literal(text)

    kept = json.loads(change.cells or "{}")
    cells = {dialect.quote(name): (MASKED, MASKED) if name in hidden else texts for name, texts in kept.items()}
    if change.kind == Mismatch.MISSING_IN_TARGET:
        values = ", ".join(value(new) for new, _ in cells.values())
        return f"INSERT INTO {destination.table} ({', '.join(cells)}) VALUES ({values});"
    guard = " AND ".join(f"{name} {'IS' if old is None else '='} {value(old)}" for name, (_, old) in cells.items())
    if change.kind == Mismatch.MISSING_IN_SOURCE:
        return f"DELETE FROM {destination.table} WHERE {guard};"
    key = set(map(dialect.quote, destination.key))
    changes = ", ".join(f"{name} = {value(new)}" for name, (new, _) in cells.items() if name not in key)
    return f"UPDATE {destination.table} SET {changes} WHERE {guard};"
