"""A DAG for each YAML file."""

from datetime import datetime
from os import PathLike
from typing import Any

from pydantic import Field, ValidationError

from airflow_reconcile.loading.files import load_file, mapping_files
from airflow_reconcile.model.errors import Family, Refusal
from airflow_reconcile.model.gate import FailOn
from airflow_reconcile.model.schema_mapping import describe
from airflow_reconcile.model.settings.base import Names, Settings
from airflow_reconcile.provider.builders import ReconcileDag, refuse_repeats


class DagSettings(Settings):
    """The `dag:` block of a file."""

    dag_id: str | None = None
    description: str | None = None
    schedule: str | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    catchup: bool | None = None
    tags: Names = ()
    max_active_runs: int | None = Field(None, ge=1)
    max_active_tasks: int | None = Field(None, ge=1)
    owner: str | None = None
    pool: str | None = None
    queue: str | None = None
    executor_config: dict[str, Any] | None = None
    fail_on: FailOn | None = None
    share_tasks: bool | None = None

    def arguments(self) -> dict[str, Any]:
        """For `ReconcileDag`: only what the file sets."""
        return {name: value for name in self.model_fields_set if (value := getattr(self, name)) is not None}


def load_dags(folder: str | PathLike[str], **kwargs: Any) -> list[ReconcileDag]:
    """A DAG for each YAML file in the folder. `kwargs` are `ReconcileDag`'s, for what a file does not set."""

    files = [load_file(path) for path in mapping_files(folder)]
    if not files:
        raise Refusal(Family.OTHER, f"{folder}: holds no YAML file")
    refuse_repeats(mapping.name for file in files for mapping in file.mappings)
    dags = []
    for file in files:
        try:
            arguments = DagSettings.model_validate(file.dag).arguments()
            dags.append(ReconcileDag(file.mappings, **{"dag_id": file.name, **kwargs, **arguments}))
        except ValidationError as error:
            raise Refusal(Family.OTHER, f"{file.path}: dag: {describe(error)}") from None
        except (Refusal, ValueError, TypeError) as error:
            raise Refusal(Family.OTHER, f"{file.path}: {error}") from None
    return dags
