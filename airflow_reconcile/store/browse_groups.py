"""The paged list of group runs."""

from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, select

from airflow_reconcile.model.groups import GroupRun
from airflow_reconcile.model.status import Summary
from airflow_reconcile.store import groups, tables
from airflow_reconcile.store.browse import Page, Paging, Reach, paged

_RUN = tables.runs.c
_GROUP = tables.group_runs.c


class GroupFilter(Paging):
    limit: int = Field(25, ge=1, le=200)
    name: str | None = None
    dag_id: str | None = None


def _outline(db: Connection, group: Row[Any]) -> GroupRun | None:
    """A group that has ended is rolled up from its runs' statuses alone: reading them whole is slow."""
    query = select(*_RUN["id", "mapping", "status", "overlays", "open_issues"]).where(_RUN.group_run_id == group.id)
    newest = {row["mapping"]: row for row in db.execute(query.order_by(_RUN.seq)).mappings()}
    ends = [Summary.model_validate(dict(newest[name])) for name in group.mappings if name in newest]
    if len(ends) < len(group.mappings) or any(each.live for each in ends):
        return groups.get(db, group.id)
    return GroupRun.model_validate({**group._asdict(), "runs": ()}).model_copy(update={"runs": ends})


def list_group_runs(db: Connection, reach: Reach, wanted: GroupFilter) -> Page[GroupRun]:
    """Newest first. For the roll-up only: the `runs` of an ended group are bare summaries."""
    conditions = [_GROUP[name] == value for name in ("name", "dag_id") if (value := getattr(wanted, name))]
    query = select(tables.group_runs).where(reach.condition(tables.group_runs), *conditions)
    return paged(db, query.order_by(_GROUP.requested_at.desc(), _GROUP.id), wanted).map(lambda row: _outline(db, row))
