"""The names by which users ask for devices."""

import re

ANDROID = "android"
DEVICE_NAMES = ("host", "chromium", "firefox", "webkit", "node", "qemu-aarch64", "qemu-armv7")
NAMES_ON_REQUEST = ("host-gcc", "host-clang")


def is_android(name: str) -> bool:
    return re.split("[:@]", name.lower())[0] == ANDROID


def is_device_name(name: str) -> bool:
    return is_android(name) or name.lower() in (*DEVICE_NAMES, *NAMES_ON_REQUEST)
