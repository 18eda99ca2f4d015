"""Devices by the names that users type."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from subprocess import SubprocessError

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.android.phone import Choice, open_android
from montfleet_agent.devices.browser.engines import Chromium, ChromiumWide, Engine, Firefox, FirefoxWide, WebKit
from montfleet_agent.devices.browser.node import Node
from montfleet_agent.devices.device import Device, DeviceUnavailable
from montfleet_agent.devices.emulator.qemu import Qemu
from montfleet_agent.devices.host.machine import open_host, open_host_with
from montfleet_agent.devices.names import ANDROID, DEVICE_NAMES, is_android
from montfleet_agent.trouble import MachineTrouble
from montfleet_core.errors import unknown_name
from montfleet_core.targets import Target


def _open_browser(engine: type[Engine], builder: Builder) -> Device:
    from montfleet_agent.devices.browser.headless import Browser  # It brings a web server and TLS, which start slowly.

    return Browser(engine, builder)


_OPENERS: dict[str, Callable[[Builder], Device]] = {
    "host": open_host,
    "chromium": partial(_open_browser, Chromium),
    "firefox": partial(_open_browser, Firefox),
    "webkit": partial(_open_browser, WebKit),
    "node": Node,
    "qemu-aarch64": partial(Qemu, Target.AARCH64),
    "qemu-armv7": partial(Qemu, Target.ARMV7),
    "chromium-wide": partial(_open_browser, ChromiumWide),
    "firefox-wide": partial(_open_browser, FirefoxWide),
    "host-gcc": partial(open_host_with, "gcc"),
    "host-clang": partial(open_host_with, "clang"),
}


def canonical_name(name: str) -> str:
    if is_android(name):
        return str(Choice.parse(name))
    if name.lower() not in _OPENERS:
        raise unknown_name("device", name, (*_OPENERS, ANDROID))
    return name.lower()


def open_device(name: str, builder: Builder) -> Device:
    """Raises DeviceUnavailable, with what is missing."""
    try:
        return open_android(name, builder) if is_android(name) else _OPENERS[canonical_name(name)](builder)
    except DeviceUnavailable:
        raise
    except (MachineTrouble, OSError, SubprocessError) as trouble:
        raise DeviceUnavailable(f"{name} cannot be used: {trouble}") from None


def discover(builder: Builder, names: Sequence[str] = ()) -> list[Device | DeviceUnavailable]:
    """Each device that this machine could have, closed until it is used, or why it has not. A phone must be named."""

    def look_for(name: str) -> Device | DeviceUnavailable:
        try:
            with open_device(name, builder) as device:
                return device
        except DeviceUnavailable as reason:
            return reason

    with ThreadPoolExecutor(len(_OPENERS)) as pool:
        return list(pool.map(look_for, names or DEVICE_NAMES))
