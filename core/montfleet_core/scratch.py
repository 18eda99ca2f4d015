"""Temporary folders that do not pile up: those of a process that was killed go when the next one is made."""

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

_SUFFIX = ".held"
_PATTERN = f"montfleet-*-????????{_SUFFIX}"


class ScratchFolder:
    """It lasts until its block ends, or else as long as this object does.

    Its owner holds a lock on it, which the system lets go of when the owner dies.
    """

    def __init__(self, purpose: str, parent: Path | None = None) -> None:
        parent = (parent or Path(tempfile.gettempdir())).resolve()
        for folder in parent.glob(_PATTERN):
            _remove_if_abandoned(folder)
        draft = tempfile.mkdtemp(prefix=f"montfleet-{purpose}-", dir=parent)
        descriptor = _lock(Path(draft))
        self.path = Path(draft).rename(draft + _SUFFIX)  # Only now, so that it is never taken for abandoned.
        self._remove = weakref.finalize(self, _remove, self.path, descriptor)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self._remove()


def _lock(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(folder: Path, descriptor: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os.close(descriptor)


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        _remove(folder, _lock(folder))
