"""Serves the harness page, and carries messages between it and its `Tab`.

The files are public. Every POST bears a secret, and its body is not read without one:

    join                  an invitation   gives the key
    hello, hello-again    the key         begins a visit, and gives its secret. Only `hello` ousts another visit
    next                  a visit's       gives the next plan, after waiting a little for one
    answer, fault, hang   a visit's       the same, with the reply to the last plan
    pulse, leave          a visit's       the page is still at work; the page has been hidden or closed
"""

import json
import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import PurePath
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl

from pydantic import ValidationError

from montfleet_agent.devices.browser.tab import Hello, Reply, Tab, Visit, is_secret
from montfleet_agent.harness import HARNESS_FOLDER

MAX_BODY_BYTES = 256 * 2**20
_SCRIPTS = ("page.js", "worker.js", "executor.js", "clock.js", "reshape.js", "probe.js", "warm_up.js")
_FILES = ("index.html", "page.css", *_SCRIPTS)
_TYPES = {".html": "text/html; charset=utf-8", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    # Browsers give their fine timer only to a secure page that is isolated from other origins.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


class PageServer(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(
        self,
        tabs: Sequence[Tab],
        host: str = "127.0.0.1",
        port: int = 0,
        tls: ssl.SSLContext | None = None,
        on_join: Callable[[], None] = lambda: None,
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        if tls:  # Each handshake is left to its own thread, so that a silent caller holds up nobody.
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.tabs, self.on_join, self.port = tabs, on_join, int(self.server_address[1])
        threading.Thread(target=self.serve_forever, args=(0.25,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        tabs, self.tabs = self.tabs, ()
        for tab in tabs:
            tab.end_visit()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def handle(self) -> None:
        with suppress(OSError):  # Browsers are killed, walk out of range and distrust certificates.
            super().handle()

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].removeprefix("/") or "index.html"
        if name not in _FILES:
            return self.send_error(HTTPStatus.NOT_FOUND)
        return self._send((HARNESS_FOLDER / name).read_bytes(), _TYPES[PurePath(name).suffix])

    def do_POST(self) -> None:
        verb, _, query = self.path.removeprefix("/").partition("?")
        arguments = dict(parse_qsl(query))
        secret, size, number = (arguments.get("secret", ""), self.headers["Content-Length"], arguments.get("plan"))
        try:
            self._size, self._number = int(size or 0), int(number or 0)
        except ValueError:
            return self.send_error(HTTPStatus.BAD_REQUEST)
        if not 0 <= self._size <= MAX_BODY_BYTES:
            return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        if not self.server.tabs:  # A connection can outlive its server. The page must try a new one.
            return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
        if verb == "join":
            return self._join(secret)
        if verb in ("hello", "hello-again"):
            return self._greet(secret, may_oust=verb == "hello")
        for visit in filter(None, (tab.visit for tab in self.server.tabs)):
            if is_secret(secret, visit.secret) and visit.hear():
                return self._converse(visit, verb)
        return self.send_error(HTTPStatus.GONE)

    def _join(self, invitation: str) -> None:
        for tab in self.server.tabs:
            if tab.admit(invitation):
                self.server.on_join()
                return self._send_json(key=tab.key)
        return self.send_error(HTTPStatus.FORBIDDEN)

    def _greet(self, key: str, may_oust: bool) -> None:
        if not (tab := next((tab for tab in self.server.tabs if is_secret(key, tab.key)), None)):
            return self.send_error(HTTPStatus.FORBIDDEN)
        try:
            hello = Hello.model_validate_json(self._body())
        except ValidationError:
            return self.send_error(HTTPStatus.BAD_REQUEST)
        if tab.visit and not may_oust:
            return self.send_error(HTTPStatus.CONFLICT)
        return self._send_json(secret=tab.begin_visit(hello).secret, name=tab.name, warmsUp=tab.warms_up)

    def _converse(self, visit: Visit, verb: str) -> None:
        body, pending = self._body(), None
        if verb == "leave":
            visit.end()
        elif verb in tuple(Reply):
            visit.take_reply(self._number, Reply(verb), body)
            pending = visit.await_plan()
        elif verb == "next":
            pending = visit.await_plan()
        elif verb != "pulse":
            return self.send_error(HTTPStatus.NOT_FOUND)
        news = {"job": visit.job, "activity": visit.activity}
        details = {"plan": pending.number, "seconds": pending.seconds} if pending else {}
        return self._send(pending.plan if pending else b"", News=json.dumps(news | details))

    def _body(self) -> bytes:
        if len(body := self.rfile.read(self._size)) < self._size:
            raise ConnectionError  # Half an answer must not count against a kernel.
        return body

    def _send_json(self, **values: object) -> None:
        self._send(json.dumps(values).encode(), "application/json")

    def _send(self, body: bytes, content_type: str = "application/octet-stream", **headers: str) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in {"Content-Type": content_type, "Content-Length": len(body), **_HEADERS, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass
