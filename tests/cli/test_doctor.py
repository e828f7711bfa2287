from dataclasses import replace

import pytest

from airflow_reconcile.engines.endpoint import parse_url
from airflow_reconcile.engines.postgres.session import Postgres
from airflow_reconcile.engines.postgres.sql import PostgresSql
from tests.support.engines import ENGINES
from tests.support.selection import on

pytestmark = pytest.mark.slow
SERVERS = [name for name, engine in ENGINES.items() if not engine.is_file and name != "strict"]
# What the emulators lack.
EXCUSED = {"snowflake": {"VARIANT", "cancelling"}, "bigquery": {"cancelling"}}


@pytest.fixture
def postgres(new_database):
    database = new_database("postgres")
    database.run("create table t (id int)")
    return database


@pytest.mark.parametrize("engine", [on([name], name, id=name) for name in SERVERS])
def test_every_engine_is_found_sound(cli, new_database, monkeypatch, engine):
    database, excused = new_database(engine), EXCUSED.get(engine, set())
    database.run(*ENGINES[engine].statements({"id": ENGINES[engine].types_for("bigint")[0]}, []))
    if "cancelling" in excused:
        monkeypatch.setattr("airflow_reconcile.engines.doctor._cancelling", lambda _: None)
    outcome = cli("doctor", database.url, "--json")
    report = outcome.object
    assert (report["engine"], outcome.code) == (engine, int("VARIANT" in excused))
    assert set(report["checks"].values()) == {"ok"}
    types = [each for each in report["types"] if each["type"] not in excused]
    assert {each["driver"] for each in types} <= {"exact"}, types
    if ENGINES[engine].hashes_in_place:
        assert report["in_place"]
        assert sum(each["in_place"] == "exact" for each in types) >= 8, types
        assert {each["in_place"] for each in types} <= {"exact", "unchecked"}, types


def test_a_type_that_fails_in_place_is_named_and_fails_nothing(cli, postgres, monkeypatch):
    monkeypatch.setattr(PostgresSql, "float_digits", lambda _, sql, kind: f"left({sql}::text, 6)")
    outcome = cli("doctor", postgres.url)
    assert outcome.code == 0
    assert any(line.startswith("double precision wrong exact A value of type") for line in outcome.lines)
    assert {"bigint exact exact", "Cancelling: ok"} <= set(outcome.lines)


def test_a_type_that_is_read_wrongly_fails(cli, postgres, monkeypatch):
    monkeypatch.setattr(Postgres, "reading", lambda _, column, sql: (sql, None))
    monkeypatch.setattr("airflow_reconcile.engines.doctor._cancelling", lambda _: None)
    outcome = cli("doctor", postgres.url, "--json")
    wrong = {each["type"] for each in outcome.object["types"] if each["driver"] == "wrong"}
    assert (outcome.code, wrong) == (1, {"interval", "json"})


def test_the_report_holds_nothing_private(cli, postgres, monkeypatch):
    monkeypatch.setattr(PostgresSql, "hash", lambda *_: f"{postgres.name}.{postgres.user}()")
    endpoint = replace(parse_url(postgres.url), label="connection 'shop'")
    monkeypatch.setattr("airflow_reconcile.cli.doctor.resolve", {"shop": endpoint}.get)
    monkeypatch.setattr("airflow_reconcile.engines.doctor._cancelling", lambda _: None)
    for server in (postgres.url, "shop"):
        outcome = cli("doctor", server, "--json")
        assert (outcome.code, outcome.object["in_place"], outcome.object["version"][:1]) == (0, False, "1")
        assert "does not exist" in outcome.out
        assert not [word for word in (postgres.name, postgres.user, "127.0.0.1", "shop") if word in outcome.out]


def test_missing_rights_and_a_cancel_that_does_nothing_are_reported(cli, new_database, monkeypatch):
    monkeypatch.setattr(Postgres, "kill", lambda *_: None)
    monkeypatch.setattr("airflow_reconcile.engines.doctor._PATIENCE", 0.2)
    database = new_database("postgres")
    database.run(f"alter database {database.name} set statement_timeout = '4s'")
    checks = cli("doctor", database.url, "--json").object["checks"]
    assert ("sees no table" in checks["rights"], checks["cancelling"]) == (True, "A cancelled query went on.")


def test_a_server_that_is_out_of_reach_is_an_error(cli, postgres):
    outcome = cli("doctor", postgres.url.replace(postgres.user, "nobody"))
    assert (outcome.code, "rejected the login" in outcome.err) == (4, True)


def test_the_json_of_an_error_names_no_server_either(cli, postgres):
    outcome = cli("doctor", postgres.url.replace(postgres.user, "nobody"), "--json")
    private = "127.0.0.1", str(postgres.server.port), postgres.name, "nobody"
    assert (outcome.object["reason"], "rejected the login" in outcome.err) == ("authentication", True)
    assert not [each for each in private if each in outcome.out]
