"""Sets rows side by side in the workspace and keeps those that differ. This has the last word on equality.

The result is a table with a row per difference: `key`, `kind`, `copies`, and for each side its `_digest` and
`_watermark`; and for the pair at place N, `sourceN` and `targetN` as each side holds them, and the flag `differsN`.
"""

from airflow_reconcile.comparison import referee
from airflow_reconcile.comparison.layout import Layout, relaxed
from airflow_reconcile.comparison.local_sql import LocalSql
from airflow_reconcile.comparison.lookup import key_json
from airflow_reconcile.comparison.scan import Scan
from airflow_reconcile.comparison.sides import Sides
from airflow_reconcile.model.results import ROLES, Mismatch, Role
from airflow_reconcile.model.schema import Form


def _texts(layout: Layout, scan: Scan) -> str:
    """Each cell's text for judging (wN) and for showing (vN), and the kind of its value (kN)."""
    local = scan.dialect
    assert isinstance(local, LocalSql)
    columns = [f"{local.wire(scan.watermark) if scan.watermark else 'null::varchar'} as watermark", "true as present"]
    for place, (pair, cell) in enumerate(zip(layout.pairs, scan.cells, strict=True)):
        wire = local.wire(relaxed(cell, pair.rule))
        columns += [
            f"{wire} as w{place}",
            f"{local.own_text(cell)} as v{place}",
            f"{local.storage_class(cell)} as k{place}",
        ]
    return f"(select {', '.join(columns)}{scan.tail})"


def _digest(local: LocalSql, texts: list[str]) -> str:
    return f"left(md5({local.encode_texts([(text, True) for text in texts])}), 24)"


def by_key(sides: Sides, scans: tuple[Scan, Scan]) -> str:
    layout, local = sides.layout, LocalSql(sides.workspace)
    places = range(len(layout.pairs))
    keys, values = places[: len(layout.keys)], places[len(layout.keys) :]
    one_sided = "source.present is null or target.present is null"

    def flag(place: int) -> str:
        if place in keys:
            return "false"
        source, target = ((f"{role}.w{place}", f"{role}.k{place}") for role in ROLES)
        return (
            f"case when {one_sided} then false else {referee.differs(local, layout.pairs[place], source, target)} end"
        )

    def digest(role: Role) -> str:
        # Documents are respelled so that a version has one digest on both sides.
        texts = [
            referee.canonical(local, pair, role, f"{role}_w{place}") if pair.form is Form.JSON else f"{role}_w{place}"
            for place, pair in enumerate(layout.pairs)
        ]
        return f"case when {role}_present then {_digest(local, texts)} end as {role}_digest"

    columns = [f"{key_json([f'coalesce(source.w{place}, target.w{place})' for place in keys])} as key"]
    for role in ROLES:
        columns += [f"{role}.present as {role}_present", f"{role}.watermark as {role}_watermark"]
        columns += [f"{role}.v{place} as {role}{place}, {role}.w{place} as {role}_w{place}" for place in places]
    columns += [f"{flag(place)} as differs{place}" for place in places]
    same_key = " and ".join(f"source.w{place} is not distinct from target.w{place}" for place in keys)
    joined = f"select {', '.join(columns)} from {_texts(layout, scans[0])} source full join {_texts(layout, scans[1])} target on {same_key}"
    kind = (
        f"case when target_present is null then '{Mismatch.MISSING_IN_TARGET}' "
        f"when source_present is null then '{Mismatch.MISSING_IN_SOURCE}' else '{Mismatch.CHANGED}' end"
    )
    kept = ", ".join(f"source{place}, target{place}, differs{place}" for place in places)
    any_differs = f"list_contains([source_present is null, target_present is null{''.join(f', differs{place}' for place in values)}], true)"
    select = (
        f"select key, {kind} as kind, 1 as copies, {digest('source')}, {digest('target')}, "
        f"source_watermark, target_watermark, {kept} from ({joined}) where {any_differs}"
    )
    if sides.mapping.source.scd or sides.mapping.target.scd:  # where a key may have several current rows
        select += " qualify row_number() over (partition by key order by source_digest, target_digest) = 1"
    return sides.workspace.keep(select)


def as_multisets(sides: Sides, scans: tuple[Scan, Scan]) -> str:
    layout, local = sides.layout, LocalSql(sides.workspace)
    places = range(len(layout.pairs))
    shown = ", ".join(f"v{place}" for place in places)

    def rows(role: Role, scan: Scan) -> str:
        texts = [referee.canonical(local, pair, role, f"w{place}") for place, pair in enumerate(layout.pairs)]
        return f"select {_digest(local, [f'c{place}' for place in places])} as digest, {1 if role == 'source' else -1} as surplus, {shown}, watermark from (select {', '.join(f'{text} as c{place}' for place, text in enumerate(texts))}, {shown}, watermark from {_texts(layout, scan)})"

    both = sides.workspace.keep(f"{rows('source', scans[0])} union all {rows('target', scans[1])}")
    surplus = f"select digest, sum(surplus) as net from {both} group by digest having net <> 0"
    columns = [
        f"{key_json(['digest'])} as key",
        f"case when net > 0 then '{Mismatch.MISSING_IN_TARGET}' else '{Mismatch.MISSING_IN_SOURCE}' end as kind",
        "cast(abs(net) as bigint) as copies",
        *(f"false as differs{place}" for place in places),
    ]
    for role, fuller in zip(ROLES, ("net > 0", "net < 0"), strict=True):
        columns += [f"case when {fuller} then {name} end as {role}_{name}" for name in ("digest", "watermark")]
        columns += [f"case when {fuller} then v{place} end as {role}{place}" for place in places]
    examples = f"select a.digest, net, min(a.rowid) as example from {both} a join ({surplus}) n on a.digest = n.digest and a.surplus = sign(net) group by all"
    table = sides.workspace.keep(
        f"select {', '.join(columns)} from (select a.*, net from {both} a join ({examples}) e on a.rowid = e.example)"
    )
    sides.workspace.drop(both)
    return table
