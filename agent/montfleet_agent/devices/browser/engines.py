"""How to start each headless browser: with no background traffic, and straight in its optimising compiler."""

import json
import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from montfleet_agent.devices.browser.wasm import V8_OPTIMISE_AT_ONCE
from montfleet_agent.devices.browser.xvfb import virtual_display
from montfleet_agent.devices.device import TICKS_PER_SLICE, DeviceUnavailable
from montfleet_core.targets import WIDE_ARITHMETIC

VERSION_SECONDS = 60
_LONGEST_WRAPPER = 8192
Variables = dict[str, str]


class Engine(ABC):
    name: str
    programs: tuple[str, ...]  # Names on the PATH, or patterns from the root.
    package: str
    runs_as_snap = True
    ticks_per_slice = TICKS_PER_SLICE
    switches_on: str | None = None  # A feature that the browser keeps behind a flag.

    def __init__(self) -> None:
        self.user: int | None = None  # Whom root runs it as.
        installed = [found for name in self.programs for found in _find(name)]
        if not installed:
            raise DeviceUnavailable(f"{self.name} is not installed (Debian: {self.package})")
        usable = [program for program in installed if self.runs_as_snap or not _starts_a_snap(program)]
        if not usable:
            raise DeviceUnavailable(f"{installed[0]} starts a snap, which cannot be used: install its maker's .deb")
        self.program = usable[0]

    @abstractmethod
    def command(self, profile: Path, url: str) -> list[str]:
        """It may furnish the profile, which is an empty folder."""

    def surroundings(self, profile: Path) -> AbstractContextManager[Variables]:
        """The environment to start it in."""
        return nullcontext(_bare_variables(profile))

    def version(self, profile: Path) -> str:
        with self.surroundings(profile) as variables:
            try:
                asked = subprocess.run(
                    [self.program, "--version"], env=variables, capture_output=True, text=True, timeout=VERSION_SECONDS
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise DeviceUnavailable(f"{self.name} does not start: {error}") from None
        if not (found := re.search(r"^[A-Za-z ]+ \d+\.[\w.]+", asked.stdout, re.MULTILINE)):
            raise DeviceUnavailable(f"{self.name} does not tell its version: {asked.stderr.strip()[-300:]}")
        return found[0]


class Chromium(Engine):
    name, package = "chromium", "chromium"
    programs = (
        *("chromium", "chromium-browser", "google-chrome"),
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    )
    v8_flags: tuple[str, ...] = V8_OPTIMISE_AT_ONCE

    def command(self, profile: Path, url: str) -> list[str]:
        return [
            self.program,
            *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
            *("--disable-background-networking", "--disable-component-update", "--disable-extensions"),
            *("--disable-breakpad", "--no-proxy-server", "--use-mock-keychain"),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--js-flags={' '.join(self.v8_flags)}",
            *(
                ["--no-sandbox"] if os.geteuid() == 0 and self.user is None else []
            ),  # It refuses to start as root otherwise.
            f"--user-data-dir={profile}",
            url,
        ]


class ChromiumWide(Chromium):
    name, switches_on = "chromium-wide", WIDE_ARITHMETIC
    v8_flags = (*Chromium.v8_flags, "--wasm-wide_arithmetic")


class Firefox(Engine):
    name, package = "firefox", "firefox-esr"
    programs = ("firefox", "firefox-esr", "/Applications/Firefox.app/Contents/MacOS/firefox")
    runs_as_snap = False  # A snap has a /tmp of its own, so it misses its profile, and never loads the page.
    preferences = {
        "javascript.options.wasm_baselinejit": False,
        "javascript.options.wasm_lazy_tiering": False,
        # Its timer would tick every 20 µs. A kernel has no imports, so only the harness can read it.
        "privacy.reduceTimerPrecision": False,
        "privacy.reduceTimerPrecision.unconditional": False,
        # With no names to resolve, whatever the list below has missed gets nowhere.
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "app.normandy.enabled": False,
        "app.update.auto": False,
        "browser.newtabpage.enabled": False,
        "browser.newtab.preload": False,
        "browser.region.network.url": "",
        "browser.safebrowsing.malware.enabled": False,
        "browser.safebrowsing.phishing.enabled": False,
        "datareporting.healthreport.uploadEnabled": False,
        "datareporting.policy.dataSubmissionEnabled": False,
        "dom.push.connection.enabled": False,
        "extensions.systemAddon.update.enabled": False,
        "extensions.update.enabled": False,
        "media.gmp-manager.updateEnabled": False,
        # A welcome would cover the page, and spare processes would start while it measures.
        "browser.aboutwelcome.enabled": False,
        "browser.preonboarding.enabled": False,
        "browser.shell.checkDefaultBrowser": False,
        "browser.startup.homepage_override.mstone": "ignore",
        "termsofuse.bypassNotification": True,
        "dom.ipc.processPrelaunch.enabled": False,
    }

    def command(self, profile: Path, url: str) -> list[str]:
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in self.preferences.items())
        (profile / "user.js").write_text("".join(lines))
        return [self.program, "--headless", "--no-remote", "--profile", str(profile), url]


class FirefoxWide(Firefox):
    name, switches_on = "firefox-wide", WIDE_ARITHMETIC
    preferences = Firefox.preferences | {"javascript.options.wasm_wide_arithmetic": True}


class WebKit(Engine):
    """WebKitGTK has Safari's JavaScriptCore, but another release of it, on another system. It has no headless mode."""

    name, package = "webkit", "webkit2gtk-driver and xvfb"
    programs = tuple(f"/usr/{folder}/webkit*gtk-*/MiniBrowser" for folder in ("lib/*", "lib", "libexec"))
    ticks_per_slice = 8  # Its long ticks are evenly spaced, so the mean that clock.js takes is almost exact.
    variables = {
        "JSC_thresholdForBBQOptimizeAfterWarmUp": "0",
        "JSC_thresholdForOMGOptimizeAfterWarmUp": "0",
        "JSC_useConcurrentJIT": "0",
        "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
        # No desktop services: they would be started for it, and outlive it.
        "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        "GSETTINGS_BACKEND": "memory",
        "NO_AT_BRIDGE": "1",
    }

    def command(self, profile: Path, url: str) -> list[str]:
        return [self.program, url]

    @contextmanager
    def surroundings(self, profile: Path) -> Iterator[Variables]:
        with virtual_display(profile) as display:
            yield _bare_variables(profile) | self.variables | display


def _find(name: str) -> list[str]:
    if name.startswith("/"):
        return sorted(map(str, Path("/").glob(name[1:])), reverse=True)
    return [found for folder in os.get_exec_path() if (found := shutil.which(name, path=folder))]


def _starts_a_snap(program: str) -> bool:
    """Snaps' commands are links to `snap`, and Ubuntu's packages hold a script that runs such a command."""
    path = Path(program).resolve()
    with suppress(OSError), path.open("rb") as file:
        start = file.read(_LONGEST_WRAPPER)
        if start.startswith(b"#!") and b"/snap/bin/" in start:
            return True
    return path.name == "snap"


def _bare_variables(profile: Path) -> Variables:
    return {"PATH": os.environ["PATH"], "HOME": str(profile), "TMPDIR": str(profile)}
