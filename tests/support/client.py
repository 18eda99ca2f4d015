"""An HTTP client that calls an application in this process.

Starlette's TestClient starts an event loop and its threads for each request, which costs more than most requests do.
"""

from contextlib import ExitStack
from threading import Lock

import httpx
from anyio.from_thread import start_blocking_portal


class _SharedLoop:
    """It starts at the first call, since some tests need a process with one thread."""

    def __init__(self):
        self._portal, self._stack, self._starting = None, ExitStack(), Lock()

    def call(self, function, *arguments):
        with self._starting:
            self._portal = self._portal or self._stack.enter_context(start_blocking_portal())
        return self._portal.call(function, *arguments)

    def stop(self):
        self._stack.close()
        self._portal = None


shared_loop = _SharedLoop()


class _Transport(httpx.BaseTransport):
    def __init__(self, app):
        self._asgi = httpx.ASGITransport(app)

    def handle_request(self, request):
        request.read()
        return shared_loop.call(self._exchange, request)

    async def _exchange(self, request):
        response = await self._asgi.handle_async_request(request)
        body = httpx.ByteStream(b"".join([part async for part in response.aiter_raw()]))
        return httpx.Response(response.status_code, headers=response.headers, stream=body)


class Client(httpx.Client):
    """An exception in the application is raised in the test."""

    def __init__(self, app, base_url="http://testserver", **options):
        super().__init__(transport=_Transport(app), base_url=base_url, follow_redirects=True, **options)
