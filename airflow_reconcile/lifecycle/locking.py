"""Which locks a run and its steps need."""

from collections import Counter

from airflow_reconcile.lifecycle.context import Context, Desk
from airflow_reconcile.lifecycle.settling import settle
from airflow_reconcile.model.definition import connection_of, label_of
from airflow_reconcile.model.run import Phase, Run, Step
from airflow_reconcile.model.table import Table
from airflow_reconcile.store import runs
from airflow_reconcile.store.locks import UNLIMITED, Claim, LockRow

POLL_SECONDS = 2.0


def scope_claim(run: Run) -> Claim:
    return Claim(f"mapping {run.mapping}" + (f", scope {run.scope}" if run.scope else ""))


def table_claim(target: Table, *, exclusive: bool = False) -> Claim:
    """Comparisons share a target table, and a repair has it to itself."""
    name = f"table {label_of(target)} on {connection_of(target) or 'disk'}"
    return Claim(name, UNLIMITED if exclusive else 1, UNLIMITED)


def holder_of(step: Step) -> str:
    return step.phase if step.part < 0 else f"{step.phase} {step.part}"


def step_claims(ctx: Context, step: Step) -> list[Claim]:
    """Every step counts against its connections, since another mapping's `max_queries` may cap them."""
    if step.phase is Phase.VERDICT:
        return []
    mapping = ctx.mapping
    queries = 1 if step.phase is Phase.READINESS or step.part >= 0 else ctx.parallelism
    sides = Counter(filter(None, map(connection_of, (mapping.source, mapping.target))))
    capacity = mapping.max_queries or UNLIMITED
    connections = [Claim(f"connection {name}", min(queries * n, capacity), capacity) for name, n in sides.items()]
    return [table_claim(mapping.target), *connections]


def free_dead_holders(desk: Desk, blockers: list[LockRow]) -> bool:
    """Settles the runs that are in the way. Returns whether any of them ended."""
    with desk.store.read() as db:
        holders = [runs.get(db, run_id) for run_id in {row.run_id for row in blockers if row.granted}]
    return any([not settle(desk, run).live for run in holders if run and run.live])  # noqa: C419 (settle them all)


def waiting_note(blockers: list[LockRow]) -> str:
    first = blockers[0]
    return f"Waiting for {first.name}, {'held by' if first.granted else 'behind'} run {first.run_id}."
