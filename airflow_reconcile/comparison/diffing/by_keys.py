"""Compares the rows of given keys: a proof's suspects, or those of a recheck or a repair."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from airflow_reconcile.comparison import checks, gathering
from airflow_reconcile.comparison.diffing import counting, join
from airflow_reconcile.comparison.diffing.findings import Diff, key_order
from airflow_reconcile.comparison.planning import diffing as planning
from airflow_reconcile.comparison.reading import lookup
from airflow_reconcile.comparison.reading.lookup import Keys
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.comparison.threads import in_order
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.results import Differences, Mismatch, Role


@dataclass(frozen=True)
class Joined:
    scanner: Scanner
    table: str  # as `table` describes it
    scans: tuple[Scan, Scan]  # the rows that it was made from

    @property
    def keys(self) -> int:
        return int(self.scanner.workspace.value(f"select count(*) from {self.table}"))

    def unfound(self, asked: Keys) -> list[str]:
        """A table of the keys, as JSON, that neither side gave, but for those that only the target had listed."""
        if asked.span or self.keys == asked.count or self.scanner.count(self.scans[0]) == asked.count:
            return []
        names = [f"r{place}" for place in range(len(self.scanner.layout.keys))]
        given = "".join(f" except select {lookup.key_json(scan.key_texts)}{scan.tail}" for scan in self.scans)
        listed = f"select {lookup.key_json(names)} as r0 from {asked.table}{' where lone >= 0' * asked.sided}"
        rest = Keys.selected(self.scanner.workspace, listed + given)
        return [rest.table] * bool(rest.count)


def fill(diff: Diff, keys: Keys) -> None:
    scanner = diff.scanner
    scanner.progress("Comparing rows", 0, keys.count)
    if scanner.plan.diff == "one_join":
        joined = _join_at_once(diff, scanner, keys)
        if diff.ledger:
            diff.ledger.whole.append(joined)
        return
    keys, done = _numbered(scanner, keys), 0
    may_count = scanner.plan.diff != "batches"
    while done < keys.count and not (may_count and diff.keys >= diff.limit):
        room = max(diff.limit - diff.keys, planning.KEYS_PER_JOIN // 4, 1) if may_count else keys.count
        done = _list(diff, keys, done, room)
    if done < keys.count:
        left = _numbered(scanner, counting.count_off(diff, keys, done))
        _list(diff, left, 0, left.count)
    if diff.samples_to_read:
        samples = stage_keys(scanner, diff.samples_to_read)
        diff.read_samples.append(join_keys(_for_some(scanner, samples), samples).table)


def _join_at_once(diff: Diff, scanner: Scanner, keys: Keys) -> str:
    joined = join_keys(scanner, keys)
    diff.add(joined.table)
    diff.summer.note_tolerated(scanner, joined.scans)
    diff.unfound += joined.unfound(keys)
    return joined.table


def _for_some(scanner: Scanner, keys: Keys) -> Scanner:
    """For reading whole a few of the keys, where the plan is made for counting all."""
    return scanner.replanned(suspects=keys.count, counts_will_do=False) if scanner.plan.diff == "narrow" else scanner


def _numbered(scanner: Scanner, keys: Keys) -> Keys:
    if keys.numbered:
        return keys
    order = key_order(scanner, "r0", lookup.key_json([f"r{place}" for place in range(len(scanner.layout.keys))]))
    table = scanner.workspace.keep(f"from {keys.table} {order}")  # `row_number` would need twice the time and memory
    return replace(keys, table=f"(select *, rowid as n from {table})", numbered=True)


def _list(diff: Diff, keys: Keys, first: int, count: int) -> int:
    """Joins at least so many of the numbered keys, from the `first` on. Returns the number of the next."""
    scanner, workspace = diff.scanner, diff.scanner.workspace
    if not count:
        return first
    if scanner.plan.diff == "narrow" and not all(side.finds_keys_cheaply for side in scanner.plan.sides):
        some = keys.part(workspace, first, max(count, first))  # each reading is a scan, so they double
        _join_at_once(diff, _for_some(scanner, some), some)
        return first + some.count
    starts = range(first, min(first + count, keys.count), min(count, planning.KEYS_PER_JOIN))

    def join_part(start: int) -> str:
        some = keys.part(workspace, start, starts.step)
        joined = join_keys(_for_some(scanner, some), some)
        copies = zip(joined.scans, joined.scanner.plan.sides, strict=True)
        diff.unfound += joined.unfound(some)
        diff.summer.note_tolerated(scanner, joined.scans)
        some.drop(workspace)
        workspace.drop(*(scan.relation for scan, side in copies if side.fetch == "lookup"))
        return joined.table

    parts = [partial(join_part, start) for start in starts]
    with closing(in_order(parts, scanner.mapping.parallelism, scanner.stop)) as tables:
        for start, table in zip(starts, tables, strict=True):
            if not diff.add(table):
                workspace.drop(table)
            scanner.progress("Comparing rows", min(start + starts.step, keys.count), keys.count)
    return starts.start + len(starts) * starts.step


def join_keys(scanner: Scanner, keys: Keys, with_cells: bool = True) -> Joined:
    scans = scanner.each(lambda side: checks.unique_rows(scanner, side, keys))
    return Joined(scanner, join.by_key(scanner, scans, with_cells), scans)


def stage_keys(scanner: Scanner, keys: Iterable[str]) -> Keys:
    if not scanner.layout.keys:
        raise Refusal(Family.OBJECT, "Rows without a key cannot be read again one by one.")
    return keys_in(scanner, scanner.workspace.list_texts(keys))


def keys_in(scanner: Scanner, asked: str) -> Keys:
    """From a relation that has each as JSON, in r0."""
    width, workspace = len(scanner.layout.keys), scanner.workspace
    if workspace.rows(f"select 1 from (from {asked} limit 1) where json_array_length(r0) <> {width}"):
        raise Refusal(Family.OBJECT, "These keys were recorded under another `key` setting.")
    parts = ", ".join(f"json_extract_string(r0, {index}) as r{index}" for index in range(width))
    return Keys.selected(scanner.workspace, f"select distinct {parts} from {asked}")


def planned_for(scanner: Scanner, keys: Keys, **more: bool) -> Scanner:
    """For reading keys that no proof has counted the tables for."""
    estimates = [side.schema.row_estimate for side in scanner.facts.sides]
    rows = None if None in estimates else max(filter(None, estimates))
    return gathering.with_canonical_keys(scanner).replanned(
        suspects=keys.count, rows=rows, counts_will_do=False, **more
    )


def of_keys(scanner: Scanner, wanted: Keys, for_causes: bool = False) -> Diff:
    diff = Diff(planned_for(scanner, wanted) if wanted.count else scanner, for_causes=for_causes)
    if wanted.count:
        fill(diff, wanted)
    return diff


def imbalance_of(scanner: Scanner, rows: Differences) -> int | None:
    """The source's hashes of these keys less the target's. None unless that is cheaper than reading their rows."""
    keys, kinds = rows.fields["key"], set(rows.fields["kind"])

    def total(side: Side) -> int:
        size = lookup.batch_size(side)
        batches = (keys[start : start + size] for start in range(0, len(keys), size))
        unwrapped = ((",".join(each)[2:-2].replace('"],["', ","), len(each)) for each in batches)  # ["1"],["2"] to 1,2
        predicates = lookup.integer_predicates(side, unwrapped)
        if predicates is None:
            lookups = lookup.predicates_for(scanner, side, stage_keys(scanner, keys))
            assert lookups is not None
            predicates = lookups.predicates
        return sum(scanner.total(scanner.scan(side).where(each)) for each in predicates)

    # A key that a side held, and has spelled otherwise since, is missed here, and that shows as a change.
    lacks: dict[Role, Mismatch] = {"source": Mismatch.MISSING_IN_SOURCE, "target": Mismatch.MISSING_IN_TARGET}
    scanner = gathering.with_canonical_keys(scanner, on_trust=[role for role in lacks if lacks[role] not in kinds])
    if not all(side.finds_keys_cheaply for side in scanner.plan.sides):
        return None
    ours, theirs = scanner.each(total)
    return ours - theirs
