"""The folder that holds all of the state."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import platformdirs

from montfleet_core.errors import UserError
from montfleet_core.files import exclusive
from montfleet_core.suite.git import name_of_repository
from montfleet_server.db.embedded import EmbeddedPostgres
from montfleet_server.settings import KEY_FILE_NAME
from montfleet_server.single_machine.repositories import UserRepository


def default_data_folder(repository: UserRepository | None) -> Path:
    """Each repository has its own."""
    parent = platformdirs.user_data_path("montfleet")
    if repository is None:
        return parent / "bundled"
    digest = hashlib.sha256(repository.location.encode()).hexdigest()
    return parent / f"{name_of_repository(repository.location)}-{digest[:8]}"


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "database"
        self.mirrors = path / "mirrors"
        self.bundled_repository = path / "bundled"
        self.admin_token_file = path / "admin-token"
        self.key_file = path / KEY_FILE_NAME
        self.agent_state = path / "agent"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def database_url(self) -> Iterator[str]:
        """For a tool beside `montfleet up`. Unless that is running the database, it runs while the block lasts."""
        postgres = EmbeddedPostgres(self.database)
        with ExitStack() as stack:
            try:
                stack.enter_context(exclusive(self.path, "`montfleet up`"))
            except UserError:
                url = postgres.url_while_running()
            else:
                url = stack.enter_context(postgres.running())
            yield url
