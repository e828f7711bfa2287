"""What Oracle's errors, and those of its driver, mean."""

import re

from airflow_reconcile.engines.classifying import Reason, diagnosed, inverted, network_fault, timed_out
from airflow_reconcile.engines.limits import Limit
from airflow_reconcile.model.diagnosis import Diagnosis
from airflow_reconcile.model.errors import Category, Family

_MISSING = "ORA-00942"
_CODES: dict[Reason, str] = {
    Family.OBJECT: f"{_MISSING} ORA-01031 ORA-28094 ORA-41900 ORA-01435 ORA-12505 ORA-12514 DPY-6001 DPY-6003",
    Family.FILTER_SQL: "ORA-01740 ORA-01756 DPY-2041 DPY-2042",  # a quote is left open
    Family.SNAPSHOT_PIN: "ORA-01466 ORA-08180 ORA-08181 ORA-08186",
    Family.ENGINE_REQUIREMENT: "ORA-01489 ORA-01795",
    Category.AUTHENTICATION: "ORA-01005 ORA-01017 ORA-01045 ORA-28000 ORA-28001 DPY-4001",
    Category.TYPE_CONVERSION: "ORA-01426 ORA-01476 ORA-01722 ORA-01830 ORA-01843 ORA-01858 ORA-01861",
    Category.QUERY_TIMEOUT: "DPY-4024 DPI-1067 ORA-03156 ORA-00040 ORA-00041 ORA-56735",
    Category.CONFLICT: "ORA-00054 ORA-00060 ORA-01013 ORA-01555 ORA-08103",
    Category.OUT_OF_RESOURCES: "ORA-00018 ORA-00020 ORA-01652 ORA-02391 ORA-04030 ORA-04031 ORA-04036",
    Category.CONNECTION_REFUSED: "DPY-4011 ORA-01033 ORA-01034 ORA-01089 ORA-03113 ORA-03114 ORA-03135 ORA-12541",
}
_REASONS = inverted(_CODES)


def diagnose(error: Exception, time_limit: Limit) -> Diagnosis:
    if isinstance(error, UnicodeDecodeError):
        return Diagnosis(Family.DATA_ENCODING, str(error), private=True)
    words = re.sub(r"\nHelp: \S+", "", str(error))
    codes = re.findall(r"\b(?:ORA|DP[YI])-\d+", words)  # a failure to connect has its cause on the next line
    reason = next(filter(None, map(_REASONS.get, codes)), None)
    if reason is Category.QUERY_TIMEOUT:
        return timed_out(words, time_limit)
    if reason is None and words.startswith(("ORA-009", "ORA-0304")):  # the parser's
        reason = Family.FILTER_SQL
    return diagnosed(reason or network_fault(words), words, missing_table=_MISSING in codes)
