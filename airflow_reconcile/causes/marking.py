"""From groups to causes: counts them, marks each listed row with its own, and has some rows of each listed."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from airflow_reconcile.causes import spread, wording
from airflow_reconcile.causes.finding import Finder, Group
from airflow_reconcile.causes.reading import Reader
from airflow_reconcile.comparison.diffing import by_keys
from airflow_reconcile.comparison.diffing.findings import Diff
from airflow_reconcile.comparison.diffing.table import DIFFERS, KEY, KIND
from airflow_reconcile.model.causes import KEYS_SHOWN, Cause, Pattern, numbered, signature_of
from airflow_reconcile.model.history.causes import mark_of
from airflow_reconcile.model.results import ROLES, Mismatch, Plan, Proof

_SAMPLES = 100  # rows of each cause
_WHOLE_ROW = -1  # in place of a column's place
_KINDS = {Pattern.MISSING: Mismatch.MISSING_IN_TARGET, Pattern.EXTRA: Mismatch.MISSING_IN_SOURCE}


def explain(diff: Diff, plan: Plan, proof: Proof) -> None:
    if diff.unread:  # the other side is empty
        lone = (
            Cause.rest(kind).model_copy(update={"rows": diff.counts.by_kind[kind], "reach": "all"})
            for kind in _KINDS.values()
        )
        diff.causes = numbered(wording.worded(each, diff.scanner, False, 0) for each in lone if each.rows)
        return
    if not (diff.ledger and diff.ledger.is_complete):
        raise MemoryError("The workspace had no room for the differing cells.")
    # A run speaks of its window, unless rows outside it were found to differ too.
    is_wider = any(each.is_guard and not each.matches for each in proof.partitions)
    rows = dict(zip(ROLES, proof.totals if is_wider else map(proof.rows, ROLES), strict=True))
    reader = Reader(diff.scanner, diff.ledger, rows, None if is_wider else plan.window, plan.buckets)
    finder = Finder(reader, knows_the_rest=diff.complete)
    Marker(diff, finder, finder.groups()).apply()


@dataclass
class Marker:
    diff: Diff
    finder: Finder
    groups: Sequence[Group]

    def apply(self) -> None:
        """The diff is changed last, so that a failure leaves it as it was."""
        diff, workspace = self.diff, self.diff.scanner.workspace
        causes = self._causes()
        self._check(list(causes.values()))
        samples = self._first_keys()
        for number, cause in causes.items():
            if cause.pattern is Pattern.UNEXPLAINED and diff.scanner.layout.keys:
                keys = tuple(map(json.loads, samples[number][:KEYS_SHOWN]))
                causes[number] = cause.model_copy(update={"keys": keys})
        signatures = {number: cause.signature for number, cause in causes.items()}
        chart = spread.of(diff, self.finder.reader, self._rows, signatures)
        self._list({key for keys in samples.values() for key in keys[: diff.sample_size]})
        listed, counted = diff.table, diff.counted
        diff.table, diff.counted = (
            listed and workspace.keep(f"{self._marked(listed, signatures)} order by n"),
            counted and f"({self._marked(counted, signatures)})",
        )
        workspace.drop(*filter(None, [listed]))
        ordered = numbered(causes.values())
        diff.marks = {cause.id: mark_of(cause) for cause in ordered}  # only their values may tell two causes apart
        diff.causes, diff.spread = tuple(cause.hidden(self._hides) for cause in ordered), chart

    @cached_property
    def _numbers(self) -> list[int]:
        """Of each group's cause, which is that of the first group that has it. Two swapped columns share one."""
        names = [pair.name for pair in self.diff.scanner.layout.pairs]
        sames = [
            ({names[group.place], group.rule.other}, group.claim and group.claim[1:])
            if group.rule.other and group.place is not None
            else at
            for at, group in enumerate(self.groups)
        ]
        return [sames.index(same) for same in sames]

    @cached_property
    def _marks(self) -> str:
        """A table with the `cause` of each differing cell and unpaired row: its `key`, `copies` and `place`."""
        numbered_groups = list(zip(self._numbers, self.groups, strict=True))
        stale = [each for each in numbered_groups if each[1].rule.pattern is Pattern.STALE]
        selects = [
            self._first_of(place, cells, stale + [each for each in numbered_groups if each[1].place == place])
            for place, cells in self.finder.cells.items()
        ]
        for pattern in (Pattern.MISSING, Pattern.EXTRA, Pattern.REKEYED):
            if groups := [each for each in numbered_groups if each[1].rule.pattern is pattern]:
                selects.append(self._first_of(_WHOLE_ROW, groups[-1][1].rows, groups))
        marks = " union all ".join(selects)
        is_plain = not any(" when key in " in each for each in selects)
        return f"({marks})" if is_plain else self.diff.scanner.workspace.keep(marks)

    def _first_of(self, place: int, rows: str, groups: Sequence[tuple[int, Group]]) -> str:
        """The largest group is not looked up, where it has all that the others leave."""
        if len(groups) == 1:
            return f"select key, copies, {place} as place, {groups[0][0]} as cause from {rows}"
        count, sized = self.finder.reader.count, []
        total = count(rows)
        for number, group in groups:
            if size := count(group.rows):
                sized.append((number, group.rows, size))
            if size == total and group.rule.pattern is not Pattern.STALE:
                break
        if sum(size for *_, size in sized) == total:
            sized.sort(key=lambda each: each[2])
        *others, (last, *_) = sized
        cases = "".join(f"when key in (select key from {keys}) then {number} " for number, keys, _ in others)
        cause = f"case {cases}else {last} end" if others else last
        return f"select key, copies, {place} as place, {cause} as cause from {rows}"

    def _causes(self) -> dict[int, Cause]:
        scanner, causes, twins = self.diff.scanner, {}, Counter[str]()
        names = [pair.name for pair in scanner.layout.pairs]
        for number, cells in sorted(self._cells.items(), key=lambda each: (-each[1].total(), each[0])):
            group, rows = self.groups[number], cells.total()
            if len(cells) > 1:
                rows = self.finder.reader.count(f"(from {self._rows} where cause = {number})")
            rule, claim, column = group.rule, group.claim, None if group.place is None else names[group.place]
            columns = tuple(filter(None, [column, rule.other]))
            where_columns = tuple(names[place] for place in claim.places) if claim else ()
            twins[plain := signature_of(rule.pattern, columns, where_columns)] += 1
            is_keyed = bool(scanner.layout.keys)
            cause = Cause(
                pattern=rule.pattern,
                column=column,
                detail=rule.detail,
                rows=rows,
                reach="scattered" if not claim else "where" if claim.where else "all",
                where=claim.where if claim else None,
                cells=cells.total() if is_keyed and _WHOLE_ROW not in cells else 0,
                paired=self._is_paired(number),
                columns=columns,
                where_columns=where_columns,
                signature=signature_of(rule.pattern, columns, where_columns, twins[plain] - 1),
            )
            causes[number] = wording.worded(cause, scanner, len(cells) > 1, self.finder.comparable_rows)
        return causes

    @cached_property
    def _cells(self) -> dict[int, Counter[int]]:
        """By cause, and by place."""
        cells: dict[int, Counter[int]] = defaultdict(Counter)
        for number, place, count in self.diff.scanner.workspace.rows(
            f"select cause, place, sum(copies) from {self._marks} group by all"
        ):
            cells[number][place] = count
        return cells

    @property
    def _rows(self) -> str:
        """`_marks`, with a row just once for each of its causes."""
        several = [number for number, cells in self._cells.items() if len(cells) > 1]
        rows, among = f"key, copies, cause from {self._marks}", f"list_contains({several}, cause)"
        return (
            f"(select {rows} where not {among} union all select distinct {rows} where {among})"
            if several
            else self._marks
        )

    def _hides(self, name: str) -> bool:
        layout, keys_only = self.diff.scanner.layout, self.diff.scanner.mapping.evidence == "keys"
        return any(pair.name == name and (pair.masked or keys_only) for pair in layout.values)

    def _check(self, causes: Sequence[Cause]) -> None:
        counts, paired = self.diff.counts, self.finder.reader.count(self.finder.pairs) if self.finder.pairs else 0
        lone = [
            paired + sum(each.rows for each in causes if each.pattern is pattern)
            for pattern in (Pattern.MISSING, Pattern.EXTRA)
        ]
        if [sum(each.cells for each in causes), *lone] != [
            counts.changed_cells,
            counts.missing_in_target,
            counts.missing_in_source,
        ]:
            raise ArithmeticError("The causes do not add up to the differences.")

    def _first_keys(self) -> dict[int, list[str]]:
        first = "split_part(key, '\"', 2)"
        keys = f"min_by(key, (coalesce(try_cast({first} as double), 'inf'), key), {_SAMPLES})"
        diff, found = self.diff, dict[int, list[str]]()

        def among(rows: str) -> list[Any]:
            return diff.scanner.workspace.rows(f"select cause, {keys} from {self._rows} where {rows} group by cause")

        if diff.keys > diff.limit * 10:  # the listed rows come first, and most causes have enough among them
            listed = f"key in (select {KEY} from {diff.table} where n <= {diff.limit})"
            found = {cause: keys for cause, keys in among(listed) if len(keys) == _SAMPLES}
        if others := [number for number in self._cells if number not in found]:
            found |= dict(among(f"cause in {others}"))
        return found

    def _list(self, keys: set[str]) -> None:
        """A row that was only counted is listed if it still differs as it did then."""
        diff, scanner, workspace = self.diff, self.diff.scanner, self.diff.scanner.workspace
        if not keys or not (diff.evidence_truncated or diff.keys_truncated):
            return
        listed = f"(select r0 as key from {workspace.list_texts(keys)})"
        if pairs := self.finder.pairs:
            keys |= {key for (key,) in workspace.rows(f"select partner from {pairs} semi join {listed} using (key)")}
        if whole := self.finder.reader.ledger.whole:
            diff.add_samples(keys, whole)
            return
        asked = by_keys.stage_keys(scanner, keys)
        read = by_keys.join_keys(by_keys.planned_for(scanner, asked), asked).table
        ledger, places = self.finder.reader.ledger, self.finder.reader.places
        was = {
            at: f"{KEY} in (select key from {table} semi join {read} using (key))" for at, table in ledger.cells.items()
        }
        same = [f"{DIFFERS[at]} = ({was.get(at, 'false')})" for at in places]
        lone = f"select key || kind from {ledger.lone} semi join {read} using (key)"
        was_lone = f"{KEY} || {KIND} in ({lone})" if ledger.lone else "false"
        same.append(f"({KIND} = '{Mismatch.CHANGED}' or {was_lone})")
        unlisted = f"from {read} anti join {diff.table} using ({KEY}) where {' and '.join(same)}"
        diff.add_samples(keys, [read], workspace.keep(unlisted))

    def _marked(self, table: str, signatures: dict[int, str]) -> str:
        """Its rows with their `causes`. Only those with other than the usual causes are looked up by key."""
        legend = self._legend(signatures)
        marks = f"{self._marks} join {legend} using (cause, place)"
        usual = f"(select map(list(name), list(mark)) as usual from {legend} where is_usual and not is_paired)"
        rare = f"select key, map(list(name), list(mark)) as rare from {marks} where not (is_usual or is_paired)"
        names = "['$' || each for each in json_extract_string(columns, '$[*]')]"
        own = f"[coalesce(rare[name], usual[name]) for name in case when columns = '[]' then [kind] else {names} end]"
        rows = f"{table} listed left join ({rare} group by key) using (key) cross join {usual}"
        if pairs := self.finder.pairs:
            paired = f"select key, list_sort(list(distinct mark)) as shared from {marks} where is_paired group by key"
            halves = f"select unnest([key, partner]) as key, shared from ({paired}) join {pairs} using (key)"
            own, rows = f"coalesce(shared, {own})", f"{rows} left join ({halves}) using (key)"
        return f"select listed.* replace (cast(to_json({own}) as varchar) as causes) from {rows}"

    def _legend(self, signatures: dict[int, str]) -> str:
        """A table of the causes at each place. A `name` is a column's, after a `$`, or else a kind of row."""
        scanner, rows = self.diff.scanner, []
        literal = scanner.local("source").literal
        for number, cells in self._cells.items():
            kind = literal(_KINDS.get(self.groups[number].rule.pattern, ""))
            for place, count in cells.items():
                name = kind if place == _WHOLE_ROW else literal(f"${scanner.layout.pairs[place].name}")
                rows.append(f"({number}, {place}, {name}, '{signatures[number]}', {self._is_paired(number)}, {count})")
        is_usual = "row_number() over (partition by name order by size desc) = 1"
        listed = f"(values {', '.join(rows)}) v(cause, place, name, mark, is_paired, size)"
        return scanner.workspace.keep(f"select *, {is_usual} as is_usual from {listed}")

    def _is_paired(self, number: int) -> bool:
        is_rekeyed = self.groups[number].rule.pattern is Pattern.REKEYED
        return is_rekeyed or not (self.diff.scanner.layout.keys or _WHOLE_ROW in self._cells[number])
