"""The pages of runs that keep less than usual, or that have a card of their own."""

import pytest

from airflow_reconcile.model.mapping import TableMapping
from airflow_reconcile.model.report import SchemaSection, Unverified
from airflow_reconcile.model.schema import ReducedFidelity
from airflow_reconcile.store import runs
from airflow_reconcile.web.pages.lists import STRIP_RUNS
from tests.support.servers import PASSWORD
from tests.web.history import unreachable


def all_pages(site, run):
    paths = f"runs/{run.id}", f"evidence?run={run.id}", f"mappings/{run.mapping}", "runs"
    return " ".join(site.page(path).text for path in paths)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"key": []}, "Row without a key"),
        ({"key": ["id", "v"]}, "id 1 v damaged"),
        ({"evidence": "keys"}, "Differs. The values were not kept."),
        ({"diff_limit": 1}, "More rows differ than diff_limit keeps"),
        ({"issue_limit": 1}, "More rows differ than have their keys kept"),
        ({"depth": "proof_only"}, "Proof only"),
        ({"min_rows": 100}, "min_rows"),
        ({"watermark": "id"}, "Watermark after 10"),
    ],
)
def test_a_run_says_what_it_did_not_keep(site, copy, settings, said):
    assert said in all_pages(site, site.run(copy.damaged("t", **settings)))


def test_a_numeric_watermark_is_typed_as_a_number(site, copy):
    mapping = copy.table("t", watermark="id")
    site.declare(mapping)

    def start_fields(page):
        return [each["type"] for each in site.page(page).elements if each.get("name") == "start"]

    assert start_fields("mappings/t") == ["text"]  # until the dialog's task has read the column's type
    assert site.post("mappings/t/trigger/preview") == {"watermark_kind": "number"}
    assert start_fields(f"mappings/t/window?job={site.ask('mappings/t/trigger/preview')['id']}") == ["number"]
    site.declare(copy.table("plain"))
    assert "needs a `watermark`" in site.call("POST", "mappings/plain/trigger/preview").json()["detail"]
    site.run(mapping)
    assert start_fields("mappings/t") == ["number"]


def test_totals_are_told_as_groups_and_prove_no_row(site, copy):
    mapping = copy.table("t", "day integer, amount integer", "i % 4, i", 40, totals={"by": "day", "sum": "amount"})
    assert site.run(mapping).clean
    assert site.get("mappings/t")["last_proven_at"] is None
    assert "Last proven Only totals" in site.page("mappings/t").text
    copy.target.run("delete from t where id = 1")
    text = all_pages(site, site.run(mapping))
    assert all(said in text for said in ("1 group differs", "75.00% of 4 groups", "Groups 4 in the source"))
    assert not any(said in text for said in ("1 row ", "4 rows", "repair the target", "Wrong values — t"))


@pytest.mark.parametrize(
    ("settings", "offered"),
    [
        ({}, True),
        ({"key": []}, False),
        ({"columns": {"v": {"source_sql": "lower(v)"}}}, False),
        ({"totals": {"by": "v"}}, False),
    ],
)
def test_a_repair_is_offered_only_where_one_can_be_planned(site, copy, settings, offered):
    run = site.run(copy.damaged("t", **settings))
    assert {"repair" in site.page(path).actions for path in (f"runs/{run.id}", "mappings/t")} == {offered}
    assert site.call("POST", f"runs/{run.id}/repair").status_code == (201 if offered else 422)


def test_a_new_column_without_a_partner_is_named(site, copy):
    mapping = copy.table("t")
    site.run(mapping)
    copy.source.run("alter table t add column extra text")
    assert "Schema review pending Not compared: extra" in site.page(f"runs/{site.run(mapping).id}").text


@pytest.mark.slow
def test_a_proof_in_the_database_shows_its_fingerprints(site, new_database):
    database = new_database("postgres")
    database.run("create table t (id int primary key, v text)", "insert into t values (1, 'one')")
    database.run("create table u as table t")
    run = site.run(TableMapping(name="t", source=database.side(), target=database.side("u")))
    with site.store.read() as db:
        fingerprint = runs.proof(db, run.id).fingerprint("source")
    text = all_pages(site, run)
    assert text.count(fingerprint) == 2
    assert PASSWORD not in text
    assert "A sample of the rows" not in text


@pytest.mark.slow
def test_a_proof_that_its_sample_failed_says_so(site, new_database, monkeypatch):
    monkeypatch.setattr("airflow_reconcile.comparison.planning.proving.SAMPLED_FROM", 2)
    source, target = new_database("postgres"), new_database("postgres")
    for value, database in enumerate((source, target)):
        rows = f"insert into t select generate_series(1, 100), {value}"
        database.run("create table t (id int primary key, v int)", rows, "analyze t")
    run = site.run(TableMapping(name="t", source=source.side(), target=target.side(), recheck={"settle": 0}))
    assert run.counts.changed_rows == 100
    assert "A sample of the rows already differed" in site.page(f"runs/{run.id}").text


def test_the_cards_that_only_other_engines_bring_about(site, copy):
    """The section is written by hand here: tests/engines reaches these conditions on real engines."""
    run = site.run(copy.table("t"))
    section = SchemaSection(
        unverified=(Unverified(side="target", cause="failed", why="permission denied"),),
        reduced_fidelity=(ReducedFidelity("at", "target", "Trino", "Store it with a zone."),),
    )
    with site.store.write() as db:
        runs.save_sections(db, run.id, schemas=section)
    text = site.page(f"runs/{run.id}").text
    assert "Target permission denied" in text
    assert "at Target Trino Store it with a zone." in text


def test_issues_whose_keys_were_not_kept_are_not_paged_through(site, copy):
    site.run(copy.damaged("t", issue_limit=2))
    assert (site.get("mappings/t")["open_issues"], site.get("mappings/t/issues", limit=1)["total"]) == (3, 2)


def test_a_strip_holds_the_newest_runs_oldest_first(site):
    made = [site.run(unreachable("t")).id for _ in range(STRIP_RUNS + 2)]
    strip = [each["href"] for each in site.page().elements if each.get("tabindex") == "-1"]
    assert strip == [f"/reconcile/runs/{run_id}" for run_id in made[2:]]
