"""Differences that are kept in bulk are counted by the lists, and become issues when a list reaches them."""

import pytest

from airflow_reconcile.model.history import bulk
from airflow_reconcile.model.run import Phase
from airflow_reconcile.runs.context import Context
from airflow_reconcile.runs.driver import advance
from airflow_reconcile.runs.opening import open_run
from airflow_reconcile.store import mappings
from tests.web.harness import resolve


@pytest.fixture
def mapping(site, copy, monkeypatch):
    monkeypatch.setattr(bulk, "MASS", 50)
    monkeypatch.setattr(bulk, "LISTED_OF_A_MASS", 10)
    mapping = copy.table("t", "n integer", "i", 300, diff_limit=10)
    copy.target.run("update t set n = n + 7")
    site.run(mapping)
    return mapping


def test_the_page_says_what_a_run_keeps_from_being_listed(site, mapping):
    assert "is comparing" not in site.page("mappings/t", limit=5).text
    with Context(site.store, mapping, resolver=resolve) as context:
        advance(context, open_run(context, site.request(mapping)).id, Phase.DIFF)
    assert "A run is comparing 290 more differences again" in site.page("mappings/t").text


def test_paging_past_the_listed_issues_finds_the_rest(site, mapping):
    first = site.get("mappings/t/issues", limit=5)
    assert (first["total"], site.store.query(mappings.scope, "t", "").in_bulk) == (300, 290)

    last = site.get("mappings/t/issues", limit=100, offset=200)
    assert (last["total"], len({each["key"][0] for each in last["items"]})) == (300, 100)
    assert site.store.query(mappings.scope, "t", "").bulk is None
    page = site.page("mappings/t").text
    assert ("300 open" in page, "are not known" in page) == (True, False)
