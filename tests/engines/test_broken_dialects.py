"""Each of a dialect's expressions is broken on purpose, one at a time. A run may be slower or refused, never wrong."""

from copy import copy
from dataclasses import replace

import pytest

from airflow_reconcile.comparison.session import Comparison
from airflow_reconcile.engines.mysql.sql import MySqlSql
from airflow_reconcile.model.errors import Fault, Refusal
from airflow_reconcile.model.results import Window
from airflow_reconcile.values.types import Kind
from tests.support.comparing import find, mapping_of
from tests.support.distrust import distrust
from tests.support.engines import ENGINES
from tests.support.random_tables import near_misses
from tests.support.selection import is_in_share, on

pytestmark = pytest.mark.slow
# Each gives valid SQL with a wrong meaning. They take the dialect, what the sound method gave, and its arguments.
FLAWS = {
    "float_digits": lambda d, sql, *_: d.substring(sql, 1, 6),
    "hash": lambda d, sql, *_: d.remainder(sql, 1),
    "sha256": lambda d, sql, *_: d.remainder(sql, 1),
    "native_hash": lambda d, sql, *_: d.remainder(sql, 1),
    "cast_text": lambda d, sql, *_: d.substring(sql, 1, 4),
    "concat": lambda d, sql, *parts: parts[0],
    "join": lambda d, sql, parts: parts[0],
    "hex": lambda d, sql, *_: d.substring(sql, 1, 2),
    "in_utc": lambda d, sql, *_: d.moment_literal("2024-01-01 00:00:00.5"),
    "byte_length": lambda d, sql, *_: d.remainder(sql, 1),
    "strip_end": lambda d, sql, text, _: text,
    "strip_fraction": lambda d, sql, *_: d.substring(sql, 1, 19),
    "divide": lambda d, sql, *_: f"({sql} * 0)",
    "remainder": lambda d, sql, *_: f"({sql} * 0)",
    "total": lambda d, sql, *_: "count(*)",
    "literal": lambda d, sql, *_: sql.lower(),
    "groupable": lambda d, sql, *_: f"case when {sql} is null then 0 else 1 end",
    "among_integers": lambda d, sql, *_: "1 = 0",
    "row_in": lambda d, sql, *_: "1 = 0",
    "key_literal": lambda d, sql, *_: sql and sql.upper().replace("1", "2"),
    "moment_is": lambda d, sql, *_: f"not ({sql})",
}
RARER_FLAWS = {
    "printed": lambda d, sql, *_: d.substring(sql, 1, 4),
    "double": lambda d, sql, *_: f"({sql} * 0)",
    "substring": lambda d, sql, text, *_: text,
    "strip_any_fraction": lambda d, sql, *_: d.substring(sql, 1, 2),
    "moment_literal": lambda d, sql, *_: sql.replace("2024", "2025"),
    "number_literal": lambda d, sql, *_: sql.replace("1", "2"),
    "with_length": lambda d, parts, _: parts[:1],
}
ONLY_IN_PLACE = ("hash", "sha256", "native_hash", "total", "divide", "groupable", "row_in", "moment_is")
HASHING = [each for each in ENGINES.values() if each.hashes_in_place and each.name != "strict"]
KINDS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT64, Kind.TEXT, Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT, Kind.BINARY)
RARER_KINDS = (Kind.FLOAT32, Kind.BOOLEAN, Kind.TIME, Kind.UUID, Kind.JSON)
GROUPS = {"usual": (FLAWS, KINDS), "rarer": (RARER_FLAWS, RARER_KINDS)}


def break_one(monkeypatch, session, name):
    dialect_class, (method, _, kind) = type(session.dialect), name.partition(" of ")
    if method == "reading":
        distrust(monkeypatch, session.engine)
        sound = type(session).reading

        def reading(self, column, sql):
            return sound(self, column, f"case when 1 = 0 then {sql} end" if column.kind == kind else sql)

        return monkeypatch.setattr(type(session), "reading", reading)
    sound = getattr(dialect_class, method)

    def broken(self, *arguments):
        sql = sound(self, *arguments)
        if kind:
            return self.substring(sql, 2, 2) if arguments[0].kind == kind else sql
        return (FLAWS | RARER_FLAWS)[method](self, sql, *arguments)

    return monkeypatch.setattr(dialect_class, method, broken)


def flaws_of(engine, group):
    """A JVM takes seconds for each comparison, so it gets a share of them unless WIDE is set."""
    one_in = 6 if engine.name in ("trino", "spark", "databricks") else 1
    flaws, kinds = GROUPS[group]
    names = [*flaws, *(f"{method} of {kind}" for method in ("text", "reading") for kind in kinds)]
    names = [name for name in names if is_in_share(f"{engine.name} {name}", one_in)]
    made = on([engine.name], engine.name, names, id=f"{engine.name}-{group}")
    return made._replace(marks=[*made.marks, *[pytest.mark.wide] * (made.id != "postgres-usual")])


@pytest.mark.parametrize(("engine", "names"), [flaws_of(each, group) for each in HASHING for group in GROUPS])
def test_no_verdict_comes_out_wrong(new_database, monkeypatch, engine, names):
    """Both sides have the flaw, which then hides a difference best."""
    trial = near_misses((engine, engine))
    types, code = trial.types[0], ENGINES[engine].types_for("varchar(20)")[0]
    moment = ENGINES[engine].types_for("timestamp")[0]
    rows = [[(f"Key-{row[0]}", f"2024-01-0{1 + (row[0] > 2)} 00:00:00", *row) for row in side] for side in trial.rows]
    databases = replace(trial, types=([code, moment, *types],) * 2, rows=rows).load(new_database)
    expected = replace(trial, rows=[side[3:] for side in trial.rows]).expected()[0]

    def counts(key):
        with Comparison(mapping_of(*databases, key=[key], watermark="c1")) as comparison:
            plan = comparison.plan(Window(start="2024-01-02 00:00:00"))
            return plan, comparison.diff(plan, comparison.prove(plan)).counts.model_dump()

    assert counts("c0")[1] == expected
    with Comparison(mapping_of(*databases)) as comparison:
        comparison.schemas()
        session = copy(comparison.session("source"))
    for name in names:
        with monkeypatch.context() as patch:
            break_one(patch, session, name)
            try:
                assert counts("c2" if name in ("divide", "among_integers") else "c0")[1] == expected, name
            except Refusal as refusal:
                assert "cannot be read exactly" in refusal.message or name == "literal", name
                assert name not in ONLY_IN_PLACE
            except Fault:
                assert name == "literal", name  # which the catalogue's queries use too


def test_a_change_log_is_refused_if_its_keys_would_fall_together(new_database, monkeypatch):
    """Reading it out is no cure, since the database picks the newest versions."""
    source, target = new_database("mysql"), new_database("postgres")
    source.run("create table t (id varchar(9), at int)", "insert into t values ('a', 1), ('A', 2)")
    target.run("create table t (id varchar(9), at int)", "insert into t values ('A', 2)")
    distrust(monkeypatch, "mysql")
    assert find(source.side(latest_by=["at"]), target, key=["id"]).counts.missing_in_target == 1
    monkeypatch.setattr(MySqlSql, "groupable", lambda _, text: f"{text} is null")
    with pytest.raises(Refusal, match="two spellings of a key for one"):
        find(source.side(latest_by=["at"]), target, key=["id"])
