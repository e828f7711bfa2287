import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

COMMAND = [Path(sys.executable).with_name("airflow-reconcile"), "demo"]


def test_the_demo_shows_the_differing_cells_and_leaves_airflow_home_alone(tmp_path):
    theirs = {"AIRFLOW_HOME": str(tmp_path / "home"), "AIRFLOW__RECONCILE__STORE_URL": f"sqlite:///{tmp_path}/store.db"}
    environment = {**os.environ, **theirs, "TMPDIR": str(tmp_path), "COLUMNS": "120"}
    done = subprocess.run(COMMAND, env=environment, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "Issue detected · Wrong values" in done.stdout
    assert all(text in done.stdout for text in ("1042", "2718", "3141", "4096", "amount_cents"))
    assert not list(tmp_path.iterdir())
