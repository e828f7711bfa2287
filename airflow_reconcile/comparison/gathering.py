"""Asks the databases for the facts that a draft plan turns on. Each step gives a scanner with a better plan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from airflow_reconcile.comparison import planner
from airflow_reconcile.comparison.planning.dividing import bucket_columns
from airflow_reconcile.comparison.proving import marks
from airflow_reconcile.comparison.reading import buckets, splits
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.engines import self_check
from airflow_reconcile.engines.statements import numbered
from airflow_reconcile.model.errors import Fault, Refusal
from airflow_reconcile.model.results import ROLES, Mark, Path, Role
from airflow_reconcile.model.self_check import HashMethod, SelfCheckFailure
from airflow_reconcile.values.types import ENUM, TEXTUAL, Kind

Check = HashMethod | Literal["driver"]
SelfChecks = dict[tuple[Role, Check], SelfCheckFailure | None]
WORTH_SAMPLING = 200  # buckets
_COUNT_BELOW = 100_000  # an estimate this low may only mean that the statistics are stale
_FIRST_ROWS = 2000
_MOST_COLUMNS = 20
_SAMPLED_ROWS = 10_000


def with_self_checks(scanner: Scanner, done: SelfChecks, text_only: bool = False) -> Scanner:
    """Tries each method that the plan would use, and plans again without one that fails. `done` remembers them."""

    def due(side: Side) -> list[Check]:
        plan, how = scanner.plan, scanner.plan.of(side.role)
        # The portable hash vouches for the text too. An earlier plan has had the others checked.
        hashes = how.in_place and not (text_only or scanner.facts.earlier)
        used: dict[Check, bool] = {
            plan.algorithm: how.encodes,
            "native": hashes and plan.source_path is plan.target_path is Path.NATIVE,
            "mirrored": hashes and plan.mirrored == side.role,
            "chained": hashes and plan.chained,
            "checksum": hashes and plan.checksum,
            "driver": how.access == "values",
            "filters": how.access == "values" and side.can.filters,
        }
        return [method for method in used if used[method] and (side.role, method) not in done]

    def try_next(side: Side) -> None:
        for method in due(side)[:1]:
            session, cells = scanner.session(side.role), side.all_cells
            if method == "filters":
                cells = (*side.keys, *filter(None, [side.watermark]))
            if method == "driver":
                self_check.refuse_misread(session, cells)
            if method == "driver" and side.is_derived:
                self_check.refuse_loose_groups(session, side.keys)
            done[side.role, method] = None if method == "driver" else self_check.run(session, cells, method)

    while True:
        failed = {role: tuple(found for (of, _), found in done.items() if found and of == role) for role in ROLES}
        unfiltered = {
            side.role: replace(side, dialect=side.dialect.without_filters())
            for side in scanner.facts.sides
            if done.get((side.role, "filters"))
        }
        scanner = scanner.replanned(failed_checks=failed, **unfiltered) if any(failed.values()) else scanner
        if not any(map(due, scanner.facts.sides)):
            return scanner
        scanner.each(try_next)


def with_canonical_keys(scanner: Scanner, on_trust: Sequence[Role] = ()) -> Scanner:
    """A scan shows whether loose keys are all canonical, so that their index can be used."""

    def is_plain(side: Side) -> bool:
        if not (side.loose_keys and scanner.plan.of(side.role).in_place):
            return False
        if side.role not in on_trust and side.role not in scanner.seen:
            odd = scanner.in_database(side).where(
                f"({' or '.join(map(side.dialect.needs_normalizing, side.loose_keys))})"
            )
            scanner.seen[side.role] = all(splits.on_each(scanner, side, odd, scanner.is_empty))
        return bool(scanner.seen.get(side.role, True))

    if not any(side.loose_keys for side in scanner.facts.sides):
        return scanner
    return scanner.replanned(
        canonical_keys=[role for role, plain in zip(ROLES, scanner.each(is_plain), strict=True) if plain]
    )


def with_sizes(scanner: Scanner) -> Scanner:
    plan, sides = scanner.plan, scanner.facts.sides
    if plan.source_path is Path.DIRECT:
        return scanner
    window = None if plan.guard else plan.window
    kinds = {side.role: side.keys[0].kind for side in sides if side.keys and ENUM not in side.keys[0].column.traits}
    integral = [
        kind is Kind.INTEGER or (kind in TEXTUAL and not plan.of(role).in_place) for role, kind in kinds.items()
    ]
    by_range = integral == [True, True] and Kind.INTEGER in kinds.values() and not scanner.layout.keys[0].rule.epoch

    def measure(side: Side) -> tuple[int, list[int]]:
        if by_range and window is None and side.has_row_id:  # so that copying it can wait for the proof
            return scanner.indexed_extent(replace(scanner.in_database(side), flags=()))
        is_whole = plan.of(side.role).in_place and not side.filters  # an index may then answer
        scan, estimate = scanner.scan(side, None if is_whole else window), side.schema.row_estimate or 0
        rows = estimate if estimate >= _COUNT_BELOW and not scan.conditions and not scan.is_local else None
        return scanner.extent(scan, rows) if by_range else (rows or scanner.count(scan), [])

    (source_rows, source_ends), (target_rows, target_ends) = scanner.each(measure)
    ends = source_ends + target_ends
    return scanner.replanned(
        rows=max(source_rows, target_rows),
        key_span=(min(ends), max(ends)) if ends else None,
        has_empty_side=not (source_ends and target_ends if by_range else source_rows and target_rows),
    )


def with_first_rows(scanner: Scanner) -> Scanner:
    """Looks at them for a cheaper way to a row's bucket than a hash. A wrong guess costs only time."""
    # A query or a view may have to be run in full before it gives its first rows.
    tables = [side for side in scanner.facts.sides if scanner.plan.of(side.role).in_place and side.schema.row_estimate]
    if scanner.plan.buckets.width or scanner.plan.buckets.count < WORTH_SAMPLING or not tables:
        return scanner
    scan = scanner.scan(max(tables, key=lambda side: side.schema.row_estimate or 0))
    if places := bucket_columns(scanner.facts)[:_MOST_COLUMNS]:
        texts = [scan.dialect.groupable(scan.dialect.normalized(scan.values[place])) for place in places]
        counts = zip(places, _distinct(scanner, scan, texts), strict=True)
        scanner = scanner.replanned(varied_column=next((place for place, n in counts if n > 0.98 * _FIRST_ROWS), None))
    options = [scanner.replanned(even_end=end) for end in ("left", "right")]
    if not options[0].plan.buckets.end:
        return scanner
    count = options[0].plan.buckets.count
    chosen = [option.plan.buckets.model_copy(update={"tail_after": None}) for option in options]
    hit = _distinct(scanner, scan, [buckets.bucket_sql(scan, each) for each in chosen])
    by_chance = count * (1 - (1 - 1 / count) ** _FIRST_ROWS)
    return next((option for option, found in zip(options, hit, strict=True) if found > 0.9 * by_chance), scanner)


def with_marks(scanner: Scanner) -> Scanner:
    """Where each side stands, and about how much of it was written since the last proof."""

    def mark(side: Side) -> Mark | None:
        scan = scanner.scan(side)
        try:
            return marks.read(scan, scanner.rows(scan, scan.dialect.select([marks.sql(scan)]))[0][0])
        except (Fault, Refusal):  # a server may keep its catalogs or statistics from this user
            return None

    def written(side: Side, since: Mark) -> float:
        scan, share = scanner.scan(side), min(_SAMPLED_ROWS / (scanner.facts.rows or 1), 1)
        sql = marks.writes_of(scan).share_since(scan.relation, since.settled, share)
        return float(scanner.rows(scan, sql)[0][0] or 0)

    if not planner.wants_marks(scanner.facts):
        return scanner
    ours, theirs = scanner.each(mark)
    scanner = scanner.replanned(marks=(ours, theirs) if ours and theirs else None)
    if not (last := scanner.plan.carried):
        return scanner
    return scanner.replanned(written=max(scanner.each(lambda side: written(side, last.marks[ROLES.index(side.role)]))))


def _distinct(scanner: Scanner, scan: Scan, expressions: Sequence[str]) -> tuple[int, ...]:
    columns = numbered(expressions)
    first = scan.dialect.derived(scan.select(columns, limit=_FIRST_ROWS), "sampled")
    return scanner.rows(scan, scan.dialect.select([f"count(distinct {name})" for name in columns], first))[0]
