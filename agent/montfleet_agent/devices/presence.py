"""Devices that come and go: phones on a cable, and browsers that joined by link."""

from collections.abc import Sequence
from typing import Protocol

from montfleet_agent.devices.device import Device, DeviceUnavailable


class DeviceAway(DeviceUnavailable):
    """It has left, which is normal. Its job waits for it, and uses up no try."""


class DeviceSource(Protocol):
    """Where such devices turn up."""

    def present(self) -> Sequence[Device]:
        """Those that could work now. It is asked every few seconds, so it must be cheap."""
