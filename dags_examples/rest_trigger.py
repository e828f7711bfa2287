"""A script, not a DAG: starts a full run of a mapping through the REST API, and waits for its verdict.

AIRFLOW_PASSWORD=... python rest_trigger.py https://airflow.example.org USER MAPPING
"""

import os
import sys
import time

import requests


def main(airflow_url, user, mapping):
    session = requests.Session()

    def call(method, path, **body):
        reply = session.request(method, f"{airflow_url}/{path}", json=body or None, timeout=60)
        reply.raise_for_status()
        return reply.json()

    token = call("POST", "auth/token", username=user, password=os.environ["AIRFLOW_PASSWORD"])["access_token"]
    session.headers["Authorization"] = f"Bearer {token}"
    run = call("POST", f"reconcile/api/v1/mappings/{mapping}/trigger", window="full", notes="Month-end check")["run"]
    while run["status"] == "running":
        time.sleep(2)
        run = call("GET", f"reconcile/api/v1/runs/{run['id']}")
    print("{headline} · {qualifier}".format(**run["display"]))
    return (
        0
        if run["display_status"] in ("pass_clean", "pass_resolved_lag", "no_new_data") and not run["open_issues"]
        else 1
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
