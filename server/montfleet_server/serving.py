"""Runs the service on a socket."""

import gc
import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from sqlalchemy.exc import OperationalError, ProgrammingError

from montfleet_core import limits
from montfleet_core.errors import UserError
from montfleet_core.files import write_private
from montfleet_core.suite import outline
from montfleet_server.access import grafana, tokens
from montfleet_server.access.models import Role, Use
from montfleet_server.db.connection import migrate
from montfleet_server.errors import Unauthenticated
from montfleet_server.runs.state import conclude_earlier_submissions
from montfleet_server.settings import Settings
from montfleet_server.stored_secrets import encrypt_earlier_secrets, unreadable_secrets
from montfleet_server.web.app import create_app

_KEEP_ALIVE_SECONDS = 75
_STOP_SECONDS = 10
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # At Python's default, a long report's rows are walked again and again.
_log = logging.getLogger(__name__)


def prepare(settings: Settings, admin_token_file: Path | None = None, *, with_worker: bool = True) -> FastAPI:
    """The application, on an up-to-date schema."""
    limits.warm_up(outline.reader_version)
    app = create_app(settings, with_worker=with_worker)
    try:
        with app.state.sessions() as session:
            grafana.evict_overstayers(session)
        migrate(app.state.engine)
        encrypt_earlier_secrets(app.state.engine, settings.key_file)
        with app.state.sessions.begin() as session:
            conclude_earlier_submissions(session)
            for problem in unreadable_secrets(session.connection(), settings.key_file):
                _log.warning("%s: %s", settings.key_file, problem)
    except (OperationalError, ProgrammingError) as error:
        raise UserError(f"cannot use the database: {error.orig}") from None
    if settings.grafana_password_file:
        grafana.admit_grafana(settings, grafana.read_password(settings.grafana_password_file))
    if admin_token_file:
        keep_admin_token(app, admin_token_file)
    return app


def keep_admin_token(app: FastAPI, path: Path) -> str:
    """The token in the file, or a new one if that is missing or revoked."""
    with app.state.sessions.begin() as session:
        with suppress(FileNotFoundError, Unauthenticated):
            tokens.authenticate(session, secret := path.read_text().strip(), Use.BEARER)
            return secret
        _, secret = tokens.issue(session, "admin", Role.ADMIN)
    write_private(path, secret + "\n")
    return secret


def _server(app: FastAPI) -> uvicorn.Server:
    gc.freeze()  # Or each full collection stalls a request while it walks all that was imported.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Waiting agents would hold up a shutdown, and lose nothing when they are cut off.
    # No access log: a sign-in link's path is a secret.
    config = uvicorn.Config(
        app, log_config=None, access_log=False, timeout_graceful_shutdown=2, timeout_keep_alive=_KEEP_ALIVE_SECONDS
    )
    return uvicorn.Server(config)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise UserError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    # asyncio does this only for sockets that it made. Without it a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Until a signal comes."""
    _server(app).run([listener])


@contextmanager
def serving(app: FastAPI, listener: socket.socket) -> Iterator[None]:
    """In a thread, for as long as the block lasts."""
    server = _server(app)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise UserError("the server did not start")
            time.sleep(0.02)
        yield
    finally:
        server.should_exit = True
        thread.join(_STOP_SECONDS)  # It may be stuck on a database that does not answer.
