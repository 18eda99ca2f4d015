"""Devices that run on the agent's own CPU, and so share its sensors."""

import os
from functools import cached_property

from montfleet_agent.devices.device import Device
from montfleet_agent.devices.sensors import Sensors, Throttling
from montfleet_core.protocol.devices import Conditions


class LocalDevice(Device):
    _at_start: Throttling | None = None

    @cached_property
    def sensors(self) -> Sensors:
        return Sensors()

    def conditions(self) -> Conditions:
        return self.sensors.read(range(os.cpu_count() or 1))

    def unfit_because(self) -> str | None:
        celsius, limit = self.sensors.temperature_c(), self.sensors.too_hot_c()
        if celsius is not None and celsius >= limit:
            return f"it is at {celsius:.0f} °C, and must cool to under {limit:.0f} °C"
        return super().unfit_because()

    def begin_measurement(self) -> None:
        self._at_start = self.sensors.throttling()

    def was_throttled(self) -> list[str]:
        now = self.sensors.throttling()
        return now.since(self._at_start or now)
