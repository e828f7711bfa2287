import gc
import logging
from contextlib import ExitStack
from functools import cache
from pkgutil import resolve_name

import pytest
from hypothesis import HealthCheck, settings

from tests.support import embedded, lakes, servers, spark
from tests.support.plugins import install_engine
from tests.support.stand_ins.bigquery import BigQuery

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def pytest_addoption(parser):
    for engine, versions in (("postgres", servers.POSTGRES_VERSIONS), ("mysql", servers.MYSQL_VERSIONS)):
        meaning = f'the server that the tests mean by "{engine}"'
        parser.addoption(f"--{engine}", choices=list(versions), default=next(iter(versions)), help=meaning)


def pytest_configure(config):
    config.addinivalue_line("markers", "warehouse(engine): needs that engine's server, which is slow to start")
    config.addinivalue_line("markers", "wide: so slow, or on an engine so slow, that only make test-wide runs it")
    config.addinivalue_line("markers", "extra: on an engine that needs another extra than `postgres` and `mysql`")
    config.addinivalue_line("markers", "any_version: not run again on other versions of PostgreSQL and MySQL")


def pytest_itemcollected(item):
    """Lets `-k mysql` find the tests that name that engine only in a fixture or inside a parameter."""
    named = repr([item.fixturenames, item.callspec.params if hasattr(item, "callspec") else ()])
    item.extra_keyword_matches.update(engine for engine in ("postgres", "mysql") if engine in named)
    if warehouse := lakes.warehouse_of(item):
        item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group(warehouse))
    is_slowly_emulated = warehouse == "snowflake" and item.path.parent.name == "conformance"
    if warehouse in ("trino", "spark", "bigquery") or is_slowly_emulated:
        item.add_marker(pytest.mark.wide)


def pytest_collection_modifyitems(items):
    """Puts each warehouse's tests together, so that its server starts once."""
    items.sort(key=lakes.warehouse_of)


def pytest_collection_finish():
    """Or the collector goes through every test and library again and again."""
    gc.freeze()
    gc.set_threshold(200_000)


@pytest.fixture(autouse=True)
def logging_as_it_was():
    """Importing Airflow, as dlt does too, points all logging at the standard output of the test that does it first."""
    root = logging.getLogger()
    handlers, level = set(root.handlers), root.level
    yield
    for handler in set(root.handlers) - handlers:
        if type(handler) is logging.StreamHandler:  # pytest adds and removes its own kinds
            root.removeHandler(handler)
    root.setLevel(level)


@pytest.fixture(scope="session")
def postgres_class(pytestconfig):
    return servers.POSTGRES_VERSIONS[pytestconfig.getoption("postgres")]


@pytest.fixture(scope="session")
def mysql_class(pytestconfig):
    return servers.MYSQL_VERSIONS[pytestconfig.getoption("mysql")]


@pytest.fixture(scope="session")
def server_of():
    """The session's one server of a class, started when it is first asked for."""
    with ExitStack() as running:
        yield cache(lambda server_class: running.enter_context(server_class()))


@pytest.fixture(scope="session")
def postgres_server(server_of, postgres_class):
    return server_of(postgres_class)


@pytest.fixture(scope="session")
def mysql_server(server_of, mysql_class):
    return server_of(mysql_class)


@pytest.fixture(scope="session")
def mariadb_server(server_of):
    return server_of(servers.MariaDB)


@pytest.fixture(scope="session")
def mysql_itself_server(server_of, mysql_class):
    """MySQL 9, unless `--mysql` names another version."""
    return server_of(servers.MySql9 if mysql_class.is_mariadb else mysql_class)


@pytest.fixture(scope="session")
def postgres18_server(server_of):
    return server_of(servers.Postgres18)


@pytest.fixture(scope="session")
def generic_server(postgres_server):
    """Under a scheme that SQLAlchemy knows and no engine claims."""
    from sqlalchemy.dialects import registry

    registry.register("unclaimed", "sqlalchemy.dialects.postgresql.psycopg", "dialect")
    return servers.OtherScheme(postgres_server, "unclaimed")


@pytest.fixture
def strict_server(postgres_server, tmp_path, monkeypatch):
    install_engine(tmp_path / "site", "strict", "tests.support.strict_engine:Strict")
    monkeypatch.syspath_prepend(tmp_path / "site")
    return servers.OtherScheme(postgres_server, "strict")


_warehouse = ExitStack()


@cache
def _started(server_class, **settings):
    return _warehouse.enter_context(server_class(**settings))


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """A warehouse's server is up only while its tests last."""
    if nextitem is None or lakes.warehouse_of(item) != lakes.warehouse_of(nextitem):
        _warehouse.close()
        _started.cache_clear()


@pytest.fixture(scope="session")
def linked_to_trino(postgres_server):
    return postgres_server.create_database()


@pytest.fixture
def trino_server(linked_to_trino):
    return _started(lakes.Trino, postgres=linked_to_trino)


@pytest.fixture
def clickhouse_server():
    return _started(lakes.ClickHouse)


@pytest.fixture
def snowflake_server():
    return _started(lakes.Snowflake)


@pytest.fixture
def spark_server():
    return _started(spark.Spark)


@pytest.fixture
def bigquery_server():
    return _started(BigQuery)


@pytest.fixture
def redshift_server(postgres_server):
    return _started(resolve_name("tests.support.stand_ins.redshift:Redshift"), postgres=postgres_server)


@pytest.fixture
def mssql_server(postgres_server):
    return _started(resolve_name("tests.support.stand_ins.mssql:SqlServer"), postgres=postgres_server)


@pytest.fixture
def oracle_server(postgres_server, monkeypatch):
    server = _started(resolve_name("tests.support.stand_ins.oracle:Oracle"), postgres=postgres_server)
    monkeypatch.setattr("oracledb.connect", server.connect)
    return server


@pytest.fixture
def started():
    """Gives the server of a class, which stays up for the other tests with the same `warehouse` mark."""
    return _started


@pytest.fixture
def providers(monkeypatch, mocker, tmp_path_factory):
    """Makes the hooks in .tools/clouds importable, and forgets the connections that a test puts in the environment."""
    mocker.patch.dict("os.environ", AIRFLOW_HOME=str(tmp_path_factory.getbasetemp() / "airflow"))
    import airflow

    monkeypatch.setattr(airflow, "__path__", [*airflow.__path__, str(servers.installed("clouds") / "airflow")])


@pytest.fixture
def new_database(request, tmp_path):
    """Makes an empty database on the named engine. An engine joins with a fixture called `<engine>_server`."""

    def create(engine):
        if engine in embedded.DATABASES:
            return embedded.DATABASES[engine](tmp_path)
        return request.getfixturevalue(f"{engine}_server").create_database()

    return create
