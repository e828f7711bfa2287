"""Runs a plan's own expressions over a few rows of awkward constants, and compares the answers with Python's."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import prod
from operator import ge, le
from typing import Any

from airflow_reconcile.engines import samples
from airflow_reconcile.engines.dialect import MIXERS, NO_NUMBER, Algorithm, Chain, digest_of
from airflow_reconcile.engines.duckdb.sql import DuckDbSql
from airflow_reconcile.engines.mirror import is_typed, local_type
from airflow_reconcile.engines.session import Session
from airflow_reconcile.engines.statements import numbered
from airflow_reconcile.model.errors import Family, Fault, Refusal
from airflow_reconcile.model.self_check import FailureCode, HashMethod, SelfCheckFailure
from airflow_reconcile.values import logical
from airflow_reconcile.values.canonical import INEXACT, read_moment
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import MOMENTS, Column, CommonType, Kind

_DASHED = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
_UNDASHED = {Kind.TEXT: "A0EEBC999C0B4EF8BB6D6BB9BD380A11", Kind.BINARY: "\\xa0eebc999c0b4ef8bb6d6bb9bd380a11"}
_KEYS = (15, -15, 5, 25, -5, 35, -25)  # a row for each sample, out of order. The last holds NULLs
_WIDTH, _CHAIN_WIDTH, _MODULUS = 10, 20, 7
_KEY = Cell(Column("k", "bigint", Kind.INTEGER), "k", CommonType.NUMBER, Kind.INTEGER)
_ALIKE = ("a", "A", "a ", "a")  # of which a collation would make fewer than three


@dataclass
class Wrong(Exception):
    code: FailureCode
    reason: str


def run(session: Session, cells: Iterable[Cell], method: HashMethod) -> SelfCheckFailure | None:
    """None if the server, as it is set up, treats cells like these the way that the method relies on."""

    def check() -> None:
        made = _Check(session, cells)
        if method == "filters":
            return made.filters()
        if made.unchecked:
            raise Wrong("unchecked", f"The engine has no samples of type {made.unchecked[0].type} to check it by.")
        if method in ("md5", "sha256"):
            return made.portable(method)
        others = {"native": made.native, "mirrored": made.mirrored, "chained": made.chained, "checksum": made.checksum}
        return others[method]()

    wrong = _tried(check)
    return SelfCheckFailure(method=method, code=wrong.code, reason=wrong.reason) if wrong else None


def refuse_misread(session: Session, cells: Iterable[Cell]) -> None:
    """For a side that is read out, which is the last resort."""
    for wrong in through_driver(session, cells).values() if session.capabilities.samples_are_exact else ():
        if wrong.code == "wrong_text":
            raise Refusal(
                Family.ENGINE_REQUIREMENT,
                f"{session.endpoint.label} cannot be read exactly through its driver. {wrong.reason} "
                "Cast the columns of that type with `source_sql` or `target_sql`, or `exclude` them.",
            )


def refuse_loose_groups(session: Session, keys: Iterable[Cell]) -> None:
    """For a side whose database picks or adds up the rows of each key, even though they are then read out."""
    wrong = _tried(_Check(session, keys).groups) if session.dialect.hashes else None
    if wrong and wrong.code == "wrong_filter":
        problem = f"{session.endpoint.label} would take two spellings of a key for one. {wrong.reason}"
        raise Refusal(Family.ENGINE_REQUIREMENT, f"{problem} Use a `query` in place of `latest_by` or `totals`.")


def through_driver(session: Session, cells: Iterable[Cell]) -> dict[str, Wrong]:
    """By its type, each column that was not shown to be read out exactly. Only `wrong_text` shows that it is not."""
    check = _Check(session, cells)
    found = {each.type: Wrong("unchecked", "The engine has no samples of it.") for each in check.unchecked}
    if check.sampled and _tried(check.driver):
        found |= {cell.column.type: wrong for cell in check.cells if (wrong := _misread(session, cell))}
    return found


def _misread(session: Session, cell: Cell) -> Wrong | None:
    """A query that fails for one type, or one sample, must not hide a wrong value of another."""
    wrong = _tried(_Check(session, [cell]).driver)
    if wrong is None or wrong.code == "wrong_text":
        return wrong
    alone = (_tried(_Check(session, [cell], only=place).driver) for place in range(samples.MOST))
    return next((each for each in alone if each and each.code == "wrong_text"), wrong)


def _tried(check: Callable[[], None]) -> Wrong | None:
    try:
        check()
    except Wrong as wrong:
        return wrong
    except NotImplementedError:
        return Wrong("no_such_hash", "The engine has no such hash.")
    except (Refusal, Fault) as error:
        if isinstance(error, Fault) and error.transient:
            raise
        # No row was read, so the detail quotes none.
        return Wrong("query_failed", f"{error.message} {error.detail or ''}".strip())
    return None


@dataclass(frozen=True)
class _Row:
    key: int
    texts: Sequence[str | None]  # normalized, as the server printed them
    numbers: Sequence[int | None]


@dataclass(frozen=True)
class _Test:
    """A predicate, and whether it holds of each row. None where either answer will do."""

    what: str
    predicate: str
    holds: Sequence[bool | None]


class _Check:
    def __init__(self, session: Session, cells: Iterable[Cell], only: int | None = None) -> None:
        self.session, self.dialect = session, session.dialect
        self.cells: list[Cell] = []
        self.values: list[list[Any]] = []  # of each cell, by row
        self.unchecked: list[Column] = []
        self._judge = samples.Judge()
        columns = {"k": list(map(str, _KEYS))}
        for cell, offered in self._varieties(cells):
            given = offered if only is None else [offered[only % len(offered)]]
            rows = [*(given * samples.MOST)[: samples.MOST], samples.null_like(self.dialect, cell.column, given[0])]
            self.cells.append(replace(cell, sql=f"c{len(self.cells)}"))
            self.values.append([each.value for each in rows])
            columns[self.cells[-1].sql] = [each.constant for each in rows]
        self.sampled = bool(self.cells)
        if not self.cells:
            self.cells, self.values = [_KEY], [columns["k"]]
        self.relation = self._union(columns, "samples")

    def _varieties(self, cells: Iterable[Cell]) -> Iterable[tuple[Cell, list[samples.Sample]]]:
        """One cell for all that have the same SQL and constants, so that a wide table's check is narrow."""
        dialect, found = self.dialect, {}
        unnamed = (replace(cell, column=replace(cell.column, name=""), sql="c", partner_type="") for cell in cells)
        for cell in dict.fromkeys(unnamed):
            undashed = cell.common_type is CommonType.UUID and cell.kind in _UNDASHED
            if not (given := samples.of(dialect, cell.column, [_UNDASHED[cell.kind]] if undashed else [])):
                self.unchecked.append(cell.column)
                continue
            hashed = (
                (dialect.own_text(cell), dialect.encode([cell]))
                if dialect.hashes and dialect.prints(cell.column)
                else ()
            )
            read = self.session.reading(cell.column, cell.sql)[0]
            pairing = replace(cell, column=replace(cell.column, type="", nullable=True))
            found[pairing, hashed, read, *(each.constant for each in given)] = cell, given
        return found.values()

    def _union(self, columns: dict[str, list[str]], alias: str) -> str:
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return self.dialect.derived(" union all ".join(map(self.dialect.select, rows)), alias)

    def portable(self, algorithm: Algorithm) -> None:
        dialect = self.dialect
        digest, tests = dialect.digest(dialect.encode(self.cells), algorithm), self._tests()
        # Both hashes of "g" are large, so this total passes 2^64. One that stopped at a limit would equal any other.
        one = dialect.digest(dialect.encode_texts([(dialect.literal("g"), False)]), algorithm)
        total = dialect.select([dialect.total("(h * 8)")], self._union({"h": [one] * 3}, "hashes"))
        groups = self._groups()
        rows = self._read([digest, f"({total})", groups, *(_as_number(test.predicate) for test in tests)])
        expected = {row.key: digest_of(self._encoded(row), algorithm) for row in rows}
        for row in rows:
            _expect("wrong_hash", f"A row's {algorithm} hash", row.numbers[0], expected[row.key])
        _expect("wrong_arithmetic", "A total of over 64 bits", rows[0].numbers[1], 24 * digest_of("g", algorithm))
        _expect_groups(rows[0].numbers[2])
        _expect_tests(tests, [row.numbers[3:] for row in rows])
        if dialect.capabilities.packs:
            columns = [dialect.packed("k", digest), dialect.first_bytes(dialect.literal("Ab"))]
            packed, first = self.session.packed_row(dialect.select(columns, self.relation))
            _expect("wrong_arithmetic", "The first bytes of 'Ab'", first, int.from_bytes(b"Ab".ljust(7, b"\0")))
            _expect("wrong_hash", "Packed hashes", sorted(struct.iter_unpack(">qq", packed)), sorted(expected.items()))

    def groups(self) -> None:
        [(count,)] = self.session.rows(self.dialect.select({"n": self._groups()}))
        _expect_groups(_integer(count))

    def _groups(self) -> str:
        """SQL for how many of the texts that are alike fall apart, as the search for duplicate keys groups them."""
        dialect = self.dialect
        key = next((cell for cell in self.cells if cell.exact and cell.kind is Kind.TEXT), None)
        constants = [dialect.sample(key.column, text) or "" for text in _ALIKE] if key else [""]
        if key is None or not all(constants):
            return "3"
        text = dialect.groupable(dialect.own_text(key))
        groups = dialect.select({"g": text}, self._union({key.sql: constants}, "alike"), group_by=[text])
        return f"({dialect.select(['count(*)'], dialect.derived(groups, 'grouped'))})"

    def native(self) -> None:
        """Python cannot compute it, so it must tell apart whatever differs."""
        hashed = [range(len(self.cells)), *([place] for place in range(len(self.cells)))]
        rows = self._read([self.dialect.native_hash([self.cells[place] for place in places]) for places in hashed])
        for number, places in enumerate(hashed):
            seen = {(row.numbers[number], *(row.texts[place] for place in places)) for row in rows}
            if len({digest for digest, *_ in seen} - {None}) < len(seen):
                types = ", ".join(self.cells[place].column.type for place in places)
                raise Wrong("wrong_hash", f"The native hash does not tell different values of {types} apart.")

    def mirrored(self) -> None:
        """The workspace must get the same hashes from the same values."""
        mirror, workspace = self.dialect.mirror, self.session.workspace
        assert mirror
        rows = self._read([mirror.in_place(self.cells)])
        columns = {"k": [str(row.key) for row in rows]}
        for place, (cell, values) in enumerate(zip(self.cells, self.values, strict=True)):
            texts = values if is_typed(cell) else [row.texts[place] for row in rows]
            constants = ("null" if text is None else DuckDbSql().literal(text) for text in texts)
            columns[cell.sql] = [f"cast({each} as {local_type(cell)})" for each in constants]
        listed = ", ".join(f"unnest([{', '.join(constants)}]) as {name}" for name, constants in columns.items())
        local = mirror.in_workspace(self.cells, lambda cell: cell.sql).sql(workspace)
        expected = dict[int, int](workspace.rows(f"select k, {local} from (select {listed})"))
        for row in rows:
            _expect("wrong_hash", "A row's own hash", row.numbers[0], expected[row.key])

    def chained(self) -> None:
        lines: dict[int, list[str]] = {}
        for row in sorted(self._read([]), key=lambda row: row.key):
            lines.setdefault(int(row.key / _CHAIN_WIDTH), []).append(f"{self._encoded(row)};")
        planned = (1 - _CHAIN_WIDTH, _CHAIN_WIDTH - 1)
        chain = Chain(self.dialect.encode(self.cells), "k", _CHAIN_WIDTH, planned, self.relation, (), is_source=True)
        found = sorted(tuple(map(_integer, row)) for row in self.session.rows(self.dialect.chained(chain)))
        expected = [(bucket, len(each), digest_of("".join(each), "sha256")) for bucket, each in lines.items()]
        _expect("wrong_hash", "Chained hashes", found, expected)

    def checksum(self) -> None:
        dialect = self.dialect
        numbers = {place: sql for place, cell in enumerate(self.cells) if (sql := dialect.as_integer(cell))}
        rows = self._read([dialect.checksum("k", each) for each in [[], *([sql] for sql in numbers.values())]])
        for number, row in enumerate(rows):
            _expect("wrong_hash", "A key's checksum", row.numbers[0], _checksum(row.key))
            for place, found in zip(numbers, row.numbers[1:], strict=True):
                cell, text = self.cells[place], self.values[place][number]
                if not (cell.kind in MOMENTS and text and text.startswith("9999")):  # `microseconds` may round it
                    expected = _checksum(row.key, NO_NUMBER if text is None else _as_integer(cell, text))
                    _expect("wrong_hash", f"The checksum of a {cell.column.type}", found, expected)

    def driver(self) -> None:
        session = self.session
        table, _ = session.load([(cell.column, cell.sql) for cell in (_KEY, *self.cells)], self.relation)
        rows = session.workspace.rows(f"from {table}")
        session.workspace.drop(table)
        for place, row in enumerate(_by_key(rows, "wrong_text")):
            for cell, values, found in zip(self.cells, self.values, row, strict=True):
                self._expect_text(cell, found, values[place], is_widened=False)

    def filters(self) -> None:
        if self.sampled:
            tests = self._tests()
            rows = self._select([_as_number(test.predicate) for test in tests])
            _expect_tests(tests, [list(map(_integer, row)) for row in rows])

    def _tests(self) -> list[_Test]:
        """Of the predicates by which keys are looked up, and windows applied."""
        listed = self.dialect.among_integers("k", ", ".join(map(str, _KEYS[:3])))
        tests = [_Test("A list of integers", listed, [key in _KEYS[:3] for key in _KEYS])]
        for cell, values in zip(self.cells, self.values, strict=True):
            tests += [*self._lookups(cell, values), *self._bounds(cell, values)]
        return tests

    def _lookups(self, cell: Cell, values: Sequence[Any]) -> Iterator[_Test]:
        if not cell.exact or cell.column.shape:
            return
        # A column that pads would ignore the spaces, which the sample's stand-in for it does not.
        texts = [None if text and text.endswith(" ") else self._normalized(cell, text) for text in values]
        wanted = [text for text in dict.fromkeys(texts) if text is not None]
        wanted = wanted[:1] + wanted[2:]
        constants = zip(wanted, self.dialect.key_literals(cell, wanted), strict=True)
        if found := {text: constant for text, constant in constants if constant}:
            holds = [text in found or (None if cell.kind is Kind.TEXT else False) for text in texts]
            predicate = self.dialect.row_in([cell.sql], [list(found.values())])
            yield _Test(f"A lookup of keys of type {cell.column.type}", predicate, holds)

    def _bounds(self, cell: Cell, values: Sequence[Any]) -> Iterator[_Test]:
        if cell.kind in MOMENTS and not cell.zone and (ordered := self.dialect.ordered(cell)):
            moments = [read_moment(text or "") or "" for text in values]
            for operator, compare in ((">=", ge), ("<=", le)):
                predicate = self.dialect.moment_is(*ordered, operator, moments[0])
                holds = [bool(each) and compare(each, moments[0]) for each in moments]
                yield _Test(f"A window on {cell.column.type}", predicate, holds)

    def _select(self, columns: Sequence[str]) -> list[Sequence[Any]]:
        return _by_key(self.session.rows(self.dialect.select(numbered(["k", *columns]), self.relation)))

    def _read(self, numbers: Sequence[str]) -> list[_Row]:
        """Each row's value of these. Its bucket and its texts are checked on the way."""
        dialect = self.dialect
        pairs = [(dialect.own_text(cell), dialect.normalized(cell)) for cell in self.cells]
        texts = list(dict.fromkeys(sql for pair in pairs for sql in pair))
        columns = [dialect.divide("k", _WIDTH), dialect.remainder("k", _MODULUS), *texts]
        rows = []
        for place, (key, answer) in enumerate(zip(_KEYS, self._select([*columns, *numbers]), strict=True)):
            quotient, remainder = map(_integer, answer[:2])
            _expect("wrong_arithmetic", f"{key} divided by {_WIDTH}", quotient, int(key / _WIDTH))
            _expect("wrong_arithmetic", f"{key} modulo {_MODULUS}", remainder, _remainder(key, _MODULUS))
            printed = dict(zip(texts, answer[2:], strict=False))
            for cell, values, (own, normalized) in zip(self.cells, self.values, pairs, strict=True):
                self._expect_text(cell, printed[own], values[place])
                is_left_to_diff = cell.epoch and printed[normalized] == f"{INEXACT}{values[place]}"
                if not (cell.zone or is_left_to_diff):  # a zone, only the server's own tables decide
                    self._expect_text(cell, printed[normalized], self._normalized(cell, values[place]), False)
            found = list(map(_integer, answer[len(columns) :]))
            rows.append(_Row(key, [printed[normalized] for _, normalized in pairs], found))
        return rows

    def _normalized(self, cell: Cell, text: Any) -> Any:
        """What `Dialect.normalized` must make of a sample."""
        if text is None or (cell.empty_is_null and text in ("", "\\x")):
            return None
        if cell.kind is Kind.INTEGER and (cell.epoch or cell.column.logical):
            return logical.canonical_text(cell, text, None) or text
        if cell.kind is Kind.DATE and cell.common_type is CommonType.MOMENT:
            return f"{text} 00:00:00"
        text = text.rstrip(" ") if self.dialect.needs_unpadding(cell) else text
        if cell.common_type is CommonType.UUID:
            return _DASHED if text in _UNDASHED.values() else text.lower()
        return text

    def _encoded(self, row: _Row) -> str:
        parts = []
        for cell, text in zip(self.cells, row.texts, strict=True):
            parts += ["-1" if text is None else str(len(text.encode()))] * cell.has_length + [text or ""]
        return ",".join(parts)

    def _expect_text(self, cell: Cell, found: Any, expected: Any, is_widened: bool = True) -> None:
        if not self._judge.is_right(cell, found, expected, is_widened):
            came = f"came as {_brief(found)}, not as {_brief(expected)}"
            raise Wrong("wrong_text", f"A value of type {cell.column.type} {came}.")


def _by_key(rows: Iterable[Sequence[Any]], code: FailureCode = "wrong_arithmetic") -> list[Sequence[Any]]:
    """The rest of each row, in the samples' order."""
    keyed = [(_integer(row[0]), row[1:]) for row in rows]
    _expect(code, "The keys", sorted(str(key) for key, _ in keyed), sorted(map(str, _KEYS)))
    return [dict(keyed)[key] for key in _KEYS]


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 200 else f"{text[:60]}...{text[-60:]}"


def _as_number(predicate: str) -> str:
    return f"case when {predicate} then 1 else 0 end"


def _expect(code: FailureCode, what: str, found: object, expected: object) -> None:
    if found != expected:
        raise Wrong(code, f"{what} came as {found!r}, not as {expected!r}.")


def _expect_groups(count: object) -> None:
    _expect("wrong_filter", f"The number of different texts in {_ALIKE}", count, 3)


def _expect_tests(tests: Sequence[_Test], rows: Sequence[Sequence[int | None]]) -> None:
    for test, found in zip(tests, zip(*rows, strict=True), strict=True):
        if any(holds not in (None, answer) for holds, answer in zip(test.holds, found, strict=True)):
            raise Wrong("wrong_filter", f"{test.what} found the wrong rows.")


def _integer(value: Any) -> Any:
    """A driver may give an integer as text or as a decimal. Anything else stays, and so equals none."""
    return int(str(value)) if str(value).removeprefix("-").isdigit() else value


def _remainder(number: int, divisor: int) -> int:
    return -(-number % divisor) if number < 0 else number % divisor


def _as_integer(cell: Cell, text: str) -> int:
    if cell.kind not in MOMENTS:
        return int(text)
    return (datetime.fromisoformat(text) - datetime(1970, 1, 1)) // timedelta(microseconds=1)


def _checksum(key: int, number: int = 0) -> int:
    return prod(
        _remainder(_remainder(key, prime) * factor + abs(number) % prime + 1, prime) for prime, factor in MIXERS
    )
