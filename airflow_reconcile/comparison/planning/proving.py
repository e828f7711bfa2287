"""How the proof reads, what it takes from the last one, and what it leaves for the next."""

from typing import Any

from airflow_reconcile.comparison.planning.choosing import Option
from airflow_reconcile.comparison.planning.dividing import Dividing, cells_of
from airflow_reconcile.comparison.proving import marks as marking
from airflow_reconcile.comparison.reading import buckets
from airflow_reconcile.model.history import bulk
from airflow_reconcile.model.results import CARRYING, SLICES, ProofMethod
from airflow_reconcile.values.types import CommonType

WORTH_CARRYING = 5_000_000  # cells, likewise
MOST_DUE = 1 / 3  # of the rows: past that, carrying a proof over saves little
SAMPLED_FROM = 1000  # buckets in a partition


class Proving(Dividing):
    def _shares_lines(self) -> bool:
        facts, layout = self.facts, self.facts.layout
        if not (facts.files_alike and self.is_direct):
            return False
        plain = not any(side.has_user_sql or side.flags or side.table.scd for side in self.sides)
        whole = not layout.watermark and not isinstance(self.mapping.partitions, tuple)
        namesakes = not any(rule.target for rule in self.mapping.columns.values())
        texts = all(pair.common_type is CommonType.TEXT for pair in layout.pairs)
        return self._takes(
            "lines",
            Option(
                "unshared",
                "a line that both files have is an equal row, so only its key is read",
                plain and whole and namesakes and texts,
            ),
            Option("all", "each file is read whole"),
        )

    def _proof(self) -> ProofMethod:
        if self.is_direct:
            return self._choose(
                "proof",
                Option("in_order", "copies often keep their order, which spares most of a join", not self.has_history),
                Option("join", "the rows are joined by key"),
            )
        facts = self.facts
        indexed = buckets.are_dense(self.buckets) and all(
            side in self.remote and side.is_indexed(side.keys[0]) and not side.keys[0].column.nullable
            for side in self.sides
        )
        can_look_up = self.is_paged and self.has_key and all(map(self._finds_keys_cheaply, self.sides))
        differing, sampled = facts.sample or (0, 0)
        # A key far beyond the planned ones would bring a great many empty buckets along.
        near = facts.filled is None or 0 < facts.filled.stop - facts.filled.start <= 2 * self.buckets.count
        return self._choose(
            "proof",
            Option(
                "empty",
                "a side looks empty, and then a count of the other says all",
                self.is_whole and self.partitions == 1 and not facts.has_two_sides,
                facts.has_empty_side and self.rows > bulk.MASS,
            ),
            Option(
                "sample",
                "a few buckets come first: if most differ, hashing the rest would tell the diff nothing",
                indexed and self.from_start and facts.sample is None,
                self.buckets.count // self.partitions >= SAMPLED_FROM,
            ),
            Option(
                "pages",
                "a few pages' keys are looked up first: if most pages differ, so will nearly every bucket",
                can_look_up and not self.buckets.are_ranges and self.partitions == 1 and facts.sample is None,
                self.buckets.count >= SAMPLED_FROM,
            ),
            Option(
                "count",
                "most of a sample differs, so every bucket is left to the diff",
                differing and differing * 2 >= sampled and near,
            ),
            Option("hash", "one scan a side gives each bucket's fingerprint"),
        )

    @property
    def may_carry(self) -> bool:
        facts = self.facts
        wanted = facts.is_recorded and cells_of(facts.source, self.rows) >= WORTH_CARRYING
        return self.hash == "native" and self.window is None and bool(facts.earlier.marks if facts.earlier else wanted)

    def why_unmarked(self) -> str | None:
        for side in self.sides:
            if why := marking.why_unmarked(side):
                return f"the {side.role} is always hashed, since {why}"
            if not (self.has_key and self._is_unique(side)) or any(key.merges_values for key in side.keys):
                return f"no constraint makes the {side.role}'s key unique, so a key cannot stand for its row"
        return "a row may change its partition" if isinstance(self.mapping.partitions, tuple) else None

    def _carrying(self) -> dict[str, Any]:
        facts, earlier = self.facts, self.facts.earlier
        if not self.may_carry:
            return {"marks": None, "carried": None}
        marks, last = (earlier.marks, earlier.carried) if earlier else (facts.marks, facts.last_proof)
        due = facts.written + len(facts.slices) / SLICES + (len(last.doubtful) / last.buckets.count if last else 0)
        barred = self.why_unmarked()
        why = barred or marking.why_not_carried(self.sides, marks, last)
        is_carried = self._takes(
            CARRYING,
            Option(
                "carried", "the last proof stands for their values, so only keys are hashed", not why, due < MOST_DUE
            ),
            Option("hashed", why or "so many rows are written, in doubt or due for the sweep that all are hashed"),
        )
        carried = {"carried": last, "slices": earlier.slices if earlier else facts.slices} if is_carried else {}
        return {"marks": None if barred else marks, "carried": None, **carried}
