"""The system's gcc and clang, as the devices host-gcc and host-clang."""

import json
import os
import re
import subprocess
import sys

import pytest

from benchmarks.rig.repository import FIXTURES, ONE_FIELD, Repo
from benchmarks.rig.running import montfleet
from montfleet_agent.build.system import find_compiler
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.names import DEVICE_NAMES
from montfleet_agent.devices.registry import open_device

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="They are offered on Linux")


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_a_device_names_its_compiler_and_is_offered_only_on_request(device, family):
    info = device(f"host-{family}").info
    banner = subprocess.check_output([family, "--version"], text=True)

    assert (info.name, info.toolchain, info.sandboxed) == (f"host-{family}", family, device("host").info.sandboxed)
    assert re.match(rf"{family} (\d+\.\d+\.\d+)", info.environment["compiler"])[1] in banner
    assert info.name not in DEVICE_NAMES


def test_each_compiler_makes_its_own_build_and_a_kernel_that_one_rejects_fails_alone(device, tmp_path):
    toolchains = {device(name).info.name: device(name).info.toolchain for name in ("host", "host-gcc", "host-clang")}
    repo = Repo(tmp_path)
    repo.put_fixture("portable", "sound")
    repo.write("kernels/clang-only/kernel.toml", ONE_FIELD)
    source = (FIXTURES / "sound/kernel.c").read_text()
    repo.write("kernels/clang-only/kernel.c", source + "void hint(int x) { __builtin_assume(x); }\n")

    devices = (f"--device={name}" for name in toolchains)
    ran = montfleet("bench", "--json", "--op=mul", "--workload=chain", *devices, cwd=repo.path)

    assert ran.returncode == 1, ran.stderr
    rows = {(row["kernel"], row["device"]): row for row in json.loads(ran.stdout)["results"]}
    failed = rows.pop(("clang-only", "host-gcc"))
    assert (failed["status"], failed["ns_per_op"]) == ("failed", None)
    assert "__builtin_assume" in failed["reason"]
    assert len(rows) == 5
    assert all(row["ns_per_op"] and row["toolchain"] == toolchains[name] for (_, name), row in rows.items())
    assert rows["portable", "host"]["build"] != rows["portable", "host-gcc"]["build"]


def test_a_missing_or_broken_compiler_is_no_kernels_fault(builder, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DeviceUnavailable, match="with gcc on the PATH"):
        open_device("host-gcc", builder)

    (tmp_path / "gcc").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "gcc").chmod(0o755)
    with pytest.raises(DeviceUnavailable, match=r"host-gcc cannot use .*gcc"):
        open_device("host-gcc", builder)


def test_ccache_is_passed_over(device, tmp_path, monkeypatch):
    device("host-gcc")
    real = find_compiler("gcc")
    (tmp_path / "ccache").touch(0o755)
    (tmp_path / "gcc").symlink_to("ccache")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert find_compiler("gcc") == real


def test_every_compiler_has_the_intrinsics_headers(device, tmp_path):
    names = [device(name).info.name for name in ("host", "host-gcc", "host-clang")]
    header = "immintrin.h" if device("host").info.target == "x86_64" else "arm_neon.h"
    repo = Repo(tmp_path)
    repo.put_fixture("vector", "sound")
    repo.write("kernels/vector/kernel.c", f"#include <{header}>\n{(FIXTURES / 'sound/kernel.c').read_text()}")
    ran = montfleet("check", "--json", *(f"--device={name}" for name in names), cwd=repo.path)
    assert [(row["status"], row["log"]) for row in json.loads(ran.stdout)["results"]] == [("ok", "")] * 3
