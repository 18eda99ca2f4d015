"""The suites of the latest jobs. One job's head is often the next one's base, and a search returns to both."""

import pickle
from collections import OrderedDict

from montfleet_agent.service.client import Server
from montfleet_core.protocol.jobs import Assignment
from montfleet_core.suite.kernels import Suite

MAX_SUITES = 8
MAX_BYTES = 16 * 2**20


class RecentSuites:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._pickled: OrderedDict[tuple[str, str], bytes] = OrderedDict()  # The last was used last.

    def read(self, assignment: Assignment, digest: str) -> Suite:
        """Each is a copy: the engine tells recipes apart by identity, even where head and base are one suite."""
        key = digest, assignment.suite_folder
        pickled = self._pickled.pop(key, None) or pickle.dumps(self._download(assignment, digest))
        self._pickled[key] = pickled
        while sum(map(len, self._pickled.values())) > MAX_BYTES or len(self._pickled) > MAX_SUITES:
            self._pickled.popitem(last=False)
        suite: Suite = pickle.loads(pickled)
        return suite

    def _download(self, assignment: Assignment, digest: str) -> Suite:
        return Suite.read(self._server.bundle(assignment, digest), assignment.suite_folder)
