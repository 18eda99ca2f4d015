"""What the agent remembers between runs: builds by their inputs, the trials that they passed, and their faults."""

import hashlib
from pathlib import Path

import diskcache
import platformdirs

MAX_BYTES = 512 * 2**20


def digest(*parts: str | bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hashed.hexdigest()


def digest_files(*paths: Path) -> str:
    """Stands in for a version number, which someone would forget to raise."""
    return digest(*(path.read_bytes() for path in sorted(paths)))


class Cache:
    """Safe to share between threads and processes. The oldest entries make room, but for those that are kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or platformdirs.user_cache_path("montfleet")
        self._store = diskcache.Cache(self.folder, size_limit=MAX_BYTES)
        self._kept = diskcache.Cache(self.folder / "kept", eviction_policy="none")

    def get(self, key: str) -> bytes | None:
        value: bytes | None = self._store.get(key, retry=True)
        return value

    def put(self, key: str, value: bytes) -> None:
        self._store.set(key, value, retry=True)

    def kept(self, key: str) -> bytes | None:
        value: bytes | None = self._kept.get(key, retry=True)
        return value

    def keep(self, key: str, value: bytes) -> None:
        """For what could not be found out again at will."""
        self._kept.set(key, value, retry=True)
