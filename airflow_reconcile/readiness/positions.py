"""Log positions for rechecks: once the target has passed one noted after our read, a mismatch is not lag."""

from airflow_reconcile.engines.endpoint import Resolver
from airflow_reconcile.model.errors import Fault, Refusal
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.readiness.probes.base import ProbeContext
from airflow_reconcile.readiness.probes.registry import probe_for
from airflow_reconcile.readiness.sides import Sides


def note_position(mapping: TableMapping, sides: Sides, resolver: Resolver | None = None) -> str | None:
    """The source's log position now, or None where there is no way to learn it."""
    if (profile := mapping.readiness.replication) is None:
        return None
    try:
        return probe_for(ProbeContext(profile, mapping, sides, resolver)).position()
    except (Fault, Refusal):
        return None


def has_passed(mapping: TableMapping, sides: Sides, position: str, resolver: Resolver | None = None) -> bool | None:
    """Whether the target has applied the source's log up to `position`, or None if the tool cannot tell now."""
    if (profile := mapping.readiness.replication) is None:
        return None
    try:
        outcome = probe_for(ProbeContext(profile, mapping, sides, resolver)).status(position).outcome
    except (Fault, Refusal):
        return None
    return {"caught_up": True, "behind": False, "not_running": False}.get(outcome)
