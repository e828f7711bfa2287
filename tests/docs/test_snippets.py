"""The manual's YAML loads, its Python runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import yaml

import airflow_reconcile
from airflow_reconcile import load_mappings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BASE = {"name": "orders", "source": {"conn_id": "a", "table": "t"}, "target": {"conn_id": "b", "table": "t"}}


def snippets(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if snippets(page, language)], ids=lambda page: page.name
    )


@pages_with("yaml")
def test_yaml_loads(page, tmp_path):
    for snippet in snippets(page, "yaml"):
        lines = snippet.splitlines()
        alternatives = lines if len({line.split(":")[0] for line in lines}) == 1 else [snippet]
        for text in alternatives:
            settings = yaml.safe_load(text)
            (tmp_path / "orders.yaml").write_text(
                yaml.safe_dump(settings if "mappings" in settings else BASE | settings)
            )
            assert load_mappings(tmp_path / "orders.yaml")


@pytest.mark.slow
@pages_with("python")
def test_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    Path("mappings").mkdir()
    Path("mappings/orders.yaml").write_text(yaml.safe_dump(BASE))
    Path("a.csv").write_text("id,v\n1,a\n")
    Path("b.csv").write_text("id,v\n1,b\n")
    names = {"orders": airflow_reconcile.TableMapping(**BASE), "RepairOperator": airflow_reconcile.RepairOperator}
    for snippet in snippets(page, "python"):
        exec(snippet, names)
    if "result" in names:
        assert names["result"].counts.changed_rows == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
