"""What Linux says about this machine's clock and heat. Any sensor may be missing, or fail when it is read."""

import re
import shutil
import subprocess
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from montfleet_core.protocol.devices import Conditions

SYSFS = Path("/sys")
PI_THROTTLES_AT_C = 80.0
OTHERS_THROTTLE_AT_C = 100.0  # Where the machine does not say.
HEADROOM_C = 5.0

# The low bits of `vcgencmd get_throttled`. Sixteen places up, the same ones stay set once they have been.
PI_FLAGS = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")
_PI_STICKY_SHIFT = 16

_CPU_ZONE = re.compile("cpu|soc|core|x86_pkg_temp", re.IGNORECASE)
_CPU_MONITOR = re.compile("coretemp|k10temp")
_LOWEST_REAL_TRIP_C = 50  # Trip points that are not in use read zero or less.


def read_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def read_numbers(paths: Iterable[Path]) -> list[int]:
    return [int(text) for text in map(read_text, paths) if re.fullmatch(r"-?\d+", text)]


def parse_pi_flags(text: str) -> int | None:
    found = re.search(r"^throttled=(0x[0-9a-f]+)$", text, re.MULTILINE)
    return int(found[1], 16) if found else None


def _name_pi_flags(flags: int) -> list[str]:
    return [name for bit, name in enumerate(PI_FLAGS) if flags >> bit & 1]


@dataclass(frozen=True)
class Throttling:
    """What holds the CPU back now, and the traces of what has done so before."""

    now: list[str]
    pi_sticky_flags: int
    intel_events: int

    def since(self, earlier: "Throttling") -> list[str]:
        passed = _name_pi_flags(self.pi_sticky_flags & ~earlier.pi_sticky_flags)
        if self.intel_events > earlier.intel_events:
            passed.append("thermal limit")
        return list(dict.fromkeys([*earlier.now, *passed, *self.now]))


class Sensors:
    def __init__(self, sysfs: Path = SYSFS) -> None:
        self._sysfs, self._cpus = sysfs, sysfs / "devices/system/cpu"
        self.is_pi = read_text(sysfs / "firmware/devicetree/base/model").startswith("Raspberry Pi")
        self._zones = list(self._named("class/thermal/thermal_zone*/type", _CPU_ZONE))

    def read(self, cores: Collection[int]) -> Conditions:
        return Conditions(
            governor=self.governor(cores),
            frequency_mhz=self.frequency_mhz(cores),
            temperature_c=self.temperature_c(),
            throttling=self.throttling().now,
        )

    def governor(self, cores: Collection[int]) -> str | None:
        names = {read_text(self._cpus / f"cpu{core}/cpufreq/scaling_governor") for core in cores}
        return ", ".join(sorted(names - {""})) or None

    def frequency_mhz(self, cores: Collection[int]) -> float | None:
        """Of the fastest of these cores, which is the one that has just been working."""
        khz = read_numbers(self._cpus / f"cpu{core}/cpufreq/scaling_cur_freq" for core in cores)
        return max(khz) / 1000 if khz else None

    def temperature_c(self) -> float | None:
        monitors = self._named("class/hwmon/hwmon*/name", _CPU_MONITOR)
        readings = read_numbers([*(zone / "temp" for zone in self._zones), *(m / "temp1_input" for m in monitors)])
        return max(readings) / 1000 if readings else None

    def too_hot_c(self) -> float:
        """From here on, a measurement would be likely to end throttled."""
        if self.is_pi:
            return PI_THROTTLES_AT_C - HEADROOM_C
        kinds = (kind for zone in self._zones for kind in zone.glob("trip_point_*_type"))
        passive = (kind.with_name(kind.name.replace("type", "temp")) for kind in kinds if read_text(kind) == "passive")
        # Where there are two, the lower one only wakes the thermal governor.
        trip_c = max(read_numbers(passive), default=0) / 1000
        return (trip_c if trip_c >= _LOWEST_REAL_TRIP_C else OTHERS_THROTTLE_AT_C) - HEADROOM_C

    def throttling(self) -> Throttling:
        flags = self._pi_flags() if self.is_pi else 0
        now = _name_pi_flags(flags)
        if any(read_numbers(each / "cur_state" for each in self._named("class/thermal/cooling*/type", "cpufreq"))):
            now.append("thermal limit")
        events = read_numbers(self._cpus.glob("cpu[0-9]*/thermal_throttle/*_throttle_count"))
        return Throttling(now, flags >> _PI_STICKY_SHIFT, sum(events))

    def _pi_flags(self) -> int:
        if program := shutil.which("vcgencmd"):
            with suppress(OSError, subprocess.TimeoutExpired):
                asked = subprocess.run([program, "get_throttled"], capture_output=True, text=True, timeout=5)
                if (flags := parse_pi_flags(asked.stdout)) is not None:
                    return flags
        # vcgencmd needs the group `video`. Anyone may read the first flag here.
        alarms = (monitor / "in0_lcrit_alarm" for monitor in self._named("class/hwmon/hwmon*/name", "rpi_volt"))
        return int(any(read_numbers(alarms)))

    def _named(self, name_files: str, name: re.Pattern[str] | str) -> Iterator[Path]:
        return (path.parent for path in self._sysfs.glob(name_files) if re.search(name, read_text(path)))
