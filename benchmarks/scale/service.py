"""One server on a filled database, which is kept in a folder."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psycopg
from fastapi import FastAPI
from pydantic import SecretStr

from benchmarks.scale.filling import Size, fill
from montfleet_server import serving
from montfleet_server.access import grafana, tokens
from montfleet_server.access.models import Role, Use
from montfleet_server.db.embedded import EmbeddedPostgres
from montfleet_server.settings import Settings
from montfleet_server.web.pages.site import SESSION_COOKIE


@dataclass(frozen=True)
class Service:
    size: Size
    app: FastAPI
    http: httpx.Client  # Signed in as an admin.
    database: psycopg.Connection[Any]
    as_grafana: psycopg.Connection[Any]

    def value(self, sql: str) -> Any:
        [(value,)] = self.database.execute(sql)
        return value


@contextmanager
def filled_service(folder: Path, size: Size) -> Iterator[Service]:
    with ExitStack() as stack:
        url = stack.enter_context(EmbeddedPostgres(folder / f"{size.devices}x{size.commits}").running())
        settings = Settings(
            database_url=SecretStr(url), mirror_folder=folder / "mirrors", key_file=folder / "secret-key"
        )
        app = serving.prepare(settings, with_worker=False)
        database, reader = (stack.enter_context(psycopg.connect(url, autocommit=True)) for _ in range(2))
        if not database.execute("SELECT FROM projects").rowcount:
            print(f"Filling {size.results:,} results", file=sys.stderr)
            fill(url, size)
        database.execute("VACUUM")  # What an earlier run ingested, before autovacuum came round to it.
        grafana.admit_grafana(settings, secrets.token_hex())
        reader.execute(f"SET ROLE {grafana.ROLE}")
        with app.state.sessions.begin() as session:
            _, cookie = tokens.issue(session, "scale", Role.ADMIN, Use.SESSION)
            _, bearer = tokens.issue(session, "scale", Role.ADMIN)
        listener = serving.listen("127.0.0.1", 0)
        stack.enter_context(serving.serving(app, listener))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        headers = {"Authorization": f"Bearer {bearer}"}
        http = httpx.Client(base_url=address, cookies={SESSION_COOKIE: cookie}, headers=headers, timeout=600)
        yield Service(size, app, stack.enter_context(http), database, reader)
