import pytest

from airflow_reconcile.store.database import Store
from tests.web.harness import Scheduler, Site
from tests.web.history import Copy, make_history


@pytest.fixture(
    scope="session",
    params=[  # in groups, so that one worker makes each history
        pytest.param("sqlite", marks=pytest.mark.xdist_group("shop-sqlite")),
        pytest.param("postgres", marks=[pytest.mark.slow, pytest.mark.xdist_group("shop-postgres")]),
    ],
)
def shop(request, tmp_path_factory):
    """A site with `.history`, shared by the tests that only read."""
    folder = tmp_path_factory.mktemp("shop")
    on_server = request.param == "postgres"
    database = on_server and request.getfixturevalue("postgres_server").create_database()
    url = database.as_admin().url if database else f"sqlite:///{folder}/store"
    with Store.open(url) as store:
        site = Site(store)
        site.history = make_history(site, folder)
        yield site


@pytest.fixture(scope="session")
def reused_site():
    return Site()


@pytest.fixture
def site(reused_site, tmp_path):
    """A site with an empty store."""
    with Store.open(f"sqlite:///{tmp_path}/store") as store:
        reused_site.store, reused_site.scheduler = store, Scheduler(reused_site)
        yield reused_site


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)
