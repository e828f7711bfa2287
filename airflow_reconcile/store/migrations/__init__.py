"""Alembic migrations. A file in `versions` is named after its revision: 0001, 0002, ..."""

import threading

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

from airflow_reconcile.store.database import MIGRATIONS

_ONE_AT_A_TIME = threading.Lock()  # Alembic keeps its context in module globals


def upgrade(db: Connection) -> None:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _ONE_AT_A_TIME:
        command.upgrade(config, "head")
