import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from airflow_reconcile.loading.json_schema import file_schema
from tests.loading.samples import MANY, ONE, WHOLE_SCHEMA

PUBLISHED = Path(__file__).parents[2] / "docs" / "mapping.schema.json"


def test_the_published_schema_is_current():
    assert json.loads(PUBLISHED.read_text()) == file_schema(), f"run: airflow-reconcile schema > {PUBLISHED}"


@pytest.mark.parametrize(("sample", "field"), [(ONE, "tolerance"), (MANY, "watermark"), (WHOLE_SCHEMA, "exclude:")])
def test_the_schema_takes_what_loads_and_catches_a_misspelling(sample, field):
    Draft202012Validator.check_schema(file_schema())
    validator = Draft202012Validator(file_schema())
    validator.validate(yaml.safe_load(sample))
    assert not validator.is_valid(yaml.safe_load(sample.replace(field, f"x{field}")))
