"""`backup` and `restore`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from montfleet_cli.importing import lasting_imports
from montfleet_cli.server import require_server
from montfleet_cli.terminal import notes

Archive = Annotated[Path, typer.Argument(help="A file, or - for a pipe.", allow_dash=True)]
Data = Annotated[Path | None, typer.Option(help="The folder of `montfleet up`. By default, MONTFLEET_DATABASE_URL.")]
_PIPE = Path("-")


def backup(archive: Archive, data: Data = None) -> None:
    require_server()
    with lasting_imports():
        from montfleet_server import backups

    backups.back_up(data, sys.stdout.buffer if archive == _PIPE else archive)
    notes.print(f"Its secrets are encrypted. Keep a copy of {backups.key_file_of(data)} apart from it.", soft_wrap=True)


def restore(archive: Archive, data: Data = None) -> None:
    require_server()
    with lasting_imports():
        from montfleet_server import backups

    with sys.stdin.buffer if archive == _PIPE else archive.open("rb") as source:
        problems = backups.restore(data, source)
    if problems:
        notes.print(
            f"Restored. The key file is {backups.key_file_of(data)}, and these secrets need attention:", soft_wrap=True
        )
        notes.print(*(f"- {problem}" for problem in problems), sep="\n", soft_wrap=True)
