"""Reads the rows of given keys from one side."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, compress
from operator import not_
from typing import Any, NamedTuple, Self

from airflow_reconcile.comparison.reading.scan import Scan
from airflow_reconcile.comparison.reading.scanner import Scanner
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.model.results import ROLES, Role
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Kind
from airflow_reconcile.workspace.database import Workspace

_INTEGERS = re.compile(r"(?:(?:0|-?[1-9]\d{0,17}|-?[1-8]\d{18}),)++", re.ASCII)
_INDEXED_BATCH = 10_000


@dataclass(frozen=True)
class Keys:
    """A workspace table of distinct keys, with their canonical texts in r0, r1, ..."""

    table: str
    count: int
    rows: tuple[Scan, Scan] | None = None  # of the source and the target, if a few that include these are at hand
    numbered: bool = False  # it also has `n`, which counts up in key order
    sided: bool = False  # it also has `lone`: 1 if the key is in the source alone, -1 if in the target alone, else 0
    too_new: str | None = None  # a table of other keys, as JSON, that the target lacks and that lie past the window
    span: range | None = None  # they are these integers, whether or not a side has them
    sieve: Mapping[Role, str] | None = None  # a predicate that their rows meet, and few others

    @classmethod
    def spanning(cls, span: range) -> Self:
        table = (
            f"(select cast(range as varchar) as r0, range - ({span.start}) as n from range({span.start}, {span.stop}))"
        )
        return cls(table, len(span), numbered=True, span=span)

    @classmethod
    def held_in(cls, workspace: Workspace, table: str) -> Self:
        return cls(table, workspace.value(f"select count(*) from {table}"))

    @classmethod
    def selected(cls, workspace: Workspace, select: str) -> Self:
        return cls.held_in(workspace, workspace.keep(select))

    @classmethod
    def of_guard(cls, workspace: Workspace, relation: str, width: int) -> Self:
        """The column after the keys is 1 for a source row that is newer than the window."""
        names = [f"r{place}" for place in range(width)]
        due = cls.selected(workspace, f"select distinct * exclude (r{width}) from {relation} where r{width} = 0")
        newer = cls.selected(workspace, f"select {key_json(names)} as r0 from {relation} where r{width} = 1")
        return replace(due, too_new=newer.table) if newer.count else due

    @classmethod
    def united(cls, workspace: Workspace, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        sided = all(part.sided for part in parts)
        listed = " union all ".join(f"select columns('^r'){', lone' * sided} from {part.table}" for part in parts)
        select = f"select columns('^r'){', sign(sum(lone)) as lone' * sided} from ({listed}) group by all"
        return replace(cls.selected(workspace, select), sided=sided)

    def drop(self, workspace: Workspace) -> None:
        if not self.span:
            workspace.drop(self.table)

    def part(self, workspace: Workspace, start: int, size: int, condition: str = "true") -> Self:
        if self.span:
            return self.spanning(self.span[start : start + size])
        select = f"from {self.table} where n >= {start} and n < {start + size} and {condition}"
        some = self.selected(workspace, select)
        return replace(self, table=some.table, count=some.count, too_new=None)


class Lookups(NamedTuple):
    predicates: list[str]  # which together find the keys' rows, no row twice
    exact: bool = False  # they find no other row


def key_json(texts: Sequence[str]) -> str:
    return f"cast(to_json([{', '.join(texts)}]) as varchar)"


def integer_json(text: object) -> str:
    """As `key_json` of one integer that is not NULL, in a third of the time."""
    return f"""('["' || {text} || '"]')"""


def rows_of(scanner: Scanner, side: Side, keys: Keys, shown: Sequence[Cell] | None = None) -> Scan:
    """A workspace scan of exactly those keys. Where keys are cheap to find, it has the hash of what is not `shown`.

    By default all values are shown, and the hash is the row's.
    """
    if keys.rows:
        scan = keys.rows[ROLES.index(side.role)]
        return scan.where(_among(scanner, side, scan, keys))
    how, scan = scanner.plan.of(side.role), scanner.in_database(side)
    rest = side.keys + tuple(cell for cell in side.values if cell not in (shown or ()))
    hashed = rest if how.finds_keys_cheaply or shown is not None else ()
    scan = scan if shown is None else replace(scan, values=tuple(shown), watermark=None)
    if how.fetch == "lookup" and (lookups := predicates_for(scanner, side, keys)):
        scan = scanner.copy(scan, lookups.predicates or ["1 = 0"], hashed)
        return scan if lookups.exact else scan.where(_among(scanner, side, scan, keys))
    scan = scan.where(keys.sieve[side.role]) if keys.sieve else scan
    scan = scanner.copy(scan, hashed=hashed) if how.in_place else scanner.open(scan)
    scan = scan.where(_among(scanner, side, scan, keys))
    return scan if how.fetch == "all" else scanner.picked(scan)


def _among(scanner: Scanner, side: Side, scan: Scan, keys: Keys) -> str:
    [key, *others] = scan.keys
    if not others and not scanner.workspace.value(f"select count(*) - count(r0) from {keys.table}"):
        if scan.integer_key != key.sql:
            return f"{scan.key_texts[0]} in (select r0 from {keys.table})"
        kind = "hugeint" if key.column.type.upper() in ("HUGEINT", "UBIGINT") else "bigint"
        whole = f"select try_cast(r0 as {kind}) from {keys.table} where regexp_full_match(r0, '-?[0-9]+')"
        return f"{key.sql} in ({whole})"
    ours, wanted = (_encoded(scanner, side, texts) for texts in (scan.key_texts, _names(side)))
    return f"{ours} in (select {wanted} from {keys.table})"


def _names(side: Side) -> list[str]:
    return [f"r{index}" for index in range(len(side.keys))]


def _encoded(scanner: Scanner, side: Side, texts: Sequence[str]) -> str:
    return scanner.local(side.role).encode_texts(
        [(text, key.free_text) for text, key in zip(texts, side.keys, strict=True)]
    )


def predicates_for(scanner: Scanner, side: Side, keys: Keys) -> Lookups | None:
    """None if some key has no constant, and the database no hash to find it by."""
    dialect, cells, encodes = side.dialect, side.keys, scanner.plan.of(side.role).encodes
    if (listed := _integer_lookups(scanner, side, keys)) is not None:
        return Lookups(listed, exact=True)
    kinds = {cell.kind for cell in cells}
    paired = len(cells) == 1 or (side.can.pairs_keys and kinds <= {Kind.INTEGER, Kind.UUID})
    loose = Kind.TEXT in kinds or not paired  # constants alone may also find a neighbour's row

    def by_hash(digests: Sequence[str]) -> str:
        return f"{dialect.digest(dialect.encode(cells), scanner.plan.algorithm)} in ({', '.join(digests)})"

    predicates, without_literals = [], list[str]()
    for *texts, digests in _batches(scanner, side, keys):
        literals: list[list[Any]] = list(map(dialect.key_literals, scanner.stored_keys(side), texts))
        if any(None in column for column in literals):
            has_literals = [None not in row for row in zip(*literals, strict=True)]
            without_literals += compress(digests, map(not_, has_literals))
            *literals, digests = (list(compress(column, has_literals)) for column in (*literals, digests))
        if digests:
            indexed = _by_index(side, dialect.row_in([cell.sql for cell in cells], literals))
            predicates.append(f"{indexed} and {by_hash(digests)}" if loose and encodes else indexed)
    if not encodes:
        return None if without_literals or (loose and len(predicates) > 1) else Lookups(predicates)
    # A NULL, an infinity or a converted key is found by its hash alone, which costs a scan.
    starts = range(0, len(without_literals), side.can.max_lookup)
    return Lookups(predicates + [by_hash(without_literals[start : start + side.can.max_lookup]) for start in starts])


def integer_predicates(side: Side, batches: Iterable[tuple[str | None, int]]) -> list[str] | None:
    """The usual case, at little cost for each key. None unless each is one integer that fits 64 bits.

    A batch is some keys with commas between them, and how many they are.
    """
    if not _takes_integers(side):
        return None
    predicates = []
    for listed, count in batches:
        if not listed or listed.count(",") != count - 1 or not _INTEGERS.fullmatch(listed + ","):
            return None
        predicates.append(_by_index(side, side.dialect.among_integers(side.keys[0].sql, listed)))
    return predicates


def _by_index(side: Side, predicate: str) -> str:
    covered = any({key.column.name for key in side.keys}.issuperset(names) for names in side.schema.unique_keys)
    return side.dialect.by_index(predicate) if covered and side.has_key_index else predicate


def _takes_integers(side: Side) -> bool:
    [key, *others] = side.keys
    return not others and key.kind is Kind.INTEGER and side.dialect.key_literal(key, "0") == "0"


def _integer_lookups(scanner: Scanner, side: Side, keys: Keys) -> list[str] | None:
    if not _takes_integers(side):
        return None
    if keys.span:
        return [f"{side.keys[0].sql} between {keys.span[0]} and {keys.span[-1]}"]
    whole = f"select try_cast(r0 as bigint) as key from {keys.table} where cast(key as varchar) = r0"
    [(count, first, last)] = scanner.workspace.rows(f"select count(*), min(key), max(key) from ({whole})")
    if count and count == keys.count == last - first + 1:  # as after a lost batch
        return [f"{side.keys[0].sql} between {first} and {last}"]
    place = "n" if keys.numbered else "row_number() over (order by try_cast(r0 as bigint)) - 1"
    placed = f"select coalesce(r0, '') as r0, {place} as n from {keys.table}"
    select = f"select string_agg(r0, ','), count(*) from ({placed}) group by n // {batch_size(side)}"
    with closing(scanner.workspace.chunks(select, 1)) as chunks:
        return integer_predicates(side, (batch for [batch] in chunks))


def batch_size(side: Side) -> int:
    most = side.can.max_lookup
    return min(most, _INDEXED_BATCH) if side.has_key_index else most


def _batches(scanner: Scanner, side: Side, keys: Keys) -> Iterator[list[Sequence[Any]]]:
    """The texts of each column of the key, and then the keys' hashes."""
    names = _names(side)
    digest = scanner.local(side.role).digest(_encoded(scanner, side, names), scanner.plan.algorithm)
    order = "n" if keys.numbered else "try_cast(r0 as hugeint)" if side.keys[0].kind is Kind.INTEGER else "r0"
    select = f"select {', '.join(names)}, cast({digest} as varchar) from {keys.table} order by {order}"
    for chunk in scanner.workspace.chunks(select, batch_size(side)):
        yield from _fitting(scanner, side, chunk)


def _fitting(scanner: Scanner, side: Side, rows: Sequence[Sequence[Any]]) -> Iterator[list[Sequence[Any]]]:
    """Halves a batch until its constants fit in one statement."""
    batch: list[Sequence[Any]] = list(zip(*rows, strict=True))
    if (most := side.can.max_lookup_bytes) and (half := len(rows) // 2):
        constants = chain(batch[-1], *map(side.dialect.key_literals, scanner.stored_keys(side), batch))
        if len(", ".join(filter(None, constants)).encode()) > most:
            yield from chain(_fitting(scanner, side, rows[:half]), _fitting(scanner, side, rows[half:]))
            return
    yield batch
