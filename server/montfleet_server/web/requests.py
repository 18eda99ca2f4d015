"""Times and logs each request, under its route's template: a path itself may hold a secret."""

import logging
import time
from http import HTTPMethod, HTTPStatus

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_ROUTINE = ("/healthz", "/readyz", "/claim", "/updates")  # Logged only when they fail.
_log = logging.getLogger(__name__)


def request_histogram() -> Histogram:
    labels = "method", "route", "status"
    return Histogram("montfleet_request_seconds", "Time to answer, on this replica", labels, registry=None)


class RequestObserver:
    def __init__(self, app: ASGIApp, histogram: Histogram) -> None:
        self._app, self._histogram = app, histogram

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.monotonic(), int(HTTPStatus.INTERNAL_SERVER_ERROR)

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, send_and_note)
        finally:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route, seconds = getattr(scope.get("route"), "path", "other"), time.monotonic() - started
            self._histogram.labels(method, route, status).observe(seconds)
            if status >= HTTPStatus.BAD_REQUEST or not route.endswith(_ROUTINE):
                _log.info(
                    "request", extra={"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
                )
