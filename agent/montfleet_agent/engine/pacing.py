"""Takes measurements only while a device is fit, and throws away those that ran throttled."""

import os
from collections.abc import Callable
from typing import TypeVar

from montfleet_agent.devices.device import Device, DeviceUnavailable, Progress
from montfleet_core.protocol.devices import Conditions

MAX_ATTEMPTS = 4
OVERRIDE = "MONTFLEET_ALLOW_THROTTLING"  # Some laptops throttle whenever they work.

_Result = TypeVar("_Result")


def measure_when_fit(device: Device, progress: Progress, measure: Callable[[], _Result]) -> tuple[_Result, Conditions]:
    """Raises DeviceUnavailable, and whatever `measure` does."""
    if os.environ.get(OVERRIDE) == "1":
        device.begin_measurement()
        result = measure()
        return result, device.conditions().model_copy(update={"throttling": device.was_throttled()})

    for _ in range(MAX_ATTEMPTS):
        device.wait_until_fit(progress)
        device.begin_measurement()
        result = measure()
        conditions = device.conditions()
        if not (causes := ", ".join(device.was_throttled())):
            return result, conditions
        progress(f"discarding a run that was throttled ({causes})")
    raise DeviceUnavailable(
        f"{device.info.name} was throttled ({causes}) in {MAX_ATTEMPTS} runs in a row. "
        f"Improve its cooling or its power supply, or set {OVERRIDE}=1 to keep such runs"
    )
