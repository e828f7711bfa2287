"""Whether a load has said that it is complete."""

import glob
from datetime import timedelta
from decimal import Decimal

from airflow_reconcile.engines.endpoint import Resolver, locate
from airflow_reconcile.engines.registry import open_session
from airflow_reconcile.engines.session import Session
from airflow_reconcile.engines.user_sql import checked
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.readiness import CheckResult, HoldReason
from airflow_reconcile.model.settings.readiness import Marker
from airflow_reconcile.readiness.sides import Sides

_TIMEOUT = timedelta(minutes=5)


def check_marker(marker: Marker, mapping: TableMapping, sides: Sides, resolver: Resolver | None) -> CheckResult:
    if marker.file:
        met = _exists(marker.file)
        text = f"The marker file {marker.file} is {'there' if met else 'not there yet'}."
    elif marker.conn_id or marker.url:
        with open_session(locate(marker.conn_id, marker.url, resolver), _TIMEOUT) as session:
            met, text = _ask(marker, session)
    elif getattr(mapping, marker.side).path:
        raise Refusal(Family.OBJECT, f"The {marker.side} is a file: give the marker its own `conn_id` or `url`.")
    else:
        met, text = _ask(marker, sides.session(marker.side))
    return CheckResult(check="marker", reason=None if met else HoldReason.LOAD_INCOMPLETE, text=text)


def _exists(pattern: str) -> bool:
    return any(next(glob.iglob(form), None) for form in (glob.escape(pattern), pattern))  # noqa: PTH207


def _ask(marker: Marker, session: Session) -> tuple[bool, str]:
    grammar = session.dialect.grammar
    if marker.sql:
        met = _is_true(session, checked(marker.sql, "readiness.marker.sql", grammar))
        return met, f"The marker's SQL condition is {'true' if met else 'not true yet'}."
    where = [f"({checked(marker.where, 'readiness.marker.where', grammar)}\n)"] if marker.where else []
    table = session.table_sql(marker.table or "")
    # A plain name is left for the engine to fold. The alias keeps SQLite from reading an unknown one as text.
    column = marker.column if marker.column.isidentifier() else session.quote(marker.column)
    found = session.rows(session.dialect.select([f"distinct marker.{column}"], f"{table} marker", where))
    complete = [_word(status) == _word(marker.value) for (status,) in found]
    if not any(complete):
        return False, f"{marker.table} has no {marker.value} row for this load yet."
    if not (marker.where or all(complete)):  # the complete row may be yesterday's
        return False, f"{marker.table} has rows that are not {marker.value}, and no `where` picks this load's."
    return True, f"{marker.table} has a {marker.value} row for this load."


def _word(status: object) -> str:
    word = str(status).strip().casefold()
    return {"true": "1", "false": "0"}.get(word, word)  # some engines have only numbers for booleans


def _is_true(session: Session, sql: str) -> bool:
    if not sql.lower().split(maxsplit=1)[0].startswith(("select", "with")):
        sql = session.dialect.select([f"case when ({sql}\n) then 1 else 0 end"])
    rows = session.rows(sql)
    answer = rows[0][0] if rows else None
    if answer is not None and not isinstance(answer, int | float | Decimal):  # the text 'RUNNING' must not pass as true
        raise Refusal(Family.FILTER_SQL, "`readiness.marker.sql` must give a boolean or a number as its first value.")
    return bool(answer)
