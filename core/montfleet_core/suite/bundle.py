"""A bundle: the files of a suite, frozen, so that they can be hashed, stored and sent."""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from montfleet_core.errors import UserError
from montfleet_core.suite.borrowing import borrowed_paths, missing_path, seen_from

MAX_FILES = 2_000
MAX_BYTES = 16 * 2**20

_USABLE_PATH = re.compile(r"(?=.{1,1000}$)(\.\./){0,16}[^./][^/]*(/[^./][^/]*)*")
_PROBLEM_KEY = ".problem"  # No file of a suite has such a name.
_STAND_IN = "(suite)"  # For each folder between the repository's root and the suite.


def check_size(origin: str, sizes: Iterable[int]) -> None:
    """Refuses an oversized suite before any of it is read."""
    total = 0
    for count, size in enumerate(sizes, start=1):
        total += size
        if count > MAX_FILES or total > MAX_BYTES:
            raise UserError(f"{origin}: a suite has at most {MAX_FILES} files and {MAX_BYTES >> 20} MiB")


def is_hidden(path: str) -> bool:
    return any(part.startswith(".") for part in PurePosixPath(path).parts)


def bad_link(path: str | Path) -> UserError:
    return UserError(
        f"{path}: a link in a suite must lead, by a relative path, to a file in the repository that git does not "
        "ignore. It cannot stand for a folder: move that into the suite, or borrow it in suite.toml"
    )


@dataclass(frozen=True)
class Bundle:
    files: Mapping[str, bytes]  # By POSIX path from the suite's folder. Borrowed ones start with ../
    problem: str = ""  # Why a commit's files could not be gathered. It then has none.

    def __post_init__(self) -> None:
        folders = {path[:index] for path in self.files for index, character in enumerate(path) if character == "/"}
        for path in self.files:
            if not (_USABLE_PATH.fullmatch(path) and path.isprintable()) or path in folders:
                raise UserError(f"{path!r} is not a usable name for a file in a suite")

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
        entries = json.loads(zlib.decompress(packed))
        problem = entries.pop(_PROBLEM_KEY, "")
        return cls({path: base64.b64decode(content) for path, content in entries.items()}, problem)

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
