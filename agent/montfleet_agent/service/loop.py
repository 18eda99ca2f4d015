"""The agent's life: say what it has, wait for a job, do it, and again.

It does one job at a time, since its devices share a CPU.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.device import DeviceUnavailable
from montfleet_agent.devices.presence import DeviceAway, DeviceSource
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_agent.service.client import Refused, Server, TokenRejected
from montfleet_agent.service.inventory import DeviceTracker
from montfleet_agent.service.lease import Lease, MustYield
from montfleet_agent.service.listings import Listings
from montfleet_agent.service.state import StateFolder
from montfleet_agent.service.work import findings_for
from montfleet_core.errors import UserError
from montfleet_core.files import exclusive
from montfleet_core.protocol.jobs import MAX_WAIT_SECONDS, Assignment, Ending, Release

REDISCOVER_SECONDS = 600  # Browsers update themselves, and results must say which version they came from.
PAUSE_AFTER_FAULT_SECONDS = 2
_log = logging.getLogger(__name__)


class Agent:
    def __init__(
        self,
        state: StateFolder,
        builder: Builder,
        device_names: Sequence[str] = (),
        sources: Sequence[DeviceSource] = (),
        pulse: Path | None = None,
    ) -> None:
        identity = state.identity()
        self._state, self._builder = state, builder
        self._server = Server(identity.url, identity.token, pulse)
        self._listings = Listings(self._server, builder)
        self._tracker = DeviceTracker(builder, device_names, sources, self._server.take_inventory)
        self._discovered_at = -float("inf")

    def run(self) -> None:
        """Until it is interrupted, or the server turns it away."""
        with exclusive(self._state.folder, "another agent"):
            self._take_inventory()
            with self._tracker.watching():
                while True:
                    self._take_turn()

    def _take_turn(self) -> None:
        self._send_leftovers()
        if time.monotonic() - self._discovered_at > REDISCOVER_SECONDS:
            self._take_inventory()
        if assignment := self._server.claim(0 if self._listings.are_pending else MAX_WAIT_SECONDS):
            self._serve(assignment)
        else:
            self._listings.send_one()

    def _send_leftovers(self) -> None:
        for pending in self._state.unsent():
            with suppress(Refused):  # The job is over, or will be asked again.
                self._server.report(pending.job, pending.update)
            self._state.discard()

    def _take_inventory(self) -> None:
        self._tracker.rediscover()
        self._tracker.publish(even_if_unchanged=True)
        self._discovered_at = time.monotonic()

    def _serve(self, assignment: Assignment) -> None:
        _log.info("%s: %s", assignment.device, assignment.title)
        ending, error = Ending.DONE, ""
        try:
            with Lease(self._server, self._state, assignment) as lease:
                self._compare(assignment, lease)
        except MustYield:
            ending = Ending.YIELDED
        except DeviceAway as reason:
            ending = Ending.YIELDED
            _log.info("%s will wait: %s", assignment.title, reason)
            # The server must know first, or it would hand the job straight back.
            if assignment.device in self._tracker.publish(even_if_unchanged=True):
                time.sleep(PAUSE_AFTER_FAULT_SECONDS)
        except KeyboardInterrupt:
            with suppress(ConnectionError, UserError):
                self._server.release(
                    assignment.job, Release(attempt=assignment.attempt, ending=Ending.YIELDED), patient=False
                )
            raise
        except TokenRejected:
            raise
        except Exception as fault:
            ending, error = Ending.FAULT, str(fault) or repr(fault)
            _log.warning("%s stopped: %s", assignment.title, error, exc_info=not isinstance(fault, UserError))
            if isinstance(fault, DeviceUnavailable):
                self._discovered_at = -float("inf")
                time.sleep(PAUSE_AFTER_FAULT_SECONDS)
        with suppress(Refused):
            self._server.release(assignment.job, Release(attempt=assignment.attempt, ending=ending, error=error))

    def _compare(self, assignment: Assignment, lease: Lease) -> None:
        if not (device := self._tracker.publish().get(assignment.device)):
            raise DeviceAway(f"the agent no longer has {assignment.device}")

        def progress(activity: str) -> None:
            device.show(assignment.title, activity)
            lease.progress(activity)

        libraries = InstalledLibraries().suite()
        with device:
            work = findings_for(self._server, assignment, device, self._builder, progress, libraries, self._listings)
            for findings in work:
                lease.send(findings)
