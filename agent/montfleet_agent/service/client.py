"""Calls to the server. One that cannot get through is repeated until it does: every call is harmless to repeat.

A call about a job is given up if the server itself keeps failing on it, so that one job cannot hold the agent for ever.
"""

import itertools
import logging
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import httpx
import tenacity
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

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 15
MAX_SERVER_ERRORS = 8  # About half a minute.
_TRANSIENT_ERRORS = httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError, httpx.ProxyError
_MAYBE_ASSIGNMENT = TypeAdapter[Assignment | None](Assignment | None)
_CHECKS = TypeAdapter(list[Check])
_log = logging.getLogger(__name__)


class Refused(UserError):
    """The server understood, and said no."""


class TokenRejected(UserError):
    """The server does not accept this agent's token."""


class _Unreachable(ConnectionError):
    def __init__(self, problem: str) -> None:
        super().__init__(f"cannot reach the server: {problem}")
        self.problem = problem


class _ServerError(_Unreachable):
    """A 500. A proxy, or a server with no database, gives other statuses."""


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
        content = body.model_dump_json() if body else None
        errors = itertools.count(1)

        def request() -> bytes:
            try:
                return self._request(method, path, content, timeout)
            except _ServerError:
                if path.startswith("/jobs/") and next(errors) == MAX_SERVER_ERRORS:
                    raise Refused(f"the server keeps failing on {method} {path}: its log says why") from None
                raise

        return _until_reachable(request)() if patient else request()

    def _request(self, method: str, path: str, content: str | None, timeout: float) -> bytes:
        try:
            response = self._http.request(method, path, content=content, timeout=timeout)
        except _TRANSIENT_ERRORS as error:
            raise _Unreachable(str(error) or type(error).__name__) from None
        if response.is_server_error:
            kind = _ServerError if response.status_code == HTTPStatus.INTERNAL_SERVER_ERROR else _Unreachable
            raise kind(f"it answered {response.status_code}")
        if not response.is_success:
            raise _refusal(response)
        if self._pulse:
            with suppress(OSError):  # The health check fails, and the work goes on.
                self._pulse.touch()
        return response.content


def _refusal(response: httpx.Response) -> UserError:
    is_ours = response.headers.get("content-type") == "application/json"
    detail = response.json().get("detail") if is_ours else f"{response.url} answered {response.status_code}"
    if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return TokenRejected(detail)
    return Refused(detail)


def _log_retry(state: tenacity.RetryCallState) -> None:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, _Unreachable)  # Nothing else is retried.
    _log.warning("cannot reach the server, and will try again: %s", error.problem)


# The pause doubles each time. Half of it is left to chance, or a fleet would come back all at once.
_FIXED_HALF = tenacity.wait_exponential(multiplier=FIRST_PAUSE_SECONDS / 2, max=LONGEST_PAUSE_SECONDS / 2)
_RANDOM_HALF = tenacity.wait_random_exponential(multiplier=FIRST_PAUSE_SECONDS / 2, max=LONGEST_PAUSE_SECONDS / 2)
_until_reachable = tenacity.retry(
    retry=tenacity.retry_if_exception_type(_Unreachable), wait=_FIXED_HALF + _RANDOM_HALF, before_sleep=_log_retry
)
