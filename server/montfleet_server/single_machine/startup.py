"""Starts in two steps: a quick one that takes the folder and the port, and a slow one that runs the service."""

import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from montfleet_core.files import exclusive
from montfleet_core.protocol.jobs import Credentials, Inventory
from montfleet_server import serving
from montfleet_server.db.embedded import EmbeddedPostgres
from montfleet_server.settings import Settings
from montfleet_server.single_machine.addresses import Urls, listen, urls_of
from montfleet_server.single_machine.data_folder import DataFolder, default_data_folder
from montfleet_server.single_machine.first_records import enrol_local_agent, ensure_project
from montfleet_server.single_machine.repositories import UserRepository, find_repository


@dataclass(frozen=True)
class Access:
    admin_token: str
    agent_credentials: Credentials
    database: EmbeddedPostgres


@dataclass(frozen=True)
class LocalServer:
    data: DataFolder
    repository: UserRepository | None
    listener: socket.socket
    urls: Urls

    @contextmanager
    def running(self, wait_for_inventory: Callable[[], Inventory]) -> Iterator[Access]:
        """The local agent's inventory is asked for last, so that it can be taken while the database starts."""
        database = EmbeddedPostgres(self.data.database)
        with database.running() as database_url:
            settings = Settings(
                database_url=SecretStr(database_url),
                public_url=self.urls.public,
                mirror_folder=self.data.mirrors,
                key_file=self.data.key_file,
            )
            app = serving.prepare(settings)
            with app.state.sessions.begin() as session:
                ensure_project(session, settings, self.repository, self.data.bundled_repository)
                credentials = enrol_local_agent(session, wait_for_inventory())
            admin_token = serving.keep_admin_token(app, self.data.admin_token_file)
            with serving.serving(app, self.listener):
                yield Access(admin_token, credentials, database)


@contextmanager
def reserve_server(
    data_folder: Path | None,
    named_repository: str | None,
    host: str,
    port: int | None,
    find_network_address: Callable[[], str],
) -> Iterator[LocalServer]:
    """Holds the folder and the port while the block lasts."""
    repository = find_repository(named_repository)
    folder = data_folder or default_data_folder(repository)
    data = DataFolder(folder.resolve())
    data.create()
    with exclusive(data.path, "another `montfleet up`"), listen(host, port) as listener:
        bound_port = listener.getsockname()[1]
        urls = urls_of(host, bound_port, find_network_address)
        yield LocalServer(data, repository, listener, urls)
