"""The manual's YAML loads, its Python and commands run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

import airflow_reconcile
from airflow_reconcile import Marker, Readiness, Table, TableMapping, load_mappings
from airflow_reconcile.cli.commands import COMMANDS
from airflow_reconcile.cli.main import build_parser, main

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


def commands(page):
    blocks = "".join(re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)^(?:\$ )?airflow.reconcile (.*)", blocks)]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_are_understood(page):
    assert all(build_parser().parse_args(command).handler for command in commands(page))


def test_the_output_of_compare_is_real(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("shop.csv").write_text("order_id,customer,amount\n1001,Acme,10.00\n1002,Globex,250.00\n1003,Initech,75.50\n")
    Path("warehouse.csv").write_text("order_id,customer,amount\n1001,Acme ,10.00\n1002,Globex,205.00\n")
    page = ROOT / "docs/command-line.md"

    assert main(commands(page)[0]) == 1

    printed = "\n".join(line.rstrip() for line in capsys.readouterr().out.strip().splitlines())
    assert printed in page.read_text()


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("mapping.md", [*TableMapping.model_fields.keys() - {"source", "target"}, *Table.model_fields]),
        ("readiness.md", [*Readiness.model_fields, *Marker.model_fields]),
        ("command-line.md", [command.name for command in COMMANDS]),
    ],
)
def test_the_reference_leaves_nothing_out(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in names if not re.search(rf"`{name}\b", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
