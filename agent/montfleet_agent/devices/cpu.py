"""What this machine's CPU is, and what it can do."""

import platform
import struct
import subprocess
from functools import cache
from pathlib import Path

from montfleet_core.targets import FEATURES, Target

# By the kernel's name for the machine and the width of the userland, which on a Pi is often the narrower.
_TARGETS = {
    ("x86_64", 64): Target.X86_64,
    ("aarch64", 64): Target.AARCH64,
    ("arm64", 64): Target.AARCH64,
    ("aarch64", 32): Target.ARMV7,
    ("armv8l", 32): Target.ARMV7,
    ("armv7l", 32): Target.ARMV7,
}
POINTER_BITS = 8 * struct.calcsize("P")
_LINUX_SPELLING = {"sse4_1": "sse4.1", "avx512_vbmi2": "avx512vbmi2", "asimd": "neon"}


def parse_cpuinfo(text: str) -> dict[str, str]:
    """The first value of each key, in /proc/cpuinfo or in what a Mac's sysctl prints."""
    pairs = (line.partition(":") for line in reversed(text.splitlines()))
    return {key.strip(): value.strip() for key, _, value in pairs}


@cache
def _cpuinfo() -> dict[str, str]:
    if platform.system() == "Darwin":
        # It fails for a name that this Mac lacks, and still prints the others.
        names = "machdep.cpu", "hw.optional", "sysctl.proc_translated"
        return parse_cpuinfo(subprocess.run(["/usr/sbin/sysctl", *names], capture_output=True, text=True).stdout)
    path = Path("/proc/cpuinfo")
    return parse_cpuinfo(path.read_text()) if path.exists() else {}


def host_target() -> Target | None:
    return _TARGETS.get((platform.machine(), POINTER_BITS)) if platform.system() in ("Linux", "Darwin") else None


def cpu_model() -> str:
    info = _cpuinfo()
    if brand := info.get("machdep.cpu.brand_string"):
        return f"{brand} (under Rosetta)" if info.get("sysctl.proc_translated") == "1" else brand
    name = info.get("Model") or info.get("model name") or platform.machine()
    if "cpu family" in info:
        return f"{name} (family {info['cpu family']}, model {info['model']})"
    if "CPU part" in info and "Model" not in info:
        return f"{name} (implementer {info['CPU implementer']}, part {info['CPU part']})"
    return name


def cpu_features(target: Target) -> set[str]:
    info = _cpuinfo()
    listed = (info.get(key, "") for key in ("flags", "Features", "machdep.cpu.features", "machdep.cpu.leaf7_features"))
    flags = " ".join(listed).lower().split()
    flags += (key.removeprefix("hw.optional.") for key in info if key.startswith("hw.optional.") and info[key] == "1")
    return {_LINUX_SPELLING.get(flag, flag) for flag in flags} & set(FEATURES[target])
