import json

import pytest

from airflow_reconcile.cli.output.reports import report
from airflow_reconcile.runs.driver import advance

DAMAGE = "update t set note = 'two ' where id = 2"


def test_a_pass_is_recorded_in_airflows_home(cli, orders, home):
    ran = cli("run", orders.file())
    assert (ran.code, ran.lines[:2]) == (0, ["orders: Pass · Clean", "source rows: 3, target rows: 3"])
    assert (home / "reconcile.db").exists()
    assert "orders Pass · Clean 3 0" in " ".join(cli("runs").lines)


def test_the_json_of_an_issue(cli, orders):
    orders.target.run("update t set note = 'x', version = 9 where id = 2")
    ran = cli("run", orders.file(), "--json")
    counts = {"source_rows": 3, "target_rows": 3, "missing_in_target": 0, "missing_in_source": 0}
    expected = {
        "mapping": "orders",
        "status": "fail_field",
        "reason": None,
        "display": {"headline": "Issue detected", "qualifier": "Wrong values"},
        "counts": {**counts, "changed_rows": 1, "changed_cells": 2},
        "open_issues": 1,
    }
    assert (ran.code, {name: ran.object[name] for name in expected}) == (1, expected)
    found = {"causes": ran.object["causes"], "column_counts": {"note": 1, "version": 1}}
    assert cli("runs", "--json").object | found == ran.object
    shown = cli("show", ran.object["id"], "--json").object
    assert shown["evidence"][0]["cells"] == {"note": ["two", "x"], "version": ["2", "9"]}


def test_the_table_of_differences(cli, orders):
    orders.target.run(DAMAGE, "delete from t where id = 3", "insert into t values (4, null, 4)")
    ran = cli("run", orders.file())
    assert ran.lines[0] == "orders: Issue detected · Missing rows"
    assert '2 wrong value note two "two "' in ran.lines
    assert any(line.startswith("3 missing in target") and "three" in line for line in ran.lines)
    assert any(line.startswith("4 only in target") and "NULL" in line for line in ran.lines)
    assert "and 2 more" in cli("show", "orders", "--limit", 1).out


def test_values_stay_text_and_long_ones_are_cut_where_they_differ(cli, orders):
    orders.source.run(f"update t set note = '{'a' * 150}source' where id = 3")
    orders.target.run(f"update t set note = '{'a' * 150}target' where id = 3")
    orders.target.run("update t set note = '[red]\x1b[2J[/]' where id = 1")
    ran = cli("run", orders.file())
    assert r"1 wrong value note one [red]\x1b[2J[/]" in ran.lines
    assert f"3 wrong value note ...{'a' * 16}source ...{'a' * 16}target" in ran.lines


def test_windows_and_depth(cli, orders):
    file = orders.file(watermark="version", lookback="0s")
    assert cli("run", file).code == 0
    assert cli("run", file, "--json").object["status"] == "no_new_data"
    orders.target.run("update t set note = 'x' where id = 1")
    explicit = cli("run", file, "--json", "--start", 2, "--end", 3)
    assert (explicit.code, explicit.object["window"]["mode"]) == (0, "explicit")
    proof = cli("run", file, "--json", "--full", "--proof-only")
    assert (proof.code, proof.object["status"]) == (1, "fail_hash")
    assert cli("run", file, "--start", 2).code == 2


def test_a_hold_and_its_bypass(cli, orders):
    orders.target.run("delete from t where id = 3")
    file = orders.file(watermark="version", readiness={"interval": "10ms", "timeout": "1s"})
    held = cli("run", file, "--json")
    assert (held.code, held.object["status"]) == (3, "readiness_error")
    assert held.object["reason"].startswith("replication_")
    shown = cli("show", "orders").out
    assert "The target is behind" in shown and "Replication tool: Not asked" in shown and "no figure" in shown
    assert cli("run", file, "--bypass-readiness").code == 1


def test_a_held_mapping_does_not_keep_the_next_from_running(cli, orders, home, mocker):
    def report_then_finish_the_load(*arguments, **options):
        report(*arguments, **options)
        (home / "_SUCCESS").touch()

    mocker.patch("airflow_reconcile.cli.running.report", report_then_finish_the_load)
    held = {"name": "held", "readiness": {"marker": {"file": "_SUCCESS"}, "interval": "50ms", "timeout": "60s"}}
    sides = {"source": orders.source.side(), "target": orders.target.side()}
    (home / "two.yaml").write_text(json.dumps({"defaults": sides, "mappings": [held, {"name": "free"}]}))
    ran = cli("run", "two.yaml", "--json")
    assert (ran.code, [run["mapping"] for run in ran.objects]) == (0, ["free", "held"])


def test_accepting_an_issue(cli, orders):
    orders.target.run(DAMAGE, "delete from t where id = 3")
    file = orders.file()
    cli("run", file)
    listed = cli("issues", file, "--json")
    ids = {issue["key"][0]: issue["id"] for issue in listed.objects}
    assert (listed.code, sorted(ids)) == (1, ["2", "3"])
    assert "Only the first 1" in cli("issues", "--limit", 1).err
    assert cli("accept", "orders", "--reason", "which?").code == 2
    assert cli("accept", "orders", "--key", 99, "--reason", "no such key").code == 2
    assert cli("accept", "orders", "--all", "--reason", "x", "--until", "someday").code == 2
    assert cli("accept", "orders", "--key", 2, "--reason", "padded", "--until", "30d").code == 0
    assert cli("accept", file, "--id", ids["3"], "--reason", "test row", "--until", "2999-01-01").code == 0
    ran = cli("run", file)
    assert (ran.code, ran.lines[0]) == (0, "orders: Pass · Accepted differences")
    assert cli("issues").code == 0
    assert cli("issues").lines == ["No open issues.", "Accepted differences: 2; --state accepted lists them."]
    assert "until 2999-01-01 00:00: test row" in cli("issues", "orders", "--state", "accepted").out


@pytest.mark.parametrize("by_file", [True, False])
def test_accepting_a_schema(cli, orders, by_file):
    file = orders.file()
    cli("run", file)
    for side in (orders.source, orders.target):
        side.run("alter table t drop column note")
    drifted = cli("run", file, "--json")
    assert (drifted.code, drifted.object["status"]) == (2, "schema_drift_error")
    assert cli("accept-schema", file if by_file else "orders").code == 0
    assert cli("run", file).code == 0


@pytest.fixture
def schema_file(orders, write_file):
    orders.source.run(*(f"create table {name} (id integer primary key)" for name in ("line_item", "lost", "tmp_x")))
    orders.target.run("create table LineItem (Id integer primary key)", DAMAGE)
    sides = {"source": {"url": orders.source.url}, "target": {"url": orders.target.url}}
    return lambda **settings: write_file(**{"name": "shop", "tables": "*", **sides, **settings})


def test_a_whole_schema_gives_a_line_for_each_table(cli, schema_file):
    ran = cli("run", schema_file(exclude_tables="tmp_*"), "--json")
    statuses = {run["mapping"]: run["status"] for run in ran.objects}
    assert statuses == {"shop.line_item": "pass_clean", "shop.lost": "fail_count", "shop.t": "fail_field"}
    assert ran.code == 1
    ran = cli("run", schema_file(tables=["t", "line_item"]))
    assert (ran.code, ran.lines[-1]) == (1, "shop: Partially failed, 2 of 2 tables done, 1 failed")
    assert (
        cli("run", schema_file(overrides={"t": {"columns": {"note": {"trim": True}}}}), "--mapping", "shop.t").code == 0
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"exclude_tables": "*"}, "no table to compare"),
        ({"tables": ["t", "line_itme"]}, "the nearest is 'line_item'"),
        ({"overrides": {"lsot": {"mask": "id"}}}, "the nearest is 'lost'"),
    ],
)
def test_a_schema_that_names_no_real_table_is_refused(cli, schema_file, settings, words):
    ran = cli("run", schema_file(**settings), "--json")
    assert (ran.code, ran.object["mapping"], ran.object["reason"]) == (2, "shop", "object")
    assert words in ran.object["message"]


def test_the_store_is_the_one_that_airflow_is_configured_with(cli, home, monkeypatch):
    (home / "airflow.cfg").write_text(f"[core]\nformat = %%(x)s\n[reconcile]\nstore_url = sqlite:///{home}/file.db\n")
    assert "file.db" in cli("db", "upgrade").out
    monkeypatch.setenv("AIRFLOW__RECONCILE__STORE_URL", f"sqlite:///{home}/environment.db")
    assert "environment.db" in cli("db", "upgrade").out
    assert "option.db" in cli("db", "upgrade", "--store", f"sqlite:///{home}/option.db").out
    assert sorted(path.name for path in home.glob("*.db")) == ["environment.db", "file.db", "option.db"]


def test_runs_are_filtered(cli, orders):
    cli("run", orders.file())
    orders.target.run(DAMAGE)
    cli("run", orders.file())
    assert [run["status"] for run in cli("runs", "--json").objects] == ["fail_field", "pass_clean"]
    assert cli("runs", "--json", "--status", "pass_clean").object["status"] == "pass_clean"
    assert cli("runs", "--mapping", "other").out == "No runs.\n"
    misspelt = cli("runs", "--status", "fail_feild")
    assert misspelt.code == 2 and "fail_field" in misspelt.err


def test_variables_in_the_stores_url_are_filled_in_as_airflow_does(cli, home):
    (home / "airflow.cfg").write_text("[reconcile]\nstore_url = sqlite:///$AIRFLOW_HOME/file.db\n")
    cli("db", "upgrade")
    assert (home / "file.db").exists()


def test_a_store_without_runs_does_not_say_that_nothing_is_wrong(cli):
    assert "typo.db has no runs yet" in cli("issues", "--store", "sqlite:///typo.db").out


def test_a_folder_stands_for_its_mappings(cli, orders):
    orders.target.run(DAMAGE)
    cli("run", orders.file())
    assert cli("issues", "./", "--json").object["key"] == ["2"]


@pytest.mark.slow
@pytest.mark.parametrize("orders", ["postgres"], indirect=True)
def test_accepting_a_schema_asks_for_the_file_that_has_the_password(cli, orders):
    cli("run", orders.file())
    refused = cli("accept-schema", "orders")
    assert refused.code == 2 and "YAML file" in refused.err


def test_an_interrupt_just_after_a_pass_does_not_pass_the_mappings_that_never_ran(cli, orders, home, mocker):
    def interrupted_at_its_end(*arguments):
        advance(*arguments)
        raise KeyboardInterrupt

    mocker.patch("airflow_reconcile.runs.local_runner.advance", interrupted_at_its_end)
    sides = {"source": orders.source.side(), "target": orders.target.side()}
    (home / "two.yaml").write_text(json.dumps({"defaults": sides, "mappings": [{"name": "a"}, {"name": "b"}]}))
    ran = cli("run", "two.yaml", "--json")
    assert (ran.code, ran.object["status"]) == (3, "pass_clean")
    assert "1 of 2 mappings" in ran.err


def test_accepting_all_says_what_stays_open_past_the_limit_on_keys(cli, orders):
    orders.target.run("update t set note = 'wrong'")
    assert cli("run", orders.file(issue_limit=1)).code == 1
    accept = "accept", "orders", "--all", "--reason", "known"
    assert "accepted 1 issue. 2 differences stay open" in cli(*accept).out
    assert "a higher `issue_limit`" in cli(*accept).err
    assert cli("run", orders.file(issue_limit=3)).code == 1
    assert cli(*accept).out == "orders: accepted 2 issues.\n"
    assert cli("run", orders.file(issue_limit=3)).code == 0
