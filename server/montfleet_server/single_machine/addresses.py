"""The socket to listen on, and the URLs that reach it."""

import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from montfleet_core.errors import UserError
from montfleet_core.protocol.addresses import DEFAULT_PORT, LOOPBACK
from montfleet_server import serving

_LOOPBACK_OF_WILDCARD = {"0.0.0.0": LOOPBACK, "::": "::1"}


@dataclass(frozen=True)
class Urls:
    local: str  # For this machine.
    public: str  # For others.


def listen(host: str, port: int | None) -> socket.socket:
    """With no port given, on the default one, or on any if that is taken."""
    if port is None:
        with suppress(UserError):
            return serving.listen(host, DEFAULT_PORT)
    return serving.listen(host, port or 0)


def urls_of(host: str, port: int, find_network_address: Callable[[], str]) -> Urls:
    if loopback := _LOOPBACK_OF_WILDCARD.get(host):
        return Urls(local=_url(loopback, port), public=_url(find_network_address(), port))
    return Urls(local=_url(host, port), public=_url(host, port))


def _url(host: str, port: int) -> str:
    is_ipv6 = ":" in host
    return f"http://[{host}]:{port}" if is_ipv6 else f"http://{host}:{port}"
