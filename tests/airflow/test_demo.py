import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

pytestmark = pytest.mark.slow

COMMAND = [Path(sys.executable).with_name("airflow-reconcile"), "demo"]


@pytest.mark.wide
def test_the_demo_names_the_causes_and_leaves_airflow_home_alone(tmp_path):
    theirs = {"AIRFLOW_HOME": str(tmp_path / "home"), "AIRFLOW__RECONCILE__STORE_URL": f"sqlite:///{tmp_path}/store.db"}
    environment = {**os.environ, **theirs, "TMPDIR": str(tmp_path), "COLUMNS": "120"}
    done = subprocess.run(COMMAND, env=environment, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "Issue detected · Missing rows" in done.stdout
    causes = "5 hours earlier", "cut to 20", "channel = 'phone'", "amount_cents: unexplained", "keys 17, 2718, 4096"
    assert all(text in done.stdout for text in causes), done.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.wide
def test_the_served_demo_has_a_history_of_every_kind(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([*COMMAND, "--serve"], env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            _, page, user, password = (demo.stdout.readline().rpartition(" ")[2].strip() for _ in range(4))
            with httpx.Client(base_url=page.removesuffix("/plugin/reconcile"), timeout=120, trust_env=False) as client:
                token = client.post("/auth/token", json={"username": user, "password": password}).json()["access_token"]
                client.headers["Authorization"] = f"Bearer {token}"
                runs, groups = (client.get(f"/reconcile/api/v1/{kind}").json()["items"] for kind in ("runs", "groups"))
        finally:
            demo.terminate()

    assert demo.returncode == 0
    assert {run["mapping"]: run["status"] for run in reversed(runs)} == {
        "customers": "pass_clean",
        "orders": "fail_count",
        "payments": "fail_count",
        "shipments": "readiness_error",
        "products": "schema_drift_error",
        "returns": "config_error",
        "reference.regions": "pass_clean",
        "reference.suppliers": "fail_field",
        "reference.stock": "fail_field",
    }
    assert [group["status"] for group in groups] == ["Partially failed"]
    assert not list(tmp_path.iterdir())
