"""Files that hold secrets or state."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from montfleet_core.errors import UserError


def write_private(path: Path, content: str | bytes) -> None:
    """Only its owner can read it, and it is never seen half written."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def exclusive(folder: Path, holder: str) -> Iterator[None]:
    """The system lets go of the lock when its holder dies, so it is never stale."""
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"{holder} is already using {folder}") from None
        yield
