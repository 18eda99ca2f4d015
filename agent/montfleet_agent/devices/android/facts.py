"""What an Android phone says about itself: the scripts that ask, and the parsing of their answers."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Self

from montfleet_agent.devices.cpu import parse_cpuinfo
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_core.protocol.devices import Conditions
from montfleet_core.targets import FEATURES, Target

OLDEST_API = 29  # Android 10, the first that reports its thermal status.
CPUS = "/sys/devices/system/cpu"
IDENTITY_SCRIPT = f"""getprop; cat /proc/cpuinfo
grep -sH . {CPUS}/cpu[0-9]*/cpu_capacity {CPUS}/cpu[0-9]*/cpufreq/cpuinfo_max_freq"""

_TARGETS = {"arm64-v8a": Target.AARCH64, "armeabi-v7a": Target.ARMV7, "x86_64": Target.X86_64}
_LINUX_SPELLING = {"sse4_1": "sse4.1", "asimd": "neon"}
_THERMAL_STATUSES = ("none", "light", "moderate", "severe", "critical", "emergency", "shutdown")
_CPU_SENSOR = 0


@dataclass(frozen=True)
class Cluster:
    """Cores of one kind."""

    name: str | None  # None if the phone has no other.
    cores: tuple[int, ...]
    description: str

    @property
    def mask(self) -> str:
        """toybox's taskset takes bare hex."""
        return f"{sum(1 << core for core in self.cores):x}"


@dataclass(frozen=True)
class Identity:
    model: str
    system: str
    target: Target
    features: frozenset[str]
    is_emulator: bool
    clusters: tuple[Cluster, ...]  # The fastest first.

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises DeviceUnavailable for a phone that cannot be used."""
        properties = defaultdict(str, re.findall(r"^\[([\w.]+)\]: \[([ -~]{0,91})\]$", text, re.MULTILINE))
        release, api, abi = (properties[f"ro.{key}"] for key in _REQUIRED)
        if not api.isdigit() or int(api) < OLDEST_API:
            raise DeviceUnavailable(f"it needs Android 10 or later, and has {release or 'no Android'}")
        if abi not in _TARGETS:
            raise DeviceUnavailable(f"there is no harness for its ABI, {abi}")
        cpuinfo, target = parse_cpuinfo(text), _TARGETS[abi]
        flags = {_LINUX_SPELLING.get(flag, flag) for flag in cpuinfo.get("Features", cpuinfo.get("flags", "")).split()}
        return cls(
            model=f"{properties['ro.product.manufacturer']} {properties['ro.product.model']}".strip() or "unknown",
            system=f"Android {release} {properties['ro.build.id']}".strip(),
            target=target,
            features=frozenset(flags & set(FEATURES[target])),
            is_emulator="1" in (properties["ro.kernel.qemu"], properties["ro.boot.qemu"]),
            clusters=_clusters(text),
        )


_REQUIRED = "build.version.release", "build.version.sdk", "product.cpu.abi"


def _clusters(text: str) -> tuple[Cluster, ...]:
    def by_core(file: str) -> dict[int, int]:
        return {int(core): int(value) for core, value in re.findall(rf"/cpu(\d+)/{file}:(\d+)$", text, re.MULTILINE)}

    capacity, top_khz = by_core("cpu_capacity"), by_core("cpufreq/cpuinfo_max_freq")
    kinds: defaultdict[tuple[int, int, str], list[int]] = defaultdict(list)
    for block in re.split(r"^(?=processor\s*:)", text, flags=re.MULTILINE)[1:]:
        info = parse_cpuinfo(block)
        core = int(info["processor"])
        kinds[capacity.get(core, 0), top_khz.get(core, 0), info.get("CPU part", "")].append(core)
    if not kinds:
        raise DeviceUnavailable("it does not list its cores")
    middle = ["mid", *(f"mid{number}" for number in range(2, len(kinds)))][: max(len(kinds) - 2, 0)]
    names: list[str | None] = ["big", *middle, "little"] if len(kinds) > 1 else [None]
    clusters = []
    for name, ((_, khz, part), cores) in zip(names, sorted(kinds.items(), reverse=True), strict=True):
        facts = f"cores {','.join(map(str, cores))}", part and f"part {part}", khz and f"up to {khz // 1000} MHz"
        clusters.append(Cluster(name, tuple(cores), ", ".join(fact for fact in facts if fact)))
    return tuple(clusters)


def vitals_script(core: int) -> str:
    return f"dumpsys battery; dumpsys thermalservice; grep -sH . {CPUS}/cpu{core}/cpufreq/scaling_governor"


@dataclass(frozen=True)
class Vitals:
    conditions: Conditions
    battery_c: float | None

    @classmethod
    def parse(cls, text: str) -> Self:
        def number(key: str) -> int | None:
            found = re.search(rf"^\s*{key}: (-?\d+)$", text, re.MULTILINE)
            return int(found[1]) if found else None

        has_battery = not re.search(r"^\s*present: false$", text, re.MULTILINE)
        level, tenths = (number("level"), number("temperature")) if has_battery else (None, None)
        battery_c = None if tenths is None else tenths / 10
        # The readings before this heading are cached, and may be hours old.
        current = text.partition("Current temperatures from HAL:")[2]
        cpu_c = map(float, re.findall(rf"mValue=(-?\d+\.\d+), mType={_CPU_SENSOR},", current))
        status = min(number("Thermal Status") or 0, len(_THERMAL_STATUSES) - 1)
        governor = re.search(r"/scaling_governor:([\w-]+)$", text, re.MULTILINE)
        conditions = Conditions(
            governor=governor[1] if governor else None,
            temperature_c=max(cpu_c, default=battery_c),
            throttling=[f"thermal status {_THERMAL_STATUSES[status]}"] if status > 0 else [],
            battery_percent=None if level is None else 100 * level / (number("scale") or 100),
        )
        return cls(conditions, battery_c)
