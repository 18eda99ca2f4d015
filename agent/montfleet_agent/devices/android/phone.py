"""Android phones over adb. Each kind of core is a device of its own: `android:SERIAL@big`, `@mid`, `@little`.

Kernels run as adb's shell user, who has the network and shared storage, so these devices are unsandboxed.
"""

import logging
import math
import re
import secrets
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.android.adb import Adb, Overdue, why_not_ready
from montfleet_agent.devices.android.facts import CPUS, IDENTITY_SCRIPT, Cluster, Identity, Vitals, vitals_script
from montfleet_agent.devices.device import DeviceUnavailable, Progress, describe
from montfleet_agent.devices.names import ANDROID
from montfleet_agent.devices.presence import DeviceAway
from montfleet_agent.devices.process import ProcessDevice
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.harness.protocol import Plan
from montfleet_agent.sandbox import Exit
from montfleet_core.errors import UserError, unknown_name
from montfleet_core.protocol.devices import Conditions, DeviceKind

LOWEST_BATTERY_PERCENT = 20
BATTERY_PERCENT_TO_RETURN = 30
HOTTEST_BATTERY_C = 40
RECHECK_SECONDS = 30
LITTLE_CORE_SLOWDOWN = 6
WALL_SECONDS_PER_CPU_SECOND = 3
MAX_FILE_BYTES = 256 * 2**20

_SCRIPT = re.sub(r"(?m)^#.*\n", "", (HARNESS_FOLDER / "android.sh").read_text())
_NAME = re.compile(r"(?i:android)(?::(?P<serial>\w[\w.:\[\]-]{0,127}))?(?:@(?P<cluster>\w+))?", re.ASCII)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """What a name such as `android:SERIAL@big` asks for."""

    serial: str | None
    cluster: str | None

    @classmethod
    def parse(cls, name: str) -> Self:
        if not (found := _NAME.fullmatch(name)):
            raise UserError(f"{name!r} is not of the form android[:SERIAL][@CORES]: `adb devices` lists the serials")
        return cls(found["serial"], found["cluster"] and found["cluster"].lower())

    def __str__(self) -> str:
        return ANDROID + (f":{self.serial}" if self.serial else "") + (f"@{self.cluster}" if self.cluster else "")


class Phone:
    """What its devices share."""

    def __init__(self, adb: Adb, serial: str) -> None:
        self.adb, self.serial = adb, serial
        self.needs_rest = False
        text = adb.ask(serial, IDENTITY_SCRIPT)
        try:
            self.identity = Identity.parse(text)
        except DeviceUnavailable as reason:
            raise DeviceUnavailable(f"the phone {serial} cannot be used: {reason}") from None

    def vitals(self, core: int = 0) -> Vitals:
        return Vitals.parse(self.adb.ask(self.serial, vitals_script(core)))

    def clusters(self, name: str | None) -> Sequence[Cluster]:
        clusters = self.identity.clusters
        if not (chosen := [cluster for cluster in clusters if name in (None, cluster.name)]):
            names = [cluster.name for cluster in clusters if cluster.name]
            raise DeviceUnavailable(f"the phone {self.serial}: {unknown_name('kind of core', str(name), names)}")
        return chosen


def _too_flat(vitals: Vitals, least_percent: float) -> str | None:
    percent = vitals.conditions.battery_percent
    if percent is not None and percent < least_percent:
        return f"its battery is at {percent:.0f}%, and must charge to {BATTERY_PERCENT_TO_RETURN}%"
    return None


def _too_hot(vitals: Vitals) -> str | None:
    if vitals.battery_c is not None and vitals.battery_c >= HOTTEST_BATTERY_C:
        return f"its battery is at {vitals.battery_c:.0f} °C, and must cool to under {HOTTEST_BATTERY_C} °C"
    return f"it is throttled ({', '.join(causes)})" if (causes := vitals.conditions.throttling) else None


class AndroidDevice(ProcessDevice):
    def __init__(self, builder: Builder, phone: Phone, cluster: Cluster) -> None:
        self._builder, self._phone, self._cluster, identity = builder, phone, cluster, phone.identity
        self._frequency_mhz: float | None = None
        name = str(Choice(phone.serial, cluster.name))
        kind = DeviceKind.EMULATOR if identity.is_emulator else DeviceKind.PHONE
        cpu = f"{identity.model} ({cluster.description})"
        info = describe(builder, name, kind, identity.target, identity.features, cpu=cpu, os=identity.system)
        self.info = info.model_copy(update={"sandboxed": False})

    def conditions(self) -> Conditions:
        """Its clock is that at the end of the latest plan."""
        return self._vitals().conditions.model_copy(update={"frequency_mhz": self._frequency_mhz})

    def unfit_because(self) -> str | None:
        vitals = self._vitals()
        if reason := _too_flat(vitals, LOWEST_BATTERY_PERCENT):  # Charging takes too long to keep the agent waiting.
            raise DeviceUnavailable(f"{self.info.name} is withdrawn: {reason}")
        return _too_hot(vitals)

    def wait_until_fit(self, progress: Progress) -> None:
        try:
            super().wait_until_fit(progress)
        except DeviceUnavailable as reason:
            self._phone.needs_rest = True
            raise DeviceAway(str(reason)) from None

    def _vitals(self) -> Vitals:
        return self._phone.vitals(self._cluster.cores[0])

    @cached_property
    def _executor(self) -> bytes:
        return self._builder.executor(self.info.target)

    def allowed_seconds(self, plan: Plan) -> int:
        return math.ceil(plan.seconds * LITTLE_CORE_SLOWDOWN)

    def execute(self, plan: Plan) -> Exit:
        executor, seconds = self._executor, self.allowed_seconds(plan)
        parcel = executor + plan.encode()
        variables = {
            "folder": f"/data/local/tmp/montfleet-{secrets.token_hex(8)}",
            "parcel_bytes": len(parcel),
            "executor_bytes": len(executor),
            "cpu_seconds": seconds,
            "file_blocks": MAX_FILE_BYTES // 512,
            "mask": self._cluster.mask,
            "clock_file": f"{CPUS}/cpu{self._cluster.cores[0]}/cpufreq/scaling_cur_freq",
        }
        script = "".join(f"{name}={value}\n" for name, value in variables.items()) + _SCRIPT
        try:
            output = self._phone.adb.shell(self._phone.serial, script, parcel, WALL_SECONDS_PER_CPU_SECOND * seconds)
        except Overdue:
            return Exit(0, b"", "", timed_out=True)
        answer, _, last_line = output.data.rpartition(b"\n")
        if last_line.startswith(b"unstarted"):
            raise DeviceUnavailable(f"{self.info.name} could not start the executor on its cores: {output.log.strip()}")
        status, *khz = map(int, re.findall(rb"\d+", last_line))
        self._frequency_mhz = khz[0] / 1000 if khz else None
        return Exit(status, answer, output.log, timed_out=status == 128 + signal.SIGXCPU)


def open_android(name: str, builder: Builder) -> AndroidDevice:
    """The fastest cores, unless the name says which."""
    adb, choice = Adb(), Choice.parse(name)
    serial = choice.serial or adb.only_serial()
    if reason := why_not_ready(serial, adb.states()):
        raise DeviceUnavailable(reason)
    phone = Phone(adb, serial)
    device = AndroidDevice(builder, phone, phone.clusters(choice.cluster)[0])
    device.check_health()
    return device


class AttachedPhones:
    """Watches for one phone, and never touches another. A flat or hot phone is held back until it has recovered."""

    def __init__(self, name: str, builder: Builder) -> None:
        self._adb, self._builder, choice = Adb(), builder, Choice.parse(name)
        self._serial, self._cluster = choice.serial or self._adb.only_serial(), choice.cluster
        self._phone: Phone | None = None
        self._devices: list[AndroidDevice] = []
        self._next_check, self._complaint = 0.0, ""

    def present(self) -> Sequence[AndroidDevice]:
        try:
            if reason := why_not_ready(self._serial, self._adb.states()):
                raise DeviceAway(reason)
            if (self._phone is None or self._phone.needs_rest) and time.monotonic() >= self._next_check:
                self._next_check = time.monotonic() + RECHECK_SECONDS
                self._admit()
        except DeviceUnavailable as reason:
            self._phone = None
            if isinstance(reason, DeviceAway):
                self._next_check = 0
            if str(reason) != self._complaint:
                _log.warning("%s", reason)
            self._complaint = str(reason)
        return self._devices if self._phone and not self._phone.needs_rest else []

    def _admit(self) -> None:
        phone = Phone(self._adb, self._serial)
        vitals = phone.vitals()
        if reason := _too_flat(vitals, BATTERY_PERCENT_TO_RETURN) or _too_hot(vitals):
            raise DeviceUnavailable(f"the phone {self._serial} is resting: {reason}")
        self._devices = [AndroidDevice(self._builder, phone, cluster) for cluster in phone.clusters(self._cluster)]
        self._phone, self._complaint = phone, ""
