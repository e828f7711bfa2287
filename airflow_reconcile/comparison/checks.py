"""What must hold of a side before its rows can be paired by key."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from airflow_reconcile.comparison.columns.rules import is_inexact
from airflow_reconcile.comparison.reading import lookup, scope
from airflow_reconcile.comparison.reading.relation import Relation
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.mapping import PartitionPredicate, TableMapping
from airflow_reconcile.model.mends import Change
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import NUMBERS, CommonType, Kind
from airflow_reconcile.workspace.database import Workspace

_SAMPLES = 5
_NATIVELY_EXACT = (Kind.INTEGER, Kind.UUID, Kind.DECIMAL, Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT)


def _key_groups(scan: Scan) -> list[str]:
    dialect = scan.dialect
    return [
        key.sql if key.kind in _NATIVELY_EXACT and not key.merges_values else dialect.groupable(dialect.normalized(key))
        for key in scan.keys
    ]


def _repeated_keys(scan: Scan, columns: Sequence[str] | Mapping[str, str], limit: int | None = None) -> str:
    return scan.select(columns, group_by=_key_groups(scan), having="count(*) > 1", limit=limit)


def _fills_a_bitmap(workspace: Workspace, scan: Scan) -> bool:
    """Shows that local keys are distinct, if they read as close integers, at a tenth of the cost of grouping."""
    [first] = scan.keys
    key = f"try_cast({first.sql if scan.integer_key == first.sql else scan.dialect.normalized(first)} as bigint)"
    [(rows, low, high)] = workspace.rows(f"select count(*), min({key}), max({key}){scan.tail}")
    if low is None or abs(low) > 2**62 or high - low > min(16 * rows, 2**29):
        return False
    bitmap = f"bitstring_agg(least(greatest({key}, {low}), {high})::bigint, ({low})::bigint, ({high})::bigint)"
    return bool(workspace.value(f"select bit_count({bitmap}){scan.tail}") == rows)


def refuse_duplicate_keys(scanner: Scanner, side: Side, scan: Scan) -> None:
    """A history table's duplicates are its SCD violations."""
    if side.table.scd or (
        scanner.plan.of(side.role).key_check == "bitmap" and _fills_a_bitmap(scanner.workspace, scan)
    ):
        return
    if scanner.rows(scan, _repeated_keys(scan, {"one": "1"}, limit=1)):
        columns = ["count(*)", *(f"min({text})" for text in scan.key_texts)]
        _refuse(scanner, side, scanner.rows(scan, _repeated_keys(scan, columns, _SAMPLES)))


def unique_rows(scanner: Scanner, side: Side, keys: lookup.Keys, shown: Sequence[Cell] | None = None) -> Scan:
    """As `lookup.rows_of` gives them. A key's second row may lie outside the window, or be new."""
    scan = lookup.rows_of(scanner, side, keys, shown)
    if not scanner.plan.of(side.role).unique:
        refuse_duplicate_keys(scanner, side, scan)
    return scan


def refuse_repeats(scanner: Scanner, side: Side, listing: str) -> None:
    """In a workspace table of the side's keys. An index that is marked unique can still hold a key twice."""
    workspace, keys = scanner.workspace, ", ".join(f"r{place}" for place in range(len(side.keys)))
    if side.table.scd or not workspace.value(f"select count(*) - count(distinct hash({keys})) from {listing}"):
        return
    repeated = f"select count(*), {keys} from {listing} group by all having count(*) > 1 limit {_SAMPLES}"
    if samples := workspace.rows(repeated):
        _refuse(scanner, side, samples)


def _listed(samples: Sequence[tuple[Any, ...]]) -> str:
    return "; ".join(
        f"({', '.join('NULL' if part is None else part[:200] for part in key)}) {count} times"
        for count, *key in samples
    )


def _needs_a_key(mapping: TableMapping) -> bool:
    has_versions = any(table.scd or table.latest_by for table in (mapping.source, mapping.target))
    return has_versions or any(map(is_inexact, mapping.columns.values()))


def _refuse(scanner: Scanner, side: Side, samples: Sequence[tuple[Any, ...]]) -> None:
    names = ", ".join(key.column.name for key in side.keys)
    cure, mend = "Set a `key` that is unique, narrow the side with `where`, or keep the newest with `latest_by`.", None
    if side.is_derived:
        cure = "It spells the key in several ways: give it one spelling in a `query`."
    elif scanner.plan.of(side.role).unique:
        cure = "Its unique index should rule that out, so it is damaged: remove the extra rows and rebuild it."
    elif not _needs_a_key(scanner.mapping):
        cure, mend = f"{cure} Or compare without a key (`key: []`).", Change({"key": []})
    raise Refusal(
        Family.DUPLICATE_KEYS,
        f"The {side.role} has several rows with the same key ({names}). {cure}",
        f"Repeated keys include: {_listed(samples)}",
        mend,
    )


def refuse_ties(scanner: Scanner, side: Side) -> None:
    """An event that was delivered twice is one version. Two that differ leave the newest unknown."""
    log = scanner.relations[side.role]
    problem = (
        f"The {side.role} has different rows that tie for a key's newest version. "
        f"Add a column that orders them to `{side.role}.latest_by`."
    )
    if log.rivals and log.session.rows(log.rivals):
        raise Refusal(Family.DUPLICATE_KEYS, problem)
    if not (ties := log.ties):
        return
    scan = scanner.open(replace(scanner.in_database(side), relation=ties, predicates=()))
    counted = " and ".join(flag.condition(scan.dialect) for flag in scan.flags)
    version = f"case when {counted} then {scan.row_hash} else 0 end" if counted else scan.row_hash
    columns, having = ["count(*)", *(f"min({text})" for text in scan.key_texts)], f"min({version}) <> max({version})"
    select = replace(scan, flags=()).select(columns, group_by=_key_groups(scan), having=having, limit=_SAMPLES)
    if samples := scanner.rows(scan, select):
        raise Refusal(Family.DUPLICATE_KEYS, problem, f"Such keys include: {_listed(samples)}")


def partition_predicates(relation: Relation, partitions: Sequence[str | PartitionPredicate]) -> list[str]:
    own = [each if isinstance(each, str) else getattr(each, relation.role) for each in partitions]
    return [relation.predicate(sql, f"partition {n}", Family.PARTITION_STRATEGY) for n, sql in enumerate(own, start=1)]


def refuse_unfit(scanner: Scanner, side: Side) -> None:
    """Duplicate keys, and rows that the mapping's partitions miss or share."""
    plan, partitions = scanner.plan, scanner.mapping.partitions
    refuse_ties(scanner, side)
    if plan.of(side.role).key_check != "none":
        refuse_duplicate_keys(scanner, side, scanner.scan(side, None if plan.guard else plan.window))
    if not isinstance(partitions, tuple):
        return
    homes = " + ".join(map(scope.as_number, partition_predicates(scanner.relations[side.role], partitions))) or "0"
    for problem, test in (("in no partition", "= 0"), ("in more than one partition", "> 1")):
        if count := scanner.count(scanner.open(scanner.in_database(side, plan.window).where(f"{homes} {test}"))):
            raise Refusal(
                Family.PARTITION_STRATEGY,
                f"{count:,} {side.role} rows are {problem}.",
                mend=Change({"partitions": None}),
            )


def scd_violations(scanner: Scanner, side: Side) -> dict[str, int]:
    scd = side.table.scd
    if scd is None:
        return {}

    def count(scan: Scan, select: str, *where: str) -> int:
        sql = scan.dialect.select(["count(*)"], scan.dialect.derived(select, "counted"), where)
        return int(scanner.rows(scan, sql)[0][0])

    current = scanner.scan(side)
    found = {"one_current_row": count(current, _repeated_keys(current, {"one": "1"}))}
    if scd.check_overlap:
        bounds = tuple(
            _validity_cell(scanner.relations[side.role], name or "") for name in (scd.valid_from, scd.valid_to)
        )
        deleted = tuple(flag for flag in side.flags if flag.purpose == "deleted")
        history = scanner.open(replace(scanner.in_database(side), values=bounds, flags=deleted))
        dialect, groups = history.dialect, {f"g{place}": sql for place, sql in enumerate(_key_groups(history))}
        start, end = ((dialect.ordered(cell) or (None, cell.sql))[1] for cell in history.values)
        spans = dialect.derived(dialect.once(history.select(groups | {"starts": start, "ends": end})), "spans")
        order = f"partition by {', '.join(groups)} order by starts, {scope.as_number('ends is null')}, ends"
        versions = dialect.select({"ending": "ends", "successor": f"lead(starts) over ({order})"}, spans)
        found["overlap"] = count(history, versions, "successor is not null", "(ending is null or ending > successor)")
    return {f"{side.role}.{check}": count for check, count in found.items() if count}


def _validity_cell(relation: Relation, name: str) -> Cell:
    column, sql = relation.field(relation.setting_column(name).name)
    textual = relation.type_of_text(sql) if column.kind in (Kind.TEXT, Kind.DYNAMIC) else None
    return Cell(
        column, sql, textual or (CommonType.NUMBER if column.kind in NUMBERS else CommonType.MOMENT), Kind.TIMESTAMP
    )
