"""Where rows are hashed, and how."""

from collections.abc import Sequence

from airflow_reconcile.comparison.facts import Facts
from airflow_reconcile.comparison.planning.choosing import Chooser, Option
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.engines.mirror import is_typed
from airflow_reconcile.model.results import Access, Path
from airflow_reconcile.values.cell import Cell
from airflow_reconcile.values.types import Logical

_SHORT_CELL = 30  # bytes


class Hashing(Chooser):
    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self.access = {side.role: self._access(side) for side in self.sides}
        self.remote = [side for side in self.sides if self.access[side.role] == "in_place"]
        self.all_remote = len(self.remote) == len(self.sides)
        self.is_direct = self.has_key and not self.remote
        self.has_md5 = all(side.can.has_md5 for side in self.sides)
        self.hash = self._hash()
        self.is_paged = self.hash == "native" and self.window is None and all(side.is_paged for side in self.sides)

    def _access(self, side: Side) -> Access:
        failed = [each for each in self.facts.failed_checks.get(side.role, ()) if each.method in ("md5", "sha256")]
        unfit = [cell.column.type for cell in side.all_cells if not side.dialect.prints(cell.column)]
        encodes, why = side.dialect.hashes and not (side.in_workspace or failed or unfit), _why_not_in_place(side)
        blame = f"it failed the self-check ({failed[0].reason})" if failed else "its engine cannot hash"
        blame += f" type {unfit[0]}" if unfit else ""
        return self._choose(
            side.role,
            Option("workspace", "read here, by the local DuckDB", side.in_workspace),
            Option("in_place", "hashed in its database, so its rows stay there", encodes and not why),
            Option("text", f"copied here as canonical text, since {why}", encodes),
            Option("values", f"copied here as its driver reads it, since {blame}", not side.in_workspace),
        )

    def _hash(self) -> str:
        ours, theirs = (side.can.native_family for side in self.sides)
        is_native = self.all_remote and ours is not None and ours == theirs and self._passes("native")
        has_sha256 = not self.has_md5 or (self.remote and all(side.can.packs for side in self.remote))
        return self._choose(
            "hash",
            Option("none", "both sides are here, and a join costs less than hashing", self.is_direct),
            Option("native", "both sides have the same engine, and its own hash needs no text", is_native),
            Option(
                "mirrored",
                "one side's engine has a hash of its own that needs no text, and the other's rows get the same here",
                self._can_mirror(),
                self._is_mostly_typed(),
            ),
            Option("md5", "the cheapest hash that both sides compute alike", self.has_md5 and not self.is_direct),
            Option("sha256", "a side has no MD5, or a slow one", has_sha256 and not self.is_direct),
        )

    def _can_mirror(self) -> bool:
        if len(self.remote) != 1 or "workspace" not in self.access.values() or not self._passes("mirrored"):
            return False
        ours, theirs = (list(map(is_typed, side.keys + side.values)) for side in self.sides)
        return self.remote[0].dialect.mirror is not None and ours == theirs

    def _is_mostly_typed(self) -> bool:
        cells = self.facts.source.keys + self.facts.source.values
        short = all((side.schema.row_bytes or 0) < _SHORT_CELL * max(len(cells), 10) for side in self.remote)
        return short and sum(map(is_typed, cells)) * 2 >= len(cells)

    def _path(self, side: Side) -> Path:
        if self.hash == "mirrored":
            return Path.NATIVE if side in self.remote else Path.REFERENCE
        if self.hash in ("native", "none"):
            return Path.DIRECT if self.is_direct else Path.NATIVE
        stays = side in self.remote or (side.in_workspace and side.table.path is None)
        return Path.PORTABLE if stays else Path.REFERENCE

    def _stored_keys(self, side: Side) -> Sequence[Cell]:
        return side.plain_keys if side in self.remote and side.role in self.facts.canonical_keys else side.keys

    def _is_unique(self, side: Side) -> bool:
        intact = {key.column.name for key in self._stored_keys(side) if side.is_plain(key) and not key.merges_values}
        return any(intact.issuperset(names) for names in side.schema.unique_keys)

    def _reads_ranges(self, side: Side) -> bool:
        """Whether a range of its one unique, non-null key can be read in order, at the cost of just those rows."""
        return len(side.keys) == 1 and side.is_in_key_order and side in self.remote and self._is_unique(side)

    def _finds_keys_cheaply(self, side: Side) -> bool:
        exact = not any(key.merges_values for key in self._stored_keys(side))
        return exact and side.has_key_index and side in self.remote and side.can.filters


def _why_not_in_place(side: Side) -> str | None:
    if any(key.needs_reading for key in side.keys):
        return "its key has to be converted here"
    if not side.orders_watermark:
        return "its database cannot order the watermark"
    if any(cell.zone and not side.dialect.to_utc(cell) for cell in side.values):
        return "its database cannot shift the time zone"
    if any(cell.epoch and not side.dialect.epoch_text(cell) for cell in side.values):
        return "its database cannot read a number as the time that it counts"
    if any(cell.read_as and cell.read_as.logical is Logical.BASE64 for cell in side.values):
        return "base64 has to be decoded here"
    if any(cell.needs_workspace for cell in side.values):
        return "the members of a nested column have to be converted here"
    return None
