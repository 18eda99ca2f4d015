"""The agent's folder: who it is, and the findings that the server has not acknowledged yet."""

from collections.abc import Iterator
from pathlib import Path

import platformdirs

from montfleet_agent.service.client import Server
from montfleet_core.errors import UserError
from montfleet_core.files import write_private
from montfleet_core.model import Model
from montfleet_core.protocol.jobs import Credentials, Update


class Identity(Model):
    url: str
    name: str
    token: str


class PendingUpdate(Model):
    job: int
    update: Update


class StateFolder:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or platformdirs.user_state_path("montfleet") / "agent"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._identity, self._outbox = self.folder / "identity.json", self.folder / "outbox.json"

    def join(self, url: str, invitation: str) -> None:
        credentials = Server(url, invitation).enrol()
        self.remember(url, credentials)

    def remember(self, url: str, credentials: Credentials) -> None:
        identity = Identity(url=url, name=credentials.name, token=credentials.token)
        write_private(self._identity, identity.model_dump_json())

    def identity(self) -> Identity:
        if not self._identity.exists():
            raise UserError("this machine has not joined a server: run the command that `montfleet devices add` prints")
        return Identity.model_validate_json(self._identity.read_bytes())

    def keep(self, pending: PendingUpdate) -> None:
        """There is only ever one, since work waits for each acknowledgement."""
        write_private(self._outbox, pending.model_dump_json())

    def discard(self) -> None:
        self._outbox.unlink(missing_ok=True)

    def unsent(self) -> Iterator[PendingUpdate]:
        if self._outbox.exists():
            yield PendingUpdate.model_validate_json(self._outbox.read_bytes())
