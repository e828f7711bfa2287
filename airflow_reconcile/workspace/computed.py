"""An integer that Python computes for each row, from whole columns at a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import closing
from dataclasses import dataclass

from airflow_reconcile.lazy import pa
from airflow_reconcile.workspace.database import Workspace

_CELLS_PER_BATCH = 100_000  # which the processor's cache holds
_BYTES_PER_APPEND = 2**22


@dataclass(frozen=True)
class Computed:
    identity: Hashable  # of the function
    function: Callable[..., pa.Array]
    arguments: Sequence[tuple[str, str]]  # SQL, and its type

    def sql(self, workspace: Workspace) -> str:
        name = workspace.column_function(self.identity, self.function, [kind for _, kind in self.arguments], "bigint")
        return f"{name}({', '.join(sql for sql, _ in self.arguments)})"

    def append(self, workspace: Workspace, columns: Sequence[str], tail: str, table: str, if_null: int) -> None:
        """Adds the columns, and then this one, to the table. For `sql`, DuckDB hands over too few rows at a time."""
        listed = [*columns, *(f"cast({sql} as {kind})" for sql, kind in self.arguments)]
        select = f"select {', '.join(f'{sql} as r{place}' for place, sql in enumerate(listed))}{tail}"
        waiting, size = list[pa.RecordBatch](), 0
        with closing(workspace.batches(select, max(_CELLS_PER_BATCH // len(listed), 2048))) as batches:
            for batch in filter(len, batches):
                kept, arguments = batch.columns[: len(columns)], batch.columns[len(columns) :]
                kept.append(self.function(*arguments).fill_null(if_null))
                waiting.append(pa.record_batch(kept, batch.schema.names[: len(kept)]))
                if (size := size + waiting[-1].nbytes) > _BYTES_PER_APPEND:
                    workspace.append(table, *waiting)
                    waiting, size = [], 0
        workspace.append(table, *waiting)
