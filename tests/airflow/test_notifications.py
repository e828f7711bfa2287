"""Notifications, metrics and lineage, each through Airflow's real client to a local receiver."""

import email
import json
import socket
from contextlib import contextmanager
from email.policy import default

import attrs
import pytest
from aiosmtpd.controller import Controller
from openlineage.client.generated.data_quality_assertions_dataset import Assertion

from tests.support.airflow_site import mapping
from tests.support.servers import PASSWORD, free_port

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("airflow")]


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=default))
        return "250 OK"


@contextmanager
def mail(site, conn_id):
    """Yields the inbox, and the Python for a notifier that writes to it."""
    inbox = Inbox()
    server = Controller(inbox, hostname="127.0.0.1", port=free_port(), ready_timeout=60)
    server.start()
    extra = json.dumps({"disable_ssl": True, "disable_tls": True, "from_email": "airflow@example.org"})
    address = {"host": "127.0.0.1", "port": server.port}
    site.api("POST", "connections", {"connection_id": conn_id, "conn_type": "smtp", "extra": extra, **address})
    subject = "{{ reconcile.topics | join }} {{ reconcile.severity }} {{ reconcile.title }}"
    body = "{{ reconcile.text | e }} {{ reconcile.url }}"
    try:
        yield inbox, f"SmtpNotifier('oncall@example.org', None, {subject!r}, {body!r}, smtp_conn_id={conn_id!r})"
    finally:
        server.stop()


def test_a_hold_across_three_runs_sends_one_warning_and_one_all_clear(site):
    with mail(site, "hold_mail") as (inbox, notifier):
        site.add_held_table("episode")
        readiness = {"interval": "1s", "alert_after": "2s", "marker": {"table": "episode_loads"}}
        site.add_dag(
            "episode",
            f"""
            from airflow.providers.smtp.notifications.smtp import SmtpNotifier
            from airflow_reconcile import ReconcileOperator
            with DAG("episode"):
                episode = {mapping("episode", readiness={**readiness, "timeout": "4s"})}
                notifiers = {{("early_warning", "all_clear"): {notifier}}}
                ReconcileOperator(task_id="all", mapping=episode, notifiers=notifiers)
            """,
        )
        for _ in range(2):
            assert site.finish("episode", site.trigger("episode")) == "failed"
        site.release("episode")
        assert site.finish("episode", site.trigger("episode")) == "success"

    assert [run["reason"] for run in site.runs(mapping="episode")] == [None, "load_incomplete", "load_incomplete"]
    assert [message["subject"].split()[:2] for message in inbox] == [
        ["early_warning", "warning"],
        ["all_clear", "info"],
    ]


def test_the_early_warning_comes_while_the_run_is_still_held(site):
    with mail(site, "early_mail") as (inbox, notifier):
        site.add_held_table("early")
        early = mapping("early", readiness={"interval": "1s", "alert_after": "5s", "marker": {"table": "early_loads"}})
        imports = "from airflow.providers.smtp.notifications.smtp import SmtpNotifier"
        site.add_dag("early", f"{imports}\ndag = ReconcileDag({early}, 'early', notifiers={notifier})")
        dag_run = site.trigger("early")

        site.wait(lambda: inbox, "the warning")
        site.wait_for_state("early", dag_run, "readiness", "deferred")
        (run,) = site.runs(mapping="early", status="running")
        site.rest("POST", f"runs/{run['id']}/cancel")

    assert f"{site.url}/reconcile/runs/{run['id']}" in inbox[0].get_body().get_content()


def test_an_outage_over_a_group_sends_one_message_and_publishes_nothing(site):
    server = site.source.server
    login = {"host": "127.0.0.1", "port": server.port, "login": server.user, "password": "expired-password"}
    site.api("POST", "connections", {"connection_id": "expired", "conn_type": "postgres", **login})
    tables = ", ".join(mapping(f"down_{n}", source={"conn_id": "expired", "table": "t"}) for n in range(3))
    with mail(site, "group_mail") as (inbox, notifier):
        site.add_dag(
            "down",
            f"""
            from airflow.providers.smtp.notifications.smtp import SmtpNotifier
            from airflow.providers.standard.operators.empty import EmptyOperator
            with DAG("down"):
                ReconcileTaskGroup([{tables}], "sales", notifiers=[{notifier}]) >> EmptyOperator(task_id="publish")
            """,
        )
        dag_run = site.trigger("down")
        assert site.finish("down", dag_run) == "failed"

    states = site.states("down", dag_run)
    assert (states["sales.notify"], states["publish"]) == ("success", "upstream_failed")
    assert [message["subject"] for message in inbox] == [
        "system_error critical sales: System problem · System error (3)"
    ]
    assert "expired-password" not in inbox[0].get_body().get_content() + site.task_logs("down")


@pytest.mark.wide
def test_metrics_and_lineage(quiet_site):
    site, events = quiet_site, quiet_site.home / "lineage.jsonl"
    traced = f"ReconcileOperator(task_id='all', mapping={site.add_table('traced')})"
    dag = "DAG('traced', is_paused_upon_creation=True)"  # or the scheduler may take the task from `dags test`
    site.add_dag("traced", f"from airflow_reconcile import ReconcileOperator\nwith {dag}:\n    {traced}")
    site.target.run("delete from traced where id < 3")
    site.wait_for_dag("traced")
    before = dict(site.environment)
    with socket.socket(type=socket.SOCK_DGRAM) as statsd:
        statsd.bind(("127.0.0.1", 0))
        address = {"metrics.statsd_host": "127.0.0.1", "metrics.statsd_port": statsd.getsockname()[1]}
        transport = json.dumps({"type": "file", "log_file_path": str(events), "append": True})
        site.configure({"metrics.statsd_on": True, **address, "openlineage.transport": transport})
        site.configure({"openlineage.execution_timeout": 120})
        printed = site.command("dags", "test", "traced", check=False)
        site.environment = before
        statsd.sendto(b"end", statsd.getsockname())
        metrics = list(iter(lambda: statsd.recv(4096), b"end"))

    assert {b"airflow.reconcile.traced.runs.fail_count:1|c", b"airflow.reconcile.traced.open_issues:2|g"} <= set(
        metrics
    )
    assert b"airflow.reconcile.traced.accepted_issues:0|g" in metrics
    assert "listeners.py" not in printed.stdout + printed.stderr  # in a traceback
    assert PASSWORD not in events.read_text()
    ((source, target),) = [event["inputs"] for event in map(json.loads, events.open()) if event["inputs"]]
    assert (source["namespace"], source["name"]) == (
        f"postgres://127.0.0.1:{site.source.server.port}",
        f"{site.source.name}.public.traced",
    )
    assert target["name"] == f"{site.target.name}.traced"
    (assertion,) = target["facets"]["dataQualityAssertions"]["assertions"]
    assert assertion["success"] is False
    assert assertion.get("actual") == ("2" if "actual" in attrs.fields_dict(Assertion) else None)
