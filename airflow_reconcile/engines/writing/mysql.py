"""Writing to MySQL and MariaDB."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from airflow_reconcile.engines.dialect import Cell
from airflow_reconcile.engines.mysql import connect
from airflow_reconcile.engines.mysql_sql import BYTES
from airflow_reconcile.engines.writing.base import (
    HEAD,
    KIND,
    MATCH,
    NUMBER,
    SETS,
    STAGE,
    Writer,
    rolled_back,
    rows_of,
    staged,
)
from airflow_reconcile.model.schema import Column, Kind

if TYPE_CHECKING:
    import pyarrow as pa

_DUPLICATE, _UNSAFE_FOR_BINLOG = 1062, 1592
_HEX = re.compile(r"\\x([0-9a-f]{2})*")


class MySqlWriter(Writer):
    identity_sql = "select @@hostname, @@port, @@datadir, database()"
    schema_sql = "select database()"
    row_locks = " for update"

    def connect(self, writable: bool) -> Any:
        from MySQLdb.cursors import Cursor

        self.connection = connect(self.endpoint)
        self.connection.autocommit(True)
        self.connection.cursorclass = Cursor
        # The reader's modes, on which the user's filter may rely. Not strict yet: a value that does not fit is staged
        # as the column would hold it, and found when it is read back.
        [(modes,)] = self.reader.rows("select @@sql_mode")
        self._modes = ",".join(filter(None, [modes, "NO_AUTO_VALUE_ON_ZERO"]))
        self.run(
            f"set sql_mode = '{self._modes}', time_zone = '+00:00', sql_select_limit = 18446744073709551615, "
            "sql_auto_is_null = 0, sql_big_selects = 1, sql_safe_updates = 0, max_error_count = 65535"
        )
        return self.connection

    def begin(self) -> None:
        self.run(f"set sql_mode = '{self._modes},STRICT_ALL_TABLES'")
        super().begin()

    def _of_table(self, schema: str = "table_schema", table: str = "table_name") -> str:
        *given, name = map(self.dialect.literal, self.target.name)
        return f"{schema} = {given[-1] if given else 'database()'} and {table} = {name}"

    def why_not_a_table(self) -> str | None:
        self.rows(f"select 1 from {self.table} limit 0")
        [(storage, transactional), *_] = self.rows(
            "select t.engine, e.transactions from information_schema.tables t "
            f"left join information_schema.engines e on e.engine = t.engine where {self._of_table()}"
        )
        return None if transactional == "YES" else f"a {storage} table, which cannot roll back" if storage else "a view"

    def cascades(self) -> list[str]:
        rows = self.rows(
            "select distinct table_name from information_schema.referential_constraints where delete_rule in "
            f"('CASCADE', 'SET NULL') and {self._of_table('unique_constraint_schema', 'referenced_table_name')}"
        )
        return [name for (name,) in rows]

    def _columns_with(self, extra: str) -> set[str]:
        where = f"{self._of_table()} and lower(extra) regexp '{extra}'"
        return {name for (name,) in self.rows(f"select column_name from information_schema.columns where {where}")}

    def generated(self) -> set[str]:
        return self._columns_with("(virtual|stored) generated")

    def load(self, batches: Iterator[pa.RecordBatch]) -> None:
        cells = self.target.cells
        head = (
            f"{NUMBER} int primary key, {KIND} varchar(20), {SETS} text, "
            f"{MATCH} longtext character set utf8mb4 collate utf8mb4_bin, index ({MATCH}(150))"
        )
        typed = ", ".join(f"{cell.sql} as {staged(place)}" for place, cell in enumerate(cells))
        nullable = f"(select 1 as {NUMBER}) one left join {self.table} on false"
        self.run(f"create temporary table {STAGE} ({head}) select {typed} from {nullable} limit 0")
        names = [*HEAD, *map(staged, range(len(cells)))]
        statement = f"insert into {STAGE} ({', '.join(names)}) values ({', '.join(['%s'] * len(names))})"
        converters = {
            place: convert for place, cell in enumerate(cells, len(HEAD)) if (convert := _reader(cell.column))
        }
        cursor = self.connection.cursor()
        cursor.max_stmt_length = 2**19  # the driver packs as many rows into a statement as fit
        for batch in batches:
            rows = list(map(list, rows_of(batch, len(names))))
            for row in rows:
                for place, convert in converters.items():
                    row[place] = row[place] and convert(row[place])
            cursor.executemany(statement, rows)

    def chunks(self, sql: str) -> Iterator[Sequence[Sequence[Any]]]:
        from MySQLdb.cursors import SSCursor

        with self.connection.cursor(SSCursor) as cursor:
            cursor.execute(sql)
            while chunk := cursor.fetchmany(5000):
                yield chunk

    def same_key(self, cell: Cell, other: str) -> str | None:
        return super().same_key(cell, other) and f"{cell.sql} <=> {other}"

    def delete(self, match: str) -> int:
        return self.run(f"delete {self.table} from {self.table}, {STAGE} where {match}")

    def update(self, assignments: Sequence[str], match: str) -> int:
        # ON UPDATE CURRENT_TIMESTAMP would change a column that is not compared, or that is already right.
        stamped = map(self.dialect.quote, self._columns_with("on update"))
        kept = [f"{name} = {name}" for name in stamped if not any(each.startswith(f"{name} =") for each in assignments)]
        return self.run(f"update {self.table}, {STAGE} set {', '.join([*assignments, *kept])} where {match}")

    def insert(self, columns: str, select: str) -> int:
        inserted = self.run(f"insert ignore into {self.table} ({columns}) {select}")
        count, warnings = self.connection.warning_count(), self.connection.show_warnings()
        others = [words for _, code, words in warnings if int(code) not in (_DUPLICATE, _UNSAFE_FOR_BINLOG)]
        if others or count > len(warnings):  # IGNORE also makes warnings of errors that must stay errors
            raise rolled_back("A constraint of the target rejected a row", others[0] if others else None)
        return inserted


def _reader(column: Column) -> Callable[[str], Any] | None:
    """For the columns that would take canonical text for its bytes."""
    if column.kind is Kind.BINARY or BYTES in column.traits:
        return lambda text: bytes.fromhex(text[2:]) if _HEX.fullmatch(text) else None
    if column.type.startswith("bit"):
        return lambda text: int(text) if text.isascii() and text.isdigit() and len(text) <= 20 else None
    return None
