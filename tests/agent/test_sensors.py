"""Sensors, on files in the formats of Linux's sysfs ABI and of the Raspberry Pi's vcgencmd."""

import os
import platform
import subprocess
import sys
from types import SimpleNamespace

import pytest

from benchmarks.rig.repository import FIXTURES, ONE_FIELD
from montfleet_agent.devices import cpu
from montfleet_agent.devices import device as device_module
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.host.cores import Cores, parse_cpu_list
from montfleet_agent.devices.host.cycles import CycleCounter
from montfleet_agent.devices.host.machine import open_host
from montfleet_agent.devices.local import LocalDevice
from montfleet_agent.devices.sensors import Sensors
from montfleet_agent.engine.local import compare
from montfleet_agent.engine.pacing import MAX_ATTEMPTS, OVERRIDE, measure_when_fit
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.protocol.devices import Conditions
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.locating import Sides
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These are Linux's sensors")

CPUS, ZONE = "devices/system/cpu", "class/thermal/thermal_zone0"
TASK_CLOCK = (1, 1)  # A software event that every machine has. It counts nanoseconds.
PI_4 = {
    "firmware/devicetree/base/model": "Raspberry Pi 4 Model B Rev 1.4\0",
    f"{ZONE}/type": "cpu-thermal",
    f"{ZONE}/temp": 48686,
    "class/hwmon/hwmon1/name": "rpi_volt",
    "class/hwmon/hwmon1/in0_lcrit_alarm": 0,
}
for number in os.sched_getaffinity(0) | {0} if sys.platform == "linux" else ():
    PI_4 |= {f"{CPUS}/cpu{number}/cpufreq/scaling_governor": "ondemand"}
    PI_4 |= {f"{CPUS}/cpu{number}/cpufreq/scaling_cur_freq": 1800000}
PI_CPUINFO = """processor\t: 0
BogoMIPS\t: 108.00
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU part\t: 0xd08

Revision\t: c03114
Model\t\t: Raspberry Pi 4 Model B Rev 1.4
"""


def write(root, files):
    for name, value in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")
    return root


class Pi(LocalDevice):
    """Real sensors, over files that the test sets."""

    info = SimpleNamespace(name="pi")
    run = None

    def __init__(self, root):
        self.root, self.sensors = root, Sensors(write(root, PI_4))
        write(root, {"vcgencmd": f'#!/bin/sh\n[ "$1" = get_throttled ] && /bin/cat {root}/answer'})
        (root / "vcgencmd").chmod(0o700)
        self.flag("0x0")

    def flag(self, flags):
        write(self.root, {"answer": f"throttled={flags}"})

    def heat(self, celsius):
        write(self.root, {f"{ZONE}/temp": celsius * 1000})


@pytest.fixture
def pi(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv(OVERRIDE, raising=False)
    monkeypatch.setattr(device_module, "REST_POLL_SECONDS", 0)
    return Pi(tmp_path)


@pytest.mark.parametrize(
    ("flags", "throttling"),
    [
        ("0x0", []),
        ("0x50000", []),  # Some time since it started.
        ("0x50005", ["under-voltage", "throttled"]),
        ("0x20002", ["frequency capped"]),
        ("0xe0008", ["soft temperature limit"]),
    ],
)
def test_a_pi_is_read(pi, flags, throttling):
    pi.flag(flags)
    expected = Conditions(governor="ondemand", frequency_mhz=1800, temperature_c=48.686, throttling=throttling)
    assert pi.conditions() == expected


def test_a_user_who_may_not_ask_the_firmware_still_sees_under_voltage(pi):
    write(pi.root, {"answer": "Can't open device file: /dev/vcio", "class/hwmon/hwmon1/in0_lcrit_alarm": 1})
    assert pi.conditions().throttling == ["under-voltage"]


def test_missing_and_garbled_sensors_read_as_nothing(tmp_path):
    files = {f"{ZONE}/type": "cpu-thermal", f"{CPUS}/cpu0/cpufreq/scaling_cur_freq": "<unknown>"}
    assert Sensors(write(tmp_path, files)).read([0, 1]) == Conditions()


def test_an_x86_box_is_read_and_its_throttle_events_are_counted(tmp_path):
    count = f"{CPUS}/cpu1/thermal_throttle/package_throttle_count"
    files = {f"{ZONE}/type": "x86_pkg_temp", f"{ZONE}/temp": 61000, count: 12}
    files |= {f"{ZONE}/trip_point_0_type": "passive", f"{ZONE}/trip_point_0_temp": -274000}
    files |= {"class/hwmon/hwmon0/name": "nvme", "class/hwmon/hwmon0/temp1_input": 70850}
    files |= {"class/hwmon/hwmon1/name": "coretemp", "class/hwmon/hwmon1/temp1_input": 62000}
    sensors = Sensors(write(tmp_path, files))
    before = sensors.throttling()

    assert (sensors.temperature_c(), sensors.too_hot_c()) == (62, 95)
    assert sensors.throttling().since(before) == []
    write(tmp_path, {count: 13})
    assert sensors.throttling().since(before) == ["thermal limit"]


def test_another_board_names_its_own_limit_and_a_fan_is_no_throttle(tmp_path):
    files = {f"{ZONE}/type": "soc-thermal"}
    for number, (kind, trip) in enumerate([("passive", 75000), ("passive", 85000), ("critical", 115000)]):
        files |= {f"{ZONE}/trip_point_{number}_type": kind, f"{ZONE}/trip_point_{number}_temp": trip}
    files |= {"class/thermal/cooling_device0/type": "pwm-fan", "class/thermal/cooling_device0/cur_state": 3}
    files |= {"class/thermal/cooling_device1/type": "cpufreq-cpu0", "class/thermal/cooling_device1/cur_state": 0}
    sensors = Sensors(write(tmp_path, files))

    assert (sensors.too_hot_c(), sensors.throttling().now) == (80, [])
    write(tmp_path, {"class/thermal/cooling_device1/cur_state": 2})
    assert sensors.throttling().now == ["thermal limit"]


def test_a_hot_device_rests_until_it_is_cool(pi):
    said = []

    def cool(text):
        said.append(text)
        pi.heat(82 - 4 * len(said))

    pi.heat(82)
    _, conditions = measure_when_fit(pi, cool, lambda: None)

    assert said == [f"resting, since it is at {celsius} °C, and must cool to under 75 °C" for celsius in (82, 78)]
    assert conditions.temperature_c == 74


def test_a_rest_can_be_interrupted_and_has_an_end(pi, monkeypatch):
    def cancel(_):
        raise InterruptedError

    pi.flag("0x50005")
    with pytest.raises(InterruptedError):
        pi.wait_until_fit(cancel)
    monkeypatch.setattr(device_module, "MAX_REST_SECONDS", 0)
    with pytest.raises(DeviceUnavailable, match=r"pi has rested .* \(under-voltage, throttled\)"):
        pi.wait_until_fit(cancel)


def test_a_run_is_repeated_even_if_its_throttling_has_passed(pi):
    runs, said = iter(["throttled", "clean"]), []

    def measure():
        pi.flag("0x20000")
        return next(runs)

    assert measure_when_fit(pi, said.append, measure)[0] == "clean"
    assert said == ["discarding a run that was throttled (frequency capped)"]


def test_a_device_that_always_throttles_gives_no_time_unless_its_owner_insists(pi, monkeypatch):
    runs = []

    def measure():
        pi.flag("0x60006")
        runs.append(None)

    with pytest.raises(DeviceUnavailable, match=f"in {MAX_ATTEMPTS} runs in a row.*{OVERRIDE}"):
        measure_when_fit(pi, lambda _: pi.flag("0x60000"), measure)
    assert len(runs) == MAX_ATTEMPTS

    monkeypatch.setenv(OVERRIDE, "1")
    assert measure_when_fit(pi, print, measure)[1].throttling == ["frequency capped", "throttled"]


def test_timed_findings_carry_the_conditions_and_cycles_of_their_run(pi, builder):
    def suite(fixture, name="k"):
        source = (FIXTURES / fixture / "kernel.c").read_bytes()
        files = {f"{name}/kernel.c": source, f"{name}/kernel.toml": ONE_FIELD.encode()}
        return Suite.from_bundle(Bundle(files), "tests")

    def conditions(base):
        selection = Selection(ops=["mul"], workloads=["chain"])
        head = suite("slower-by-5-percent")  # It loses the base's proof too, and so is answered twice.
        report = compare([Workbench(host, builder)], Sides(base, head, head), selection, threshold=0.5)
        [row] = [row for row in report.results if row.kernel == "k"]
        return row.conditions

    host = open_host(builder)
    host.sensors, host.counter = pi.sensors, CycleCounter(host.info.target, TASK_CLOCK)
    for base in suite("sound"), suite("sound", "other"):  # A pair, and a ranking.
        seen = conditions(base)
        assert (seen.governor, seen.frequency_mhz, seen.temperature_c) == ("ondemand", 1800, 48.686)
        assert seen.cycles_per_ns == (pytest.approx(1, rel=0.02) if may_count() else None)
    assert conditions(suite("slower-by-5-percent")) is None


def may_count():
    counter = CycleCounter(cpu.host_target(), TASK_CLOCK)
    with counter.counting():
        subprocess.run(["true"], check=True)
    return counter.cycles_per_ns is not None


def test_a_missing_counter_gives_no_cycles():
    counter = CycleCounter(cpu.host_target(), (0, 999))
    with counter.counting():
        subprocess.run(["true"], check=True)
    assert counter.cycles_per_ns is None


@pytest.mark.parametrize(
    ("machine", "bits", "target"),
    [
        ("aarch64", 64, Target.AARCH64),
        ("aarch64", 32, Target.ARMV7),
        ("armv7l", 32, Target.ARMV7),
        ("armv6l", 32, None),
        ("x86_64", 32, None),
    ],
)
def test_the_userland_decides_the_target(monkeypatch, machine, bits, target):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(cpu, "POINTER_BITS", bits)
    assert cpu.host_target() is target


def test_a_32_bit_pi_has_neon_though_its_kernel_calls_it_asimd(monkeypatch):
    monkeypatch.setattr(cpu, "_cpuinfo", lambda: cpu.parse_cpuinfo(PI_CPUINFO))
    assert (cpu.cpu_model(), cpu.cpu_features(Target.ARMV7)) == ("Raspberry Pi 4 Model B Rev 1.4", {"neon"})


BIG_LITTLE = {f"{CPUS}/cpu{core}/cpu_capacity": capacity for core, capacity in enumerate([414, 414, 1005, 1024])}


@pytest.mark.parametrize(
    ("allowed", "files", "isolated", "shared"),
    [
        ("0-3", {}, "", "0-3"),
        ("0-2", {f"{CPUS}/isolated": "3"}, "3", "0-2"),
        ("0,2", {f"{CPUS}/isolated": "3"}, "", "0,2"),  # Started under taskset.
        ("3", {f"{CPUS}/isolated": "2-3"}, "3", "3"),
        ("0-3", BIG_LITTLE, "", "2-3"),
        ("1-3", BIG_LITTLE | {f"{CPUS}/isolated": "0"}, "", "2-3"),
        ("0-3", {"devices/cpu_core/cpus": "0-1"}, "", "0-1"),
    ],
)
def test_timed_plans_get_big_cores_and_isolated_ones_first(tmp_path, allowed, files, isolated, shared):
    cores = Cores(parse_cpu_list(allowed), write(tmp_path, {f"{CPUS}/online": "0-3"} | files))
    assert (cores.isolated, cores.shared) == (parse_cpu_list(isolated), parse_cpu_list(shared))


def test_two_agents_never_share_an_isolated_core(tmp_path):
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("It takes two cores")
    core = max(allowed)
    write(tmp_path, {f"{CPUS}/isolated": core, f"{CPUS}/cpu{core}/online": 1})

    for _ in range(2):
        with Cores(allowed, tmp_path).claim() as first, Cores(allowed, tmp_path).claim() as second:
            assert (first, second) == ({core}, allowed - {core})
    assert os.sched_getaffinity(0) == allowed
