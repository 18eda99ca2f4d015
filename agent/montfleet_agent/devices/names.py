"""The names by which users ask for devices."""

import re

ANDROID = "android"
DEVICE_NAMES = ("host", "chromium", "firefox", "webkit", "node", "qemu-aarch64", "qemu-armv7")
WIDE_BROWSERS = ("chromium-wide", "firefox-wide")  # With wide arithmetic switched on.
NAMES_ON_REQUEST = ("host-gcc", "host-clang", *WIDE_BROWSERS)


def is_android(name: str) -> bool:
    return re.split("[:@]", name.lower())[0] == ANDROID


def is_wide_browser(name: str) -> bool:
    """In a fleet, the name starts with its agent's."""
    return name.lower().rpartition("/")[2] in WIDE_BROWSERS


def is_device_name(name: str) -> bool:
    return is_android(name) or name.lower() in (*DEVICE_NAMES, *NAMES_ON_REQUEST)
