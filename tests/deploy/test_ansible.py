"""The agents' playbook."""

import re
import shutil

import pytest

from benchmarks.rig.android import SERIAL, stand_in_phone, what_is_missing
from benchmarks.rig.repository import Repo
from benchmarks.rig.running import eventually, up
from tests.conftest import missing
from tests.deploy.shell import ROOT

QUIET_PI = "[quiet_hosts]\npi5\n"


@pytest.fixture
def server(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("project"))
    repo.put_fixture("only", "sound")
    repo.commit()
    with up(data := tmp_path_factory.mktemp("up") / "data", f"--repo={repo.path}", "--device=host") as server:
        server.token = (data / "admin-token").read_text()
        yield server


@pytest.fixture
def booted(host):
    with host.booted():
        yield


@pytest.fixture
def play(host, server, tmp_path):
    source = tmp_path / "source"  # A copy, so that a test can release a new version.
    shutil.copytree(ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "dist", "__pycache__"))

    def playbook(groups, *options):
        inventory = f"[agents]\npi5 {host.address} montfleet_agent_labels=arm,test\n{groups}"
        return host.play(
            source, inventory, "fleet.yml", *options, MONTFLEET_URL=server.url, MONTFLEET_TOKEN=server.token
        )

    playbook.source = source
    return playbook


def judged_in_sandbox(server):
    [device] = eventually(lambda: server.items("/devices", agent="pi5"), pause=1)
    report = server.judge("main", devices=["arm"])
    return device["sandboxed"] and report["state"] == "done" and report["results"][0]["device"] == "pi5/host"


@pytest.mark.usefixtures("booted")
def test_one_command_adds_a_device_a_second_changes_nothing_and_an_upgrade_drains(play, host, server):
    printed, _ = play(QUIET_PI)
    assert judged_in_sandbox(server)
    assert not re.search(r"mf_[\w-]{40}", printed + host("journalctl --no-pager --all"))

    assert play(QUIET_PI)[1] == 0

    with (play.source / "core/montfleet_core/__init__.py").open("a") as module:
        module.write("# A new version.\n")
    printed, _ = play(QUIET_PI, "-e", "montfleet_quiet_enabled=false")
    assert printed.index("Set the devices to draining") < printed.index("Start the new version")
    assert "A new version" in host("cat /opt/montfleet/venv/lib/python3*/site-packages/montfleet_core/__init__.py")
    assert "quiet" not in host("find /etc/systemd /usr/local/sbin /run -maxdepth 3 -name 'montfleet*'")
    assert judged_in_sandbox(server)
    assert len(server.items("/devices", agent="pi5")) == 1


def test_browsers_and_a_phone_work_under_the_hardened_unit(play, host, server):
    if reason := what_is_missing():
        missing(reason)
    groups = f"[browser_hosts]\npi5\n[android_hosts]\npi5 montfleet_android_serials={SERIAL}@big\n"
    # A container has no USB, so its adb talks to the server that the stand-in phone is attached to.
    socket = "[Service]\nEnvironment=ADB_SERVER_SOCKET=localfilesystem:/mnt/adb\n"
    host.write("etc/systemd/system/montfleet-agent.service.d/phone.conf", socket)
    with stand_in_phone() as phone, host.booted(f"--bind={phone.folder}/run:/mnt"):
        (phone.folder / "run/adb").chmod(0o666)
        phone.plug_in()
        play(groups)
        eventually(lambda: server.items("/devices", agent="pi5"), pause=1)
        report = server.judge("main", devices=["arm"], fields=["bn254-fr"], ops=["mul"], workloads=["chain"])
        names = "host", "chromium", "firefox", "webkit", f"android:{SERIAL}@big"
        verdicts = {row["device"]: row["verdict"] for row in report["results"]}
        assert verdicts == {f"pi5/{name}": "added" for name in names}, host("journalctl -u montfleet-agent")
        assert play(groups)[1] == 0
