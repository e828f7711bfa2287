"""Why an engine was not trusted to hash in place, or to apply our filters."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from airflow_reconcile.model.building import DEFER_BUILD

HashMethod = Literal["md5", "sha256", "native", "mirrored", "chained", "checksum", "filters"]
FailureCode = Literal[
    "no_such_hash", "unchecked", "query_failed", "wrong_text", "wrong_arithmetic", "wrong_hash", "wrong_filter"
]


class SelfCheckFailure(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=DEFER_BUILD)

    method: HashMethod
    code: FailureCode
    reason: str  # the server's error, or its wrong answer. It may name a type, and quotes only our own constants
