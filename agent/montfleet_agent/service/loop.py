"""The agent's life: say what it has, wait for a job, do it, and again.

It does one job at a time, since its devices share a CPU.
"""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.presence import DeviceAway, DeviceSource
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_agent.service.client import Refused, Server, TokenRejected
from montfleet_agent.service.inventory import DeviceTracker
from montfleet_agent.service.lease import Lease, MustYield
from montfleet_agent.service.listings import Listings
from montfleet_agent.service.state import StateFolder
from montfleet_agent.service.suites import RecentSuites
from montfleet_agent.service.work import findings_for
from montfleet_agent.trouble import MachineTrouble, check_room, temporary_folder
from montfleet_core.errors import UserError
from montfleet_core.files import exclusive
from montfleet_core.protocol.jobs import MAX_WAIT_SECONDS, Assignment, Ending, Release

REDISCOVER_SECONDS = 600  # Browsers update themselves, and results must say which version they came from.
PAUSE_AFTER_FAULT_SECONDS = 2
LONGEST_PAUSE_SECONDS = 60
_log = logging.getLogger(__name__)


def _growing_pauses(longest: float) -> Iterator[float]:
    seconds: float = PAUSE_AFTER_FAULT_SECONDS
    while True:
        yield seconds
        seconds = min(2 * seconds, longest)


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
        self._suites = RecentSuites(self._server)
        self._listings = Listings(self._server, builder)
        self._tracker = DeviceTracker(builder, device_names, sources, self._server.take_inventory)
        self._next_discovery = 0.0
        self._discovery_pauses = _growing_pauses(REDISCOVER_SECONDS)
        self._fault_pauses = _growing_pauses(LONGEST_PAUSE_SECONDS)

    def run(self) -> None:
        """Until it is interrupted, or the server turns it away."""
        with exclusive(self._state.folder, "another agent"):
            self._wait_for_room()
            self._take_inventory()
            with self._tracker.watching():
                while True:
                    self._take_turn()

    def _take_turn(self) -> None:
        self._send_leftovers()
        self._wait_for_room()
        if time.monotonic() >= self._next_discovery:
            self._take_inventory()
        until_discovery = max(0, self._next_discovery - time.monotonic())
        wait = 0 if self._listings.are_pending else min(MAX_WAIT_SECONDS, math.ceil(until_discovery))
        if assignment := self._server.claim(wait):
            self._serve(assignment)
        else:
            self._listings.send_one()

    def _send_leftovers(self) -> None:
        for pending in self._state.unsent():
            with suppress(Refused):  # The job is over, or will be asked again.
                self._server.report(pending.job, pending.update)
            self._state.discard()

    def _wait_for_room(self) -> None:
        """It takes no job that it could only fail."""
        pauses, said = _growing_pauses(LONGEST_PAUSE_SECONDS), False
        while trouble := self._lack_of_room():
            if not said:
                _log.warning("taking no job until this is put right: %s", trouble)
                said = True
            time.sleep(next(pauses))
        if said:
            _log.info("there is room again")

    def _lack_of_room(self) -> MachineTrouble | None:
        try:
            check_room(self._state.folder)
            check_room(temporary_folder())
        except MachineTrouble as trouble:
            return trouble
        return None

    def _take_inventory(self) -> None:
        """A device that is missing is looked for again soon, since the trouble may pass."""
        if is_complete := self._tracker.rediscover():
            self._discovery_pauses = _growing_pauses(REDISCOVER_SECONDS)
        self._tracker.publish(even_if_unchanged=True)
        self._next_discovery = time.monotonic() + (REDISCOVER_SECONDS if is_complete else next(self._discovery_pauses))

    def _serve(self, assignment: Assignment) -> None:
        _log.info("%s: %s", assignment.device, assignment.title)
        ending, error, is_machines_fault = Ending.DONE, "", False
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
            _log.warning("%s stopped: %s", assignment.title, error, exc_info=not isinstance(fault, UserError | OSError))
            is_machines_fault = isinstance(fault, MachineTrouble | OSError)
            if is_machines_fault:
                self._next_discovery = 0
        with suppress(Refused):
            self._server.release(assignment.job, Release(attempt=assignment.attempt, ending=ending, error=error))
        if ending is Ending.DONE:
            self._fault_pauses = _growing_pauses(LONGEST_PAUSE_SECONDS)
        elif is_machines_fault:
            time.sleep(next(self._fault_pauses))  # Or it would cost every job in the queue a try.

    def _compare(self, assignment: Assignment, lease: Lease) -> None:
        if not (device := self._tracker.publish().get(assignment.device)):
            raise DeviceAway(f"the agent no longer has {assignment.device}")

        def progress(activity: str) -> None:
            device.show(assignment.title, activity)
            lease.progress(activity)

        libraries = InstalledLibraries().suite()
        with device:
            work = findings_for(
                self._server, self._suites, assignment, device, self._builder, progress, libraries, self._listings
            )
            for findings in work:
                lease.send(findings)
