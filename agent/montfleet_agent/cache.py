"""What the agent remembers between runs: builds by their inputs, the trials that they passed, and their faults.

Nothing here raises. A value that is damaged, or that could not be stored, is simply not there.
"""

import hashlib
import logging
import shutil
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import diskcache
import platformdirs

from montfleet_core.files import write_private

MAX_BYTES = 512 * 2**20

# Nothing is mapped into memory, where a file that is cut short would kill the process. Digests stand in for fsync.
_SQLITE_SETTINGS = {"sqlite_journal_mode": "truncate", "sqlite_mmap_size": 0, "sqlite_synchronous": 0}
_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_PERM")
_DIGEST_LENGTH = 64
_log = logging.getLogger(__name__)


def digest(*parts: str | bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hashed.hexdigest()


def digest_files(*paths: Path) -> str:
    """Stands in for a version number, which someone would forget to raise."""
    return digest(*(path.read_bytes() for path in sorted(paths)))


def _with_digest(key: str, value: bytes) -> bytes:
    """It covers the key too, since a damaged index may lead to another's value."""
    return digest(key, value).encode() + value


def _verified(key: str, stored: object) -> bytes | None:
    if not isinstance(stored, bytes):
        return None
    value = stored[_DIGEST_LENGTH:]
    return value if stored == _with_digest(key, value) else None


def _sqlite_code(error: BaseException) -> str:
    return getattr(error, "sqlite_errorname", "") if isinstance(error, sqlite3.Error) else ""


@cache
def _warn_once(message: str) -> None:
    _log.warning("%s", message)


class Cache:
    """Safe to share between threads and processes. The oldest entries make room, but for those that are kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or platformdirs.user_cache_path("montfleet")
        self._store: diskcache.Cache | None = None
        self._lock = threading.Lock()

    def get(self, key: str) -> bytes | None:
        return _verified(key, self._use(lambda store: store.get(key)))

    def put(self, key: str, value: bytes) -> None:
        # Without diskcache's `retry`, which would spin for ever on a disk that cannot be written.
        self._use(lambda store: store.set(key, _with_digest(key, value)))

    def kept(self, key: str) -> bytes | None:
        path = self._kept_path(key)
        try:
            value = _verified(key, path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            value = None
        if value is None:
            _warn_once(f"the record of a fault is damaged, and is ignored: {path}")
        return value

    def keep(self, key: str, value: bytes) -> None:
        """For what could not be found out again at will. Each has a file, so damage to one costs no other."""
        try:
            write_private(self._kept_path(key), _with_digest(key, value))
        except OSError as error:
            _warn_once(f"a fault cannot be recorded in {self.folder}: {error.strerror}")

    def _kept_path(self, key: str) -> Path:
        return self.folder / "kept" / digest(key)

    def _use(self, operation: Callable[[diskcache.Cache], object]) -> object:
        with self._lock:
            try:
                if self._store is None:
                    self._store = diskcache.Cache(self.folder, size_limit=MAX_BYTES, **_SQLITE_SETTINGS)
                return operation(self._store)
            except Exception as error:  # A damaged database can make the library raise anything.
                self._recover(error)
                return None

    def _recover(self, error: BaseException) -> None:
        """The store is opened again at its next use."""
        self._store = None
        if isinstance(error, diskcache.Timeout):  # Its word for any failure to begin writing.
            error = error.__context__ or error
        code = _sqlite_code(error)
        if code.startswith("SQLITE_BUSY"):
            return
        if isinstance(error, OSError) or code.startswith(_DISK_ERRORS):
            cause = error.strerror if isinstance(error, OSError) else error
            _warn_once(f"going on without the cache in {self.folder}: {cause}")
        else:
            _warn_once(f"the cache in {self.folder} is damaged, and starts anew: {error}")
            self._clear()

    def _clear(self) -> None:
        with suppress(OSError):
            for path in self.folder.glob("cache.db*"):
                path.unlink(missing_ok=True)
            for values in self.folder.glob("[0-9a-f][0-9a-f]"):
                shutil.rmtree(values, ignore_errors=True)
