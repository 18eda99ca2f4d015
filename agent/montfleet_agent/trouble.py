"""Trouble with the machine, for which no kernel is ever blamed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from montfleet_core.errors import UserError
from montfleet_core.scratch import ScratchFolder

ROOM_BYTES = 4 * 2**20


class MachineTrouble(UserError):
    """It says nothing about any kernel. It is never a result, and is never remembered."""


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Names the folder, which the system's own word of a full disk does not."""
    try:
        yield
    except OSError as error:
        raise MachineTrouble(f"cannot work in {folder}: {error}") from None


def temporary_folder() -> Path:
    try:
        return Path(tempfile.gettempdir())
    except FileNotFoundError as error:
        raise MachineTrouble(f"every temporary folder is full or read-only: {error.strerror}") from None


@contextmanager
def scratch_folder(purpose: str) -> Iterator[Path]:
    with writing_in(temporary_folder()), ScratchFolder(purpose) as folder:
        yield folder


def check_room(folder: Path) -> None:
    """Raises MachineTrouble. It really writes, since a count of free blocks misses quotas and read-only disks."""
    with writing_in(folder), tempfile.TemporaryFile(dir=folder) as probe:
        probe.write(bytes(ROOM_BYTES))
