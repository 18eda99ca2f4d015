"""What about this machine makes it noisy or unsafe, and how to put that right."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from montfleet_agent.devices.host.cores import parse_cpu_list
from montfleet_agent.devices.sensors import SYSFS, Sensors, read_text

BUSY_SHARE = 0.25  # Of the cores.
FEWEST_CORES_TO_SPARE_ONE = 4


@dataclass(frozen=True)
class Advice:
    finding: str
    remedy: str


def advice_for(cores: set[int], load: float, sysfs: Path = SYSFS) -> Iterator[Advice]:
    """The weightiest first."""
    sensors, cpus = Sensors(sysfs), sysfs / "devices/system/cpu"
    if causes := sensors.throttling().now:
        yield Advice(f"The CPU is throttled ({', '.join(causes)})", "Improve its cooling or its power supply")
    if (celsius := sensors.temperature_c()) and celsius >= sensors.too_hot_c():
        yield Advice(f"The CPU is at {celsius:.0f} °C, so timing would wait", "Fit a heat sink or a fan")
    if load > max(BUSY_SHARE * len(cores), 0.75):
        yield Advice(f"The load is {load:.1f} on {len(cores)} cores", "Stop other work, or move it to another machine")
    if any(read_text(path) == "Discharging" for path in sysfs.glob("class/power_supply/BAT*/status")):
        yield Advice("It runs on its battery", "Plug it in")
    if (governor := sensors.governor(cores)) and governor != "performance":
        yield Advice(f"The governor is {governor}", _write("performance", "cpu*/cpufreq/scaling_governor"))
    for file, steady in ("intel_pstate/no_turbo", "1"), ("cpufreq/boost", "0"):
        if read_text(cpus / file) not in ("", steady):
            yield Advice("Turbo is on, so the clock follows heat and load", _write(steady, file))
    if read_text(cpus / "smt/active") == "1":
        yield Advice("Each core is shared by two threads", _write("off", "smt/control"))
    is_known = (cpus / "isolated").exists()
    if is_known and len(cores) >= FEWEST_CORES_TO_SPARE_ONE and not parse_cpu_list(read_text(cpus / "isolated")):
        yield Advice("No core is set aside", f"Boot with isolcpus={max(cores)}, and the agent will time there")


def _write(value: str, file: str) -> str:
    return f"echo {value} | sudo tee /sys/devices/system/cpu/{file}"


def advice_for_this_machine(*, is_sandboxed: bool) -> Iterator[Advice]:
    if not is_sandboxed:
        yield Advice(
            "Kernels are built and run unsandboxed, so only trusted commits come here",
            "Install bubblewrap, and allow user namespaces",
        )
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))
    yield from advice_for(cores, os.getloadavg()[0])
    if "hypervisor" in read_text(Path("/proc/cpuinfo")).split():
        yield Advice("It is a virtual machine, whose neighbours cannot be seen", "Prefer a machine of your own")
