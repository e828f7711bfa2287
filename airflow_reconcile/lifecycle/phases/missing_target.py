"""In a whole schema, a table that the target lacks is a finding, not a mistake in the mapping."""

from airflow_reconcile.lifecycle.work import Work
from airflow_reconcile.model.errors import MissingObject
from airflow_reconcile.model.results import Counts, Window
from airflow_reconcile.model.status import Status
from airflow_reconcile.store import issues, mappings


def report_missing_target(work: Work) -> bool:
    """Returns whether it ended the run."""
    if work.mapping.on_missing_target != "issue":
        return False
    try:
        work.comparison.session("target").schema(work.mapping.target)
    except MissingObject:
        _end(work, _source_rows(work))
        return True
    return False


def _source_rows(work: Work) -> int:
    """Counted as the source against itself, since there is no target to pair its columns with."""
    from airflow_reconcile.comparison.session import Comparison

    plain = {"target": work.mapping.source, "columns": {}}
    with Comparison(work.mapping.model_copy(update=plain), resolver=work.ctx.resolver) as itself:
        return itself.count("source")


def _end(work: Work, rows: int) -> None:
    run = work.run
    with work.write() as db:
        issues.supersede(db, run, work.ctx.clock())
        mappings.save_scope(db, run.mapping, run.scope, open_window=Window(include_null=True), unlisted_issues=rows)
        work.end(
            db,
            status=Status.FAIL_COUNT,
            counts=Counts(source_rows=rows, missing_in_target=rows),
            open_issues=issues.recount(db, run.mapping, run.scope),
            message=f"The target has no table {run.target_label}.",
        )
