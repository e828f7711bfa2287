"""Causes on the pages, in REST, in exports and in alerts, and who may see their values."""

import io
import json
import re
import zipfile

import pytest

from airflow_reconcile.model.history.notifications import Route
from airflow_reconcile.model.results import MASKED
from airflow_reconcile.notifications import delivery
from airflow_reconcile.store import tables
from airflow_reconcile.store.database import Store
from tests.support.faulty_orders import (
    COUNTS,
    CUT,
    MISSING,
    ODD_KEYS,
    ONLY_SHIFTED,
    SHIFTED,
    UNEXPLAINED,
    VALUES,
    faulty_orders,
    given_away,
    shifted_orders,
)
from tests.web.harness import Site
from tests.web.history import MARKUP, Copy, run_group

REASON = {"reason": "The warehouse keeps local time"}


def failed(site, copy, **settings):
    mapping = faulty_orders(copy.source, copy.target, **settings)
    site.declare(mapping)
    return mapping, site.run(mapping)


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def told(request, tmp_path_factory):
    """A site with `.failed`, for the tests that change no issue."""
    folder = tmp_path_factory.mktemp("causes")
    database = request.param == "postgres" and request.getfixturevalue("postgres_server").create_database()
    with Store.open(database.as_admin().url if database else f"sqlite:///{folder}/store") as store:
        site, copy = Site(store), Copy(folder)
        orders = faulty_orders(copy.source, copy.target, diff_limit=40)
        others = shifted_orders(copy.source, copy.target, "refunds"), copy.table("regions")
        site.group = run_group(site, "shop", [orders, *others])
        site.failed = site.stored(site.get("runs", mapping="orders")["items"][0]["id"])
        yield site


def causes(site, run, user="admin"):
    return site.get(f"runs/{run.id}/causes", user)["items"]


def exported(site, path):
    with zipfile.ZipFile(io.BytesIO(site.call("GET", f"{path}/export").content)) as bundle:
        return {name: bundle.read(name).decode() for name in bundle.namelist() if name.endswith((".html", ".json"))}


def everywhere(site, run, user="admin"):
    """All that this user can be told of the run's causes."""
    group = [f"groups/{run.group_run_id}"] if run.group_run_id else []
    pages = [f"runs/{run.id}", f"mappings/{run.mapping}", f"evidence?run={run.id}&cause={UNEXPLAINED}", *group]
    calls = [f"runs/{run.id}", f"runs/{run.id}/causes", f"runs/{run.id}/diagnostics", *group]
    return " ".join(
        [*(site.page(path, user).html for path in pages), *(json.dumps(site.get(path, user)) for path in calls)]
    )


def test_rest_lists_the_causes_largest_first(told):
    shifted, cut, missing, rest = found = causes(told, told.failed)

    assert {cause["id"]: cause["rows"] for cause in found} == COUNTS
    assert (shifted["pattern"], shifted["column"], shifted["reach"]) == ("shifted", "created_at", "all")
    assert (shifted["detail"], cut["detail"]) == ({"seconds": -18000}, {"length": 20})
    assert (missing["column"], missing["reach"], "'T13'" in missing["where"]) == (None, "where", True)
    assert (rest["pattern"], rest["keys"]) == ("unexplained", [[str(key)] for key in ODD_KEYS])
    assert sum(cause["cells"] for cause in found) == told.failed.counts.changed_cells


def test_amounts_are_on_the_page_in_rest_and_in_exports_but_not_for_a_viewer(told):
    path, heading = f"runs/{told.failed.id}", "Amounts, target minus source"
    amounts, files = told.get(path)["amounts"], exported(told, path)

    assert (amounts["columns"][0]["column"], amounts["columns"][0]["changed"]["values"]) == ("amount", 3)
    assert json.loads(files["run.json"])["amounts"] == amounts
    signed = exported(told, f"groups/{told.failed.group_run_id}")["report.html"]
    assert all(heading in text for text in (told.page(path).text, files["report.html"], signed))
    assert told.get(path, "viewer")["amounts"] is None and heading not in told.page(path, "viewer").text


def test_the_runs_page_begins_with_them_and_charts_each(told):
    page = told.page(f"runs/{told.failed.id}")

    assert [each["id"] for each in page.elements if each["tag"] == "section"][:2] == ["verdict", "causes"]
    assert "600 rows differ, for 3 reasons and 3 unexplained cells" in page.text
    assert "Keys 17, 304, 552" in page.text and given_away(page.text) == ["5 hours", "T13", "cut to 20"]
    assert "17 amount" in page.text and "Missing in target" in page.text[: page.text.index("Compare")]
    bars = [path.count("M") for path in page.values("d") if path.endswith("V100z")]
    assert len(bars) == 4 and bars[0] > bars[3] == 3


@pytest.mark.parametrize(("cause", "columns"), [(SHIFTED, ["created_at"]), (CUT, ["note"]), (MISSING, [])])
def test_each_cause_leads_to_its_rows_though_few_are_kept(told, cause, columns):
    link = f"/reconcile/evidence?run={told.failed.id}&cause={cause}"
    rows = told.get(f"runs/{told.failed.id}/evidence", cause=cause)["items"]

    assert link in told.page(f"runs/{told.failed.id}").values("href")
    assert f"of the {COUNTS[cause]} that the run counted" in told.page(link).text
    assert all((row["columns"], row["causes"]) == (columns, [cause]) for row in rows)
    assert sum(bool(row["cells"]) for row in rows) >= 5


def test_the_unexplained_rows_are_not_buried(told):
    rows = told.get(f"runs/{told.failed.id}/evidence", cause=UNEXPLAINED)["items"]

    assert sorted((int(row["key"][0]), *row["cells"]) for row in rows) == [(key, "amount") for key in ODD_KEYS]


def test_a_viewer_gets_patterns_columns_and_counts(told):
    seen, found = everywhere(told, told.failed, "viewer"), causes(told, told.failed, "viewer")
    page = told.page(f"runs/{told.failed.id}", "viewer")

    assert given_away(everywhere(told, told.failed)) == list(VALUES)
    assert given_away(seen) == [] and "created_at is shifted in time" in seen
    assert {cause["id"]: cause["rows"] for cause in found} == COUNTS
    assert not any(cause["detail"] or cause["hint"] or cause["keys"] for cause in found)
    assert not re.search(r"\b552\b", page.text) and " between " not in " ".join(page.values("aria-label"))
    assert not page.actions


def test_diagnostics_name_no_column(told):
    found = told.get(f"runs/{told.failed.id}/diagnostics")["causes"]

    assert found[0] == {"id": 1, "pattern": "shifted", "rows": 570, "cells": 570, "reach": "all"}


def test_the_auditors_report_has_them(told):
    files = exported(told, f"runs/{told.failed.id}")

    assert json.loads(files["run.json"])["causes"] == causes(told, told.failed)
    assert "for 3 reasons and 3 unexplained cells" in files["report.html"] and "5 hours" in files["report.html"]


def test_one_cause_in_many_tables_is_one_line(told):
    shared, *others = told.get(f"groups/{told.group}")["causes"]
    files = exported(told, f"groups/{told.group}")

    assert (shared["detail"], shared["rows"], len(others)) == ({"seconds": -18000}, 1170, 3)
    assert [(each["mapping"], each["rows"]) for each in shared["tables"]] == [("refunds", 600), ("orders", 570)]
    overall, _, _ = files["report.html"].partition("<h2>Tables</h2>")
    assert told.page(f"groups/{told.group}").text.count("5 hours") == overall.count("5 hours") == 1


def test_an_alert_says_pattern_column_and_count(told):
    inbox = []
    delivery.deliver_digest(told.store, [Route(inbox.append)], told.group)
    [digest] = inbox

    assert digest.text.startswith("In 2 tables, created_at is shifted in time (1,170 rows): orders, refunds.\n")
    assert "note is cut short (190 rows); rows are missing (30 rows); amount: unexplained (3 rows)." in digest.text
    assert given_away(digest.text) == [] and not re.search(r"\b552\b", digest.text)


HIDING = [({"mask": ["created_at", "tenant"]}, ["cut to 20"]), ({"evidence": "keys"}, [])]


@pytest.mark.parametrize(("hiding", "left"), HIDING, ids=["mask", "keys"])
def test_what_is_hidden_later_is_hidden_in_earlier_causes_and_is_never_stored_again(site, copy, hiding, left):
    mapping = faulty_orders(copy.source, copy.target)
    group = run_group(site, "shop", [mapping])
    before = site.stored(site.get("runs")["items"][0]["id"])
    after = site.run(mapping.model_validate(mapping.model_dump(exclude_unset=True) | hiding))

    for run in (before, after):
        found = causes(site, run)
        assert {cause["id"]: cause["rows"] for cause in found} == COUNTS
        assert (found[0]["detail"], found[0]["hint"], found[2]["where"] or MASKED) == ({}, None, MASKED)
        assert found[3]["keys"] == [[str(key)] for key in ODD_KEYS]
        assert given_away(everywhere(site, run) + str(exported(site, f"runs/{run.id}"))) == left
    assert given_away(str(exported(site, f"groups/{group}"))) == left
    with site.store.read() as db:
        stored = db.execute(tables.report_sections.select().filter_by(run_id=after.id)).all()
    assert given_away(str([row.card for row in stored])) == left


def test_keeping_only_keys_leaves_a_condition_on_the_key_and_the_charts_axis(site, copy):
    mapping = copy.table("notes", count=100, evidence="keys")
    copy.target.run("delete from notes where id > 60")
    run = site.run(mapping)

    assert causes(site, run)[0]["where"] == "id >= 61"
    assert " between " in " ".join(site.page(f"runs/{run.id}").values("aria-label"))


def test_a_key_that_is_masked_later_leaves_the_causes_and_the_chart(site, copy):
    mapping, before = failed(site, copy)
    assert " between " in " ".join(site.page(f"runs/{before.id}").values("aria-label"))

    site.run(mapping.model_validate(mapping.model_dump(exclude_unset=True) | {"key": ["created_at"], "mask": ["id"]}))

    assert causes(site, before)[3]["keys"] == [[MASKED]] * 3
    assert " between " not in " ".join(site.page(f"runs/{before.id}").values("aria-label"))


def test_a_value_in_a_cause_stays_text(site, copy):
    mapping = copy.table("notes", count=40)
    copy.target.run(f"update notes set v = '{MARKUP}'")
    run = site.stored(site.get(f"groups/{run_group(site, 'shop', [mapping])}")["runs"][0]["id"])

    assert MARKUP in causes(site, run)[0]["summary"]
    for path in (f"runs/{run.id}", f"evidence?run={run.id}&cause=1", "mappings/notes", f"groups/{run.group_run_id}"):
        page = site.page(path)
        assert MARKUP in page.text and "<img" not in page.html
    assert "<img" not in exported(site, f"groups/{run.group_run_id}")["report.html"]


def test_accepting_a_cause_leaves_open_each_row_that_has_another(site, copy):
    mapping, run = failed(site, copy)

    first = site.post(f"runs/{run.id}/causes/accept", {"ids": [SHIFTED], **REASON})
    refused = site.call("POST", f"runs/{run.id}/causes/accept", {"ids": [CUT], **REASON})
    second = site.post(f"runs/{run.id}/causes/accept", {"ids": [SHIFTED, CUT, MISSING], **REASON})
    again = site.run(mapping)

    assert first == {"accepted": ONLY_SHIFTED, "still_open": 192}
    assert refused.status_code == 409 and "190 rows stay open, for other causes: 1, 4." in refused.json()["detail"]
    assert second == {"accepted": 189 + 30, "still_open": 3}
    assert (again.status, again.open_issues, again.accepted_issues) == ("fail_field", 3, 597)
    assert [int(issue["key"][0]) for issue in site.get("mappings/orders/issues")["items"]] == ODD_KEYS
    left = {cause["column"]: cause["rows"] for cause in causes(site, again)}
    assert left == {"created_at": 3, "amount": 3, "note": 1}


def test_a_row_that_has_gained_a_fault_since_is_not_accepted_by_its_old_cause(site, copy):
    mapping = shifted_orders(copy.source, copy.target, "orders")
    site.declare(mapping)
    first = site.run(mapping)
    seen = site.get("mappings/orders/issues")["revision"]
    copy.target.run("update orders set amount = 1 where id = 5")
    site.run(mapping)
    copy.target.run("update orders set amount = 1 where id = 6")  # which no run has seen

    answer = site.post(f"runs/{first.id}/causes/accept", {"ids": [1], "seen": seen, **REASON})

    assert answer == {"accepted": 599, "still_open": 1}
    assert site.run(mapping).open_issues == 2


def test_an_issue_that_a_later_run_explains_anew_is_not_accepted_unseen(site, copy):
    mapping = copy.table("t", "n integer", "i", 400)
    copy.target.run("update t set n = n + 7 where id % 13 = 0 and id < 200", "update t set n = 9999 where id = 301")
    run = site.run(mapping)
    assert "This takes 1 open issue." in site.page(f"runs/{run.id}/accept-causes", ids=2).text
    shown = {**REASON, "ids": [2], "seen": site.get("mappings/t/issues")["revision"]}
    copy.target.run("update t set n = id where id between 14 and 200")  # row 13 alone fits no rule
    site.run(mapping)

    refused = site.call("POST", f"runs/{run.id}/causes/accept", shown)
    assert (refused.status_code, site.get("mappings/t")["accepted_issues"]) == (409, 0)
    assert site.call("POST", f"runs/{run.id}/causes/accept", {**REASON, "ids": [2], "count": 1}).status_code == 409
    assert "This takes 2 open issues." in site.page(f"runs/{run.id}/accept-causes", ids=2).text
    site.page(f"runs/{run.id}/accept-causes", "viewer", 403, ids=2)

    site.post("mappings/t/issues/accept", {**REASON, "keys": [["13"]]})
    assert "1 more differs, and is accepted." in site.page(f"runs/{site.run(mapping).id}").text


def test_a_cause_that_is_unknown_or_gone_is_refused(site, copy):
    mapping, run = failed(site, copy)
    unknown = site.call("POST", f"runs/{run.id}/causes/accept", {"ids": [SHIFTED, 9], **REASON})
    copy.target.run("update orders set created_at = datetime(created_at, '+4 hours')")
    site.run(mapping)
    gone = site.call("POST", f"runs/{run.id}/causes/accept", {"ids": [SHIFTED], **REASON})

    assert (unknown.status_code, unknown.json()["detail"]) == (404, f"Run {run.id} has no cause 9. It has 4.")
    assert gone.status_code == 409 and "explained anew" in gone.json()["detail"]
    assert site.get("mappings/orders")["accepted_issues"] == 0


def test_a_repair_can_cover_one_cause(site, copy):
    mapping, run = failed(site, copy, write_conn_id=copy.target.name)

    plan = site.post(f"runs/{run.id}/repair", {"causes": [MISSING]})
    site.post(f"repairs/{plan['id']}/apply")

    assert plan["planned"] == {"inserts": 30, "updates": 0, "deletes": 0}
    assert "rows are missing" not in site.page("mappings/orders").text
    assert [cause["pattern"] for cause in causes(site, site.run(mapping))] == ["shifted", "truncated", "unexplained"]


def test_the_mappings_page_says_since_which_run_a_cause_has_stood(site, copy):
    mapping = shifted_orders(copy.source, copy.target, "orders")
    site.declare(mapping)
    first = site.run(mapping)
    copy.target.run("update orders set note = substr(note, 1, 20)")
    second, last = site.run(mapping), site.run(mapping)

    page = site.page("mappings/orders")
    card = page.html[page.html.index('id="causes"') : page.html.index('id="trend"')]

    assert card.count(f'runs/{last.id}#causes"') == 2
    assert card.index("5 hours") < card.index(first.id) < card.index("cut to 20") < card.index(second.id)
