"""From mismatched buckets to the keys whose rows may differ, by listing each key with its row hash."""

from collections.abc import Sequence

from airflow_reconcile.comparison import buckets, direct
from airflow_reconcile.comparison.lookup import Keys
from airflow_reconcile.comparison.proof import scan_of
from airflow_reconcile.comparison.side import Side
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.model.results import Path, Plan


def in_buckets(sides: Sides, plan: Plan, wanted: Sequence[int | None], guard: bool) -> Keys:
    guarded = plan.window if guard else None
    if plan.source_path is Path.DIRECT:
        return direct.find_suspects(sides, sides.each(lambda side: scan_of(side, plan, guard)), guarded)[0]
    workspace, width = sides.workspace, len(sides.layout.keys)

    def listing(side: Side) -> str:
        scan = scan_of(side, plan, guard)
        columns = [*scan.key_texts, scan.row_hash, *([direct.beyond(scan, guarded)] if guard else [])]
        types = ["varchar"] * width + ["bigint"] * (len(columns) - width)
        table = workspace.new_table(types)
        for predicate in buckets.selecting(scan, plan.buckets, wanted, side.has_key_index):
            scan.where(predicate).copy(columns, types, table)
        return table

    ours, theirs = sides.each(listing)
    names = ", ".join(f"r{index}" for index in range(width))
    due = f" where a.r{width + 1} = 0" if guard else ""
    # The key is inside the hash, so rows that share a hash share everything.
    unmatched = (
        f"select {names} from {a} a anti join {b} b using (r{width}){due}" for a, b in ((ours, theirs), (theirs, ours))
    )
    found = keys_of(sides, " union ".join(unmatched))
    workspace.drop(ours, theirs)
    return found


def keys_of(sides: Sides, select: str) -> Keys:
    table = sides.workspace.keep(select)
    return Keys(table, sides.workspace.value(f"select count(*) from {table}"))
