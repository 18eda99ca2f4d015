"""These tests need root, the package registries, docker.io, caddy, debootstrap and systemd-container.

They also need Compose v2 as `docker-compose`, and the stand-in phone: see benchmarks/rig/android.py.
"""

import os
import shutil

import pytest

from tests.conftest import missing
from tests.deploy.engine import build_stand_ins, running_engine
from tests.deploy.host import Host
from tests.deploy.shell import CACHE, run


@pytest.fixture(scope="session")
def debian():
    """A minimal Debian 12, which stands in for base images and hosts. It trusts what this machine does."""
    if os.geteuid() or not shutil.which("debootstrap"):
        missing("this needs root and debootstrap")
    root = CACHE / "debian"
    if not root.exists():
        shutil.rmtree(draft := CACHE / "draft", ignore_errors=True)
        draft.mkdir(parents=True)
        run("debootstrap", "--variant=minbase", "bookworm", draft)
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", draft / "etc/trusted.crt")
        (draft / "etc/pip.conf").write_text("[global]\ncert = /etc/trusted.crt\n")
        (draft / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
        shutil.rmtree(draft / "var/cache/apt/archives")
        draft.rename(root)
    return root


@pytest.fixture(scope="module")
def engine(debian, tmp_path_factory):
    if not all(map(shutil.which, ("dockerd", "docker-compose", "caddy"))):
        missing("this needs dockerd, caddy, and Compose v2 as docker-compose")
    with running_engine(folder := tmp_path_factory.mktemp("engine")):
        build_stand_ins(debian, folder)
        yield


@pytest.fixture
def host(debian, tmp_path_factory):
    """It is yet to be booted."""
    if not shutil.which("systemd-nspawn"):
        missing("this needs systemd-nspawn")
    host = Host(debian, tmp_path_factory.mktemp("host"))
    yield host
    shutil.rmtree(host.root)
