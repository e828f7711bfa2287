import pytest
from hypothesis import HealthCheck, settings

from tests.support import servers

pytest_plugins = ["tests.support.lakes"]

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres_server():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with servers.MariaDB() as server:
        yield server


@pytest.fixture
def new_database(request, tmp_path):
    """Makes an empty database on the named engine. An engine joins with a fixture called `<engine>_server`."""
    embedded = {"sqlite": servers.sqlite_database, "duckdb": servers.duckdb_database}

    def create(engine):
        if engine in embedded:
            return embedded[engine](tmp_path)
        return request.getfixturevalue(f"{engine}_server").create_database()

    return create
