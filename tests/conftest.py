"""Real databases and servers. A test that takes `database_url`, or a fixture built on it, runs on
SQLite and on PostgreSQL, unless it is marked `@pytest.mark.only("sqlite")` or `"postgresql"`.
"""

import os
import shutil
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from likelier import clock
from likelier.cli import main
from likelier.settings import Settings
from likelier.store import Database
from tests.support import postgres as postgres_support
from tests.support.api import Api
from tests.support.needs import missing
from tests.support.processes import Server
from tests.support.release import Release

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "only(backend): run on this database alone")


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("only")
        metafunc.parametrize("backend", only.args if only else ["sqlite", "postgresql"])


@pytest.fixture(scope="session")
def datasets():
    if not (folder := os.environ.get("LIKELIER_DATASETS")):
        missing("LIKELIER_DATASETS does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def postgres():
    if not postgres_support.find_binaries():
        missing("PostgreSQL's server programs are not installed")
    with postgres_support.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "likelier.db"
    Database.open(f"sqlite:///{path}").close()
    return path


@pytest.fixture(scope="session")
def migrated_postgres(postgres):
    name = postgres.create_database()
    Database.open(postgres.url(name)).close()
    return name


@pytest.fixture
def empty_database_url(backend, request, tmp_path):
    """A database with no tables."""
    if backend == "sqlite":
        return f"sqlite:///{tmp_path}/empty.db"
    postgres = request.getfixturevalue("postgres")
    return postgres.url(postgres.create_database())


@pytest.fixture
def database_url(backend, request, tmp_path):
    """A copy of a database that Alembic built."""
    if backend == "sqlite":
        copy = shutil.copy(request.getfixturevalue("migrated_sqlite"), tmp_path / "likelier.db")
        yield f"sqlite:///{copy}"
        return
    postgres = request.getfixturevalue("postgres")
    name = postgres.create_database(request.getfixturevalue("migrated_postgres"))
    yield postgres.url(name)
    postgres.drop_database(name)


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    yield database
    database.close()


@pytest.fixture
def settings(database_url):
    return Settings(database_url=database_url)


@pytest.fixture
def app(database, settings):
    """The application in this process, with no scheduler."""
    from likelier.web.app import create_app

    app = create_app(database, settings)
    app.testing = True
    yield app
    app.extensions["likelier"].log_writer.close()


@pytest.fixture
def admin_key(database):
    from likelier.access.keys import create_key

    return create_key(database, "admin", "tests")


@pytest.fixture
def api(app, admin_key):
    headers = {"Authorization": f"Bearer {admin_key}"}
    transport = httpx.WSGITransport(app)
    with httpx.Client(transport=transport, base_url="http://localhost", headers=headers) as http:
        yield Api(http)


@pytest.fixture
def server(database_url):
    """A real `likelier serve`, looking five times a second. It takes seconds to start."""
    with Server(database_url, look_every=0.2) as server:
        yield server
        print(server.output)  # pytest shows it if the test failed


@pytest.fixture
def server_api(server, admin_key):
    with server.client(admin_key) as http:
        yield Api(http)


@pytest.fixture
def cli(database_url):
    """Runs a `likelier` command in this process, on the test's database."""
    runner = CliRunner(env={"LIKELIER_DATABASE_URL": database_url}, catch_exceptions=False)
    return lambda *arguments, **more: runner.invoke(main, [str(a) for a in arguments], **more)


@pytest.fixture
def travel(monkeypatch):
    """Sets this process's clock to a datetime, from which it goes on running."""
    real = clock.now_micros

    def travel_to(moment):
        offset = clock.to_micros(moment) - real()
        monkeypatch.setattr(clock, "now_micros", lambda: real() + offset)

    return travel_to
