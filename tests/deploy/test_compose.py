"""docker-compose.yml on a real engine, with stand-in images."""

import json
import re
from pathlib import Path

import pytest

from benchmarks.rig.running import eventually
from montfleet_cli.remote.client import Api
from tests.deploy.engine import CLIENT, stand_in_settings
from tests.deploy.shell import ROOT, run

SERVICES = "server", "replica", "worker", "agent"
KEY_FILE, ADD_KEY = "/run/montfleet/key/secret-key", 'umask 077; cat >> "$MONTFLEET_KEY_FILE"'
ONE_CASE = {"kernels": ["cios"], "variants": ["w64"], "fields": ["bn254-fr"], "ops": ["mul"], "workloads": ["chain"]}


class Compose:
    def __init__(self):
        self.variables = CLIENT | stand_in_settings() | {"MONTFLEET_REPLICAS": "1"}

    def __call__(self, *arguments, stdin=b""):
        return run("docker-compose", *arguments, cwd=ROOT, stdin=stdin, **self.variables)

    def up(self, *options):
        self("up", "--detach", "--wait", *options)
        token = self("exec", "-T", "server", "cat", "/var/lib/montfleet/admin-token")
        return Api(f"http://127.0.0.1:{self.variables['MONTFLEET_PORT']}", token)


@pytest.fixture
def compose(engine):
    compose = Compose()
    compose("--profile=tls", "down", "--volumes")
    yield compose
    print(compose("logs", "--tail=40"))
    compose("down", "--volumes")


def webhook_secret_of(compose, service):
    return re.search(r"Secret: +(\S+)", compose("exec", "-T", service, "montfleet", "projects", "github", "bundled"))[1]


def judge(api, **options):
    path = f"/submissions/{api.post('/submissions', ref='main', **ONE_CASE, **options)['id']}"
    eventually(lambda: api.get(path)["finished_at"], pause=1)
    return path, api.get(path)


def test_from_nothing_to_a_verdict_and_through_restarts_and_a_restore(compose):
    api = compose.up("--build")
    health = dict(line.split() for line in compose("ps", "--format={{.Service}} {{.Health}}").splitlines())
    assert health == dict.fromkeys((*SERVICES, "db", "grafana"), "healthy")
    assert [project["in_grafana"] for project in api.items("/projects")] == [True]
    devices = api.items("/devices")
    assert {device["name"]: device["sandboxed"] for device in devices} == {
        "compose/host": True,
        "compose/chromium": True,
    }
    [first_run] = eventually(lambda: api.items("/submissions"), pause=1)
    api.post(f"/submissions/{first_run['id']}/cancel")  # The whole suite would take minutes.
    path, report = judge(api)
    assert report["counts"] == {"added": 2}
    assert {compose("exec", "-T", name, "id", "-u").strip() for name in SERVICES} == {"10001"}
    assert "compose/host" in compose("exec", "-T", "server", "montfleet", "devices")
    assert all(json.loads(line)["level"] for line in compose("logs", "--no-log-prefix", "server").splitlines())

    # With the first replica stopped, the agent is served by the second.
    waiting = api.post("/submissions", ref="main", devices=["chromium"], **ONE_CASE)
    compose("stop", "server")
    compose("exec", "-T", "replica", "montfleet", "submissions", "show", waiting["id"], "--wait")
    compose("exec", "-T", "replica", "montfleet", "submit", "main", "--wait", "--device=host", "--kernel=cios")

    key, webhook_secret = compose("exec", "-T", "replica", "cat", KEY_FILE), webhook_secret_of(compose, "replica")
    assert webhook_secret == webhook_secret_of(compose, "worker") != "unreadable"
    archive = compose("exec", "-T", "replica", "montfleet", "backup", "-").encode(errors="surrogateescape")
    compose("down")
    api = compose.up()
    assert api.get(path) == report
    assert judge(api, devices=["host"])[1]["state"] == "done"

    compose("down", "--volumes")
    compose("run", "--rm", "-T", "server", "restore", "-", stdin=archive)
    api = compose.up()
    assert api.get(path) == report
    assert judge(api, devices=["host"])[1]["state"] == "done"
    assert webhook_secret_of(compose, "server") == "unreadable"
    assert "--new-secret" in compose("logs", "server")
    compose("run", "--rm", "-T", "--entrypoint=sh", "server", "-c", ADD_KEY, stdin=key.encode())
    assert webhook_secret_of(compose, "server") == webhook_secret


def test_the_whole_file_is_valid_and_keeps_ports_on_loopback(engine):
    services = json.loads(run("docker-compose", "--profile=tls", "config", "--format=json", cwd=ROOT))["services"]
    public = [name for name, each in services.items() if any("host_ip" not in port for port in each.get("ports", ()))]
    assert public == ["proxy"]
    assert all(Path(each["source"]).exists() for each in services["grafana"]["volumes"] if each["type"] == "bind")
