"""The pure rules: display words, match percent and redaction."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_reconcile import Table, TableMapping
from airflow_reconcile.model.definition import connection_of, definition, redact_url, signature
from airflow_reconcile.model.gate import gate
from airflow_reconcile.model.results import Counts
from airflow_reconcile.model.status import VERDICTS, WORDING, Overlay, Status, Summary


def summary(status, **fields):
    return Summary(id="r", mapping="m", status=status, **fields)


@given(st.sampled_from(sorted(VERDICTS)), st.sets(st.sampled_from(Overlay), min_size=1), st.integers(0, 1))
def test_no_overlay_is_ever_green_and_no_open_issue_passes(status, overlays, open_issues):
    run = summary(status, overlays=tuple(overlays), open_issues=open_issues)

    assert (run.clean, run.tone != "green") == (False, True)
    assert gate(run).passes == (run.exit_code == 0)
    assert not (open_issues and gate(run).passes)


@pytest.mark.parametrize("status", sorted(set(Status) - VERDICTS))
def test_a_run_without_a_verdict_closes_the_gate(status):
    assert not gate(summary(status)).passes


def test_overlays_show_by_precedence_and_the_lesser_leave_a_failure_its_label():
    everything = list(Overlay)

    assert [summary("pass_clean", overlays=everything[n:]).display_status for n in range(9)] == everything
    assert [summary("fail_field", overlays=everything[n:]).display.qualifier for n in range(9)] == [
        *("Data failed", "Available data failed", *["Wrong values"] * 7)
    ]


@given(st.integers(1, 10**13))
def test_match_percent_is_never_100_while_a_row_differs(rows):
    run = summary("fail_field", counts=Counts(source_rows=rows, target_rows=rows, changed_rows=1))

    assert f"{run.match_percent:.2f}" != "100.00"


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("postgresql://u:p@ss/w:rd@db:5432/shop", "postgresql://u:***@db:5432/shop"),
        ("postgresql://db/shop?password=hunter2&sslkey=/k.pem", "postgresql://db/shop?password=***&sslkey=/k.pem"),
        ("postgresql://u:${PW}@db/shop", "postgresql://u:${PW}@db/shop"),
        ("postgresql://u:${PW}-literal@db/shop", "postgresql://u:***@db/shop"),
        ("trino://me@example.com:hunter2@db/shop", "trino://me@example.com:***@db/shop"),
        ("trino://me@example.com:${PW}@db:443/shop", "trino://me@example.com:${PW}@db:443/shop"),
        ("sqlite:////data/me@home/shop.db", "sqlite:////data/me@home/shop.db"),
    ],
)
def test_literal_passwords_are_hidden(url, stored):
    assert redact_url(url) == stored


def test_no_setting_carries_a_password_into_the_store_and_a_new_password_is_no_edit():
    def mapping(password):
        side = {"url": f"postgresql://u:{password}@db/shop", "table": "t"}
        tool = {"tool": "other", "url": f"http://u:{password}@connect", "options": {"auth": {"api_key": password}}}
        readiness = {"marker": {"sql": "select 1", "url": side["url"]}, "replication": tool}
        return TableMapping(name="m", source=side, target=side, readiness=readiness)

    assert "hunter2" not in str(definition(mapping("hunter2")))
    assert connection_of(mapping("hunter2").source) == "postgresql://db/shop"
    assert signature(mapping("hunter2")) == signature(mapping("hunter3"))


def test_the_manual_explains_every_status():
    manual = (Path(__file__).parents[2] / "docs" / "statuses.md").read_text()

    assert [name for name in WORDING if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("server", ["db", "u@db", "db:5432"])
def test_no_part_of_a_password_that_holds_an_at_sign_is_kept(server):
    side = Table("t", url=f"postgresql://{server}/shop?password=head@tail")

    kept = f"{redact_url(side.url)} {connection_of(side)}"

    assert "head" not in kept
    assert "tail" not in kept
