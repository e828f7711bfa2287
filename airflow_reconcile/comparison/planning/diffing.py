"""How the diff lists the suspects, and reads their rows."""

import math
from functools import cached_property
from typing import Any

from airflow_reconcile.comparison.columns.rules import has_tolerance
from airflow_reconcile.comparison.planning.choosing import Option
from airflow_reconcile.comparison.planning.proving import Proving
from airflow_reconcile.comparison.reading import buckets
from airflow_reconcile.comparison.reading.side import Side
from airflow_reconcile.model.history import bulk
from airflow_reconcile.model.results import DiffMethod, Fetch, Listing

KEYS_PER_JOIN = 20_000
READ_WHOLE_UP_TO = 200_000  # keyless rows
_DENSE = 1 / 3  # of the keys: past that, listing and then looking them up costs more than reading all
_SIEVED_KEYS, _SIEVED_ROWS = 0.25, 0.05  # of the buckets: listing their keys or rows then costs more than a scan
_SIEVED_FROM = 50_000  # rows
_SCANS_WORTH_A_COPY = 25  # about how many filtering scans cost as much as sending every row


class Diffing(Proving):
    @cached_property
    def listing(self) -> Listing | None:
        facts, trusted = self.facts, not self.facts.unaccounted
        if facts.has_empty_side and self.is_whole:
            only: Option[Listing] = Option("one_side", "a side is empty, so every row of the other differs")
            return self._choose("suspects", only, lasts=False)
        if self.is_direct or not self.has_key:
            return None
        near = all(abs(bucket or 0) < 2**51 for bucket in facts.mismatched)  # or a key may not fit eight bytes
        indexed = self.buckets.are_ranges and any(side.is_indexed(side.keys[0]) for side in self.remote)
        packs = self._packs_ranges(self.sides) and near and trusted and not facts.in_guard
        numbers = [bucket or 0 for bucket in facts.mismatched] or [0]
        is_bounded = max(numbers) - min(numbers) <= 2 * self.buckets.count and None not in facts.mismatched
        is_lenient = any(has_tolerance(pair.rule) for pair in facts.layout.values)  # a sample goes by hashes
        listing: Listing = self._choose(
            "suspects",
            Option(
                "every",
                "so many rows of a sample differ that whole ranges of the key are compared, with no listing",
                packs and self.is_whole and is_bounded and not facts.needs_listing,
                (facts.density or 0) > _DENSE and not is_lenient,
            ),
            Option(
                "packed",
                "both sides keep their rows in key order, and can send a bucket's keys and hashes as one value",
                packs,
            ),
            Option(
                "index",
                "an index finds the keys and hashes of the buckets that differ, while those are under half",
                indexed and trusted,
                len(facts.mismatched) * 2 <= self.buckets.count,
            ),
            self._sieve(trusted and not facts.in_guard, _SIEVED_KEYS),
            Option(
                "scan",
                "a second scan lists the keys and hashes of the buckets that differ"
                if trusted
                else "what an index gave does not account for the mismatch, so a scan lists the keys",
            ),
            lasts=False,
        )
        return listing

    def _sieve(self, valid: bool, least_share: float) -> Option[Any]:
        share = len(self.facts.mismatched) / self.buckets.count
        return Option(
            "sieve",
            "many buckets differ, so their rows' hashes come first, and a scan then reads only the rows that differ",
            valid and self.is_paged,
            share >= least_share and share * self.rows >= _SIEVED_FROM and (self.facts.density or 0) <= _DENSE,
        )

    @cached_property
    def diff(self) -> DiffMethod:
        facts = self.facts
        if not self.has_key:
            whole = facts.unaccounted and self.rows <= READ_WHOLE_UP_TO
            return self._choose(
                "diff",
                Option("whole", "a small table has changed since the proof, so all of it is read", pays=whole),
                self._sieve(not whole and list(facts.mismatched) != [None], _SIEVED_ROWS),
                Option("buckets", "there is no key, so the rows of the buckets that differ are counted", not whole),
                lasts=False,
            )
        cheap = all(map(self._finds_keys_cheaply, self.sides)) and not facts.needs_one_join
        many = facts.suspects > KEYS_PER_JOIN
        may_count = facts.counts_will_do and not (self.has_history or facts.needs_one_join)
        scattered = facts.suspects > _DENSE * self.rows and not buckets.are_dense(self.buckets)
        return self._choose(
            "diff",
            Option(
                "narrow",
                "past the listing, one scan a side reads just the columns that have differed, which beats lookups",
                may_count,
                facts.suspects > bulk.MASS and (not cheap or facts.is_sieved or (self.rows and scattered)),
            ),
            Option(
                "counted",
                "many keys are looked up a batch at a time, and those past the listing only counted",
                cheap and may_count,
                many,
            ),
            Option("batches", "many keys are looked up a batch at a time, which keeps memory flat", cheap, many),
            Option("one_join", "the suspects' rows are joined at once" + f", up to {KEYS_PER_JOIN:,} keys" * cheap),
            lasts=False,
        )

    def _fetch(self, side: Side) -> Fetch:
        suspects, at_once = self.facts.suspects, self.diff in ("one_join", "narrow")
        askable = not side.in_workspace and side.can.filters and not any(key.needs_reading for key in side.keys)
        scans = 0 if side.has_key_index else math.ceil(suspects / side.can.max_lookup)
        most = scans > _SCANS_WORTH_A_COPY or (self.facts.rows is not None and suspects * 2 > self.rows)
        most = most or (self.diff == "narrow" and (side.has_key_index or not askable))
        return self._choose(
            f"{side.role} rows",
            Option("lookup", "its database is asked for the suspects' keys", askable, not (most and at_once)),
            Option("pick", "the suspects' rows are picked out here, in one pass", at_once, not most),
            Option("all", "so many rows are suspects that all are read", at_once),
            lasts=False,
        )
