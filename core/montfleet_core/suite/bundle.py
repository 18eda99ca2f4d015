"""A bundle: the files of a suite, frozen, so that they can be hashed, stored and sent."""

import base64
import bisect
import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from montfleet_core.errors import UserError, shortened
from montfleet_core.suite.borrowing import borrowed_paths, missing_path, seen_from

MAX_FILES = 2_000
MAX_BYTES = 16 * 2**20
MAX_PATH_LENGTH = 1_000
_MAX_UNPACKED_BYTES = 8 * MAX_BYTES  # With room for base64, for names, and for an outside library.

_USABLE_PATH = re.compile(r"(\.\./){0,16}[^./][^/]*+(/[^./][^/]*+)*+")
_PROBLEM_KEY = ".problem"  # No file of a suite has such a name.
_REPLAYED_KEY = ".replayed"
_STAND_IN = "(suite)"  # For each folder between the repository's root and the suite.


def check_size(origin: str, sizes: Iterable[int]) -> None:
    """Refuses an oversized suite before any of it is read."""
    total = 0
    for count, size in enumerate(sizes, start=1):
        total += size
        if count > MAX_FILES or total > MAX_BYTES:
            raise UserError(f"{origin}: a suite has at most {MAX_FILES} files and {MAX_BYTES >> 20} MiB")


def is_hidden(path: str) -> bool:
    return path != "." and "/." in f"/{path}"


def bad_link(path: str | Path) -> UserError:
    return UserError(
        f"{path}: a link in a suite must lead, by a relative path, to a file in the repository that git does not "
        "ignore. It cannot stand for a folder: move that into the suite, or borrow it in suite.toml"
    )


@dataclass(frozen=True)
class Bundle:
    files: Mapping[str, bytes]  # By POSIX path from the suite's folder. Borrowed ones start with ../
    problem: str = ""  # Why a commit's files could not be gathered. It then has none.
    is_replayed: bool = False  # The commit had no suite, so only the borrowed files are its own.

    def __post_init__(self) -> None:
        for path in self.paths:
            is_usable = len(path) <= MAX_PATH_LENGTH and _USABLE_PATH.fullmatch(path) and path.isprintable()
            if not is_usable or self.paths_in(path):
                raise UserError(f"{shortened(path)!r} is not a usable name for a file in a suite")

    @cached_property
    def paths(self) -> list[str]:
        return sorted(self.files)

    def paths_in(self, folder: str) -> list[str]:
        """At any depth."""
        start, end = (bisect.bisect_left(self.paths, folder + mark) for mark in "/0")  # "0" follows "/".
        return self.paths[start:end]

    def has(self, path: str) -> bool:
        """A file, or a folder with files. The suite's own folder and those above it always count."""
        return path in self.files or bool(self.paths_in(path)) or set(path.split("/")) <= {".", ".."}

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        """With what it borrows from the repository around it. Outside any, the folder above stands for one."""
        if not folder.is_dir():
            raise UserError(f"{folder}: no such folder")
        files, home = _read_files(folder, str(folder)), folder.resolve()
        root = next((each for each in (home, *home.parents) if (each / ".git").exists()), home.parent)
        place = home.relative_to(root).as_posix()
        for path in borrowed_paths(files, place):
            if not (borrowed := _read_files(root / path, str(folder))):
                raise missing_path(place, path)
            files |= {seen_from(place, f"{path}/{name}"): content for name, content in borrowed.items()}
            check_size(str(folder), map(len, files.values()))
        return cls(files)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        try:
            stream = zlib.decompressobj()
            text = stream.decompress(packed, _MAX_UNPACKED_BYTES)
            if not stream.eof:
                raise ValueError("its end was not reached")
            entries = json.loads(text)
            problem = entries.pop(_PROBLEM_KEY, "")
            is_replayed = bool(entries.pop(_REPLAYED_KEY, ""))
            files = {path: base64.b64decode(content) for path, content in entries.items()}
        except (AttributeError, RecursionError, TypeError, ValueError, zlib.error) as error:
            raise UserError(f"a bundle is damaged or too large: {error}") from None
        return cls(files, problem, is_replayed)

    def pack(self) -> bytes:
        return zlib.compress(self._canonical)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._canonical).hexdigest()

    def write_to(self, folder: Path) -> Path:
        """Returns the suite's own folder, which lies deep enough for borrowed files to stay within `folder` too."""
        home = folder.joinpath(*[_STAND_IN] * max((path.split("/").count("..") for path in self.files), default=0))
        home.mkdir(parents=True, exist_ok=True)
        for path, content in self.files.items():
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).write_bytes(content)
        return home

    @property
    def _canonical(self) -> bytes:
        entries = {path: base64.b64encode(content).decode() for path, content in self.files.items()}
        if self.problem:
            entries[_PROBLEM_KEY] = self.problem
        if self.is_replayed:
            entries[_REPLAYED_KEY] = "yes"
        return json.dumps(entries, sort_keys=True).encode()


def _read_files(top: Path, origin: str) -> dict[str, bytes]:
    """By their paths from `top`, which may be a file itself."""
    paths: dict[str, Path] = {}

    def sizes() -> Iterable[int]:
        for path in top.rglob("*") if top.is_dir() else [top]:
            if is_hidden(name := path.relative_to(top).as_posix()):
                continue
            if path.is_file():
                paths[name] = path
                yield path.stat().st_size
            elif path.is_symlink():
                raise bad_link(path)

    check_size(origin, sizes())
    return {name: path.read_bytes() for name, path in paths.items()}
