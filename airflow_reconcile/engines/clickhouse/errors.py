"""What ClickHouse's errors mean."""

import re

from airflow_reconcile.engines.classifying import Reason, diagnosed, inverted, network_fault, timed_out
from airflow_reconcile.engines.limits import Limit
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.errors import Category, Family

_MISSING = (60, 81)
_CODES: dict[Reason, tuple[int, ...]] = {
    Family.OBJECT: (*_MISSING, 497),
    Family.FILTER_SQL: (10, 16, 36, 42, 43, 44, 46, 47, 59, 62, 125, 164, 179, 184, 215, 386),
    Family.ENGINE_REQUIREMENT: (115, 158, 167, 168, 277, 307, 396, 452),
    Category.AUTHENTICATION: (192, 193, 194, 195, 516),
    Category.TYPE_CONVERSION: (6, 27, 38, 41, 53, 69, 70, 72, 153, 349, 376, 407),
    Category.QUERY_TIMEOUT: (159, 160),
    Category.RATE_LIMIT: (201, 202),
    Category.OUT_OF_RESOURCES: (173, 241),
    Category.STORAGE: (243,),
    Category.CONNECTION_REFUSED: (209, 210, 279),
}
_REASONS = inverted(_CODES)


def diagnose(error: Exception, time_limit: Limit) -> Diagnosis:
    words = str(error)
    if not (code := re.search(r"[Cc]ode:? (\d+)", words)):
        return diagnosed(network_fault(words), words)
    reason = _REASONS.get(int(code[1]))
    words = re.split(r" [Ii]n scope |\(for url", words.partition("DB::Exception: ")[2] or words)[0]
    if reason is Category.QUERY_TIMEOUT:
        return timed_out(words, time_limit)
    return diagnosed(reason, words, missing_table=int(code[1]) in _MISSING)
