"""Kafka Connect's connector states, and Debezium's lag metric from the JMX exporter."""

import json
import math
import re
from typing import Any
from urllib.parse import quote, urlsplit

import requests

from airflow_reconcile.engines.endpoint import Endpoint, locate, parse_url
from airflow_reconcile.model.errors import Category, Family, Fault, Refusal
from airflow_reconcile.readiness.probes.base import Probe, ToolStatus

TIMEOUT_SECONDS = 10
MAX_REPLY_BYTES = 64 * 2**20
_LAG_SAMPLE = re.compile(r"^\w*millisecondsbehindsource\{(.*)\}[ \t]+([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)\b", re.I | re.M)
_FAILURES = {
    requests.exceptions.SSLError: (Category.TLS, "failed the TLS handshake"),
    requests.Timeout: (Category.CONNECTION_TIMEOUT, f"did not answer in {TIMEOUT_SECONDS} s"),
    requests.RequestException: (Category.CONNECTION_REFUSED, "could not be reached"),
}


class KafkaConnect(Probe):
    """Connect knows nothing of the target's position, so a healthy answer leaves the rest to the other checks."""

    def status(self, position: str | None) -> ToolStatus:
        connect = locate(self.profile.conn_id, self.profile.url, self.context.resolver)
        problems = [problem for name in self.profile.connectors if (problem := _problem(connect, name))]
        if problems:
            return ToolStatus("not_running", " ".join(problems), no_lag_reason="a connector is not running")
        text = f"Running, with all tasks: {', '.join(self.profile.connectors)}."
        lag = self._lag()
        if isinstance(lag, str):
            return ToolStatus("running", text, no_lag_reason=lag)
        return ToolStatus("running", f"{text} Debezium's lag covers capture only, and is stale while idle.", lag)

    def _lag(self) -> float | str:
        """The figure in seconds, or why there is none."""
        if not self.profile.metrics_url:
            return "Kafka Connect gives none, and the profile has no `metrics_url`"
        try:
            code, page = _get(parse_url(self.profile.metrics_url), "", "the metrics page")
        except Fault as fault:
            return fault.message.rstrip(".")
        if code != 200:
            return f"the metrics page answered HTTP {code}"
        label = f'="{self.profile.topic_prefix}"'
        samples = [float(value) for labels, value in _LAG_SAMPLE.findall(page) if label in labels]
        samples = list(filter(math.isfinite, samples))
        if not samples:
            return f"the metrics page has no lag for the topic prefix {self.profile.topic_prefix}"
        return max(samples) / 1000 if max(samples) >= 0 else "Debezium has not seen an event yet"


def _problem(connect: Endpoint, name: str) -> str | None:
    """Why the connector is not healthy. A failed task's trace is left out, since it may quote a row."""
    code, body = _get(connect, f"/connectors/{quote(name, safe='')}/status", "Kafka Connect")
    if code == 404:
        raise Refusal(Family.OBJECT, f"Kafka Connect has no connector named {name}.")
    if code != 200:
        raise Fault(Category.UNEXPECTED, f"Kafka Connect answered HTTP {code} for {name}.")
    try:
        reply = json.loads(body)
        state, tasks = reply["connector"]["state"], [task["state"] for task in reply["tasks"]]
    except (ValueError, LookupError, TypeError):
        raise Fault(Category.UNEXPECTED, f"The answer for {name} is not a Kafka Connect status.") from None
    if state != "RUNNING":
        return f"Connector {name} is {state}."
    if idle := [task for task in tasks if task != "RUNNING"]:
        return f"Connector {name} has {len(idle)} of {len(tasks)} tasks not running ({', '.join(sorted(set(idle)))})."
    return None if tasks else f"Connector {name} has no task."


def _get(server: Endpoint, path: str, what: str) -> tuple[int, str]:
    """The library's own errors quote the URL, so they are replaced."""
    login: Any = (server.user.encode(), (server.password or "").encode()) if server.user else None  # UTF-8, not Latin-1
    url = _address(server).rstrip("/") + path
    try:
        with requests.get(url, auth=login, timeout=TIMEOUT_SECONDS, stream=True, allow_redirects=False) as reply:
            body = bytearray()
            for chunk in reply.iter_content(2**16):
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise Fault(Category.UNEXPECTED, f"{what} answered with more than {MAX_REPLY_BYTES // 2**20} MB.")
            return reply.status_code, body.decode(errors="replace")
    except requests.RequestException as error:
        category, words = next(failure for kind, failure in _FAILURES.items() if isinstance(error, kind))
        raise Fault(category, f"{what} {words}.") from None


def _address(server: Endpoint) -> str:
    if server.engine not in ("http", "https"):
        raise Refusal(Family.OBJECT, "The replication profile needs an http:// or https:// address.")
    if server.url:
        return server.url
    # An Airflow HTTP connection keeps its scheme in `schema`, or else in front of its host.
    host = server.host or ""
    scheme = server.database if server.database in ("http", "https") else server.engine
    address = urlsplit(host if "://" in host else f"{scheme}://{host}")
    return address._replace(netloc=f"{address.netloc}:{server.port}" if server.port else address.netloc).geturl()
