"""Calls to the server. One that cannot get through is repeated until it does: every call is harmless to repeat."""

import logging
import random
import time
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import httpx
from pydantic import BaseModel, TypeAdapter

from montfleet_core.errors import UserError
from montfleet_core.judging.checks import Check
from montfleet_core.protocol.jobs import (
    MAX_WAIT_SECONDS,
    Assignment,
    Credentials,
    Directive,
    FaultQuery,
    Inventory,
    Release,
    Update,
)
from montfleet_core.protocol.listings import Listing
from montfleet_core.suite.bundle import Bundle

LONGEST_PAUSE_SECONDS = 15
_MAYBE_ASSIGNMENT = TypeAdapter[Assignment | None](Assignment | None)
_CHECKS = TypeAdapter(list[Check])
_log = logging.getLogger(__name__)


class Refused(UserError):
    """The server understood, and said no."""


class Unwelcome(UserError):
    """The server does not accept this agent's token."""


class Server:
    def __init__(self, url: str, token: str, pulse: Path | None = None, *, http: httpx.Client | None = None) -> None:
        self._pulse = pulse
        self._http = http or httpx.Client()
        self._http.base_url = httpx.URL(f"{url.rstrip('/')}/api/v1/agent")
        self._http.headers.update({"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"})

    def enrol(self) -> Credentials:
        return Credentials.model_validate_json(self._call("POST", "/enrolment", patient=False))

    def take_inventory(self, inventory: Inventory) -> None:
        self._call("PUT", "/inventory", inventory)

    def claim(self, wait: float = MAX_WAIT_SECONDS) -> Assignment | None:
        return _MAYBE_ASSIGNMENT.validate_json(self._call("POST", f"/claim?wait={wait}", timeout=wait + 15))

    def bundle(self, assignment: Assignment, digest: str) -> Bundle:
        return Bundle.unpack(self._call("GET", f"/jobs/{assignment.job}/bundles/{digest}?attempt={assignment.attempt}"))

    def known_faults(self, job: int, builds: Sequence[str]) -> list[Check]:
        """Those that the server has on record for these builds, on the job's device."""
        return _CHECKS.validate_json(self._call("POST", f"/jobs/{job}/known-faults", FaultQuery(builds=builds)))

    def report(self, job: int, update: Update, *, patient: bool = True) -> Directive:
        return Directive.model_validate_json(self._call("POST", f"/jobs/{job}/updates", update, patient=patient))

    def release(self, job: int, message: Release, *, patient: bool = True) -> None:
        self._call("POST", f"/jobs/{job}/release", message, patient=patient)

    def wants_listing(self, job: int, build: str) -> bool:
        return self._call("GET", f"/jobs/{job}/listings/{build}/wanted") == b"true"

    def send_listing(self, job: int, build: str, listing: Listing) -> None:
        self._call("PUT", f"/jobs/{job}/listings/{build}", listing)

    def _call(
        self, method: str, path: str, body: BaseModel | None = None, *, timeout: float = 30, patient: bool = True
    ) -> bytes:
        """Unless it is `patient`, raises ConnectionError at the first failure to get through."""
        content, pause = body.model_dump_json() if body else None, 0.25
        while True:
            try:
                response = self._http.request(method, path, content=content, timeout=timeout)
                if response.is_success and self._pulse:
                    with suppress(OSError):  # The health check fails, and the work goes on.
                        self._pulse.touch()
                if not response.is_server_error:
                    return _content_of(response)
                problem = f"it answered {response.status_code}"
            except (httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError, httpx.ProxyError) as error:
                problem = str(error) or type(error).__name__
            if not patient:
                raise ConnectionError(f"cannot reach the server: {problem}")
            _log.warning("cannot reach the server, and will try again: %s", problem)
            time.sleep(random.uniform(pause / 2, pause))  # Or a fleet would come back all at once.
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def _content_of(response: httpx.Response) -> bytes:
    if response.is_success:
        return response.content
    is_ours = response.headers.get("content-type") == "application/json"
    detail = response.json().get("detail") if is_ours else f"{response.url} answered {response.status_code}"
    raise (Unwelcome if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) else Refused)(detail)
