"""Browsers that join by link: the agent serves its page on the local network, and whoever opens the link is a device.

Keys are kept on disk, so a page that is still open comes back by itself when the agent restarts.
"""

import json
import ssl
import threading
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.browser.page_server import PageServer
from montfleet_agent.devices.browser.tab import Tab, Visit
from montfleet_agent.devices.browser.user_agent import browser_of, system_of
from montfleet_agent.devices.browser.wasm import allowed_seconds
from montfleet_agent.devices.device import Device, describe
from montfleet_agent.devices.names import is_device_name
from montfleet_agent.harness.protocol import Answer, Plan
from montfleet_agent.network import address_on_local_network
from montfleet_core.errors import UserError
from montfleet_core.files import write_private
from montfleet_core.model import Name
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.targets import Target

DEFAULT_LINK_PORT = 8421
SILENCE_SECONDS = 15
SLOW_PHONE_ALLOWANCE = 4
WARM_UP_SECONDS = 0.5  # Allowed for each block in each launch: see warm_up.js.


@dataclass(frozen=True)
class LinkSettings:
    names: tuple[str, ...] = ()
    host: str | None = None
    port: int = DEFAULT_LINK_PORT
    certificate: Path | None = None
    private_key: Path | None = None

    def __post_init__(self) -> None:
        if not self.names and (self.host or self.certificate or self.private_key):
            raise UserError("say which browser is to join, with --link NAME")
        if self.private_key and not self.certificate:
            raise UserError("--link-key needs --link-certificate")
        for name in self.names:
            if not _is_name(name):
                raise UserError(f"{name!r} cannot name a browser: use lower-case letters, digits and dashes")
            if is_device_name(name) or self.names.count(name) > 1:
                raise UserError(f"{name!r} is the name of another device")

    def tls(self) -> ssl.SSLContext | None:
        if self.certificate is None:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.certificate, self.private_key, password="")
        except OSError as error:
            raise UserError(f"{self.certificate} and its unencrypted key cannot be read as PEM: {error}") from None
        return context


def _is_name(text: str) -> bool:
    try:
        return bool(TypeAdapter(Name).validate_python(text) == text)
    except ValidationError:
        return False


class LinkedBrowser(Device):
    """Lasts for one visit, so that no measurement can span two."""

    def __init__(self, builder: Builder, visit: Visit) -> None:
        self.visit, hello = visit, visit.hello
        self.timer_resolution_ns = hello.resolution_ns
        environment = {
            "cpu": "unknown",
            "os": system_of(hello.user_agent),
            "browser": browser_of(hello.user_agent),
            "timer": "fine" if hello.is_isolated else "coarse",
        }
        info = describe(builder, visit.name, DeviceKind.BROWSER, Target.WASM32, hello.features, **environment)
        self.info = info.model_copy(update={"is_optional": True})

    def run(self, plan: Plan) -> Answer:
        warm_up_seconds = WARM_UP_SECONDS * len(plan.launches) * len(plan.blocks)
        return self.visit.run(plan, SLOW_PHONE_ALLOWANCE * allowed_seconds(plan) + warm_up_seconds)

    def show(self, job: str, activity: str) -> None:
        self.visit.show(job, activity)

    def close(self) -> None:
        self.visit.show("", "")


class LinkedBrowsers:
    def __init__(self, builder: Builder, settings: LinkSettings, folder: Path) -> None:
        self._builder, self._key_file, self._lock = builder, folder / "browser-keys.json", threading.Lock()
        keys = json.loads(self._key_file.read_text()) if self._key_file.exists() else {}
        self._tabs = [Tab(name, SILENCE_SECONDS, warms_up=True, key=keys.get(name)) for name in settings.names]
        host, tls = settings.host or address_on_local_network(), settings.tls()
        try:
            self._server = PageServer(self._tabs, host, settings.port, tls, self._keep_keys)
        except OSError as error:
            raise UserError(
                f"cannot serve browsers at {host}, port {settings.port}: {error}. See --link-host and --link-port"
            ) from None
        shown = address_on_local_network() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        # After the #, an invitation is not sent with the request, so a preview of the link does not spend it.
        origin = f"{'https' if tls else 'http'}://{shown}:{self._server.port}"
        self.links = {tab.name: f"{origin}/#{tab.invitation}" for tab in self._tabs}

    def present(self) -> list[LinkedBrowser]:
        return [LinkedBrowser(self._builder, visit) for tab in self._tabs if (visit := tab.visit)]

    def close(self) -> None:
        self._server.close()

    def _keep_keys(self) -> None:
        with self._lock:
            write_private(self._key_file, json.dumps({tab.name: tab.key for tab in self._tabs}))
