"""The workspace's SQL: DuckDB's, with all that in-place engines leave to it, such as reading text as another type."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

from airflow_reconcile.engines.duckdb.sql import DuckDbSql
from airflow_reconcile.engines.mirror import Mirror
from airflow_reconcile.engines.storage_classes import holding_only
from airflow_reconcile.files.csv.conventions import CANONICAL, CLOCK, DAY, USUAL_CANONICAL
from airflow_reconcile.model.errors import Family
from airflow_reconcile.values import canonical, logical, nested, scalars
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import AS_TEXT, CSV, FLOATS, TEXTUAL, Column, CommonType, Kind, fetched_as_text
from airflow_reconcile.workspace.database import Workspace

_STORED = "stored"  # a trait: one storage class of a dynamic column
_STORAGE_CLASSES = {"integer": Kind.INTEGER, "real": Kind.FLOAT64, "text": Kind.TEXT, "blob": Kind.BINARY}


class LocalSql(DuckDbSql):
    def __init__(self, workspace: Workspace, delocalize: Callable[[Cell], Cell] = lambda cell: cell) -> None:
        self.workspace, self.delocalize = workspace, delocalize

    def call(self, rule: Callable[..., str | None], text: str, *settings: object) -> str:
        """Applies a Python rule. Text that it cannot read stays as it is, and so equals no typed value."""
        bound = partial(_with_settings, rule, settings)
        return (
            f"coalesce({self.workspace.function((rule, settings), bound, 1, 'varchar')}({text}), {self._unread(text)})"
        )

    def test(self, rule: Callable[..., bool], settings: tuple[object, ...], *texts: str) -> str:
        """Asks a Python rule, which takes its settings first."""
        name = self.workspace.function((rule, settings), partial(rule, *settings), len(texts), "boolean")
        return f"{name}({', '.join(texts)})"

    def _unread(self, text: str) -> str:
        return text

    def encode(self, cells: Sequence[Cell]) -> str:
        fenced = _FencedSql(self.workspace, self.delocalize)
        return self.encode_texts(
            [((self if cell.has_length else fenced).normalized(cell), cell.has_length) for cell in cells]
        )

    def mirrored_hash(self, mirror: Mirror, cells: Sequence[Cell]) -> str:
        return mirror.in_workspace(cells, self.normalized).sql(self.workspace)

    def text(self, column: Column, sql: str) -> str:
        is_bare = column.traits & {AS_TEXT, CSV} or (_STORED in column.traits and column.kind is Kind.TEXT)
        return sql if is_bare and column.kind not in FLOATS else super().text(column, sql)

    def own_text(self, cell: Cell) -> str:
        if cell.kind is Kind.DYNAMIC:
            return f"coalesce({', '.join(self.own_text(member) for member in self._by_class(cell))})"
        return self.float_digits(self._float(cell), cell.kind) if cell.kind in FLOATS else super().own_text(cell)

    def storage_class(self, cell: Cell) -> str:
        """The kind of each value, which is the column's unless that is dynamic."""
        if cell.kind is not Kind.DYNAMIC:
            return f"'{cell.kind}'"
        return (
            "case "
            + " ".join(f"when {each.sql} is not null then '{each.kind}'" for each in self._by_class(cell))
            + " end"
        )

    def normalized(self, cell: Cell) -> str:
        if cell.kind is Kind.DYNAMIC:
            return f"coalesce({', '.join(self._normalized_class(member) for member in self._by_class(cell))})"
        if cell.epoch:
            return self._counted(cell)
        if cell.read_as:
            return self._in_notation(cell)
        if cell.kind is Kind.TEXT:
            cell = self.delocalize(cell)
            if CANONICAL in cell.column.traits and not cell.zone and not (cell.exact and cell.partner in FLOATS):
                return cell.sql
            return self._read(cell, super().normalized(replace(cell, sql=self._folded(cell))))
        if cell.kind in FLOATS:
            cell = replace(cell, sql=self._float(cell))
            return self._float_key(cell) if cell.exact else super().normalized(cell)
        text = super().normalized(cell)
        if cell.common_type is CommonType.JSON and (cell.exact or cell.needs_workspace):
            return self.call(nested.normalized, text, cell.members_only)
        return self._shifted(text, cell.zone)

    def _by_notation(self, cell: Cell, text: str) -> str:
        """NULL where the ordinary rule is all that applies."""
        rule = replace(cell, sql="", members=())
        name = self.workspace.function(rule, partial(logical.canonical_text, rule, zone=cell.zone), 1, "varchar")
        return f"{name}({text})"

    def _text_to_read(self, cell: Cell) -> str:
        if cell.kind in FLOATS:
            return self.own_text(cell)
        is_text = cell.kind is Kind.TEXT
        plain = replace(cell, sql=self._folded(cell) if is_text else cell.sql, epoch=None, zone=None)
        return super().normalized(replace(plain, common_type=CommonType.TEXT, partner=Kind.TEXT))

    def _counted(self, cell: Cell) -> str:
        if cell.kind is Kind.TEXT:
            cell = replace(cell, sql=self.delocalize(replace(cell, common_type=CommonType.NUMBER)).sql)
        text = self._text_to_read(cell)
        whole = f"(case when regexp_full_match({text}, '-?[0-9]+') then try_cast({text} as bigint) end)"
        count = cell.sql if cell.kind is Kind.INTEGER and AS_TEXT not in cell.column.traits else whole
        usual = self.epoch_text(replace(cell, column=replace(cell.column, kind=Kind.INTEGER), sql=count, zone=None))
        usual = self._shifted(usual, cell.zone) if usual and cell.kind not in FLOATS else "null"
        return f"coalesce({usual}, {self._by_notation(cell, text)}, {self._unread(text)})"

    def _in_notation(self, cell: Cell) -> str:
        text, pattern, is_nested = self._text_to_read(cell), logical.usual(cell), cell.common_type is CommonType.JSON
        usual = [f"regexp_full_match({text}, {self.literal(pattern)})" if pattern else "false"]
        usual += [f"contains({text}, '\"') and json_valid({text})"] * is_nested  # which no other notation is
        read = f"case when not ({' or '.join(usual)}) then {self._by_notation(cell, text)} end"
        if not is_nested:
            return f"coalesce({read}, {self.normalized(replace(cell, read_as=None, zone=None))})"
        read = f"coalesce({read}, {text})"
        return self.call(nested.normalized, read, cell.members_only) if cell.exact else read

    def ordered(self, cell: Cell) -> tuple[Column, str]:
        nanoseconds = "_NS" in cell.column.type  # a type too narrow for the bounds that it is compared with
        if not (cell.zone or cell.epoch or cell.kind in TEXTUAL or AS_TEXT in cell.column.traits or nanoseconds):
            return cell.column, cell.sql
        text = self.normalized(cell)
        noun = "number" if cell.common_type is CommonType.NUMBER else "time"
        refusal = self.workspace.refuse(
            Family.WATERMARK, f"Column '{cell.column.name}' holds a value that is not a {noun}."
        )
        if cell.common_type is CommonType.NUMBER:
            number = f"try_cast({text} as decimal(38, 9))"
            column = Column(cell.column.name, "DECIMAL(38,9)", Kind.DECIMAL, scale=9)
            return column, f"case when {text} is not null then coalesce({number}, {refusal}) end"
        valid = rf"regexp_full_match({text}, '\d{{4,}}-\d\d-\d\d {CLOCK}(\.\d+)?( BC)?|-?infinity')"
        # Canonical times sort as text.
        return fetched_as_text(
            replace(cell.column, kind=Kind.TEXT)
        ), f"case when {valid} then {text} when not {valid} then {refusal} end"

    def narrowed(self, table: str, columns: Sequence[Column]) -> tuple[Column, ...]:
        """Notes which storage classes a copy's dynamic columns lack, so that no SQL is spent on those."""
        places = [place for place, column in enumerate(columns) if _is_open(column)]
        if not places:
            return tuple(columns)
        asked = [(place, name) for place in places for name in _STORAGE_CLASSES]
        [counts] = self.workspace.rows(
            f"select {', '.join(f'count(r{place}.{name})' for place, name in asked)} from {table}"
        )
        seen = {member for member, count in zip(asked, counts, strict=True) if count}
        narrowed = list(columns)
        for place in places:
            classes = [name for name in _STORAGE_CLASSES if (place, name) in seen]
            narrowed[place] = holding_only(columns[place], classes)
        return tuple(narrowed)

    def _float(self, cell: Cell) -> str:
        if AS_TEXT not in cell.column.traits:
            return cell.sql
        return f"cast({self.double(cell.sql)} as {'float' if cell.kind is Kind.FLOAT32 else 'double'})"

    def _float_key(self, cell: Cell) -> str:
        """Its exact value. Floats of one width go by their shortest digits, as do those of SQLite, for decimals."""
        if cell.partner is cell.kind and _STORED not in cell.column.traits:
            return self.float_digits(cell.sql, cell.kind)
        widened = self.float_digits(self.double(cell.sql), Kind.FLOAT64)
        held = "1e7" if cell.partner is Kind.FLOAT32 else "1e15"  # both sides hold each whole number below it
        is_brief = f"{cell.sql} = trunc({cell.sql}) and abs({cell.sql}) < {held}"
        if _STORED in cell.column.traits and cell.partner in (*TEXTUAL, Kind.DECIMAL):
            is_brief = f"abs({cell.sql}) not between 9e15 and 1e19"  # where the digits could be another integer's
        exact = self.call(_exact_digits, widened, cell.partner)
        return f"case when {is_brief} then {widened} else {exact} end"

    def _by_class(self, cell: Cell) -> list[Cell]:
        return [
            replace(
                cell,
                column=replace(cell.column, kind=kind, traits=frozenset({_STORED})),
                sql=f"struct_extract({cell.sql}, '{name}')",
            )
            for name, kind in _STORAGE_CLASSES.items()
            if f"no_{name}" not in cell.column.traits
        ]

    def _normalized_class(self, member: Cell) -> str:
        if member.epoch or member.read_as:
            return self.normalized(member)
        if member.kind in FLOATS and not member.exact and member.partner not in FLOATS:
            # A large float keeps its exponent, or its shortest digits could pass for an integer.
            small = f"abs({member.sql}) < 9e15 or isinf({member.sql})"
            return f"case when {small} then {self.own_text(member)} else cast({member.sql} as varchar) end"
        if member.kind is Kind.TEXT and member.partner is Kind.DYNAMIC:
            text = self.normalized(member)
            return rf"case when starts_with({text}, '\') then '\' || {text} else {text} end"  # unlike any blob
        if member.kind in (Kind.INTEGER, Kind.FLOAT64) and member.common_type is not CommonType.NUMBER:
            return self.normalized(replace(member, common_type=CommonType.NUMBER, zone=None))
        return self.normalized(member if member.kind is Kind.TEXT else replace(member, zone=None))

    def _folded(self, cell: Cell) -> str:
        text = cell.sql
        if cell.trim:
            text = f"trim(cast({text} as varchar), ' ' || chr(9) || chr(10) || chr(13))"
        if cell.ignore_case:
            text = self.text(cell.column, text)
            text = (
                f"case when strlen({text}) = length({text}) then lower({text}) else {self.call(str.casefold, text)} end"
            )
        return text

    def _read(self, cell: Cell, text: str) -> str:
        """The usual notations are read in SQL, and the rest in Python."""

        def usual(pattern: str, canonical: str) -> str:
            return f"when regexp_full_match({text}, '{pattern}') then {canonical}"

        def valid(sql: str) -> str:
            return f"coalesce(try({sql}), {text})"

        match cell.common_type:
            case CommonType.NUMBER if cell.exact and cell.partner in FLOATS:
                return self.call(scalars.float_key, text, cell.partner)
            case CommonType.NUMBER:
                cases = [
                    f"when lower({text}) in {words} then '{digit}'"
                    for digit, words in enumerate((canonical.FALSE_WORDS, canonical.TRUE_WORDS))
                    if cell.partner is Kind.BOOLEAN
                ]
                cases += [
                    usual(USUAL_CANONICAL[CommonType.NUMBER], text),
                    usual(r"-?[1-9]\d*\.\d+|0\.\d+|-0\.0*[1-9]\d*", rf"regexp_replace({text}, '\.?0*$', '')"),
                    usual(r"-?[1-9](\.\d*[1-9])?e-0?[1-9]\d?", _without_exponent(text)),
                ]
                rest = self.call(
                    canonical.read_boolean if cell.partner is Kind.BOOLEAN else canonical.read_number, text
                )
            case CommonType.DATE:
                cases, rest = [usual(DAY, text)], self.call(canonical.read_any_date, text)
            case CommonType.MOMENT:
                clock = rf"{DAY}[ T]{CLOCK}(\.\d{{1,6}})?"
                utc = valid(f"replace(cast(cast({text} as timestamptz) as varchar), '+00', '')")
                cases = [
                    # The first day of year 1 may fall before it.
                    usual(f"{USUAL_CANONICAL[CommonType.MOMENT]}|0001-01-01 {CLOCK}", self._shifted(text, cell.zone)),
                    usual(clock, self._shifted(valid(f"cast(cast({text} as timestamp) as varchar)"), cell.zone)),
                    usual(rf"{clock}(Z|[+-](0\d|1[0-5])(:[0-5]\d)?)", utc),
                ]
                rest = self.call(canonical.read_any_moment, text, cell.zone)
            case CommonType.TIME:
                cases, rest = [usual(CLOCK, text)], self.call(canonical.read_time, text)
            case CommonType.INTERVAL:
                return self.call(canonical.read_interval, text)
            case CommonType.BINARY:
                cases, rest = [usual(scalars.HEXADECIMAL, f"lower({text})")], rf"'\x' || lower(hex(encode({text})))"
                if cell.empty_is_null and CSV not in cell.column.traits:  # which has an empty cell for NULL
                    cases.insert(0, rf"when {text} = '\x' then null")
            case CommonType.JSON if cell.exact:
                return self.call(nested.normalized, text, cell.members_only)
            case _:
                return text
        return f"case {' '.join(cases)} when {text} is not null then {rest} end"

    def _shifted(self, text: str, zone: str | None) -> str:
        if zone is None:
            return text
        era = f"case when {text} like '% BC' then ' (BC)' else '' end"
        whole = f"cast(split_part({text}, ' ', 1) || {era} || ' ' || left(split_part({text}, ' ', 2), 8) as timestamp)"
        utc = f"cast(cast({whole} at time zone {self.literal(zone)} as timestamp) as varchar)"
        fraction = rf"regexp_extract({text}, '\.\d+')"  # kept apart, since it may have nine digits
        shifted = rf"regexp_replace(try({utc}) || {fraction}, '^(\S+) \(BC\)(.*)', '\1\2 BC')"
        return f"coalesce({shifted}, {text})"  # infinities and zero dates have no zone


class BriefSql(LocalSql):
    """Leaves a float's exponent in, where no other engine's hash is to be met: planning time grows with the SQL."""

    def float_digits(self, sql: str, kind: Kind) -> str:
        digits = rf"regexp_replace(cast({sql} + 0 as varchar), '\.0$', '')"
        return f"regexp_replace(replace({digits}, 'inf', 'Infinity'), '-?nan', 'NaN')"

    def _float_key(self, cell: Cell) -> str:
        return LocalSql(self.workspace)._float_key(cell)


class _FencedSql(LocalSql):
    """For a cell with no length before it, where only text that could not be read can be empty or hold a separator."""

    def _unread(self, text: str) -> str:
        return f"'?' || hex(encode({text}))"


def _without_exponent(text: str) -> str:
    """Of a small number, as most tools write a float below 0.0001."""
    zeros = f"repeat('0', cast(split_part({text}, 'e-', 2) as integer) - 1)"
    digits = f"replace(replace(split_part({text}, 'e', 1), '-', ''), '.', '')"
    return f"case when prefix({text}, '-') then '-0.' else '0.' end || {zeros} || {digits}"


def _is_open(column: Column) -> bool:
    """Whether its copy has a member for every storage class."""
    return column.kind is Kind.DYNAMIC and not any(f"no_{name}" in column.traits for name in _STORAGE_CLASSES)


def _with_settings(rule: Callable[..., str | None], settings: tuple[object, ...], text: str) -> str | None:
    return rule(text, *settings)


def _exact_digits(text: str, partner: Kind) -> str | None:
    if partner is Kind.FLOAT32 and (narrowed := scalars.float_key(text, partner)) != text:
        return narrowed
    return canonical.plain_number(Decimal(float(text)))
