"""How a run is told, to a program or to a person."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from airflow_reconcile.cli.output import junit
from airflow_reconcile.cli.output.terminal import printable
from airflow_reconcile.cli.output.verdicts import Found, print_verdict
from airflow_reconcile.model.errors import Family, ReconcileError, Refusal
from airflow_reconcile.model.history import causes
from airflow_reconcile.model.masking import causes_for_viewer
from airflow_reconcile.model.schema_mapping import describe
from airflow_reconcile.model.status import HINTS, Summary
from airflow_reconcile.runs.failures import ending_for


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


@contextmanager
def checking_arguments() -> Iterator[None]:
    """What a model rejects here is the user's input, not a fault of ours."""
    try:
        yield
    except ValidationError as error:
        raise Refusal(Family.OTHER, describe(error)) from None


def report_failure(error: ReconcileError, *, as_json: bool, mapping: str = "", is_anonymous: bool = False) -> int:
    """Tells of an error that no recorded run holds, and returns the exit code."""
    summary = Summary(id="", mapping=mapping, **ending_for(error))
    junit.record(summary)
    if as_json:
        words = {"message": "Standard error has the cause."} if is_anonymous else {}  # the error may name a server
        print_json({**summary.to_json(), "id": None, "mapping": mapping or None, **words})
    lines = (f"{mapping or 'error'}: {error.message}", error.detail, HINTS.get(summary.reason))
    print(printable("\n".join(filter(None, lines))), file=sys.stderr)
    return summary.exit_code


def report(summary: Summary, found: Found, *, as_json: bool) -> None:
    junit.record(summary, found.causes)
    if as_json:  # which ends up in logs, and so holds no value
        bare = causes_for_viewer(causes.Explanation(causes=tuple(found.causes))).causes
        print_json({**summary.to_json(), "causes": causes.to_json(bare), "column_counts": found.column_counts})
    else:
        print_verdict(summary, found)
