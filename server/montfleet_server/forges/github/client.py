"""The few calls that the service makes to GitHub."""

import time
from collections.abc import Iterator
from functools import cache
from http import HTTPStatus
from typing import Any

import httpx

from montfleet_server.db.tasks import TryLater

STATUS_CONTEXT = "montfleet"
MAX_DESCRIPTION_LENGTH = 140
SECONDARY_LIMIT_SECONDS = 60


class Rejected(Exception):
    """Trying again would not help."""

    def __init__(self, response: httpx.Response) -> None:
        super().__init__(
            f"GitHub answered {response.status_code} to {response.request.url.path}: {response.text[:200]}"
        )
        self.status = response.status_code


_tls_context = cache(httpx.create_ssl_context)  # Loading the certificates costs more than a report does.


class GitHub(httpx.Client):
    def __init__(self, api_url: str, repository: str, token: str) -> None:
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        base_url = f"{api_url.rstrip('/')}/repos/{repository}/"
        super().__init__(base_url=base_url, headers=headers, timeout=20, follow_redirects=True, verify=_tls_context())

    def set_status(self, sha: str, state: str, description: str, url: str) -> None:
        fitted = "".join(c for c in description if ord(c) <= 0xFFFF)[:MAX_DESCRIPTION_LENGTH]  # It refuses emoji.
        self._call("POST", f"statuses/{sha}", state=state, description=fitted, target_url=url, context=STATUS_CONTEXT)

    def post_comment(self, number: int, body: str) -> int:
        return int(self._call("POST", f"issues/{number}/comments", body=body).json()["id"])

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._call("PATCH", f"issues/comments/{comment_id}", body=body)

    def comments(self, number: int) -> Iterator[dict[str, Any]]:
        """Oldest first."""
        page = 1
        while comments := self._call("GET", f"issues/{number}/comments?per_page=100&page={page}").json():
            yield from comments
            page += 1

    def _call(self, method: str, path: str, **fields: str) -> httpx.Response:
        try:
            response = self.request(method, path, json=fields or None)
        except httpx.RequestError as error:
            raise TryLater(f"cannot reach GitHub: {error}") from None
        if response.is_success:
            return response
        if response.is_server_error:
            raise TryLater(f"GitHub answered {response.status_code}")
        if (seconds := _rate_limit_wait(response)) is not None:
            raise TryLater("GitHub's rate limit was reached", seconds)
        raise Rejected(response)


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """A 403 may be a rate limit or a missing permission, and only the details tell."""
    headers = response.headers
    if response.status_code not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    if "retry-after" in headers:
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return max(float(headers["x-ratelimit-reset"]) - time.time(), 1)
    is_limited = response.status_code == HTTPStatus.TOO_MANY_REQUESTS or "secondary rate limit" in response.text.lower()
    return SECONDARY_LIMIT_SECONDS if is_limited else None
