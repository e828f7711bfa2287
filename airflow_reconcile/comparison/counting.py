"""Counts the differences past `issue_limit`. They need no digest, so less than their whole rows will do."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from functools import partial

from airflow_reconcile.comparison import checks, join, lookup
from airflow_reconcile.comparison.findings import Diff
from airflow_reconcile.comparison.lookup import Keys
from airflow_reconcile.comparison.scan import Scan
from airflow_reconcile.comparison.side import Selection, Side
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.comparison.threads import in_order
from airflow_reconcile.model.results import Mismatch

KEYS_PER_COUNT = 100_000
_CELLS_PER_COUNT = 400_000


def count_off(diff: Diff, keys: Keys, first: int) -> Keys:
    """Counts the numbered keys from `first` on. Returns those that must be read whole after all."""
    assert diff.known
    sides, workspace = diff.sides, diff.sides.workspace
    names = [f"r{place}" for place in range(len(sides.layout.keys))]
    listed, known = ", ".join(names), diff.known()
    any_known = workspace.value(f"select count(*) from {known}")
    is_known = f"{lookup.key_json(names)} in (select r0 from {known})" if any_known else "false"
    left = workspace.keep(f"select {listed} from {keys.table} where n >= {first} and {is_known}")
    differing = set(diff.column_counts)
    size = min(KEYS_PER_COUNT, _CELLS_PER_COUNT // (len(names) + len(differing) + 1))

    def count_part(start: int) -> str:
        some = keys.part(workspace, start, size, f"not {is_known}")
        table = (None if differing else _one_sided(sides, some)) or _by_columns(sides, some, differing)
        workspace.rows(f"insert into {left} select {listed} from {table} where kind is null")
        workspace.drop(some.table)
        return table

    starts = range(first, keys.count, size)
    parts = [partial(count_part, start) for start in starts]
    with closing(in_order(parts, sides.mapping.parallelism, sides.stop)) as tables:
        for start, table in zip(starts, tables, strict=True):
            diff.count(f"(from {table} where kind is not null)")
            workspace.drop(table)
            sides.progress("Comparing rows", min(start + size, keys.count), keys.count)
    return Keys.held_in(workspace, left)


def _one_sided(sides: Sides, keys: Keys) -> str | None:
    """Where one side has none of the keys, as after a load that stopped, the other need only count its own."""

    def count(side: Side) -> int | None:
        lookups = lookup.predicates_for(side, keys)
        return None if lookups is None else sum(side.scan().where(each).count() for each in lookups.predicates)

    kinds: dict[tuple[int | None, int | None], Mismatch] = {
        (keys.count, 0): Mismatch.MISSING_IN_TARGET,
        (0, keys.count): Mismatch.MISSING_IN_SOURCE,
    }
    if (kind := kinds.get(sides.each(count))) is None:
        return None
    flags = ", ".join(f"false as differs{place}" for place in range(len(sides.layout.pairs)))
    return sides.workspace.keep(f"select *, '{kind}' as kind, 1 as copies, {flags} from {keys.table}")


def _by_columns(sides: Sides, keys: Keys, differing: Collection[str]) -> str:
    """Reads the columns that have differed so far, and a hash of the rest. `kind` is NULL where those hashes differ."""
    layout = sides.layout
    narrow = replace(layout, values=tuple(pair for pair in layout.values if pair.name in differing))

    def read(side: Side) -> Scan:
        shown = tuple(pair.cell(side.role) for pair in narrow.values)
        rest = side.keys + tuple(pair.cell(side.role) for pair in layout.values if pair.name not in differing)
        scan = lookup.rows_of(side, keys, None, Selection(values=shown, hashed=rest))
        checks.refuse_duplicate_keys(side, scan)
        return scan

    scans = sides.each(read)
    flags = {pair.name: f"differs{place}" for place, pair in enumerate(narrow.pairs)}
    columns = [f"coalesce(source_w{place}, target_w{place}) as r{place}" for place in range(len(layout.keys))]
    columns += [f"{flags.get(pair.name, 'false')} as differs{place}" for place, pair in enumerate(layout.pairs)]
    lone, sure = "source_present is null or target_present is null", "coalesce(source_hash = target_hash, false)"
    table = sides.workspace.keep(
        f"select {', '.join(columns)}, case when {lone} or {sure} then {join.KIND} end as kind, 1 as copies "
        f"from ({join.side_by_side(replace(sides, layout=narrow), scans)}) "
        f"where {lone} or not {sure} or {' or '.join(flags.values())}"
    )
    sides.workspace.drop(*(scan.relation for scan in scans))
    return table
