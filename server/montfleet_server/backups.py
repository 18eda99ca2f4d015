"""Backs up and restores the database in a folder of `montfleet up`, or else the one that the settings name."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from pydantic import SecretStr

from montfleet_core.errors import UserError
from montfleet_server.db import dumps
from montfleet_server.db.connection import connect
from montfleet_server.settings import Settings, read_settings
from montfleet_server.single_machine.data_folder import DataFolder
from montfleet_server.stored_secrets import unreadable_secrets


def back_up(data_folder: Path | None, archive: Path | BinaryIO) -> None:
    if data_folder and not DataFolder(data_folder).database.is_dir():
        raise UserError(f"{data_folder} has no database: `montfleet up` prints its folder when it starts")
    with _database_url(data_folder) as url:
        if isinstance(archive, Path):
            with _replacing(archive) as draft:
                dumps.dump(url, draft)
        else:
            dumps.dump(url, archive)


def restore(data_folder: Path | None, archive: BinaryIO) -> list[str]:
    """Returns what to do about each secret that the key file does not open."""
    if data_folder:
        DataFolder(data_folder).create()
    with _database_url(data_folder) as url:
        dumps.restore(url, archive)
        engine = connect(Settings(database_url=SecretStr(url)))
        with engine.connect() as connection:
            problems = list(unreadable_secrets(connection, key_file_of(data_folder)))
        engine.dispose()
        return problems


def key_file_of(data_folder: Path | None) -> Path:
    return DataFolder(data_folder).key_file if data_folder else read_settings().key_file


def _database_url(data_folder: Path | None) -> AbstractContextManager[str]:
    if data_folder:
        return DataFolder(data_folder).database_url()
    return nullcontext(read_settings().database_url.get_secret_value())


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """An older backup of that name is replaced only by a whole one."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
