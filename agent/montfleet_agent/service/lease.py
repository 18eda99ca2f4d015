"""Keeps a job's lease alive, and passes on what the server wants.

If the server cannot be reached, work goes on up to the next finding. That waits on disk until it is acknowledged.
"""

import threading
from contextlib import suppress
from typing import Self

from montfleet_agent.service.client import Server
from montfleet_agent.service.state import PendingUpdate, StateFolder
from montfleet_core.errors import UserError
from montfleet_core.protocol.jobs import Assignment, Findings, Update

HEARTBEAT_SECONDS = 2  # It is also how soon a more urgent job is noticed.


class MustYield(Exception):
    pass


class Lease:
    def __init__(self, server: Server, state: StateFolder, assignment: Assignment) -> None:
        self._server, self._state, self._job, self._attempt = server, state, assignment.job, assignment.attempt
        self._activity = "starting"
        self._interruption: Exception | None = None
        self._over = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._heart.join()

    def progress(self, activity: str) -> None:
        """Raises MustYield, or Refused if the job is no longer this agent's."""
        self._activity = activity
        if self._interruption:
            raise self._interruption

    def send(self, findings: Findings) -> None:
        if findings.evidence or findings.rankings or findings.analyses:
            update = Update(attempt=self._attempt, activity=self._activity, findings=findings)
            self._state.keep(PendingUpdate(job=self._job, update=update))
            self._report(update, patient=True)
            self._state.discard()

    def _report(self, update: Update, patient: bool) -> None:
        if self._server.report(self._job, update, patient=patient).should_yield:
            self._interruption = MustYield()

    def _beat(self) -> None:
        while not self._over.wait(HEARTBEAT_SECONDS):
            try:
                with suppress(ConnectionError):
                    self._report(Update(attempt=self._attempt, activity=self._activity), patient=False)
            except UserError as refusal:
                self._interruption = refusal
