"""Firefox as Ubuntu installs it. These stand-ins are never run."""

import pytest

from montfleet_agent.devices.browser.engines import Firefox
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.registry import open_device


def install(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(params=["script", "link"])
def snap(request, tmp_path, monkeypatch):
    """It comes first on the PATH."""
    monkeypatch.setattr(Firefox, "programs", ("firefox", "firefox-esr"))
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}/second")
    command = tmp_path / "first/firefox"
    if request.param == "script":
        install(command, 'exec /snap/bin/firefox "$@"')
    else:
        command.symlink_to(install(tmp_path / "first/snap", "exit 1"))


def test_a_snap_is_refused_with_what_to_install(builder, snap):
    with pytest.raises(DeviceUnavailable, match=r"first/firefox starts a snap.*\.deb"):
        open_device("firefox", builder)


@pytest.mark.parametrize("name", ["firefox", "firefox-esr"])
def test_another_firefox_is_found_behind_it(snap, tmp_path, name):
    other = install(tmp_path / "second" / name, 'exec /opt/firefox/firefox "$@"')
    assert Firefox().program == str(other)
