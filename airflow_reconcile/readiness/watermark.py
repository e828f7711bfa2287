"""Notes the source's highest watermark once, and tells whether the target has reached it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.results import Role
from airflow_reconcile.model.watermark import to_text, to_value
from airflow_reconcile.readiness.sides import Sides


@dataclass(frozen=True)
class Noted:
    source: str | None
    target: str | None  # the target's highest, read just after
    target_ahead: str | None  # set where the target has a newer row than the source, within the same bounds


def below(low: str | None, high: str | None) -> bool:
    """Whether `low` comes before `high`. No value at all comes before any."""
    if low is None or high is None:
        return high is not None
    return bool(to_value(low) < to_value(high))  # type: ignore[operator]


def _present(sides: Sides, now: datetime) -> str | None:
    """The bound that keeps a watermark in the future from being waited for, or from counting as progress."""
    return to_text(now) if sides.watermark_is_time() else None


def _bound(sides: Sides, now: datetime, max_lag: timedelta | None, until: str | None) -> str | None:
    if max_lag and not sides.watermark_is_time():
        raise Refusal(Family.WATERMARK, "`readiness.max_lag` needs a watermark that is a date or time, not a number.")
    bound = _present(sides, now - (max_lag or timedelta(0)))
    return until if until is not None and (bound is None or below(until, bound)) else bound


def note(sides: Sides, now: datetime, max_lag: timedelta | None = None, until: str | None = None) -> Noted:
    bound = _bound(sides, now, max_lag, until)
    source = sides.highest_watermark("source", bound)
    target = within = highest(sides, "target", now)
    if bound is not None and below(bound, target):
        within = sides.highest_watermark("target", bound)
    return Noted(source, target, within if below(source, within) else None)


def highest(sides: Sides, role: Role, now: datetime) -> str | None:
    return sides.highest_watermark(role, _present(sides, now))


def reached(sides: Sides, noted: str | None, target: str | None, now: datetime) -> bool:
    """The noted row may have been deleted since, and then the source's current highest is enough."""
    return not below(target, noted) or not below(target, highest(sides, "source", now))


def lag_seconds(sides: Sides, target: str | None, now: datetime) -> float:
    """The age of the oldest change that the target lacks; for a watermark that is a time."""
    oldest = sides.lowest_watermark("source", target)
    moment = None if oldest is None else to_value(oldest)
    if not isinstance(moment, datetime):
        return 0.0
    return max(0.0, (now - moment).total_seconds())
