"""Headless browsers as devices. They need no driver: each is started on the agent's page.

A browser that hangs or dies is killed, and the next plan starts a new one. Root runs it as `nobody`, since
Chromium has no sandbox otherwise.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.cache import digest, digest_files
from montfleet_agent.devices.browser.confinement import is_confined
from montfleet_agent.devices.browser.engines import Engine
from montfleet_agent.devices.browser.page_server import PageServer
from montfleet_agent.devices.browser.tab import Tab
from montfleet_agent.devices.browser.tether import tethered
from montfleet_agent.devices.browser.wasm import Probe, allowed_seconds
from montfleet_agent.devices.cpu import cpu_model
from montfleet_agent.devices.device import DeviceUnavailable, describe
from montfleet_agent.devices.local import LocalDevice
from montfleet_agent.devices.presence import DeviceAway
from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.harness.protocol import Answer, Plan
from montfleet_agent.trouble import check_room, scratch_folder
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.targets import Target

START_SECONDS = 120
SILENCE_SECONDS = 60
BUSY_MACHINE_ALLOWANCE = 2  # A browser's limit is on the wall clock, not on CPU time.
_PROBE_VERSION = digest_files(
    HARNESS_FOLDER / "probe.js", HARNESS_FOLDER / "clock.js", Path(__file__).with_name("engines.py")
)


@contextmanager
def _empty_profile() -> Iterator[Path]:
    with scratch_folder("browser") as folder:
        check_room(folder)  # A browser with no room may wait for ever, and say nothing.
        yield folder


def _hand_over(profile: Path, user: int | None) -> None:
    if user is not None:
        for path in *profile.iterdir(), profile:
            os.chown(path, user, user)


class _Facts(Probe):
    """What a start of the browser has shown."""

    user: int | None
    is_confined: bool


class _Session:
    """One running browser."""

    def __init__(self, engine: Engine) -> None:
        with ExitStack() as stack:
            profile = stack.enter_context(_empty_profile())
            tab = Tab(engine.name, SILENCE_SECONDS, warms_up=False)
            server = stack.enter_context(closing(PageServer([tab])))
            self._name, self._log = engine.name, stack.enter_context(_empty_profile()) / "log"
            command = engine.command(profile, f"http://127.0.0.1:{server.port}/#{tab.invitation}")
            variables = stack.enter_context(engine.surroundings(profile))
            _hand_over(profile, engine.user)
            self._process = stack.enter_context(tethered(command, variables, self._log, user=engine.user))
            deadline = time.monotonic() + START_SECONDS
            while (visit := tab.visit) is None:
                self._check_process()
                if time.monotonic() > deadline:
                    raise DeviceUnavailable(f"{engine.name} did not load its page within {START_SECONDS} seconds")
                time.sleep(0.05)
            probe = visit.hello.model_dump(include=set(Probe.model_fields))
            self.facts = _Facts(**probe, user=engine.user, is_confined=is_confined(self._process.pid))
            self.visit, self.close = visit, stack.pop_all().close

    def run(self, plan: Plan) -> Answer:
        try:
            return self.visit.run(plan, allowed_seconds(plan) * BUSY_MACHINE_ALLOWANCE, self._check_process)
        except DeviceAway:  # Nobody hides this page, so something has broken.
            raise DeviceUnavailable(f"{self._name} lost its page") from None

    def _check_process(self) -> None:
        if self._process.poll() is not None:
            raise DeviceUnavailable(f"{self._name} ended: {self._log.read_text(errors='replace')[-1000:]}")


class Browser(LocalDevice):
    """Starting one takes seconds, so what it can do is remembered for as long as its version stays."""

    def __init__(self, engine_type: type[Engine], builder: Builder) -> None:
        self._engine, self._cache, self._lock = engine_type(), builder.cache, threading.Lock()
        self._session: _Session | None = None
        with _empty_profile() as profile:
            version = self._engine.version(profile)
        sandbox = builder.toolchain.sandbox
        circumstances = self._engine.name, self._engine.program, version, cpu_model(), str(os.geteuid()), str(sandbox)
        self._probe_key = f"probe/{digest(_PROBE_VERSION, *circumstances)}"
        known = self._cache.get(self._probe_key)
        facts = _Facts.model_validate_json(known) if known else self._start_first(sandbox.stand_in)
        if (wanted := self._engine.switches_on) and wanted not in facts.features:
            self.close()
            raise DeviceUnavailable(f"{self._engine.name} needs {wanted}, which {version} lacks even with its flag")
        self._engine.user, self.timer_resolution_ns = facts.user, facts.resolution_ns
        self.ticks_per_slice = self._engine.ticks_per_slice
        info = describe(builder, self._engine.name, DeviceKind.BROWSER, Target.WASM32, facts.features, browser=version)
        self.info = info.model_copy(update={"sandboxed": info.sandboxed and facts.is_confined})

    def run(self, plan: Plan) -> Answer:
        with self._lock:
            try:
                session = self._running()
                if self.info.sandboxed and not session.facts.is_confined:
                    raise DeviceUnavailable(f"{self.info.name} has started without the sandbox that it had before")
                return session.run(plan)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()

    def _start_first(self, stand_in: int | None) -> _Facts:
        """A browser that only root can start, such as one in root's home, still serves trusted commits."""
        if stand_in is not None:
            self._engine.user = stand_in
            with suppress(DeviceUnavailable):
                return self._running().facts
        self._engine.user = None
        return self._running().facts

    def _running(self) -> _Session:
        if self._session and self._session.visit.is_over:
            self.close()
        if self._session is None:
            try:
                self._session = _Session(self._engine)
            except DeviceUnavailable:
                self._cache.put(self._probe_key, b"")  # Or it would go on being offered.
                raise
            self._cache.put(self._probe_key, self._session.facts.model_dump_json().encode())
        return self._session
