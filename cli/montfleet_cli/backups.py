"""`backup` and `restore`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from montfleet_cli.daemons import require_server

Archive = Annotated[Path, typer.Argument(help="A file, or - for a pipe.", allow_dash=True)]
Data = Annotated[Path | None, typer.Option(help="The folder of `montfleet up`. By default, MONTFLEET_DATABASE_URL.")]
_PIPE = Path("-")


def backup(archive: Archive, data: Data = None) -> None:
    """Save everything that the service knows. It may be running."""
    require_server()
    from montfleet_server import backups

    backups.back_up(data, sys.stdout.buffer if archive == _PIPE else archive)


def restore(archive: Archive, data: Data = None) -> None:
    """Load a backup into an empty database."""
    require_server()
    from montfleet_server import backups

    with sys.stdin.buffer if archive == _PIPE else archive.open("rb") as source:
        backups.restore(data, source)
