"""A session with the usual answers: an `information_schema`, cursors that can be cancelled, perhaps time travel."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar

from airflow_reconcile.engines.identity import full_name
from airflow_reconcile.engines.session import Reading, Session, split_name
from airflow_reconcile.engines.statements import numbered
from airflow_reconcile.model.errors import Category, Family, Fault, MissingObject, Refusal
from airflow_reconcile.model.schema import Schema
from airflow_reconcile.model.table import Table
from airflow_reconcile.values.types import Column, Kind


class Warehouse(Session):
    read_as_text: ClassVar[Collection[Kind]] = ()  # the kinds that the driver would round or misread
    names_fold_up: ClassVar[bool] = False  # a name that was created without quotes is kept in upper case
    current_schema: ClassVar[str] = "current_schema()"
    # SQL for what tells this server from any other, and for each part that a table's name may leave out.
    server_names: ClassVar[Sequence[str]] = ()
    default_names: ClassVar[Sequence[str]] = ()
    unmasking: ClassVar[str] = ""  # the right that lifts a mask, where there is a `mask_probe`

    def column(self, described: Any) -> Column:
        """Of an entry of `cursor.description`."""
        raise NotImplementedError

    def columns(self, select: str) -> tuple[Column, ...]:
        with self.described(select) as cursor:
            cursor.fetchall()
            return tuple(map(self.column, cursor.description))

    def reading(self, column: Column, sql: str) -> Reading:
        return self.dialect.text(column, sql) if column.kind in self.read_as_text else sql, None

    def new_cursor(self, connection: Any) -> Any:
        return connection.cursor()

    @contextmanager
    def cursor(self, connection: Any, sql: str, streaming: bool) -> Iterator[Any]:
        cursor = self.running[id(connection)] = self.new_cursor(connection)
        try:
            cursor.execute(sql)
            yield cursor
        finally:
            del self.running[id(connection)]
            with suppress(Exception):  # which would hide why the statement failed
                cursor.close()

    def kill(self, connection: Any) -> None:
        self.running[id(connection)].cancel()

    def tables(self, schema: str | None = None) -> list[str]:
        *catalog, name = split_name(schema) if schema else [""]
        catalog = [self.quote(each.upper() if self.names_fold_up else each) for each in catalog]
        homes = ", ".join(map(self.literal, (name, name.upper() if self.names_fold_up else name.lower())))
        where = [f"TABLE_SCHEMA in ({homes if name else self.current_schema})", "TABLE_TYPE = 'BASE TABLE'"]
        listing = self.dialect.select(["TABLE_NAME"], ".".join([*catalog, "INFORMATION_SCHEMA.TABLES"]), where)
        return sorted(table for (table,) in self.rows(listing))

    def qualified(self, name: Sequence[str]) -> str:
        """Where names fold: as it is written if that exists, or else in upper case."""
        if not self.names_fold_up:
            return super().qualified(name)
        if tuple(name) not in self._names:
            upper = [part.upper() for part in name]
            *others, last = dict.fromkeys(map(super().qualified, (name, [*upper[:-1], name[-1]], upper)))
            self._names[tuple(name)] = next(filter(self._exists, others), last)
        return self._names[tuple(name)]

    @cached_property
    def _names(self) -> dict[tuple[str, ...], str]:
        return {}

    def _exists(self, table: str) -> bool:
        try:
            self.rows(self.dialect.select({"one": "1"}, table, limit=0))
        except MissingObject:
            return False
        return True

    def identity(self, table: Table) -> object:
        if not self.server_names:
            return None
        [found] = self.rows(self.dialect.select([*self.server_names, *self.default_names]))
        name = table.table and self.table_sql(table.table)  # in the letter case that it was found in
        return found[: len(self.server_names)], full_name(name, *found[len(self.server_names) :])

    def pin(self, as_of: int | str) -> str | None:
        """What follows a table's name to read it at that version or UTC time. None if nothing can."""
        return None

    def relation(self, table: Table) -> str:
        as_of = table.as_of
        if as_of is None:
            return super().relation(table)
        if table.query:
            raise Refusal(Family.SNAPSHOT_PIN, "`as_of` pins a `table`. In a `query`, write the pin yourself.")
        pin = self.pin(_utc_text(as_of) if isinstance(as_of, datetime) else as_of)
        return f"{self.table_sql(table.table or '')} {pin}" if pin else super().relation(table)

    def mask_probe(self, column: Column, sql: str) -> str | None:
        """A positive number made from the value, for a server that masks whatever is made from a masked column."""
        return None

    def schema(self, table: Table) -> Schema:
        schema = super().schema(table)
        if table.as_of is not None:
            schema = Schema(self._pinned_columns(table), schema.primary_key)
        self._refuse_masks(table, schema.columns)
        return schema

    def _pinned_columns(self, table: Table) -> tuple[Column, ...]:
        try:
            return self.columns_of(self.relation(table))
        except MissingObject:
            raise
        except (Refusal, Fault) as error:  # a table format has errors of its own
            if isinstance(error, Fault) and error.category not in (Category.TYPE_CONVERSION, Category.UNEXPECTED):
                raise
            cause = f"{error.message} {error.detail or ''}".strip()  # no row was read, so the detail quotes none
            raise Refusal(Family.SNAPSHOT_PIN, f"`as_of: {table.as_of}` cannot be met. {cause}") from None

    def _refuse_masks(self, table: Table, columns: Sequence[Column]) -> None:
        """Every hash would be masked too, so any two such tables would agree. A catalogue misses those in views."""
        probes = {each.name: sql for each in columns if (sql := self.mask_probe(each, self.quote(each.name)))}
        if not probes:
            return
        for row in self.rows(self.dialect.select(numbered(list(probes.values())), self.relation(table), limit=1)):
            if masked := [name for name, number in zip(probes, row, strict=True) if not number]:
                raise Refusal(
                    Family.OBJECT,
                    f"{self.endpoint.label} masks column '{masked[0]}' for this user, so different values would look "
                    f"equal. Grant {self.unmasking}, or leave the column out of a `query`.",
                )


def unreadable(column: Column) -> Refusal:
    cure = "Convert it with `source_sql` or `target_sql`, or `exclude` it."
    return Refusal(Family.ENGINE_REQUIREMENT, f"A column of type {column.type} cannot be read. {cure}")


def with_keys(columns: tuple[Column, ...], listed: Iterable[Sequence[Any]]) -> Schema:
    """`listed` has each key's columns in order, as its id, whether it is primary, whether enforced, and the name."""
    grouped = groupby(listed, key=lambda row: row[:3])
    keys = [(primary, enforced, tuple(row[3] for row in rows)) for (_, primary, enforced), rows in grouped]
    required = {column.name for column in columns if not column.nullable}
    return Schema(
        columns,
        primary_key=next((names for primary, _, names in keys if primary), ()),
        unique_keys=tuple(names for _, enforced, names in keys if enforced and required.issuperset(names)),
        indexed=tuple(names[0] for *_, names in keys),
    )


def _utc_text(moment: datetime) -> str:
    return (moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment).isoformat(" ")
