"""Kafka Connect cannot be installed here, so a local server gives the replies that its REST API documents."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from airflow_reconcile.engines.endpoint import Endpoint
from airflow_reconcile.model.readiness import HoldReason
from tests.support.servers import PASSWORD, free_port

STATUS = "/connectors/shop%2Fsource/status"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.append(self.headers["Authorization"])
        code, body = self.server.replies.get(self.path, (404, {"error_code": 404, "message": "No status found"}))
        self.send_response(code)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def connect():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.logins = {STATUS: status("RUNNING", "RUNNING")}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def status(connector, *tasks):
    tasks = [{"id": n, "state": state, "worker_id": "w:8083", "trace": "row hunter2"} for n, state in enumerate(tasks)]
    return 200, {"name": "shop/source", "connector": {"state": connector, "worker_id": "w:8083"}, "tasks": tasks}


def profile(url, **settings):
    return {"name": "cdc", "tool": "debezium", "url": url, "connectors": "shop/source", **settings}


def test_a_running_connector_leaves_lag_to_the_watermark(pair, connect):
    line = pair.waiter(replication=profile(connect.url)).evaluate().tool_line
    assert (line.outcome, line.profile, line.lag_seconds) == ("running", "cdc", None)
    assert "metrics_url" in line.no_lag_reason
    pair.add("source", a="11:00")
    assert pair.waiter(replication=profile(connect.url)).evaluate().reason == HoldReason.REPLICATION_LATENCY


@pytest.mark.parametrize(
    ("states", "words"),
    [
        *(([state, "RUNNING"], state) for state in ("UNASSIGNED", "PAUSED", "FAILED", "RESTARTING", "STOPPED")),
        (["RUNNING", "RUNNING", "FAILED"], "1 of 2 tasks not running (FAILED)"),
        (["RUNNING"], "no task"),
    ],
)
def test_an_unhealthy_connector_holds(pair, connect, states, words):
    pair.add("source", a="11:00")
    connect.replies[STATUS] = status(*states)
    seen = pair.waiter(replication=profile(connect.url)).evaluate()
    assert seen.reason == HoldReason.REPLICATION_NOT_RUNNING
    assert words in seen.message
    assert "hunter2" not in seen.model_dump_json()


def test_every_connector_must_exist(pair, connect):
    seen = pair.waiter(replication=profile(connect.url, connectors=["shop/source", "sink"])).evaluate()
    assert seen.reason == HoldReason.CONFIGURATION_ISSUE
    assert "no connector named sink" in seen.message


@pytest.mark.parametrize("reply", [(409, {}), (500, {}), (401, ""), (302, ""), (200, "<html>"), (200, []), None])
def test_an_unknown_status_holds_only_a_strict_profile(pair, connect, reply):
    connect.replies[STATUS] = reply
    url = f"http://admin:{PASSWORD}@127.0.0.1:{connect.server_port if reply else free_port()}"
    advisory = pair.waiter(replication=profile(url)).evaluate()
    assert (advisory.ready, advisory.tool_line.outcome) == (True, "unknown")
    assert "watermarks decide" in advisory.tool_line.text
    strict = pair.waiter(replication=profile(url, mode="strict")).evaluate()
    assert (strict.reason, strict.wait_seconds) == (HoldReason.REPLICATION_STATUS_UNKNOWN, 30)
    assert PASSWORD not in strict.model_dump_json()


@pytest.mark.parametrize("host", ["127.0.0.1", "http://127.0.0.1"])
def test_an_airflow_connection_gives_the_address_and_login(pair, connect, host):
    endpoint = Endpoint("http", "connect", host=host, port=connect.server_port, user="admin", password=PASSWORD)
    run = pair.waiter(replication=profile(None, conn_id="connect", mode="strict"))
    assert run.evaluate(resolver={"connect": endpoint}.get).ready
    assert connect.logins == ["Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()]


METRICS = """\
# HELP debezium_metrics_MilliSecondsBehindSource Attribute exposed for management
debezium_metrics_MilliSecondsBehindSourceMaxValue{{context="streaming",name="shop",}} 99000.0
debezium_metrics_MilliSecondsBehindSourceP50{{context="streaming",name="shop",}} 88000.0
debezium_metrics_MilliSecondsBehindSource{{context="streaming",name="shop2",}} 77000.0
{}{{context="streaming",name="shop",plugin="postgres",}} {}
"""


@pytest.mark.parametrize(
    ("reply", "seconds", "why_not"),
    [
        ((200, METRICS.format("debezium_metrics_MilliSecondsBehindSource", "1500.0")), 1.5, None),
        ((200, METRICS.format("debezium_metrics_millisecondsbehindsource", "1.2E7")), 12_000, None),
        ((200, METRICS.format("debezium_metrics_MilliSecondsBehindSource", "-1.0")), None, "not seen an event"),
        ((200, METRICS.format("debezium_metrics_Connected", "1.0")), None, "no lag for the topic prefix shop"),
        ((503, ""), None, "HTTP 503"),
    ],
)
def test_the_lag_of_debezium_is_a_figure_or_a_reason(pair, connect, reply, seconds, why_not):
    connect.replies["/metrics"] = reply
    settings = profile(connect.url, metrics_url=f"{connect.url}/metrics", topic_prefix="shop", mode="strict")
    seen = pair.waiter(replication=settings).evaluate()
    assert (seen.ready, seen.tool_line.lag_seconds) == (True, seconds)
    assert why_not in seen.tool_line.no_lag_reason if why_not else seen.tool_line.no_lag_reason is None
