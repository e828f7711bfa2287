"""Fits rules to one column's differing cells. They are guessed from a sample, and then tested on every cell."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

from airflow_reconcile.causes import guessing
from airflow_reconcile.causes.reading import Reader, some
from airflow_reconcile.causes.rules import DOUBLE_DOUBT, SINGLE_DOUBT, Domain, Rule, RuleSql
from airflow_reconcile.model.causes import Pattern
from airflow_reconcile.values.types import CommonType, Kind

FEWEST_CELLS = 4  # that make a rule, with no condition to speak for it
_SAMPLE, _MOST_RULES, _PASSES = 600, 8, 3
_SAMPLED_BYTES = 2**22
_MASS = 50_000  # cells
_TELLING = Pattern.ENCODING, Pattern.WHITESPACE, Pattern.CASE  # chance hardly does these
_BY_AMOUNT = Pattern.OFFSET, Pattern.SCALED, Pattern.SHIFTED, Pattern.TRUNCATED
_STANDS_OUT = 20  # times the cells of its pattern's other amounts
_SHORT_CODE = 6  # characters
_SURPRISE = 20  # bits
_DOMAINS = {
    CommonType.TEXT: list(Domain),
    CommonType.NUMBER: [Domain.TEXT, Domain.NUMBER],
    **{each: [Domain.TEXT, Domain.MOMENT] for each in (CommonType.DATE, CommonType.MOMENT, CommonType.TIME)},
}


@dataclass(frozen=True)
class Fit:
    rules: Sequence[Rule]
    cells: str  # a relation of all the cells, with `hits`: a bit for each rule that explains it
    counts: Counter[int]  # by `hits`

    def of(self, number: int) -> str:
        return f"(from {self.cells} where hits & {1 << number} > 0)"

    def count(self, number: int) -> int:
        return sum(cells for hits, cells in self.counts.items() if hits >> number & 1)

    def also_by_others(self, rules: Sequence[Rule]) -> str | None:
        """The cells that one of those rules explains, and some other rule too."""
        bits = sum(1 << at for at, rule in enumerate(self.rules) if rule in rules)
        mixed = [hits for hits in self.counts if hits & bits and hits & ~bits]
        return f"(from {self.cells} where list_contains({mixed}, hits))" if mixed else None


@dataclass
class ColumnFitter:
    """A relation of cells has `key`, `copies`, and the texts `source` and `target`."""

    reader: Reader
    place: int

    @cached_property
    def sql(self) -> RuleSql:
        pair = self.reader.scanner.layout.pairs[self.place]
        doubt = SINGLE_DOUBT if Kind.FLOAT32 in (pair.source.kind, pair.target.kind) else DOUBLE_DOUBT
        return RuleSql(self.reader.scanner.local("source"), doubt, lambda name: f"c{self.place_of(name)}")

    @cached_property
    def domains(self) -> list[Domain]:
        pair = self.reader.scanner.layout.pairs[self.place]
        return _DOMAINS.get(pair.common_type, [Domain.TEXT])

    def place_of(self, name: str) -> int:
        return [pair.name for pair in self.reader.scanner.layout.pairs].index(name)

    def fit(self, cells: str) -> Fit:
        """A rare fault shows only once a common one has been taken away, so each pass samples what is left."""
        workspace, rules, parts = self.reader.workspace, list[Rule](), []
        left, counts = f"(select key, copies, source, target, 0 as hits from {cells})", Counter[int]()
        counts[0] = self.reader.count(left)
        for _ in range(_PASSES):
            was_sampled = counts[0] > _SAMPLE
            if not (counts[0] and (found := self._choose(left, rules))):
                break
            rules += found
            tests = (f"cast({self.sql.explains(rule, rules)} as integer) * {1 << at}" for at, rule in enumerate(rules))
            typed = self.sql.typed(self._with_others(left, rules), [rule.domain for rule in rules])
            tested = f"(select key, copies, source, target, {' + '.join(tests)} as hits from {typed})"
            # Of a mass, only the cells that fare otherwise than most are written again.
            usual = (
                workspace.value(f"select mode(hits) from (from {tested} limit {_SAMPLE})") if counts[0] > _MASS else -1
            )
            table = workspace.keep(f"from {tested} where hits <> {usual}")
            by_hits = Counter[int](dict(workspace.rows(f"select hits, sum(copies) from {table} group by hits")))
            if usual >= 0:
                others = f" anti join {table} using (key)" * bool(by_hits)
                table = f"(from {table} union all select key, copies, source, target, {usual} from {left}{others})"
                by_hits[usual] = counts[0] - by_hits.total()
            parts.append(f"from {table} where hits > 0")
            left, counts[0] = f"(from {table} where hits = 0)", 0
            counts.update(by_hits)
            if not was_sampled:
                break
        return Fit(rules, f"({' union all '.join([*parts, f'from {left}'])})", counts)

    def half_explained(self, fits: Sequence[Fit], named: Sequence[Rule]) -> str | None:
        """The cells that a named rule explains only together with one that is not named."""
        if not (doubted := list(filter(None, (fit.also_by_others(named) for fit in fits)))):
            return None
        cells = self._with_others(f"({' union '.join(doubted)})", named)
        typed = self.sql.typed(cells, [rule.domain for rule in named])
        explained = " or ".join(self.sql.explains(rule, named) for rule in named)
        halves = self.reader.workspace.keep(f"select key, copies from {typed} where not ({explained})")
        return halves if self.reader.count(halves) else None

    def would_change(self, rule: Rule, reading: str) -> str:
        both = f"(select *, c{self.place} as source, c{self.place} as target from {reading})"
        return f"(from {self.sql.typed(both, [rule.domain])} where {self.sql.would_change(rule)})"

    def believed(self, fit: Fit) -> list[int]:
        """The numbers of the rules that chance cannot have made, although their rows meet no condition."""
        own = Counter[int]()
        for hits, cells in fit.counts.items():
            own[(hits & -hits).bit_length() - 1] += cells
        likely = [at for at, rule in enumerate(fit.rules) if self._is_no_accident(fit, rule, own[at], own[-1])]

        def stands_out(at: int) -> bool:
            """Noise is a few amounts, each at random rows."""
            alike = sum(
                own[other] for other in likely if other != at and fit.rules[other].pattern is fit.rules[at].pattern
            )
            return own[at] > _STANDS_OUT * alike

        return [at for at in likely if fit.rules[at].pattern not in _BY_AMOUNT or stands_out(at)]

    def _is_no_accident(self, fit: Fit, rule: Rule, cells: int, unexplained: int) -> bool:
        if rule.pattern in _TELLING and "length" not in rule.detail:
            is_slip = "levenshtein(left(source, 200), left(target, 200)) = 1"
            slips = f"(from {fit.of(fit.rules.index(rule))} where {is_slip})"
            if rule.pattern is Pattern.ENCODING or cells > 10 * (unexplained + 1) or self.reader.count(slips) < cells:
                return cells >= (2 if unexplained else 1)
            is_alone = not unexplained and (cells > 1 or rule.pattern is Pattern.WHITESPACE)
            return is_alone or cells >= max(FEWEST_CELLS, unexplained / 4)  # a slip of one letter can look just so
        if rule.pattern is Pattern.TRUNCATED and rule.detail["length"] < _SHORT_CODE and cells < unexplained:
            return False  # one short code is often the start of another
        if cells < max(FEWEST_CELLS, unexplained / 50):
            return False
        if rule.pattern not in (Pattern.CONSTANT, Pattern.MAPPED) and not rule.other:
            return True
        # Among few values, damage often lands on the same one.
        usual = f"select c{self.place} from {self.reader.sample('source')} where c{self.place} is not null"
        values = {text for (text,) in self.reader.workspace.rows(usual)}
        if rule.pattern is Pattern.MAPPED:
            pairs = rule.detail["pairs"]
            return any(theirs not in values for _, theirs in pairs) or (
                len(pairs) > 2 and cells > 10 * (len(pairs) + unexplained)
            )
        if rule.pattern is Pattern.CONSTANT and rule.detail["value"] not in values:
            return True
        choices = max(len(values) - 1, 1)
        return cells * math.log2(choices) >= _SURPRISE and cells * choices >= 3 * fit.counts.total()

    def _with_others(self, cells: str, rules: Sequence[Rule]) -> str:
        places = sorted({self.place_of(rule.other) for rule in rules if rule.other})
        if not places:
            return cells
        others = f"(select key, columns('^c[0-9]') from {self.reader.differing('source', cells, places)})"
        return f"(from {cells} left join {others} using (key))"

    def _choose(self, cells: str, earlier: Sequence[Rule]) -> list[Rule]:
        """Again and again, the rule that explains the most of what is left of a sample."""
        workspace, chosen = self.reader.workspace, list(earlier)
        size = "sum(coalesce(strlen(source), 0)) over (order by key rows between unbounded preceding and 1 preceding)"
        sampled = workspace.keep(f"from {some(cells, _SAMPLE)} qualify coalesce({size}, 0) < {_SAMPLED_BYTES}")
        whole = f"(select * exclude copies from {self.reader.differing('source', sampled)})"
        left = workspace.keep(f"from {self.sql.typed(f'(from {sampled} left join {whole} using (key))', self.domains)}")
        while len(chosen) < _MOST_RULES:
            proposed = [rule for sample in self._samples(left, chosen) for rule in guessing.candidates(sample)]
            rules = [rule for at, rule in enumerate(proposed) if rule not in (*chosen, *proposed[:at])]
            tests = [self.sql.explains(rule, chosen) for rule in rules]
            alone = map(self.sql.explains, rules)  # a cell that needs two rules says less for either
            counts = (
                f"count_if({a}) + count_if({b}) * 4" if a != b else f"count_if({a}) * 5"
                for a, b in zip(alone, tests, strict=True)
            )
            hits = workspace.rows(f"select {', '.join(counts)} from {left}")[0] if rules else ()
            if not any(hits):
                break
            chosen.append(best := self._best(rules, hits))
            left = workspace.keep(f"from {left} where not {tests[rules.index(best)]}")
        return chosen[len(earlier) :]

    def _best(self, rules: Sequence[Rule], hits: Sequence[int]) -> Rule:
        """A table of values fits anything, so it must do clearly better. Of twins, one that fits every row wins."""
        scores = [
            count * (0.9 if rule.pattern is Pattern.MAPPED else 1) for rule, count in zip(rules, hits, strict=True)
        ]
        first, *others = compress(rules, (score == max(scores) for score in scores))
        twins = [first, *(rule for rule in others if rule.pattern is first.pattern)]
        if len(twins) == 1:
            return first
        sample, ledger = self.reader.sample("source"), self.reader.ledger
        differing = filter(None, [ledger.lone, ledger.cells.get(self.place)])
        met = (f"(select key from {each} where key in (select key from {sample}))" for each in differing)
        agreeing = self.reader.workspace.keep(
            f"from {sample}{''.join(f' anti join {each} using (key)' for each in met)}"
        )
        counts = ", ".join(f"(select count(*) from {self.would_change(rule, agreeing)})" for rule in twins)
        [refuted] = self.reader.workspace.rows(f"select {counts}")
        return twins[refuted.index(0)] if 0 in refuted else first

    def _samples(self, left: str, chosen: Sequence[Rule]) -> list[guessing.Sample]:
        """The cells as they are, and as they would be had the commonest rule come first."""
        names = [pair.name for pair in self.reader.scanner.layout.pairs]
        others = [at for at in self.reader.useful if at != self.place]
        columns = ", ".join(f"{role}_{domain}" for domain in self.domains for role in ("source", "target"))
        first = next((rule for rule in chosen if not rule.overwrites and rule.pattern is not Pattern.MAPPED), None)
        alike = f"[{', '.join(f'c{at} = target' for at in others)}]"
        rows = self.reader.workspace.rows(
            f"select {alike}, {self.sql.result(first) if first else 'null'}, {columns} from {left}"
        )

        def sample(pairs: dict[Domain, list[tuple[Any, Any]]], alike: Counter[str]) -> guessing.Sample:
            numbers, moments = (
                [each for each in pairs.get(domain, ()) if None not in each]
                for domain in (Domain.NUMBER, Domain.MOMENT)
            )
            is_text = len(self.domains) == len(Domain)
            return guessing.Sample(pairs.get(Domain.TEXT, ()), numbers, moments, is_text, self.sql.doubt, alike)

        pairs = {domain: [row[2 + 2 * at : 4 + 2 * at] for row in rows] for at, domain in enumerate(self.domains)}
        samples = [sample(pairs, Counter(names[at] for row in rows for at in compress(others, row[0])))]
        if first:
            after = [(row[1], theirs) for row, (_, theirs) in zip(rows, pairs[first.domain], strict=True)]
            samples.append(sample({first.domain: after}, Counter()))
        return samples
