"""The page of one mapping."""

from typing import Annotated

import yaml
from fastapi import APIRouter, Query, Request, Response

from airflow_reconcile.model.masking import watermark_may_be_key
from airflow_reconcile.runs.unpacking import can_unpack
from airflow_reconcile.store import browse_overview, browse_rows, health, mappings, trends
from airflow_reconcile.store.browse import Paging
from airflow_reconcile.store.browse_rows import IssueFilter
from airflow_reconcile.store.repairs import RepairFilter
from airflow_reconcile.web import delegating, reading, repairing
from airflow_reconcile.web.access import CurrentAccess
from airflow_reconcile.web.pages import causes, charts
from airflow_reconcile.web.pages.lists import FIRST_REPAIRS, STRIP_RUNS
from airflow_reconcile.web.pages.rendering import render
from airflow_reconcile.web.ports import Right

router = APIRouter()


@router.get("/mappings/{name}")
def mapping_page(
    request: Request, access: CurrentAccess, name: str, wanted: Annotated[IssueFilter, Query()]
) -> Response:
    line = reading.mapping_line(access, name)
    mapping, tables = line.mapping, wanted.cut(line.tables)
    editor = access.may(Right.EDIT, mapping.dag_id)
    issues = reading.list_issues(access, mapping, wanted) if editor else None
    with access.store.read() as db:
        watermarked = browse_overview.last_watermarked(db, name)
        kept_runs = browse_rows.kept_runs(db, issues.items if issues else ())
        names = [name, *(table.mapping.name for table in tables.items)]
        strips = browse_overview.recent_outcomes(db, access.visibility, names, STRIP_RUNS)
        points = trends.trend(db, name, charts.MOST_POINTS)
        repairable = browse_overview.last_with_issues(db, name) if editor and repairing.is_possible(mapping) else None
        scopes = {scope.scope: scope for scope in mappings.scopes(db, name)}
        held_in_bulk = sum(scope.in_bulk for scope in scopes.values()) - can_unpack(db, name)
        troubled = health.troubled_scopes(db, access.visibility, name, Paging())
    return render(
        request,
        "mapping.html",
        mapping=mapping,
        latest=line.latest,
        health=line.health,
        running=line.running,
        tables=tables,
        troubled=troubled,
        scope_count=max(len(scopes), troubled.total),
        editor=editor,
        strip=strips[name],
        strips=strips,
        charts=charts.charts(points),
        repairable=repairable,
        jobs=delegating.unsettled(access, name),
        repairs=repairing.listed(access, RepairFilter(mapping=name, limit=FIRST_REPAIRS)),
        scopes=scopes,
        held_in_bulk=held_in_bulk,
        standing=causes.of_mapping(access, scopes.values()),
        shows_watermark=editor or not watermark_may_be_key(mapping.state.definition or {}, mapping.state.pairing),
        wanted=wanted,
        issues=issues,
        kept_runs=kept_runs,
        definition=yaml.safe_dump(mapping.definition, sort_keys=False, allow_unicode=True),
        watermarked=watermarked,
    )
