from dataclasses import dataclass
from functools import partial

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from benchmarks.rig.repository import Repo
from dashboards.macros import run_on
from dashboards.queries import board_queries, read_boards
from montfleet_server.access.grafana import ROLE, admit_grafana
from montfleet_server.settings import Settings
from tests.support.fake_device import put_kernel
from tests.support.service import Service

PASSWORD = "it's 100% {secret}"


@pytest.fixture(scope="session")
def log_in(postgres, tmp_path_factory):
    """Connects to a test's database as Grafana does: with its role and a password."""
    [rules] = tmp_path_factory.getbasetemp().glob("postgres[0-9]/data/pg_hba.conf")
    rules.write_text(rules.read_text() + f"local all {ROLE} scram-sha-256\n")
    with psycopg.connect(postgres("template0")) as connection:
        connection.execute("select pg_reload_conf()")
    postgres("template0")  # The server has reloaded by the time that it takes this connection.

    def connect(settings, password=PASSWORD):
        url = make_conninfo(settings.database_url.get_secret_value(), user=ROLE, password=password)
        return psycopg.connect(url, autocommit=True)

    return connect


@pytest.fixture
def reader(settings, log_in):
    """Grafana's connection to an empty database."""
    admit_grafana(settings, PASSWORD)
    with log_in(settings) as connection:
        yield connection


@dataclass
class Story:
    service: Service
    commits: dict[str, str]
    reader: psycopg.Connection

    def run(self, query):
        return run_on(self.reader, query)

    def board(self, title, **chosen):
        """The rows of each variable, annotation and panel."""
        queries = board_queries(read_boards()[title], partial(run_on, self.reader), chosen)
        return {query.name.removeprefix(f"{title}: "): self.run(query) for query in queries}


@pytest.fixture(scope="session")
def told(postgres, tmp_path_factory):
    """A service that has seen a regression, an improvement, a new OS and a wrong branch, and has work queued."""
    folder = tmp_path_factory.mktemp("story")
    settings = Settings(database_url=postgres(), mirror_folder=folder / "mirrors", public_url="http://testserver/")
    service, repo, commits = Service(settings, folder), Repo(folder / "repo"), {}

    def land(subject, *kernel, **behaviour):
        put_kernel(repo, *kernel, **behaviour)
        commits[subject] = repo.commit(subject)
        service.pass_a_minute()

    put_kernel(repo, "k")
    put_kernel(repo, "other", cost=200)
    commits["First"] = repo.commit("First")
    pi, mac = service.add_agent("pi"), service.add_agent("mac")
    mac.device.pace = 0.5
    service.post("/projects", name="demo", repository=str(repo.path), in_grafana=True)
    service.settle()
    land("Slow k down", "k", cost=110)
    pi.upgrade(os="<b>new</b>")
    land("Speed other up", "other", cost=80)
    repo.git("switch", "--quiet", "--create", "broken")
    put_kernel(repo, "k", status="wrong")
    commits["Break k"] = repo.commit("Break k")
    service.judge("broken")
    service.post("/submissions", ref="main", devices=["mac"])
    service.sql("update agents set last_seen_at = now() + interval '1 day' where name = 'pi'")
    service.sql("update agents set last_seen_at = now() - interval '1 day' where name = 'mac'")
    service.sql("update jobs set queued_at = now() - interval '7 hours' where finished_at is null")
    service.sql("update readings set temperature_c = 100 - 15 * device_id, frequency_mhz = 2400, noise = 0.02")
    yield service, commits
    service.app.state.engine.dispose()


@pytest.fixture
def story(told, log_in):
    service, commits = told
    admit_grafana(service.settings, PASSWORD)
    with log_in(service.settings) as connection:
        yield Story(service, commits, connection)
