"""As much of BigQuery's REST API as the real client uses. ZetaSQL, Google's own evaluator, runs the queries.

Run as `python bigquery_http.py PORT TOKEN CACHE`. It bills a megabyte for each query that reads a table, and one with
the word `endless` runs until it is cancelled or times out.
"""

import base64
import json
import os
import re
import sys
import time
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import wasmtime
from zetasql.api import CatalogBuilder
from zetasql.core import ServerError, ZetaSqlLocalService
from zetasql.core.local_service import local_service_pb2
from zetasql.types import (
    AnalyzerOptions,
    EvaluateQueryRequest,
    LanguageOptions,
    ProductMode,
    TypeKind,
    ZetaSQLBuiltinFunctionOptions,
)

NAMES = {"INT64": "INTEGER", "DOUBLE": "FLOAT", "BOOL": "BOOLEAN", "STRUCT": "RECORD"}
PAGE, BILL = 50, 2**20
tables, jobs = {}, {}  # by dataset and name: the columns as declared, and SQL for the rows


class Refused(Exception):
    pass


def compiled(engine, path, compile_anew=wasmtime.Module.from_file):
    """Compiling takes half a minute."""
    kept = Path(sys.argv[3]) / f"zetasql-{version('zetasql')}-{version('wasmtime')}"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        (draft := kept.with_name(str(os.getpid()))).write_bytes(compile_anew(engine, path).serialize())
        draft.rename(kept)
    return wasmtime.Module.deserialize_file(engine, str(kept))


def field(name, kind):
    base = TypeKind(kind.type_kind).name.removeprefix("TYPE_")
    if base == "ARRAY":
        return field(name, kind.array_type.element_type) | {"mode": "REPEATED"}
    members = [field(each.field_name, each.field_type) for each in kind.struct_type.field]
    return {"name": name, "type": NAMES.get(base, base), "mode": "NULLABLE", "fields": members}


def clock(seconds, nanos):
    return f"{seconds >> 12 & 31:02}:{seconds >> 6 & 63:02}:{seconds & 63:02}.{nanos // 1000:06}"


def decimal(data, scale):
    number = int.from_bytes(data, "little", signed=True)
    return f"{'-' * (number < 0)}{abs(number) // 10**scale}.{abs(number) % 10**scale:0{scale}}"


def cell(value):
    if (kind := value.WhichOneof("value")) is None:
        return None
    held = getattr(value, kind)
    match kind.removesuffix("_value"):
        case "bytes":
            return base64.b64encode(held).decode()
        case "date":
            return str(date(1970, 1, 1) + timedelta(held))
        case "timestamp":
            return str(held.seconds * 10**6 + held.nanos // 1000)
        case "datetime":
            packed = held.bit_field_datetime_seconds
            return f"{packed >> 26:04}-{packed >> 22 & 15:02}-{packed >> 17 & 31:02}T{clock(packed, held.nanos)}"
        case "time":
            return clock(held >> 30, held & (2**30 - 1))
        case "numeric" | "bignumeric":
            return decimal(held, 9 if kind == "numeric_value" else 38)
    return str(held).lower() if kind == "bool_value" else str(held)


def evaluate(sql, dataset):
    read = {}

    def named(match):
        key = match[1] or dataset, match[2]
        if key not in tables:
            raise Refused("notFound", f"Not found: Table {'.'.join(key)}")
        read[name := "_".join(key)] = "unnest(array<struct<{}>>[{}])".format(*tables[key])
        return f"from {name}"

    sql = re.sub(
        r"from (?:`project`\.)?(?:`(\w+)`\.)?`(\w+)`(?!\) [*+]|\) as string)", named, sql
    )  # but not in EXTRACT
    held = ", ".join(f"{name} as (select * from {rows})" for name, rows in read.items())
    request = EvaluateQueryRequest(sql=f"with {held} {sql}" if read else sql, **SETTING).to_proto()
    try:
        call = service.wasm_client.call_grpc_func
        answer = call("ZetaSqlLocalService_EvaluateQuery", request, local_service_pb2.EvaluateQueryResponse)
    except ServerError as error:
        raise Refused("invalidQuery", f"{error}{' at [1:1]' * ('OUT_OF_RANGE' not in str(error))}") from None
    fields = [field(column.name.replace("$", "f"), column.type) for column in answer.prepared.columns]
    return {"fields": fields}, answer.content.table_data.row, BILL * bool(read)


def change(sql, dataset):
    if created := re.fullmatch(r"create table (\w+) \((.*)\)", sql, re.DOTALL):
        tables[dataset, created[1]] = created[2], ""
    else:
        name, values = re.fullmatch(r"insert into (\w+) values (.*)", sql, re.DOTALL).groups()
        columns, rows = tables[dataset, name]
        values = values if "," in columns else values.replace("), (", "), struct(").replace("(", "struct(", 1)
        tables[dataset, name] = columns, f"{rows}, {values}" if rows else values


def insert(job):
    settings = job["configuration"]
    sql, dataset = settings["query"]["query"], settings["query"].get("defaultDataset", {}).get("datasetId")
    assert settings["query"]["useLegacySql"] is False
    job |= {"status": {"state": "DONE"}, "statistics": {"query": {}}}
    jobs[job["jobReference"]["jobId"]] = state = {"job": job, "rows": [], "schema": {"fields": []}}
    try:
        if len(sql) > 2**20:
            raise Refused("invalidQuery", "The query is too large.")
        if "endless" in sql:
            job["status"], state["ends"] = {"state": "RUNNING"}, time.monotonic() + int(settings["jobTimeoutMs"]) / 1000
        elif sql.startswith(("create", "insert")):
            change(sql, dataset)
        else:
            dry = settings.get("dryRun")
            state["schema"], state["rows"], billed = evaluate(f"select * from ({sql}) limit 0" if dry else sql, dataset)
            if billed > int(settings["query"].get("maximumBytesBilled") or billed):
                raise Refused("bytesBilledLimitExceeded", f"{billed} or higher required.")
            job["statistics"]["query"] = {"schema": state["schema"], "totalBytesBilled": str(billed)}
    except Refused as refusal:
        if settings.get("dryRun"):
            raise
        fail(job, *refusal.args)
    return job


def fail(job, reason, message):
    error = {"reason": reason, "message": message}
    job["status"] = {"state": "DONE", "errorResult": error, "errors": [error]}


def results(state, start):
    job, rows = state["job"], state["rows"]
    if job["status"]["state"] != "DONE":
        time.sleep(0.02)
        return {"jobReference": job["jobReference"], "jobComplete": False}
    page = [{"f": [{"v": cell(value)} for value in row.cell]} for row in rows[start : start + PAGE]]
    more = {"pageToken": str(start + PAGE)} if start + PAGE < len(rows) else {}
    done = {"jobReference": job["jobReference"], "jobComplete": True, "schema": state["schema"]}
    return done | {"totalRows": str(len(rows)), "rows": page} | more


def answer(parts, parameters, body):
    for state in jobs.values():
        if state["job"]["status"]["state"] != "DONE" and time.monotonic() > state["ends"]:
            fail(state["job"], "stopped", "Job execution was cancelled: Job timed out after 1 sec")
    match parts:
        case ["jobs"]:
            return insert(body)
        case ["jobs", job]:
            return jobs[job]["job"]
        case ["jobs", job, "cancel"]:
            fail(jobs[job]["job"], "stopped", "Job execution was cancelled: User requested cancellation")
            return {"job": jobs[job]["job"]}
        case ["queries", job]:
            return results(jobs[job], int(parameters.get("pageToken", 0)))
        case ["datasets", dataset, "tables"]:
            return {"tables": [reference(*key) for key in tables if key[0] == dataset]}
        case ["datasets", dataset, "tables", name]:
            return reference(dataset, name) | {"schema": evaluate(f"select * from `{name}` limit 0", dataset)[0]}


def reference(dataset, name):
    return {"type": "TABLE", "tableReference": {"projectId": "project", "datasetId": dataset, "tableId": name}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            if self.headers["authorization"] != f"Bearer {sys.argv[2]}":
                raise Refused("accessDenied", "Access Denied")
            status, found = (
                200,
                answer(address.path.split("/")[5:], dict(parse_qsl(address.query)), json.loads(body or "{}")),
            )
        except Refused as refusal:
            reason, message = refusal.args
            status = {"notFound": 404, "accessDenied": 403}.get(reason, 400)
            found = {"error": {"code": status, "message": message, "errors": [{"reason": reason, "message": message}]}}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


wasmtime.Module.from_file = compiled
service, language = ZetaSqlLocalService.get_instance(), LanguageOptions.maximum_features()
language.product_mode = ProductMode.PRODUCT_EXTERNAL
functions = ZetaSQLBuiltinFunctionOptions(language_options=language)
catalog = service.register_catalog(simple_catalog=CatalogBuilder("c").with_builtin_functions(functions).build())
# Its default time zone is Los Angeles, which shows any time that does not name its own.
SETTING = {"registered_catalog_id": catalog.registered_id, "options": AnalyzerOptions(language_options=language)}
HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
