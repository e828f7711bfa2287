"""A whole schema over several nights: a real Airflow with a PostgreSQL store, and a reader in Auckland."""

import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from airflow_reconcile.model.results import MASKED
from tests.browser.in_airflow import PREFIX, Tab
from tests.support.airflow import Airflow
from tests.web.history import Copy

pytestmark = [pytest.mark.slow, pytest.mark.wide, pytest.mark.xdist_group("browser")]

TABLES = ("customers", "orders", "scratch")
DAG = """
from airflow_reconcile import SchemaMapping
sides = {"source": {"conn_id": "old"}, "target": {"conn_id": "new"}}
overrides = {"orders": {"watermark": "id", "prove_all_up_to": 0}}
shop = SchemaMapping(name="shop", **sides, defaults={"recheck": {"settle": 0}}, overrides=overrides)
dag = ReconcileDag(shop, "shop")
"""


@pytest.fixture(scope="module")
def airflow(postgres_server):
    airflow = Airflow(prefix=PREFIX, settings={"reconcile.store_url": postgres_server.create_database().as_admin().url})
    airflow.add_dag("shop", DAG)
    copy = airflow.copy = Copy(airflow.home)
    for table in TABLES:
        copy.table(table)
    copy.target.run("update orders set v = 'wrong' where id <= 4", "drop table scratch")
    with airflow:
        airflow.add_connection("old", copy.source)
        airflow.add_connection("new", copy.target)
        airflow.finish("shop", airflow.trigger("shop"))
        yield airflow


@pytest.fixture
def tab(airflow, browser):
    tab = Tab(browser, airflow, "user", timezone_id="Pacific/Auckland")
    yield tab
    tab.context.close()
    assert tab.problems == []


def test_a_schema_is_fixed_and_rerun_although_a_table_was_dropped(airflow, tab):
    ours, copy = tab.open(), airflow.copy
    [(wrong,)] = copy.target.run("select count(*) from orders where v = 'wrong'")
    [(uncopied,)] = copy.source.run("select count(*) from scratch")
    schema = ours.get_by_role("row", name="Whole schema")
    expect(schema).to_contain_text("Needs attention · 2 of 3 tables")
    expect(schema.locator("td.number")).to_have_text(str(wrong + uncopied))
    tab.link("shop").click()
    expect(ours.locator("#issues td.name a")).to_have_text(["shop.orders", "shop.scratch", "shop.customers"])

    copy.target.run("update orders set v = 'value ' || id")
    copy.source.run("drop table scratch")
    ours.locator(".facts").get_by_role("link", name="shop", exact=True).first.click()
    tab.link("Partially failed").click()
    tab.button("Rerun 2 tables that did not pass").click()
    tab.button("Rerun tables").click()

    expect(ours.locator("#live")).to_contain_text("A rerun of shop.orders, shop.scratch has started")
    expect(ours.locator("[data-announce]")).to_have_text("Completed")
    expect(ours.locator("tbody td.name")).to_have_text(["shop.customers", "shop.orders"])
    expect(ours.locator("#live")).to_contain_text("Tables that the source no longer has: shop.scratch")
    expect(ours.locator("[data-dialog]")).to_have_count(0)
    [group] = airflow.rest("GET", "groups")["items"]
    assert (group["status"], group["tables"]) == ("Completed", {"total": 2, "done": 2, "failed": 0})
    assert airflow.finish("shop", group["reruns"][0]["dag_run_id"]) == "success"
    run = airflow.runs(mapping="shop.orders")[0]  # its watermark is its key, and viewers may read XCom
    path = f"dags/shop/dagRuns/{run['dag_run_id']}/taskInstances/reconcile/xcomEntries/return_value"
    shared = airflow.api("GET", path, map_index=0)["value"]
    assert (shared["id"], shared["window"]["start"], run["window"]["start"]) == (run["id"], MASKED, "10")

    tab.link("Overview").click()
    expect(schema).to_contain_text("Pass · 2 of 2 tables")
    expect(ours.get_by_role("row", name="shop.scratch")).to_contain_text("No longer compared · Not in the source")
    expect(ours.locator(".tile").first).to_contain_text("Need attention 0 of 2 mappings")


def test_a_tab_keeps_its_filters_in_its_address(airflow, tab):
    tab.page.goto(f"{airflow.url}/dags/shop/plugin/reconcile-dag")
    names = tab.ours.locator("tbody td.name")
    expect(names.first).to_be_visible()
    tab.page.main_frame.child_frames[0].wait_for_load_state()
    tab.ours.get_by_label("Table").fill("customers")
    tab.button("Apply").click()
    expect(tab.page).to_have_url(re.compile("customers"))
    assert unquote(tab.page.url).endswith("/plugin/reconcile-dag?reconcile=runs?search=customers&dag_id=shop")

    tab.page.reload()
    expect(tab.ours.get_by_label("Table")).to_have_value("customers")
    expect(names).to_have_text(["shop.customers"])
    tab.link("Clear").click()
    expect(tab.page).to_have_url(re.compile("/plugin/reconcile-dag$"))


def test_a_token_that_airflow_no_longer_takes_is_an_ended_session(airflow, tab):
    tab.context.clear_cookies()
    tab.context.set_extra_http_headers({"Authorization": "Bearer from.before.the-key-changed"})
    tab.page.goto(f"{airflow.url}/reconcile/runs")
    expect(tab.page.get_by_role("alert")).to_contain_text("Your Airflow session has ended")
