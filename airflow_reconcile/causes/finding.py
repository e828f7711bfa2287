"""Sorts every difference of a diff into one group: by its rule, and by the condition that its rows meet."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from airflow_reconcile.causes import reach
from airflow_reconcile.causes.fitting import FEWEST_CELLS, ColumnFitter, Fit
from airflow_reconcile.causes.pairing import Pairer
from airflow_reconcile.causes.reach import Claim, Question
from airflow_reconcile.causes.reading import Reader
from airflow_reconcile.causes.rules import Domain, Rule
from airflow_reconcile.causes.spelling import Speller
from airflow_reconcile.model.causes import Pattern
from airflow_reconcile.model.errors import Fault, Refusal
from airflow_reconcile.model.results import ROLES, Mismatch, Role

_KINDS: dict[Role, Mismatch] = {"source": Mismatch.MISSING_IN_TARGET, "target": Mismatch.MISSING_IN_SOURCE}
_MANY_COLUMNS = 30
_UNEXPLAINED = Rule(Pattern.UNEXPLAINED)


@dataclass(frozen=True)
class Group:
    """Groups come in order, and a difference belongs to the first whose `rows` have it."""

    rule: Rule
    rows: str  # a relation of keys
    place: int | None = None  # of its column. Without one, it has the rows whole
    claim: Claim | None = None  # None if its rows are scattered

    def without(self, keys: str) -> "Group":
        return replace(self, rows=f"(from {self.rows} anti join {keys} using (key))")


class _Rows(NamedTuple):
    """Rows that differ as a whole."""

    pattern: Pattern
    rows: str
    size: int


@dataclass
class Finder:
    reader: Reader
    knows_the_rest: bool  # the rows that are not in the diff are known to agree
    pairs: str | None = None  # as in `Pairer`
    cells: dict[int, str] = field(default_factory=dict)  # by place, as in `ColumnFitter`
    _whole: dict[Role, list[_Rows]] = field(default_factory=lambda: {role: [] for role in ROLES})

    @cached_property
    def spellers(self) -> dict[Role, Speller]:
        return {side.role: Speller(self.reader.scanner, side) for side in self.reader.scanner.facts.sides}

    @property
    def comparable_rows(self) -> int:
        return self.reader.rows["source"] - sum(each.size for each in self._whole["source"])

    def groups(self) -> list[Group]:
        self._take_in()
        cells = self._without_stale()
        fitters = {place: ColumnFitter(self.reader, place) for place in cells if self._is_worth_fitting(place)}
        fits = {place: fitter.fit(cells[place]) for place, fitter in fitters.items()}
        of_rows = list(self._of_rows())
        of_cells = [
            (Group(rule, fit.of(at), place), self._of_rule(fitters[place], fit, at))
            for place, fit in fits.items()
            for at, rule in enumerate(fit.rules)
        ]
        groups = self._claimed(of_rows + of_cells) + [group for group, _ in of_rows]
        rests = []
        for place, fit in fits.items():
            scattered, rest, refit = self._rest(fitters[place], fit, [each for each in groups if each.place == place])
            groups += scattered
            named = [each.rule for each in groups if each.place == place]
            if halves := fitters[place].half_explained([fit, refit], named):
                groups = [each.without(halves) if each.place == place else each for each in groups]
                rest = f"(from {fit.cells} where key in (select key from {rest} union all select key from {halves}))"
            rests.append((Group(_UNEXPLAINED, rest, place), self._of_rest(place, rest, fit)))
        groups += self._claimed(rests) + [group for group, _ in rests]
        return groups + [Group(_UNEXPLAINED, cells[place], place) for place in cells if place not in fits]

    def _is_worth_fitting(self, place: int) -> bool:
        """A few rows that differ in very many columns would cost much, and tell little."""
        return len(self.cells) <= _MANY_COLUMNS or self._sizes[place] >= FEWEST_CELLS

    @cached_property
    def _sizes(self) -> dict[int, int]:
        counts = (f"select {place}, count(*) from {cells}" for place, cells in self.cells.items())
        return dict(self.reader.workspace.rows(" union all ".join(counts)))

    def _take_in(self) -> None:
        reader, ledger = self.reader, self.reader.ledger
        for place, table in ledger.cells.items():
            texts = ", ".join(f"{reader.text(role, place, f'c.{role}')} as {role}" for role in ROLES)
            self.cells[place] = f"(select key, 1 as copies, {texts} from {table} c)"
        if not ledger.lone:
            return
        lone = {role: f"(select key, copies from {ledger.lone} where kind = '{_KINDS[role]}')" for role in ROLES}
        if all(map(reader.count, lone.values())):
            if reader.scanner.layout.keys:
                self.pairs = Pairer(reader, lone).rekeyed()
            else:
                self.pairs, self.cells = Pairer(reader, lone).changed() or (None, {})
        if self.pairs and reader.scanner.layout.keys:
            self._note("source", Pattern.REKEYED, self.pairs)
        for role, pattern, name in zip(ROLES, (Pattern.MISSING, Pattern.EXTRA), ("key", "partner"), strict=True):
            unpaired = f"(from {lone[role]} where key not in (select {name} from {self.pairs}))"
            self._note(role, pattern, unpaired if self.pairs else lone[role])

    def _note(self, role: Role, pattern: Pattern, rows: str) -> None:
        if count := self.reader.count(rows):
            self._whole[role].append(_Rows(pattern, rows, count))

    def _without_stale(self) -> dict[int, str]:
        stale = self._stale()
        if stale is None:
            return self.cells
        self._note("source", Pattern.STALE, stale)
        return {place: f"(from {cells} anti join {stale} using (key))" for place, cells in self.cells.items()}

    def _stale(self) -> str | None:
        """Rows whose watermark is older in the target, unless a rule explains that, or as many are newer."""
        reader, layout = self.reader, self.reader.scanner.layout
        place = next(
            (at for at in self.cells if layout.watermark and layout.pairs[at].name == layout.watermark.name), None
        )
        if place is None:
            return None
        fitter = ColumnFitter(reader, place)
        fit = fitter.fit(self.cells[place])
        faults = [at for at in range(len(fit.rules)) if self._is_a_fault(fit, at, place)]
        main = next((fit.rules[at] for at in faults if fit.count(at) * 2 > reader.rows["source"]), None)

        def ahead(domain: Domain) -> str:
            is_moved = main and main.domain is domain and main.pattern is not Pattern.SWAPPED
            return f"sign(target_{domain} - {fitter.sql.result(main) if main and is_moved else f'source_{domain}'})"

        others = f"(from {fit.cells} where hits & {sum(1 << at for at in faults)} = 0)"
        typed = fitter.sql.typed(others, [Domain.NUMBER, Domain.MOMENT])
        moved = reader.workspace.keep(
            f"select key, copies, coalesce({ahead(Domain.MOMENT)}, {ahead(Domain.NUMBER)}) as way from {typed}"
        )
        older = f"(select key, copies from {moved} where way < 0)"
        count, newer = reader.count(older), reader.count(f"(from {moved} where way > 0)")
        is_lopsided = count >= 14 + 8 * newer  # beyond what noise in the watermark alone does
        has_changed = count > 4 * newer and self._also_differing(older, place, 0.1) * 2 >= count
        return older if is_lopsided or has_changed else None

    def _is_a_fault(self, fit: Fit, number: int, place: int) -> bool:
        """Rows that one update changed can all be older by the same time. Other cells then differ in just them."""
        rule, count = fit.rules[number], fit.count(number)
        if rule.pattern is Pattern.NULLED or count * 10 >= self.reader.rows["source"] * 9:
            return True
        return count >= FEWEST_CELLS and self._also_differing(fit.of(number), place, 0.5) * 10 < count * 8

    def _also_differing(self, rows: str, place: int, share: float) -> int:
        """How many of the rows differ in another column, of those that have this share of their cells in the rows."""
        count, others = self.reader.count, [cells for at, cells in self.cells.items() if at != place]
        along = [each for each in others if count(f"(from {each} semi join {rows} using (key))") > share * count(each)]
        keys = " union all ".join(f"select key from {each}" for each in along)
        return count(f"(from {rows} semi join ({keys}) using (key))") if along else 0

    def _of_rows(self) -> Iterator[tuple[Group, Question]]:
        for role, found in self._whole.items():
            for pattern, rows, count in found:
                # A row that is there, if only in an older version, is not missing.
                others = [each for each in found if each.pattern not in (pattern, Pattern.STALE)]
                excused, excused_count = [each.rows for each in others], sum(each.size for each in others)
                if role == "target" and self.pairs and self.reader.scanner.layout.keys:
                    excused, excused_count = (
                        [f"(select partner as key from {self.pairs})"],
                        self.reader.count(self.pairs),
                    )
                is_most = count * 2 > self.reader.rows[role] - excused_count
                yield (
                    Group(Rule(pattern), rows),
                    Question(role, rows, count, excused, excused_count, may_be_all=is_most),
                )

    def _question(self, rows: str, count: int) -> Question:
        """Of cells. A row that is not there, or is old, cannot show whether a rule would have reached it."""
        found = self._whole["source"]
        return Question("source", rows, count, [each.rows for each in found], sum(each.size for each in found))

    def _of_rule(self, fitter: ColumnFitter, fit: Fit, number: int) -> Question:
        """Nor can a cell that met another fault, unless that fault is so common that the two divide the table."""
        rule, question = fit.rules[number], self._question(fit.of(number), fit.count(number))

        def is_excused(hits: int) -> bool:
            other = fit.rules[(hits & -hits).bit_length() - 1] if hits else _UNEXPLAINED
            most = max(self.reader.rows["source"] / 4, question.count * other.overwrites)
            return not hits >> number & 1 and fit.counts[hits] <= (most if hits else min(most, 5 * question.count))

        excused = [hits for hits in fit.counts if is_excused(hits)]
        return replace(
            question,
            excused=[*question.excused, f"(from {fit.cells} where list_contains({excused}, hits))"],
            excused_count=question.excused_count + sum(fit.counts[hits] for hits in excused),
            changed=partial(fitter.would_change, rule),
            places=[fitter.place, *([fitter.place_of(rule.other)] if rule.other else [])],
            may_change=self.spellers["source"].may_change(rule, fitter.place),
            may_be_all=question.count >= FEWEST_CELLS or not (rule.overwrites or fit.counts[0] or len(fit.rules) > 1),
        )

    def _of_rest(self, place: int, rest: str, fit: Fit) -> Question:
        """Only where it is all that is wrong with the column can it be in every row."""
        question = self._question(rest, self.reader.count(rest))
        has_nulls = self.reader.count(f"(from {rest} where source is null)")
        return replace(
            question,
            changed=lambda reading: reading if has_nulls else f"(from {reading} where c{place} is not null)",
            places=[place],
            may_be_all=FEWEST_CELLS < question.count == fit.counts.total(),
        )

    def _claimed(self, asked: Sequence[tuple[Group, Question]]) -> list[Group]:
        """A cell that met two faults goes to the narrower."""
        for role, speller in self.spellers.items() if self.knows_the_rest else ():
            with suppress(Fault, Refusal):  # a side that cannot say leaves the rules without their conditions
                reach.answer(self.reader, speller, [each for _, each in asked if each.role == role and each.count])
        groups = [
            replace(group, rows=claim.rows, claim=claim)
            for group, question in sorted(asked, key=lambda each: each[1].count)
            for claim in question.claims
        ]
        return sorted(groups, key=lambda group: not (group.claim and group.claim.where))

    def _rest(self, fitter: ColumnFitter, fit: Fit, claimed: Sequence[Group]) -> tuple[list[Group], str, Fit]:
        """The rules of the cells that nothing has claimed are fitted anew, and must be beyond chance on their own."""
        if claimed:
            everywhere = sum(1 << fit.rules.index(each.rule) for each in claimed if each.claim and not each.claim.where)
            if not any(cells for hits, cells in fit.counts.items() if not hits & everywhere):
                return [], f"(from {fit.cells} limit 0)", fit
            others = "".join(
                f" anti join {each.rows} using (key)" for each in claimed if each.claim and each.claim.where
            )
            fit = fitter.fit(
                self.reader.workspace.keep(f"from (from {fit.cells} where hits & {everywhere} = 0){others}")
            )
        believed = fitter.believed(fit)
        rest = f"(from {fit.cells} where hits & {sum(1 << at for at in believed)} = 0)"
        return [Group(fit.rules[at], fit.of(at), fitter.place) for at in believed], rest, fit
