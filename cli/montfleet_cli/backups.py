"""`backup` and `restore`."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from montfleet_cli.daemons import require_server
from montfleet_core.errors import UserError
from montfleet_core.files import exclusive

Archive = Annotated[Path, typer.Argument(help="A file, or - for a pipe.", allow_dash=True)]
Data = Annotated[Path | None, typer.Option(help="The folder of `montfleet up`. By default, MONTFLEET_DATABASE_URL.")]
_PIPE = Path("-")


@contextmanager
def _database(data: Path | None) -> Iterator[str]:
    from montfleet_server.db.embedded import EmbeddedPostgres
    from montfleet_server.settings import read_settings

    if data is None:
        yield read_settings().database_url.get_secret_value()
        return
    postgres = EmbeddedPostgres(data / "database")
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive(data, "`montfleet up`"))
        except UserError:
            url = postgres.url_while_running()
        else:
            url = stack.enter_context(postgres.running())
        yield url


def backup(archive: Archive, data: Data = None) -> None:
    """Save everything that the service knows. It may be running."""
    require_server()
    from montfleet_server.db.backups import back_up

    if data and not (data / "database").is_dir():
        raise UserError(f"{data} has no database: `montfleet up` prints its folder when it starts")
    with _database(data) as url:
        if archive == _PIPE:
            return back_up(url, sys.stdout.buffer)
        # An older backup of that name is replaced only by a whole one.
        with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
            (draft := Path(folder, "draft")).touch(mode=0o600)
            with draft.open("wb") as output:
                back_up(url, output)
            draft.replace(archive)
    return None


def restore(archive: Archive, data: Data = None) -> None:
    """Load a backup into an empty database."""
    require_server()
    from montfleet_server.db import backups

    with sys.stdin.buffer if archive == _PIPE else archive.open("rb") as source:
        if data:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _database(data) as url:
            backups.restore(url, source)
