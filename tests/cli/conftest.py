import json
import os
from dataclasses import dataclass

import pytest
import yaml

from airflow_reconcile.cli.main import main
from tests.support.servers import PASSWORD


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def object(self):
        (only,) = self.objects
        return only

    @property
    def lines(self):
        return [" ".join(line.split()) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty AIRFLOW_HOME, which is also the working folder."""
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        outcome = Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert "Traceback" not in outcome.out + outcome.err
        assert PASSWORD not in outcome.out + outcome.err
        return outcome

    return call


@pytest.fixture
def write_file(home):
    def write(**settings):
        path = home / "orders.yaml"
        path.write_text(yaml.safe_dump({"name": "orders", "recheck": {"settle": "0s"}, **settings}))
        return path

    return write


@dataclass
class Orders:
    source: object
    target: object
    write_file: object

    def file(self, **settings):
        return self.write_file(**{"source": self.source.side(), "target": self.target.side(), **settings})


@pytest.fixture
def orders(request, new_database, write_file):
    """Two equal tables of three rows: on SQLite, unless the test names the source's engine."""
    sides = new_database(getattr(request, "param", "sqlite")), new_database("sqlite")
    for side in sides:
        side.run(
            "create table t (id integer primary key, note varchar(200), version integer)",
            "insert into t values (1, 'one', 1), (2, 'two', 2), (3, 'three', 3)",
        )
    return Orders(*sides, write_file)
