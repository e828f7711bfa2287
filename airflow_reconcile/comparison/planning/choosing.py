"""Each choice is a table of options, best first.

An option is `valid` if it gives the right answer, and it `pays` if it is also likely to be faster than those below it.
So a test can force any valid one.
"""

from typing import Generic, NamedTuple, TypeVar

from airflow_reconcile.comparison.facts import Facts
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.results import Choice, Window

T = TypeVar("T", bound=str)


class Option(NamedTuple, Generic[T]):
    value: T
    reason: str
    valid: object = True
    pays: object = True


class Chooser:
    """Each cached property of a subclass is decided once, after those that it reads."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self.mapping, self.sides, self.rows = facts, facts.mapping, facts.sides, facts.rows or 0
        self.has_key = bool(facts.layout.keys)
        self.has_history = bool(facts.mapping.source.scd or facts.mapping.target.scd)
        self.window, self.guard = _settled(facts)
        self.from_start = self.window is None or self.window.start is None
        self.is_whole = self.window is None and not self.has_history
        self.choices = {each.name: each for each in facts.earlier.choices} if facts.earlier else {}

    def _choose(self, name: str, *options: Option[T], lasts: bool = True) -> T:
        """A choice that `lasts` stays as an earlier plan made it, while that is valid."""
        valid, earlier = {option.value: option for option in options if option.valid}, self.choices.pop(name, None)
        best = next(option for option in valid.values() if option.pays)
        forced = self.facts.forced.get(name)
        if earlier and lasts and earlier.value in valid:
            self.choices[name] = earlier
            return next(value for value in valid if value == earlier.value)
        value = next((value for value in valid if value == forced), best.value)
        reason = best.reason if value == best.value else "it was forced"
        others = tuple(other for other in valid if other != value)
        self.choices[name] = Choice(name=name, value=value, reason=reason, others=others, forced=value == forced)
        return value

    def _takes(self, name: str, shortcut: Option[str], otherwise: Option[str]) -> bool:
        return self._choose(name, shortcut, otherwise) == shortcut.value

    def _passes(self, method: str) -> bool:
        return not any(each.method == method for failed in self.facts.failed_checks.values() for each in failed)


def _settled(facts: Facts) -> tuple[Window | None, bool]:
    """The window and the guard, in their simplest form."""
    if facts.earlier:
        return facts.earlier.window, facts.earlier.guard
    window, has_key = facts.window, bool(facts.layout.keys)
    if window is None:
        return None, False
    if facts.layout.watermark is None:
        raise Refusal(Family.WATERMARK, "A window needs a `watermark` column.")
    if not has_key and facts.guard:  # only a whole row can stand for a keyless one
        window = window.model_copy(update={"start": None})
    whole_table = window.start is None and window.include_null
    if whole_table and window.end is None:
        return None, False
    return window, has_key and (facts.guard or whole_table)  # a lost delete may lie beyond the end
