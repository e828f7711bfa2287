"""Positions for rechecks: until the target has passed one noted after our read, a mismatch may be lag.

A log position settles the question. A watermark only shows that the target is behind: deletes and late commits do not
move it, so reaching it proves nothing. While the source has later writes and the target has none, they are still on the
way, and so may a delete be that came before them.
"""

from contextlib import suppress
from datetime import datetime

from airflow_reconcile.engines.endpoint import Resolver
from airflow_reconcile.model.errors import Fault, Refusal
from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.readiness import watermark
from airflow_reconcile.readiness.probes.base import ProbeContext
from airflow_reconcile.readiness.probes.registry import probing
from airflow_reconcile.readiness.sides import Sides

_WATERMARK = "watermark "


def note_position(
    mapping: TableMapping, sides: Sides, resolver: Resolver | None = None, now: datetime | None = None
) -> str | None:
    """The source's log position, or None if there is none to be had.

    Give `now` for a run that waited for the source's newest rows: their watermark then stands in.
    """
    settings = mapping.readiness
    if settings.replication:
        with suppress(Fault, Refusal), probing(ProbeContext(settings.replication, mapping, sides, resolver)) as probe:
            if position := probe.position():
                return position
    if now and mapping.watermark and mapping.recheck.settle and settings.watermark and not settings.max_lag:
        highest = watermark.highest(sides, "source", now)
        return highest and _WATERMARK + highest
    return None


def has_passed(
    mapping: TableMapping, sides: Sides, position: str, resolver: Resolver | None = None, now: datetime | None = None
) -> bool | None:
    """Whether the target has applied all up to `position`, or None if that cannot be told."""
    if position.startswith(_WATERMARK):
        return False if now and _is_behind(sides, position.removeprefix(_WATERMARK), now) else None
    if profile := mapping.readiness.replication:
        with suppress(Fault, Refusal), probing(ProbeContext(profile, mapping, sides, resolver)) as probe:
            return {"caught_up": True, "behind": False, "not_running": False}.get(probe.status(position).outcome)
    return None


def _is_behind(sides: Sides, noted: str, now: datetime) -> bool:
    target = watermark.highest(sides, "target", now)
    return not watermark.below(noted, target) and watermark.below(target, watermark.highest(sides, "source", now))
