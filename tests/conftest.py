import itertools
import os
import shutil
from contextlib import closing
from functools import cache
from importlib.util import find_spec

import hypothesis
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from benchmarks.rig.repository import Repo
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.registry import open_device
from montfleet_agent.engine.workbench import Workbench
from montfleet_server.db.connection import connect, migrate
from montfleet_server.db.embedded import EmbeddedPostgres
from montfleet_server.settings import Settings
from tests.support.client import shared_loop
from tests.support.fake_device import put_kernel
from tests.support.reused_app import ReusedApp
from tests.support.saved_service import SavedService
from tests.support.service import Service

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Workers take whole files, in this order. With short ones last, they all end together."""
    items.sort(key=lambda item: item.path.parent.name in ("gate", "core"))


def missing(reason):
    """A laptop may lack a program. CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(str(reason))


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keeps the tests, and the commands that they start, away from the user's cache, data and server."""
    own = tmp_path_factory.getbasetemp()
    of_the_run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(of_the_run / "cache"))  # What one worker has built, the others need not.
        for name in "XDG_DATA_HOME", "XDG_STATE_HOME":
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        for name in "MONTFLEET_URL", "MONTFLEET_TOKEN":
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="module", autouse=True)
def no_loop_left():
    yield
    shared_loop.stop()


@pytest.fixture
def lifter():
    if not find_spec("pypcode"):
        missing("pypcode has no wheel for this Python")


@pytest.fixture(scope="session")
def builder(private_folders):
    return Builder.for_this_machine()


@pytest.fixture(scope="session")
def device(builder):
    """Opens a device by name, once."""
    opened = []

    @cache
    def by_name(name):
        try:
            opened.append(open_device(name, builder))
        except DeviceUnavailable as reason:
            missing(reason)
        return opened[-1]

    yield by_name
    for each in opened:
        each.close()


@pytest.fixture
def workbench(device, builder):
    """Makes a fresh workbench on the named device."""
    return lambda name="host": Workbench(device(name), builder)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """Makes databases with the current schema, and gives their connection strings."""
    with EmbeddedPostgres(tmp_path_factory.mktemp("postgres")).running() as url:
        with psycopg.connect(url, autocommit=True) as connection:
            for safeguard in "fsync", "full_page_writes", "synchronous_commit", "autovacuum":
                connection.execute(f"alter system set {safeguard} = off")
            connection.execute("select pg_reload_conf()")
            connection.execute("create database migrated")
        engine = connect(Settings(database_url=make_conninfo(url, dbname="migrated")))
        migrate(engine)
        engine.dispose()
        numbers = itertools.count()

        def create(template="migrated"):
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(f"create database {(name := f'test_{next(numbers)}')} template {template}")
            return make_conninfo(url, dbname=name)

        yield create


@pytest.fixture
def settings(postgres, tmp_path):
    return Settings(database_url=postgres(), mirror_folder=tmp_path / "mirrors", public_url="http://testserver")


@pytest.fixture(scope="session")
def reused_app(postgres, tmp_path_factory):
    with closing(ReusedApp(postgres, tmp_path_factory.mktemp("mirrors"))) as reused:
        yield reused


@pytest.fixture
def bare_service(reused_app, tmp_path):
    """With no project and no device."""
    app = reused_app.emptied()
    return Service(app.state.settings, tmp_path, app)


@pytest.fixture(scope="session")
def first_repo(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("repo"))
    put_kernel(repo, "k")
    put_kernel(repo, "other", cost=200)
    repo.commit("The first kernels")
    return repo


@pytest.fixture
def repo(first_repo, tmp_path):
    """Its main has the fake kernels `k` and `other`."""
    return Repo(shutil.copytree(first_repo.path, tmp_path / "repo"))


@pytest.fixture(scope="session")
def saved_services():
    """By the repository's refs, since a test's other fixtures may have committed."""
    return {}


@pytest.fixture
def service(bare_service, repo, saved_services, tmp_path_factory):
    """It watches `repo`, whose main the fake device `pi/host` has judged."""
    if saved := saved_services.get(refs := repo.git("show-ref")):
        saved.restore(bare_service, repo)
        return bare_service
    bare_service.post("/projects", name="demo", repository=str(repo.path))
    bare_service.add_agent("pi")
    bare_service.settle()
    saved_services[refs] = SavedService(bare_service, repo, tmp_path_factory.mktemp("saved"))
    return bare_service
