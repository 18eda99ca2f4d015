"""The engine on this machine's own devices, with no server."""

from collections.abc import Iterator, Sequence
from functools import partial

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import Progress
from montfleet_agent.devices.registry import canonical_name, open_device
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.libraries.installed import InstalledLibraries


def open_workbenches(
    device_names: Sequence[str], progress: Progress, *, warnings_are_errors: bool = False, with_libraries: bool = False
) -> Iterator[Workbench]:
    """One after another: each device is closed before the next is opened."""
    libraries = InstalledLibraries().suite() if with_libraries else None
    builder = Builder.for_this_machine(warnings_are_errors=warnings_are_errors)
    for name in dict.fromkeys(map(canonical_name, device_names)):
        with open_device(name, builder) as device:
            yield Workbench(device, builder, partial(_say_where, progress, device.info.name), libraries)


def _say_where(progress: Progress, device: str, activity: str) -> None:
    progress(f"{device}: {activity}")
