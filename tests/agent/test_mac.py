"""Macs, as far as they can be tested without one: the executor is cross-built, and never run."""

import os
import platform
import re
import struct
import sys

import pytest

from benchmarks.rig.repository import FIXTURES, ONE_FIELD
from montfleet_agent.build.builder import Builder
from montfleet_agent.build.headers import ZIG_HOME
from montfleet_agent.build.toolchain import Toolchain
from montfleet_agent.devices import cpu
from montfleet_agent.devices.host.machine import open_host
from montfleet_agent.engine.bench import bench
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.sandbox import detect_sandbox
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target

MACH_O_64, EXECUTABLE, POSITION_INDEPENDENT = 0xFEEDFACF, 2, 0x200000
CPU_TYPES = {Target.X86_64: 0x01000007, Target.AARCH64: 0x0100000C}
SYMBOLS, LIBRARY, SIGNATURE, MAIN = 0x2, 0xC, 0x1D, 0x80000028

INTEL_SYSCTL = """machdep.cpu.brand_string: Intel(R) Core(TM) i7-9750H CPU @ 2.60GHz
machdep.cpu.features: FPU SSE SSE2 SSE3 SSSE3 FMA SSE4.1 SSE4.2 AVX1.0
machdep.cpu.leaf7_features: RDWRFSGS BMI1 AVX2 BMI2 ADX
hw.optional.avx512f: 0
"""
APPLE_SYSCTL = "machdep.cpu.brand_string: Apple M2\nhw.optional.neon: 1\nsysctl.proc_translated: 0\n"


def load_commands(program):
    offset = 32
    for _ in range(struct.unpack_from("<I", program, 16)[0]):
        kind, size = struct.unpack_from("<II", program, offset)
        yield kind, program[offset + 8 : offset + size]
        offset += size


def imports(program):
    table, count, names, _ = struct.unpack("<4I", dict(load_commands(program))[SYMBOLS])
    symbols = struct.iter_unpack("<IB11x", program[table : table + 16 * count])
    return {program[names + name :].partition(b"\0")[0].decode() for name, kind in symbols if kind == 1}


@pytest.mark.parametrize("target", CPU_TYPES)
def test_the_executor_is_a_mach_o_program_that_needs_only_libsystem(builder, target):
    program = builder.mac_executor(target)
    magic, cpu_type, _, kind, _, _, flags = struct.unpack_from("<7I", program)
    commands = list(load_commands(program))

    assert (magic, cpu_type, kind) == (MACH_O_64, CPU_TYPES[target], EXECUTABLE)
    assert flags & POSITION_INDEPENDENT
    assert [body[16:].rstrip(b"\0") for kind, body in commands if kind == LIBRARY] == [b"/usr/lib/libSystem.B.dylib"]
    assert MAIN in dict(commands)
    assert SIGNATURE in dict(commands) or target is Target.X86_64  # Apple silicon runs nothing unsigned.
    offered = set(re.findall(r"\w+", (ZIG_HOME / "lib/libc/darwin/libSystem.tbd").read_text()))
    assert {"_mmap", "_mprotect", "_sys_icache_invalidate", "_clock_gettime_nsec_np"} <= imports(program) <= offered


@pytest.mark.parametrize(
    ("machine", "sysctl", "model", "features"),
    [
        ("arm64", APPLE_SYSCTL, "Apple M2", "neon"),
        ("x86_64", INTEL_SYSCTL, "Intel(R) Core(TM) i7-9750H CPU @ 2.60GHz", "sse2 ssse3 sse4.1 fma avx2 bmi2 adx"),
        ("x86_64", APPLE_SYSCTL.replace("translated: 0", "translated: 1"), "Apple M2 (under Rosetta)", ""),
    ],
    ids=["Apple silicon", "Intel", "Rosetta"],
)
def test_a_macs_cpu_is_read_from_sysctl(monkeypatch, machine, sysctl, model, features):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(cpu, "_cpuinfo", lambda: cpu.parse_cpuinfo(sysctl))
    assert (cpu.cpu_model(), cpu.cpu_features(cpu.host_target())) == (model, set(features.split()))


@pytest.mark.skipif(sys.platform != "linux", reason="On a Mac, every other test does this for real")
def test_the_agent_ranks_a_kernel_without_anything_that_only_linux_has(builder, monkeypatch):
    """Linux's executor stands in for the one that cannot run here."""
    cpu.cpu_model()  # Remembers this machine's CPU, which has no sysctl to ask.
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(Builder, "mac_executor", Builder.executor)
    for name in "sched_getaffinity", "sched_setaffinity":
        monkeypatch.delattr(os, name)
    mac = builder.with_toolchain(Toolchain(detect_sandbox.__wrapped__()))
    files = {"k/kernel.c": (FIXTURES / "sound/kernel.c").read_bytes(), "k/kernel.toml": ONE_FIELD.encode()}

    with open_host(mac) as host:
        selection = Selection(ops=["mul"], workloads=["chain"])
        [[row]] = bench(Workbench(host, mac), Suite.from_bundle(Bundle(files), "tests"), selection)

    assert not host.info.sandboxed
    assert host.info.environment["os"].startswith("Darwin")
    assert row.ns_per_op > 0
