"""From mismatched buckets to the keys whose rows may differ, by listing each key with its row hash."""

from collections.abc import Sequence
from functools import partial

from airflow_reconcile.comparison import buckets, direct
from airflow_reconcile.comparison.lookup import Keys
from airflow_reconcile.comparison.proof import scan_of
from airflow_reconcile.comparison.scan import Scan
from airflow_reconcile.comparison.side import Side
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.model.results import Path, Plan

_KEYS_PER_ROUND = 200_000  # with their hashes, 8 MB of text at most


def in_buckets(sides: Sides, plan: Plan, wanted: Sequence[int | None], guard: bool) -> Keys:
    if plan.source_path is Path.DIRECT:
        scans = sides.each(lambda side: scan_of(side, plan, guard))
        return direct.find_suspects(sides, scans, plan.window if guard else None)[0]
    workspace = sides.workspace
    found = workspace.new_table(["varchar"] * len(sides.layout.keys))
    rounds = _rounds(sides, plan, wanted, guard)
    for done, group in enumerate(rounds):
        sides.progress("Finding rows", done, len(rounds))
        _add_unmatched(sides, sides.each(partial(_list, plan, group, guard, True)), guard, found)
    if not guard and plan.buckets.width and not Keys.held_in(workspace, found).count:
        # The copy may have caught up since the proof. Or an index hid the rows, and that must not pass.
        _add_unmatched(sides, sides.each(partial(_list, plan, wanted, guard, False)), guard, found)
    return Keys.held_in(workspace, found)


def _rounds(sides: Sides, plan: Plan, wanted: Sequence[int | None], guard: bool) -> list[Sequence[int | None]]:
    """A few buckets at a time keep the join in memory, where a range of keys is cheap to read."""
    if guard or not buckets.are_dense(plan.buckets) or not (sides.source.reads_ranges and sides.target.reads_ranges):
        return [wanted]
    ordered, step = sorted(wanted, key=lambda bucket: bucket or 0), _KEYS_PER_ROUND // (plan.buckets.width or 1)
    return [ordered[start : start + step] for start in range(0, len(ordered), step)]


def _list(plan: Plan, wanted: Sequence[int | None], guard: bool, use_index: bool, side: Side) -> str:
    """A table of the buckets' keys, then each row's hash, then for a guard whether the row is too new to count."""
    scan = scan_of(side, plan, guard)
    selective = side.is_indexed(side.keys[0]) and len(wanted) * 2 <= plan.buckets.count
    by_index = use_index and (side.reads_ranges or selective)
    predicates = buckets.selecting(scan, plan.buckets, wanted, by_index)
    few = len(wanted) * (plan.buckets.width or _KEYS_PER_ROUND + 1) <= _KEYS_PER_ROUND
    if few and by_index and side.reads_ranges and scan.dialect.concatenates and not guard:
        table = side.workspace.new_table(["varchar", "bigint"])
        _list_in_one_value(side, [scan.where(predicate) for predicate in predicates], table)
        return table
    columns = [*scan.key_texts, scan.row_hash, *([direct.beyond(scan, plan.window)] if guard else [])]
    types = ["varchar"] * len(scan.keys) + ["bigint"] * (1 + guard)
    table = side.workspace.new_table(types)
    for predicate in predicates:
        scan.where(predicate).copy(columns, types, table)
    return table


def _list_in_one_value(side: Side, scans: Sequence[Scan], table: str) -> None:
    """The driver takes several times longer to hand over a row than the database takes to hash it."""
    import pyarrow as pa
    from pyarrow import csv

    dialect = scans[0].dialect
    select = (
        f"select {dialect.concatenated(dialect.join([*scans[0].key_texts, dialect.join_number(scans[0].row_hash)]))}"
    )
    texts = [scan.rows(select + scan.tail)[0][0] for scan in scans]
    if lines := b"".join(text.encode() if isinstance(text, str) else text for text in texts if text):
        names = csv.ReadOptions(use_threads=False, column_names=["r0", "r1"])
        types = csv.ConvertOptions(column_types={"r0": pa.string(), "r1": pa.int64()})
        side.workspace.append(table, csv.read_csv(pa.py_buffer(lines.replace(b";", b"\n")), names, None, types))


def _add_unmatched(sides: Sides, listings: tuple[str, str], guard: bool, found: str) -> None:
    width = len(sides.layout.keys)
    names = ", ".join(f"r{index}" for index in range(width))
    due = f" where a.r{width + 1} = 0" if guard else ""
    # The key is inside the hash, so rows that share a hash share everything.
    unmatched = (
        f"select {names} from {a} a anti join {b} b using (r{width}){due}" for a, b in (listings, listings[::-1])
    )
    sides.workspace.rows(f"insert into {found} {' union '.join(unmatched)}")
    sides.workspace.drop(*listings)
