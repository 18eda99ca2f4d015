"""The devices that an agent has now. The server hears of each change at once, whatever else the agent is doing."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.android.phone import AttachedPhones
from montfleet_agent.devices.device import Device, DeviceUnavailable
from montfleet_agent.devices.names import is_android
from montfleet_agent.devices.presence import DeviceSource
from montfleet_agent.devices.registry import discover
from montfleet_core.errors import UserError
from montfleet_core.protocol.jobs import PROTOCOL_VERSION, Inventory

WATCH_SECONDS = 2
_log = logging.getLogger(__name__)


@contextmanager
def taking_inventory(names: Sequence[str]) -> Iterator[Future[Inventory]]:
    """Looks for the named devices, or for all that this machine has, in the background. None is left open."""
    builder = Builder.for_this_machine()

    def look() -> Inventory:
        tracker = DeviceTracker(builder, names)
        tracker.rediscover()
        return _inventory_of(tracker.present())

    with ThreadPoolExecutor() as pool:
        yield pool.submit(look)


def _inventory_of(devices: Mapping[str, Device]) -> Inventory:
    return Inventory(protocol=PROTOCOL_VERSION, devices=[device.info for device in devices.values()])


class DeviceTracker:
    def __init__(
        self,
        builder: Builder,
        names: Sequence[str],
        sources: Sequence[DeviceSource] = (),
        tell_server: Callable[[Inventory], None] = lambda _: None,
    ) -> None:
        self._builder, self._names, self._tell_server = builder, names, tell_server
        phones = [AttachedPhones(name, builder) for name in names if is_android(name)]
        self._sources = [*sources, *phones]
        self._built_in: list[Device] = []
        self._most_found = 0
        self._told: Inventory | None = None
        self._lock = threading.Lock()

    def rediscover(self) -> bool:
        """Looks again at the devices that are part of this machine. False if one that is expected is missing."""
        names = [name for name in self._names if not is_android(name)]
        if self._names and not names:  # Only phones were named, and no names would mean every device.
            return True
        built_in = []
        for found in discover(self._builder, names):
            if not isinstance(found, DeviceUnavailable):
                built_in.append(found)
            elif names:
                _log.warning("%s", found)
        with self._lock:
            self._built_in = built_in
        self._most_found = max(self._most_found, len(built_in))
        return len(built_in) >= max(self._most_found, len(names), 1)

    def present(self) -> dict[str, Device]:
        attached = [device for source in self._sources for device in source.present()]
        return {device.info.name: device for device in (*self._built_in, *attached)}

    def publish(self, *, even_if_unchanged: bool = False) -> dict[str, Device]:
        """Once it returns, the server knows of exactly these devices."""
        with self._lock:
            devices = self.present()
            inventory = _inventory_of(devices)
            if inventory != self._told:
                _log.info("offering %s", ", ".join(devices) or "no device")
            if inventory != self._told or even_if_unchanged:
                self._tell_server(inventory)
                self._told = inventory
            return devices

    @contextmanager
    def watching(self) -> Iterator[None]:
        over = threading.Event()

        def watch() -> None:
            while not over.wait(WATCH_SECONDS):
                try:
                    self.publish()
                except Exception as fault:  # It must go on watching. A refusal stops the agent at its next call.
                    _log.warning("cannot list the devices: %s", fault, exc_info=not isinstance(fault, UserError))

        if self._sources:
            threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            over.set()
