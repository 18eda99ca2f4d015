"""The agent's folder: who it is, and the findings that the server has not acknowledged yet."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs
from pydantic import ValidationError

from montfleet_agent.cache import digest
from montfleet_agent.service.client import Server
from montfleet_agent.trouble import check_room, writing_in
from montfleet_core.errors import UserError
from montfleet_core.files import write_private
from montfleet_core.model import Model
from montfleet_core.protocol.jobs import Credentials, Update

_HOW_TO_JOIN = "run the command that `montfleet devices add` prints"
_log = logging.getLogger(__name__)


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
        check_room(self.folder)  # First, since the invitation is good for one use.
        credentials = Server(url, invitation).enrol()
        self.remember(url, credentials)

    def remember(self, url: str, credentials: Credentials) -> None:
        identity = Identity(url=url, name=credentials.name, token=credentials.token)
        with writing_in(self.folder):
            write_private(self._identity, identity.model_dump_json())

    def identity(self) -> Identity:
        if not self._identity.exists():
            raise UserError(f"this machine has not joined a server: {_HOW_TO_JOIN}")
        try:
            return Identity.model_validate_json(self._identity.read_bytes())
        except ValidationError:
            raise UserError(f"{self._identity} is damaged. To join again under the same name, {_HOW_TO_JOIN}") from None

    def keep(self, pending: PendingUpdate) -> None:
        """There is only ever one, since work waits for each acknowledgement. With no room, it is sent all the same."""
        text = pending.model_dump_json()
        try:
            write_private(self._outbox, f"{text}\n{digest(text)}")
        except OSError as error:
            _log.warning("cannot keep results in %s while they are sent: %s", self.folder, error.strerror)

    def discard(self) -> None:
        with suppress(OSError):  # Sending it again is harmless.
            self._outbox.unlink()

    def unsent(self) -> Iterator[PendingUpdate]:
        """One that is damaged is dropped. The server has not acknowledged its cases, so it asks for them again."""
        if not self._outbox.exists():
            return
        if pending := self._read_outbox():
            yield pending
        else:
            _log.warning("%s is damaged: its cases will be done again", self._outbox)
            self.discard()

    def _read_outbox(self) -> PendingUpdate | None:
        with suppress(OSError, ValidationError):
            text, _, stated = self._outbox.read_bytes().partition(b"\n")
            if stated in (digest(text).encode(), b""):  # Version 0.1 wrote no digest.
                return PendingUpdate.model_validate_json(text)
        return None
