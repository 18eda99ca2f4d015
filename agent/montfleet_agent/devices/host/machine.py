"""This machine's CPU as a device."""

import os
import platform
from subprocess import CalledProcessError

from montfleet_agent.build.builder import Builder
from montfleet_agent.build.system import SystemToolchain, find_compiler
from montfleet_agent.devices.cpu import cpu_features, host_target
from montfleet_agent.devices.device import Device, DeviceUnavailable, describe
from montfleet_agent.devices.host.cores import Cores
from montfleet_agent.devices.host.cycles import CycleCounter
from montfleet_agent.devices.local import LocalDevice
from montfleet_agent.devices.native import NativeDevice
from montfleet_agent.harness.protocol import Answer, Plan
from montfleet_agent.trouble import MachineTrouble
from montfleet_core.protocol.devices import Conditions, DeviceKind
from montfleet_core.targets import Target


class LinuxHost(NativeDevice, LocalDevice):
    def __init__(self, builder: Builder, name: str, target: Target) -> None:
        self.cores, self.counter = Cores(os.sched_getaffinity(0)), CycleCounter(target)
        self._frequency_mhz: float | None = None
        governor = self.sensors.governor(self.cores.isolated or self.cores.shared)
        settings = {"governor": governor} if governor else {}
        info = describe(builder, name, DeviceKind.HOST, target, cpu_features(target), **settings)
        super().__init__(builder, info, builder.executor(target))

    def run(self, plan: Plan) -> Answer:
        if len(plan.launches) <= 1:  # Gates run side by side, on any core.
            return super().run(plan)
        with self.cores.claim() as cores, self.counter.counting():
            answer = super().run(plan)
            self._frequency_mhz = self.sensors.frequency_mhz(cores)  # Now, before the governor lowers it.
        return answer

    def begin_measurement(self) -> None:
        super().begin_measurement()
        self.counter.reset()

    def conditions(self) -> Conditions:
        """Its clock is that of the latest measurement."""
        now = self.sensors.read(self.cores.isolated or self.cores.shared)
        frequency_mhz = self._frequency_mhz or now.frequency_mhz
        return now.model_copy(update={"frequency_mhz": frequency_mhz, "cycles_per_ns": self.counter.cycles_per_ns})


def open_host(builder: Builder) -> Device:
    target = _target_of("host")
    if platform.system() == "Linux":
        return LinuxHost(builder, "host", target)
    info = describe(builder, "host", DeviceKind.HOST, target, cpu_features(target))
    return NativeDevice(builder, info, builder.mac_executor(target))


def open_host_with(family: str, builder: Builder) -> Device:
    """The same CPU, with kernels built by the system's gcc or clang."""
    name = f"host-{family}"
    target = _target_of(name)
    if platform.system() != "Linux" or not (program := find_compiler(family)):
        raise DeviceUnavailable(f"{name} needs Linux, with {family} on the PATH")
    try:
        builder = builder.with_toolchain(SystemToolchain(builder.toolchain.sandbox, family, program))
        builder.check_toolchain(target)
    except (MachineTrouble, CalledProcessError, OSError) as error:
        raise DeviceUnavailable(f"{name} cannot use {program}: {error}") from None
    host = LinuxHost(builder, name, target)
    host.own_builder = builder
    return host


def _target_of(name: str) -> Target:
    if (target := host_target()) is None:
        raise DeviceUnavailable(f"{name} needs Linux on x86-64, AArch64 or ARMv7, or a Mac")
    return target
