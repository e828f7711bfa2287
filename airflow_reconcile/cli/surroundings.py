"""What a command takes from where it runs: the store, Airflow's connections, and the user's name."""

from __future__ import annotations

import configparser
import getpass
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from airflow_reconcile.engines.endpoint import Endpoint
from airflow_reconcile.model.errors import Family, Refusal

if TYPE_CHECKING:
    from airflow_reconcile.store.database import Store

_NEEDING_AIRFLOW = ("store_conn_id", "store_url_cmd", "store_url_secret")


def resolve(conn_id: str) -> Endpoint:
    with redirect_stdout(sys.stderr):  # Airflow logs to standard output, which is for results
        from airflow_reconcile.provider import connections

        return connections.resolve(conn_id)


def open_store(url: str | None) -> Store:
    from airflow_reconcile.store.database import Store, default_url

    if url and "://" not in url and "${" not in url:
        raise Refusal(
            Family.OTHER, "--store takes a URL, such as sqlite:///reconcile.db or postgresql://host/database."
        )
    return Store.open(url or _configured_store() or default_url())


def _configured_store() -> str | None:
    """Reads `[reconcile]` as Airflow would. Importing Airflow takes seconds, so that is left for when it is needed."""
    settings = reconcile_section()
    if not any(settings.get(name) for name in _NEEDING_AIRFLOW):
        return settings.get("store_url")
    with redirect_stdout(sys.stderr):
        from airflow_reconcile.provider.store import configured_url

        return configured_url()


def reconcile_section() -> dict[str, str]:
    home = os.environ.get("AIRFLOW_HOME", "~/airflow")
    path = Path(os.path.expandvars(os.environ.get("AIRFLOW_CONFIG", f"{home}/airflow.cfg"))).expanduser()
    config = configparser.ConfigParser(strict=False)
    try:
        config.read_string(path.read_text(encoding="utf-8") if path.exists() else "")
        in_file = dict(config["reconcile"]) if config.has_section("reconcile") else {}
    except (configparser.Error, OSError, UnicodeError) as error:  # the parser's own words quote the line
        problem = (
            f"{path} cannot be read ({type(error).__name__}), so the store is unknown; correct it, or give --store."
        )
        raise Refusal(Family.OTHER, problem) from None
    prefix = "AIRFLOW__RECONCILE__"
    in_environment = {name[len(prefix) :].lower(): text for name, text in os.environ.items() if name.startswith(prefix)}
    return {name: os.path.expandvars(text) for name, text in (in_file | in_environment).items()}


def user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
