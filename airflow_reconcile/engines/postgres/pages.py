"""Ranges of `ctid`, which PostgreSQL reads without a scan since version 14."""

from collections.abc import Callable

from airflow_reconcile.engines.pages import Pages

BY_PAGES = "/* by pages */"  # tells the session that any other way would scan the table for each range
_RUN = 2048  # pages


class PostgresPages(Pages):
    def __init__(self, literal: Callable[[str], str]) -> None:
        self._literal = literal

    def in_runs(self, table: str, select: Callable[[str], str]) -> str:
        """The size is read after the snapshot is taken, so no row that it sees lies beyond."""
        firsts = f"generate_series(0, {self._size(table)}, {_RUN})"
        return f"select reconcile_rows.* from {self._from_each(firsts, _RUN, select)}"

    def sampled(self, table: str, count: int, select: Callable[[str], str]) -> str:
        firsts = f"(select distinct {self._size(table)} * (2 * n - 1) / {2 * count} from generate_series(1, {count}) n)"
        return f"select * from {self._from_each(firsts, 1, select)}"

    def has_bit(self, bitmap: bytes, number: str, shift: int) -> str:
        place = f"(({number} >> {shift}) & {len(bitmap) * 8 - 1})"
        bits = self._literal(rf"\x{bitmap.hex()}")
        return f"get_bit({bits}::bytea, {place}) = 1"

    def _size(self, table: str) -> str:
        return f"pg_relation_size({self._literal(table)}::regclass) / current_setting('block_size')::bigint"

    def _from_each(self, firsts: str, pages: int, select: Callable[[str], str]) -> str:
        start, end = (f"(select format('(%s,0)', reconcile_pages.page + {more})::tid)" for more in (0, pages))
        rows = select(f"ctid >= {start} and ctid < {end}")
        return f"{firsts} reconcile_pages(page), lateral ({rows} offset 0) reconcile_rows {BY_PAGES}"
