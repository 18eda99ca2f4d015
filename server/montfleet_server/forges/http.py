"""Calls a forge's API, and tells the failures that pass from those that do not."""

import time
from collections.abc import Iterator
from functools import cache
from http import HTTPStatus
from itertools import count
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from montfleet_core.errors import UserError, describe_invalid
from montfleet_server.db.encryption import redact
from montfleet_server.db.tasks import TryLater

_LIMIT_SECONDS = 60  # Where the forge does not say how long to wait.
_PAGE_SIZE = 100

ShapeT = TypeVar("ShapeT", bound=BaseModel)


class Rejected(UserError):
    """Trying again would not help."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


_tls_context = cache(httpx.create_ssl_context)  # Loading the certificates costs more than a report does.


class Api(httpx.Client):
    """The token goes as `Authorization`, the one header that httpx keeps from another host after a redirect."""

    def __init__(self, title: str, url: str, token: str) -> None:
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        super().__init__(base_url=url, headers=headers, timeout=20, follow_redirects=True, verify=_tls_context())
        self._title, self._token = title, token

    def read(self, shape: type[ShapeT], path: str) -> ShapeT:
        return self._as(shape, self._call("GET", path).json())

    def find(self, shape: type[ShapeT], path: str) -> ShapeT | None:
        try:
            return self.read(shape, path)
        except Rejected as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    def read_all(self, shape: type[ShapeT], path: str, **query: str) -> Iterator[ShapeT]:
        """By page number: a link's own address may name a host that only the forge knows."""
        for page in count(1):
            response = self._call("GET", path, params={**query, "per_page": _PAGE_SIZE, "page": page})
            yield from (self._as(shape, item) for item in response.json())
            if "next" not in response.links:
                return

    def create(self, shape: type[ShapeT], path: str, **fields: object) -> ShapeT:
        return self._as(shape, self._call("POST", path, json=fields).json())

    def write(self, method: str, path: str, **fields: object) -> None:
        self._call(method, path, json=fields)

    def _as(self, shape: type[ShapeT], answer: object) -> ShapeT:
        try:
            return shape.model_validate(answer)
        except ValidationError as error:
            raise self._rejection(f"gave an answer that is not understood: {describe_invalid(error)}") from None

    def _call(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            response = self.request(method, path, **options)
        except httpx.RequestError as error:
            raise TryLater(redact(f"cannot reach {self._title}: {error}", self._token)) from None
        status = response.status_code
        if response.is_server_error or status == HTTPStatus.CONFLICT:
            raise TryLater(f"{self._title} answered {status}")
        if (seconds := _rate_limit_wait(response)) is not None:
            raise TryLater(f"{self._title}'s rate limit was reached", seconds)
        if not response.is_success:
            raise self._rejection(f"answered {status} to {response.url.path}: {response.text[:200]}", status)
        if response.request.method != method or not _is_json(response):  # A redirect may have made it a GET.
            raise self._rejection(f"has no API at {response.url.host}{response.url.path}: check --api-url")
        return response

    def _rejection(self, what: str, status: int | None = None) -> Rejected:
        return Rejected(redact(f"{self._title} {what}", self._token).replace("\0", ""), status)


def _is_json(response: httpx.Response) -> bool:
    try:
        return isinstance(response.json(), dict | list)
    except ValueError:
        return False


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """A 403 may be a rate limit or a missing permission, and only the details tell."""
    headers = response.headers
    if response.status_code not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return max(float(headers["x-ratelimit-reset"]) - time.time(), 1)
    is_limited = response.status_code == HTTPStatus.TOO_MANY_REQUESTS or "secondary rate limit" in response.text.lower()
    return _LIMIT_SECONDS if is_limited else None
