"""What a CSV reader cannot tell from the file."""

from typing import Literal

from pydantic import Field

from airflow_reconcile.model.settings import Settings


class CsvSettings(Settings):
    delimiter: str | None = Field(None, min_length=1, max_length=4)
    encoding: str | None = None
    skip_rows: int | None = Field(None, ge=0)
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
