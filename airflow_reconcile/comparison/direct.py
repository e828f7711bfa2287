"""Two local sides need no hashing: one join finds the keys whose rows may differ."""

import time

from airflow_reconcile.comparison import buckets, scope
from airflow_reconcile.comparison.lookup import Keys
from airflow_reconcile.comparison.scan import Scan
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.engines.dialect import AS_TEXT, Cell
from airflow_reconcile.model.results import SideProof, Window
from airflow_reconcile.model.schema import FLOATS, MOMENTS, Form, Kind

_CELLS_PER_SLICE = 15_000_000
_MAX_SLICES = 16  # each reads all of a file that is not sorted by its key
_PLAIN = FLOATS | MOMENTS | {Kind.INTEGER, Kind.DECIMAL, Kind.BOOLEAN, Kind.TIME, Kind.UUID, Kind.BINARY}


def beyond(scan: Scan, window: Window | None) -> str:
    """1 for a source row that is newer than the window: the target cannot be blamed for lacking it yet."""
    if scan.role != "source" or window is None or window.end is None or scan.watermark is None:
        return "0"
    return scope.as_number(scope.after_window(scan.dialect, scan.watermark, window))


def prove(sides: Sides, scans: tuple[Scan, Scan], guarded: Window | None) -> tuple[Keys, SideProof, SideProof]:
    started = time.monotonic()
    suspects, sql = find_suspects(sides, scans, guarded)
    seconds = (time.monotonic() - started) / 2
    source, target = (SideProof(rows=scan.count(), fingerprint=None, seconds=seconds, sql=sql) for scan in scans)
    return suspects, source, target


def find_suspects(sides: Sides, scans: tuple[Scan, Scan], guarded: Window | None) -> tuple[Keys, str]:
    table = sides.workspace.new_table(["varchar"] * len(scans[0].keys))
    for part in _slices(sides, scans):
        sides.workspace.rows(f"insert into {table} {_suspects_sql(part, guarded)}")
    return Keys.held_in(sides.workspace, table), _suspects_sql(scans, guarded)


def _slices(sides: Sides, scans: tuple[Scan, Scan]) -> list[tuple[Scan, Scan]]:
    """Ranges of an integer key, each small enough to join without spilling."""
    source = scans[0]
    key = source.keys[0].sql
    if any(scan.integer_key != scan.keys[0].sql for scan in scans):
        return [scans]
    [(rows, low, high)] = source.rows(f"select count(*), min({key}), max({key}){source.tail}")
    count = min(rows * len(source.cells) // _CELLS_PER_SLICE + 1, _MAX_SLICES)
    if low is None or not (chosen := buckets.choose(rows, (low, high))).width:
        return [scans]
    parts = [
        [scan.where(buckets.partition_sql(scan, chosen, index, count)) for scan in scans] for index in range(count)
    ]
    return [(source, target) for source, target in parts]


def _suspects_sql(scans: tuple[Scan, Scan], guarded: Window | None) -> str:
    source, target = scans
    keys = len(source.keys)
    operands = [
        _operands(scans, cells, place < keys)
        for place, cells in enumerate(zip(source.cells, target.cells, strict=True))
    ]
    columns = [", ".join(f"{both[side]} as c{place}" for place, both in enumerate(operands)) for side in (0, 1)]
    ours, theirs = (
        f"(select {listed}, {beyond(scan, guarded)} as newer{scan.tail})"
        for listed, scan in zip(columns, scans, strict=True)
    )
    same_key = " and ".join(f"s.c{place} is not distinct from t.c{place}" for place in range(keys))
    differs = [f"s.c{place} is distinct from t.c{place}" for place in range(keys, len(operands))]
    texts = ", ".join(f"cast(coalesce(s.c{place}, t.c{place}) as varchar) as r{place}" for place in range(keys))
    return (
        f"select distinct {texts} from {ours} s full join {theirs} t on {same_key} "
        f"where {' or '.join(['s.newer is null', '(t.newer is null and s.newer = 0)', *differs])}"
    )


def _operands(scans: tuple[Scan, Scan], cells: tuple[Cell, Cell], is_key: bool) -> list[str]:
    """The columns themselves where DuckDB's `=` is exact on them, which saves making text; else their texts."""
    ours, theirs = cells
    held_alike = not any(cell.zone or AS_TEXT in cell.column.traits for cell in cells)
    if held_alike and ours.kind is theirs.kind:
        if ours.kind is Kind.INTEGER:
            return [ours.sql, theirs.sql]
        if not is_key and ours.kind in _PLAIN and ours.column.type == theirs.column.type:
            return [ours.sql, theirs.sql]
        if not is_key and ours.kind is Kind.DYNAMIC and ours.form is Form.TEXT:
            return [ours.sql, theirs.sql]
    return [scan.dialect.wire(cell) for scan, cell in zip(scans, cells, strict=True)]
