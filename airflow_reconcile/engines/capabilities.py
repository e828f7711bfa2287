"""What an engine can do. Code outside `engines/` asks this record, never the engine's name."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """The defaults suit most SQL databases."""

    # Hashing
    has_md5: bool = True  # if not, the dialect has `sha256` in place of `hash`, and the other side uses that too
    native_family: str | None = None  # the dialect has `native_hash`, which equals that of the same family
    packs: bool = False  # the dialect has `packed`, `chained` and `first_bytes`
    cuts_between_letters: bool = True  # `left` and `right` count letters, not bytes

    # Checking
    samples_are_exact: bool = True  # or a wrong value may be the constant's fault, and does not blame the driver

    # Reading
    scans_on_one_core: bool = False  # so a large scan is worth splitting
    sends_bytes: bool = False  # binary values are fetched as they are, not as text
    filters: bool = True  # it understands our predicates on keys and watermarks, and a limit on rows
    max_lookup: int = 50_000  # keys in one query
    max_lookup_bytes: int | None = None  # of their constants, leaving room in a statement for the rest
    max_key_length: int | None = None  # a longer key is looked up by its hash
    pairs_keys: bool = False  # the dialect's `row_in` finds no mixtures of the keys' columns
    integers_are_row_ids: bool = False  # only a table's own row id is an INTEGER, so that key is surely unique

    # SQL
    groups_by_position: bool = True  # GROUP BY 1
    empty_is_null: bool = False  # '' is NULL
    containers_take_null: bool = True  # an array, map or struct can itself be NULL

    replication_log: Literal["wal", "binlog"] | None = None  # whose state the replication probes can ask for
