"""Finds a tool's probe by name, and imports only that one."""

from importlib.metadata import EntryPoint, entry_points

from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.settings import nearest
from airflow_reconcile.readiness.probes.base import Probe, ProbeContext

GROUP = "airflow_reconcile.probes"
_BUILT_IN = {
    "postgres_logical": "postgres:PostgresLogical",
    "mysql_replica": "mysql:MysqlReplica",
    "kafka_connect": "kafka_connect:KafkaConnect",
    "debezium": "kafka_connect:KafkaConnect",
}


def probe_for(context: ProbeContext) -> Probe:
    probe: type[Probe] = _entry_point(context.profile.tool).load()
    return probe(context)


def _entry_point(tool: str) -> EntryPoint:
    if tool in _BUILT_IN:
        return EntryPoint(tool, f"{__package__}.{_BUILT_IN[tool]}", GROUP)
    plugins = entry_points(group=GROUP)
    if tool not in plugins.names:
        hint = nearest(tool, [*_BUILT_IN, *plugins.names])
        raise Refusal(
            Family.OTHER, f"No probe is installed for the replication tool '{tool}'; the nearest is '{hint}'."
        )
    return plugins[tool]
