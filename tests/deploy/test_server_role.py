"""The server's playbook, with the TLS proxy. The host's Docker is the tests' engine, which has the stand-in images."""

import json
import ssl

import httpx
import pytest

from benchmarks.rig.running import eventually
from tests.deploy.engine import CLIENT, SOCKET, stand_in_settings
from tests.deploy.shell import ROOT

NAME = "bench.localhost"  # Caddy signs for such a name itself, and asks no public authority.


@pytest.fixture
def service(engine, host, tmp_path):
    host.lend("docker", "usr/bin/docker")
    host.lend("docker-compose", "usr/libexec/docker/cli-plugins/docker-compose")
    host.write("etc/engine.env", "".join(f"{name}={value}\n" for name, value in CLIENT.items()))
    host.write("etc/sudoers.d/engine", "Defaults env_file=/etc/engine.env\n")
    # The engine mounts files from the service's folder, so that has the same path on both sides.
    with host.booted(f"--bind={SOCKET}", f"--bind={tmp_path}"):
        yield Service(host, tmp_path)
        host("docker compose --project-name=montfleet down --volumes")


class Service:
    def __init__(self, host, folder):
        self.host, self.folder, self.settings = host, folder, stand_in_settings()

    def play(self, name=NAME, **settings):
        variables = {"montfleet_server_folder": str(self.folder), "montfleet_server_settings": self.settings | settings}
        inventory = f"[servers]\nbench {self.host.address} montfleet_server_name={name}\n"
        return self.host.play(ROOT, inventory, "server.yml", "-e", json.dumps(variables))[1]

    def compose(self, command):
        return self.host(f"env --chdir={self.folder}/current docker compose {command}")

    def get(self, url, **headers):
        """Through the proxy, trusting only its authority."""
        trust = ssl.create_default_context(
            cadata=self.compose("exec proxy cat /data/caddy/pki/authorities/local/root.crt")
        )
        url = httpx.URL(url)
        with httpx.Client(transport=httpx.HTTPTransport(verify=trust, retries=5), timeout=60) as client:
            local = url.copy_with(host="127.0.0.1", port=int(self.settings["TEST_TLS_PORT"]))
            return client.get(local, headers={"Host": url.host, **headers}, extensions={"sni_hostname": url.host})

    def await_proxy(self):
        def is_ready():
            return self.compose("logs proxy").count("certificate obtained successfully") == 2

        eventually(is_ready, pause=1)


def test_one_command_serves_over_tls_a_second_changes_nothing_and_new_settings_keep_the_data(service):
    assert service.play()
    service.await_proxy()
    token = {"Authorization": f"Bearer {service.compose('exec server cat /var/lib/montfleet/admin-token').strip()}"}
    submissions = f"https://{NAME}/api/v1/submissions"
    [first_run] = eventually(lambda: service.get(submissions, **token).json()["items"], pause=1)
    service.compose(f"exec server montfleet submissions cancel {first_run['id']}")  # It would take minutes.
    assert service.get(f"https://grafana.{NAME}").text == f"https://grafana.{NAME}"
    [link] = (word for word in service.compose("exec server montfleet sign-in").split() if "://" in word)
    assert link.startswith(f"https://{NAME}/")
    assert "secure" in service.get(link).headers["set-cookie"].lower()

    integration = service.compose("exec server montfleet projects github bundled")
    assert "Problem" not in integration

    assert service.play() == 0

    assert service.play(MONTFLEET_REPLICAS="1")
    assert service.compose("ps --format={{.Health}} replica").split() == ["healthy"]
    assert service.compose("exec replica montfleet projects github bundled") == integration  # The key is kept.
    assert len([path for path in service.folder.iterdir() if path.is_dir() and not path.is_symlink()]) == 1
    service.compose("stop server")
    assert service.get(f"{submissions}/{first_run['id']}", **token).json()["state"] == "cancelled"

    assert service.play(MONTFLEET_REPLICAS="1")
    assert service.compose("ps --format={{.Health}} server").split() == ["healthy"]

    assert service.play(name="")
    assert "proxy" not in service.host("docker ps --all")
