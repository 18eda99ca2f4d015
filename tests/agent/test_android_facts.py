"""A phone's answers, in the formats that Android documents."""

import pytest

from montfleet_agent.devices.android.adb import parse_devices, why_not_ready
from montfleet_agent.devices.android.facts import CPUS, Identity, Vitals
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.registry import canonical_name
from montfleet_core.errors import UserError
from montfleet_core.targets import Target
from montfleet_server.fleet.models import Agent, Device

PROPERTIES = """[ro.build.id]: [UQ1A.240205.002]
[ro.build.version.release]: [14]
[ro.build.version.sdk]: [34]
[ro.product.cpu.abi]: [arm64-v8a]
[ro.product.cpu.abilist]: [arm64-v8a,armeabi-v7a,armeabi]
[ro.product.manufacturer]: [Google]
[ro.product.model]: [Pixel 7]
"""
BATTERY = """Current Battery Service state:
  AC powered: false
  USB powered: true
  Max charging voltage: 5000000
  status: 2
  present: true
  level: 85
  scale: 100
  voltage: 4213
  temperature: 285
  technology: Li-ion
"""
THERMAL = """IsStatusOverride: false
Thermal Status: 2
Cached temperatures:
\tTemperature{mValue=91.0, mType=0, mName=BIG, mStatus=0}
HAL Ready: true
Current temperatures from HAL:
\tTemperature{mValue=61.5, mType=0, mName=BIG, mStatus=0}
\tTemperature{mValue=48.0, mType=0, mName=LITTLE, mStatus=0}
\tTemperature{mValue=70.0, mType=1, mName=G3D, mStatus=0}
\tTemperature{mValue=NaN, mType=0, mName=MID, mStatus=0}
Current cooling devices from HAL:
\tCoolingDevice{mValue=0, mType=2, mName=thermal-cpufreq-0}
"""


def cores(*kinds):
    cpuinfo = (
        f"processor\t: {core}\nBogoMIPS\t: 49.15\nFeatures\t: fp asimd aes\nCPU part\t: {part}\n\n"
        for core, (part, _) in enumerate(kinds)
    )
    clocks = (f"{CPUS}/cpu{core}/cpufreq/cpuinfo_max_freq:{khz}\n" for core, (_, khz) in enumerate(kinds) if khz)
    return "".join((*cpuinfo, *clocks))


def test_each_kind_of_core_is_a_cluster():
    text = cores(*4 * [("0xd05", 1803000)], *2 * [("0xd41", 2348000)], *2 * [("0xd44", 2850000)])
    phone = Identity.parse(PROPERTIES + text)
    assert (phone.model, phone.system) == ("Google Pixel 7", "Android 14 UQ1A.240205.002")
    assert (phone.target, phone.features, phone.is_emulator) == (Target.AARCH64, {"neon"}, False)
    assert [(each.name, each.mask) for each in phone.clusters] == [("big", "c0"), ("mid", "30"), ("little", "f")]
    assert phone.clusters[0].description == "cores 6,7, part 0xd44, up to 2850 MHz"


def test_capacity_outranks_the_clock():
    capacities = f"{CPUS}/cpu0/cpu_capacity:400\n{CPUS}/cpu1/cpu_capacity:1024\n"
    phone = Identity.parse(PROPERTIES + cores(("0xd05", 2000000), ("0xd0b", 1900000)) + capacities)
    assert [(each.name, each.cores) for each in phone.clusters] == [("big", (1,)), ("little", (0,))]


def test_cores_that_are_alike_need_no_name():
    [cluster] = Identity.parse(PROPERTIES + cores(*4 * [("0xd03", None)])).clusters
    assert (cluster.name, cluster.mask) == (None, "f")


@pytest.mark.parametrize(("old", "new", "why"), [("[34]", "[28]", "Android 10"), ("[arm64-v8a]", "[x86]", "ABI, x86")])
def test_a_phone_that_cannot_be_used_says_why(old, new, why):
    with pytest.raises(DeviceUnavailable, match=why):
        Identity.parse(PROPERTIES.replace(old, new) + cores(("0xd03", None)))


def test_vitals_come_from_the_current_readings():
    vitals = Vitals.parse(f"{BATTERY}{THERMAL}{CPUS}/cpu6/cpufreq/scaling_governor:sched_pixel\n")
    now = vitals.conditions
    assert (now.battery_percent, vitals.battery_c, now.temperature_c) == (85, 28.5, 61.5)
    assert (now.governor, now.throttling) == ("sched_pixel", ["thermal status moderate"])


def test_sensors_may_be_missing():
    assert Vitals.parse(BATTERY).conditions.temperature_c == 28.5
    assert Vitals.parse(BATTERY.replace("present: true", "present: false")) == Vitals.parse("")


def test_a_phone_that_is_not_ready_comes_with_advice():
    states = parse_devices(
        "* daemon started successfully\nList of devices attached\nA1\tdevice\nB2\tunauthorized\n"
        "C3\tno permissions (user in plugdev group; are your udev rules wrong?)\nD4\trecovery\n\n"
    )
    assert why_not_ready("A1", states) is None
    for serial, advice in {"B2": "accept the prompt", "C3": "udev", "D4": "recovery", "E5": "not attached"}.items():
        assert advice in why_not_ready(serial, states)


def test_a_serial_keeps_its_case_and_cannot_be_an_option():
    assert canonical_name("Android:R58m1@BIG") == "android:R58m1@big"
    for name in "android:-d", "android:", "android:a b":
        with pytest.raises(UserError, match="adb devices"):
            canonical_name(name)


def test_a_submission_can_ask_for_every_phone_one_phone_or_its_cores():
    big = Device(name="lab/android:A1@big", local_name="android:A1@big", agent=Agent(name="lab", labels=[]))
    assert all(map(big.answers_to, ["android", "android:a1", "android:A1@big", "lab/android:A1"]))
    assert not any(map(big.answers_to, ["android:A", "android:A1@little"]))
