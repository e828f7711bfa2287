"""Asks one side for the fingerprints of its buckets."""

import struct
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from airflow_reconcile.comparison.proving import guard as guarding
from airflow_reconcile.comparison.proving import local_chain, marks
from airflow_reconcile.comparison.reading import buckets, scope
from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.engines.dialect import Chain
from airflow_reconcile.model.results import FINGERPRINT_MODULUS, SideProof

Reading = tuple[dict[int | None, int], SideProof]  # each bucket's fingerprint, and the whole's
_NULL_BUCKET = -(2**63) + 1  # no key divided by two or more comes to this


def by_bucket(scanner: Scanner, scan: Scan, guard: bool = False) -> Reading:
    plan, width = scanner.plan, scanner.plan.buckets.width
    if not (width and plan.chained) or guard:
        return summed(scanner, scan, guard)
    if scan.is_local:
        return _read(scanner, scan, local_chain.lines_sql(scan), chain_width=width)
    row, span, is_source = scan.dialect.encode(scan.cells), buckets.key_span(plan.buckets), scan.role == "source"
    chain = Chain(row, scan.integer_key, width, span, scan.relation, scan.conditions, is_source)
    return _read(scanner, scan, scan.dialect.chained(chain))


def summed(scanner: Scanner, scan: Scan, guard: bool = False) -> Reading:
    dialect, chosen = scan.dialect, scanner.plan.buckets
    if guard or not buckets.follow_row_hash(scan, chosen):
        if not guard and scan.computed_hash:
            return _of_computed(scanner, scan)
        bucket, digest = (
            buckets.bucket_sql(scan, chosen),
            guarding.digest(scan, scanner.plan) if guard else scan.row_hash,
        )
        select: Callable[..., str] = scan.select
    else:  # one hash serves as both
        bucket, digest, columns = buckets.of_hash(scan, chosen, "digest"), "digest", {"digest": scan.row_hash}
        if newest := buckets.in_tail(scan, chosen):
            bucket, columns["newest"] = f"case when newest = 0 then {bucket} end", scope.as_number(newest)
        select = partial(dialect.select, relation=dialect.derived(dialect.once(scan.select(columns)), "hashed"))
    totals = {"bucket": bucket, "n": "count(*)", "total": dialect.total(digest)}
    return _read(scanner, scan, select(totals, group_by=[bucket], groups=chosen.count))


def _of_computed(scanner: Scanner, scan: Scan) -> Reading:
    started, bucket = time.monotonic(), buckets.bucket_sql(scan, scanner.plan.buckets)
    kind = "decimal(38, 0)" if scanner.plan.buckets.width else "bigint"
    table = scanner.workspace.new_table([kind, "bigint"])
    scanner.append_hashed(scan, [bucket], [kind], table)
    found, summary = _read(scanner, scan, f"select r0, count(*), sum(r1) from {table} group by r0")
    scanner.workspace.drop(table)
    shown = scan.select({"bucket": bucket, "n": "count(*)", "total": f"sum({scan.row_hash})"}, group_by=[bucket])
    return found, summary.model_copy(update={"seconds": time.monotonic() - started, "sql": shown})


def of_whole_guard(scanner: Scanner, scan: Scan) -> Reading:
    """All its rows in one bucket."""
    total = scan.dialect.total(guarding.digest(scan, scanner.plan))
    return _read(scanner, scan, scan.select({"bucket": "0", "n": "count(*)", "total": total}))


def mismatched(ours: Reading, theirs: Reading) -> list[int | None]:
    return list({bucket for bucket, _ in ours[0].items() ^ theirs[0].items()})


def _read(scanner: Scanner, scan: Scan, sql: str, chain_width: int | None = None) -> Reading:
    """`sql` gives each `bucket`, its count `n` and its `total`. An empty bucket is left out of the answer."""
    if scan.dialect.capabilities.packs:
        return packed(scanner, scan, sql)[0]
    started = time.monotonic()
    answer = local_chain.totals(scanner.workspace, scan, chain_width) if chain_width else scanner.rows(scan, sql)
    filled = [(bucket, int(count), int(total)) for bucket, count, total in answer if count]
    rows, total = sum(count for _, count, _ in filled), sum(total for *_, total in filled)
    found = {None if n is None else int(n): (count + total) % FINGERPRINT_MODULUS for n, count, total in filled}
    return found, SideProof(rows=rows, fingerprint=str(total), seconds=time.monotonic() - started, sql=sql)


def packed(scanner: Scanner, scan: Scan, sql: str, *more: str) -> tuple[Reading, list[dict[int | None, int]]]:
    """Sixteen bytes a bucket, a third of what a row costs, so that there can be more of them.

    Also gives `more` integers of each bucket. The statement takes the side's mark itself, to speak for these rows.
    """
    started, dialect, total = time.monotonic(), scan.dialect, scan.or_unhashable("total")
    numbers = [dialect.remainder(f"({total} + n)", FINGERPRINT_MODULUS), *more]
    columns = ["sum(n)", f"sum({total})", *(dialect.packed(f"coalesce(bucket, {_NULL_BUCKET})", n) for n in numbers)]
    columns += [marks.sql(scan)] if scanner.plan.marks else []
    sql = dialect.select(columns, dialect.derived(sql, "totals"), ["n > 0"])
    rows, whole, *answers = scanner.session(scan.role).packed_row(sql)
    mark = marks.read(scan, answers.pop()) if scanner.plan.marks else None
    found, *others = (
        {None if n == _NULL_BUCKET else n: value % FINGERPRINT_MODULUS for n, value in struct.iter_unpack(">qq", each)}
        for each in (answer or b"" for answer in answers)
    )
    summary = SideProof(
        rows=rows or 0,
        fingerprint=str(int(whole or 0)),
        seconds=time.monotonic() - started,
        sql=sql,
        marked=marks.are_kept(scanner.plan, scan, mark),
    )
    return (found, summary), others


def added(readings: Sequence[Reading]) -> Reading:
    """Of a side's splits, which were read at once."""
    if len(readings) == 1:
        return readings[0]
    sums, summaries = Counter[int | None](), [summary for _, summary in readings]
    for fingerprints, _ in readings:
        sums.update(fingerprints)
    whole = SideProof(
        rows=sum(each.rows for each in summaries),
        fingerprint=str(sum(int(each.fingerprint or 0) for each in summaries)),
        seconds=sum(each.seconds for each in summaries),
        sql=";\n".join(each.sql for each in summaries),
    )
    return {bucket: total % FINGERPRINT_MODULUS for bucket, total in sums.items()}, whole
