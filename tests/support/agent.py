"""The agent's real client and engine on a fake device, taking one step at a time when a test says so."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest

from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.measure import pairs
from montfleet_agent.service.client import Refused, Server
from montfleet_agent.service.suites import RecentSuites
from montfleet_agent.service.work import findings_for
from montfleet_core.protocol.jobs import PROTOCOL_VERSION, Findings, Inventory, Release, Update
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import LIBRARY_PREFIX
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Suite, read_kernel
from tests.support.client import Client
from tests.support.fake_device import source

URL = "http://testserver"


class _Connection(Client):
    def request(self, *arguments, **options):
        self.latest = super().request(*arguments, **options)
        assert not self.latest.is_server_error, self.latest.text  # The agent would try again for ever.
        return self.latest


def enrol(app, invitation):
    """The agent's own token."""
    return Server(URL, invitation, http=_Connection(app)).enrol().token


class SteppedAgent:
    def __init__(self, app, token, device, builder=None):
        """A real device needs a builder. A fake one brings its own."""
        self.token, self.device, self.served, self._libraries = token, device, [], {}
        self._http, self._builder = _Connection(app), builder
        self.server, self.headers = Server(URL, token, http=self._http), {"Authorization": f"Bearer {token}"}
        self._suites = RecentSuites(self.server)
        self.take_inventory()

    def call(self, method, path, **options):
        """For what the real client would never send."""
        return self._http.request(method, path, **options)

    @contextmanager
    def refused(self, status):
        with pytest.raises(Refused):
            yield
        assert self._http.latest.status_code == status

    def take_inventory(self):
        self.server.take_inventory(Inventory(protocol=PROTOCOL_VERSION, devices=[self.device.info]))

    def upgrade(self, **versions):
        """Changes the device's environment. A new `compiler` makes new machine code."""
        info = self.device.info
        self.device.info = info.model_copy(update={"environment": info.environment | versions})
        self.take_inventory()

    def install_library(self, name, **behaviour):
        folder = LIBRARY_PREFIX + name
        manifest = f"{folder}/kernel.toml"
        files = {manifest: b'limb_bits = 64\n[variants."1.0"]', f"{folder}/kernel.c": source(**behaviour).encode()}
        self._libraries[folder] = read_kernel(Bundle(files), folder, manifest, manifest)

    def claim(self):
        return self.server.claim(wait=0)

    def steps(self, assignment):
        """The engine's findings, as it makes them."""
        libraries = Suite(dict(self._libraries), BUILT_IN_FIELDS)
        builder = self._builder or self.device.own_builder
        hurried = assignment.selection.model_copy(update={"budget": 0})
        assignment = assignment.model_copy(update={"selection": hurried})
        found = findings_for(self.server, self._suites, assignment, self.device, builder, lambda _: None, libraries)
        while True:
            # With no time to spare, even a noisy pair ends at its first look, however fast this machine is.
            with patch.object(pairs, "SECONDS_PER_TURN", 0):
                step = next(found, None)
            if step is None:
                return
            if step != Findings(conditions=step.conditions):
                yield step

    def findings(self, assignment):
        """Every step in one, and not yet reported."""
        steps = list(self.steps(assignment))
        lists = [name for name, empty in Findings() if empty == []]
        return Findings(**{name: [each for step in steps for each in getattr(step, name)] for name in lists})

    def report(self, assignment, findings=None):
        return self.server.report(assignment.job, Update(attempt=assignment.attempt, findings=findings or Findings()))

    def release(self, assignment, ending="done", error=""):
        self.server.release(assignment.job, Release(attempt=assignment.attempt, ending=ending, error=error))

    def work(self, unplug_after=None):
        """Does one job, if there is one. After `unplug_after` reports, the device runs no more plans."""
        if not (assignment := self.claim()):
            return None
        self.served.append(assignment)
        try:
            for number, step in enumerate(self.steps(assignment), start=1):
                self.report(assignment, step)
                if number == unplug_after:
                    self.device.plans_left = 0
        except DeviceUnavailable as fault:
            self.release(assignment, "fault", str(fault))
        else:
            self.release(assignment)
        return assignment
