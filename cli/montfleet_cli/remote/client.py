"""Finds the server, and calls its API."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import httpx
import platformdirs

from montfleet_core.errors import UserError
from montfleet_core.files import write_private
from montfleet_core.model import Model

TIMEOUT_SECONDS = 660  # A first fetch of a large repository happens within a request.

Json = dict[str, Any]


class Unreachable(UserError):
    pass


class _LocalServer(Model):
    url: str
    token_file: Path


def _signpost() -> Path:
    return platformdirs.user_state_path("montfleet") / "server.json"


@contextmanager
def advertised(url: str, token_file: Path) -> Iterator[None]:
    """Lets this user's commands find a server on this machine, with no setting."""
    text = _LocalServer(url=url, token_file=token_file).model_dump_json()
    write_private(_signpost(), text)
    try:
        yield
    finally:
        if _signpost().exists() and _signpost().read_text() == text:
            _signpost().unlink()


class Api:
    def __init__(self, url: str, token: str | None) -> None:
        self.url = url.strip().rstrip("/")
        if not self.url.lower().startswith(("http://", "https://")):
            raise UserError(f"the server's address must start with http:// or https://, and is {url!r}")
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        # Authorities' certificates are slow to load. Plain HTTP never meets one, since no redirect is followed.
        has_tls = self.url.lower().startswith("https://")
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers, timeout=TIMEOUT_SECONDS, verify=has_tls
        )

    def call(self, method: str, path: str, body: Json | None = None, **query: Any) -> Json:
        """Values that are None are left out, so that the server's defaults hold."""
        given = body and {key: value for key, value in body.items() if value is not None}
        try:
            response = self._http.request(
                method, path, json=given, params={k: v for k, v in query.items() if v is not None}
            )
        except httpx.RequestError as error:
            raise Unreachable(f"cannot reach {self.url}: {error}") from None
        is_ours = response.headers.get("content-type") == "application/json"
        answer: Json = response.json() if is_ours and response.content else {}
        if response.is_success:
            return answer
        detail = answer.get("detail", f"{response.url} answered {response.status_code} {response.reason_phrase}")
        raise (Unreachable if response.is_server_error else UserError)(detail)

    def get(self, path: str, **query: Any) -> Json:
        return self.call("GET", path, **query)

    def post(self, path: str, **body: Any) -> Json:
        return self.call("POST", path, body)

    def patch(self, path: str, **body: Any) -> Json:
        return self.call("PATCH", path, body)

    def items(self, path: str, **query: Any) -> list[Json]:
        """Every page of a listing."""
        page = self.get(path, **query)
        items: list[Json] = page["items"]
        while page["next"]:
            items += (page := self.get(path, **query, before=page["next"]))["items"]
        return items


@cache
def api() -> Api:
    """The local server's token goes to that server only."""
    url, token = os.environ.get("MONTFLEET_URL"), os.environ.get("MONTFLEET_TOKEN")
    if not token and (token_file := os.environ.get("MONTFLEET_TOKEN_FILE")):
        token = Path(token_file).read_text()
    if _signpost().exists():
        local = _LocalServer.model_validate_json(_signpost().read_bytes())
        if not url or url.rstrip("/") == local.url:
            return Api(local.url, token or local.token_file.read_text())
    if not url:
        raise UserError("no server: start one with `montfleet up`, or set MONTFLEET_URL and MONTFLEET_TOKEN")
    return Api(url, token)
