"""The whole way to a phone, through a real adbd."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.rig.android import SERIAL, deny_vsock, stand_in_phone, what_is_missing
from benchmarks.rig.running import eventually
from montfleet_agent.devices import device as any_device
from montfleet_agent.devices.android import phone as android
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.presence import DeviceAway
from montfleet_agent.devices.registry import open_device
from montfleet_agent.harness.protocol import Crash
from montfleet_agent.service.inventory import DeviceTracker
from montfleet_core.targets import Target
from tests.conftest import missing
from tests.support.plans import Chain, recipes_in

NAME = f"android:{SERIAL}"


@pytest.fixture(scope="module")
def rig():
    if reason := what_is_missing():
        missing(reason)
    with stand_in_phone() as phone:
        yield phone


@pytest.fixture
def phone(rig, monkeypatch):
    for name, value in rig.variables.items():
        monkeypatch.setenv(name, value)
    rig.set_abi("x86_64")
    rig.set_vitals()
    rig.plug_in()
    return rig


@pytest.fixture
def recipes(tmp_path):
    return recipes_in(tmp_path)


def executors(phone):
    """The cores that each running executor may use."""
    script = "for p in $(pidof executor); do grep Cpus_allowed_list /proc/$p/status; done; true"
    return [line.split()[1] for line in phone.adb("shell", script).splitlines()]


def test_the_rigs_filter_denies_vsock(tmp_path):
    if reason := what_is_missing():
        missing(reason)
    (tmp_path / "filter").write_bytes(deny_vsock())
    sandbox = "bwrap", "--unshare-all", "--ro-bind", "/", "/", "--seccomp", "0"
    script = "import socket; socket.socket(); print('inet'); socket.socket(socket.AF_VSOCK)"
    with (tmp_path / "filter").open("rb") as rules:
        ran = subprocess.run([*sandbox, sys.executable, "-c", script], stdin=rules, capture_output=True, text=True)
    assert (ran.stdout, "Operation not permitted" in ran.stderr) == ("inet\n", True)


def test_the_rig_keeps_adbd_confined(phone):
    status = phone.adb("shell", "cat /proc/$(pidof adbd)/status /proc/net/dev")
    assert "Seccomp:\t2" in status
    assert "Uid:\t0\t" not in status
    assert "eth" not in status.partition("Inter-|")[2]


@pytest.mark.parametrize(("abi", "target"), [("x86_64", Target.X86_64), ("arm64-v8a", Target.AARCH64)])
def test_a_phone_answers_and_keeps_nothing(abi, target, phone, builder, recipes):
    phone.set_abi(abi)
    device = open_device("android", builder)
    assert (device.info.name, device.info.target, device.info.sandboxed) == (f"{NAME}@big", target, False)
    assert device.info.is_timed == (abi == "x86_64")

    chain = Chain(builder, device, recipes["sound"])
    chain.check(device.run(chain.plan))
    with pytest.raises(Crash, match="crashes"):
        device.run(Chain(builder, device, recipes["crash"]).plan)

    now = device.conditions()
    assert (now.battery_percent, now.temperature_c, now.governor, now.frequency_mhz) == (80, 28, "schedutil", 2800)
    assert list(phone.storage.iterdir()) == []


@pytest.mark.parametrize("wall_share", [60, 0.5], ids=["cpu-limit", "wall-limit"])
def test_a_hang_is_stopped_on_the_phone(wall_share, phone, builder, recipes, monkeypatch):
    device = open_device(NAME, builder)
    monkeypatch.setattr(device, "check_health", lambda _: None)  # It would be held to these limits too.
    monkeypatch.setattr(android, "WALL_SECONDS_PER_CPU_SECOND", wall_share)
    with pytest.raises(Crash, match="hangs"):
        device.run(Chain(builder, device, recipes["hang"], seconds=0.1).plan)
    eventually(lambda: not executors(phone) and not any(phone.storage.iterdir()))


def test_cores_that_are_parked_for_a_moment_blame_no_kernel(phone, builder, recipes):
    device = open_device(NAME, builder)
    chain = Chain(builder, device, recipes["sound"])
    phone.park_cores_once()
    with pytest.raises(DeviceUnavailable, match="could not start the executor on its cores: taskset: "):
        device.run(chain.plan)
    chain.check(device.run(chain.plan))


def test_pulling_the_cable_blames_no_kernel_and_leaves_nothing(phone, builder, recipes):
    device = open_device(f"{NAME}@little", builder)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(device.run, Chain(builder, device, recipes["hang"], seconds=3600).plan)
        cores = eventually(lambda: executors(phone))
        phone.unplug()
        assert isinstance(running.exception(), DeviceAway)
    assert cores == [str(phone.little)]
    phone.plug_in()
    eventually(lambda: not executors(phone) and not any(phone.storage.iterdir()))


def test_only_the_phone_that_was_named_is_offered_as_it_comes_and_goes(phone, builder):
    assert DeviceTracker(builder, ["android:ANOTHER"]).present() == {}
    phone.unplug()
    with pytest.raises(DeviceUnavailable, match="not attached"):
        open_device(NAME, builder)

    told = []
    tracker = DeviceTracker(
        builder, [NAME], tell_server=lambda inventory: told.append([d.name for d in inventory.devices])
    )
    tracker.publish()
    with tracker.watching():
        phone.plug_in()
        eventually(lambda: len(told) == 2)
        phone.unplug()
        eventually(lambda: len(told) == 3)
    assert told == [[], [f"{NAME}@big", f"{NAME}@little"], []]


@pytest.mark.parametrize(
    ("bad", "still_bad", "why"),
    [
        ({"battery_percent": 19}, {"battery_percent": 25}, "battery is at 19%"),
        ({"battery_c": 41}, {"battery_c": 40}, "41 °C"),
        ({"thermal_status": 3}, {"thermal_status": 1}, "severe"),
    ],
)
def test_a_flat_or_hot_phone_is_withdrawn_until_it_recovers(bad, still_bad, why, phone, builder, monkeypatch):
    monkeypatch.setattr(android, "RECHECK_SECONDS", 0)
    monkeypatch.setattr(any_device, "MAX_REST_SECONDS", 0)
    source = android.AttachedPhones(f"{NAME}@big", builder)
    [device] = source.present()
    device.wait_until_fit(print)

    phone.set_vitals(**bad)
    with pytest.raises(DeviceAway, match=why):
        device.wait_until_fit(print)
    phone.set_vitals(**still_bad)
    assert source.present() == []
    phone.set_vitals()
    assert [each.info for each in source.present()] == [device.info]
