"""Which submodules a suite takes in. A commit and a working tree are both read by these rules."""

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from montfleet_core.errors import UserError
from montfleet_core.suite.bundle import check_size

MODULES_FILE = ".gitmodules"
MAX_SUBMODULES = 32

_PROSE = (".md", ".rst", ".txt")


@dataclass(frozen=True)
class Submodule:
    """As `.gitmodules` declares it. Whoever wrote the commit chose all three."""

    name: str
    path: str
    address: str

    def tops_within(self, tops: Sequence[str]) -> list[str]:
        """Those that name it or lead into it, from its own root."""
        return [top[len(self.path) + 1 :] or "." for top in tops if _is_within(top, self.path)]

    def meets(self, tops: Sequence[str]) -> bool:
        return any(_is_within(top, self.path) or _is_within(self.path, top) for top in tops)

    def is_mentioned_in(self, files: Mapping[str, bytes]) -> bool:
        """A path that leads into it must spell its folder's name."""
        name = os.fsencode(posixpath.basename(self.path))
        code = (content for path, content in files.items() if not path.lower().endswith(_PROSE))
        return any(name in content and any(name + end in content for end in (b"/", b'"', b"'")) for content in code)


class Reading(NamedTuple):
    files: dict[str, bytes]  # As the suite reaches them.
    submodules: Mapping[Submodule, "Reader"]  # Those that the paths meet.


# Reads paths from one repository's root. It is told where that root lies in the outermost one: "", or "vendor/blst/".
Reader = Callable[[str, Sequence[str]], Reading]


def gather(root: Reader, folder: str, tops: Sequence[str]) -> dict[str, bytes]:
    """A submodule that merely lies in a borrowed folder, as a test framework may, is taken only if it is mentioned."""
    files, count = dict[str, bytes](), 0
    waiting, passed_over = [(root, "", tops)], list[tuple[Submodule, Reader, str]]()
    while waiting:
        read, mount, paths = waiting.pop()
        reading = read(mount, paths)
        files |= reading.files
        check_size(folder, map(len, files.values()))
        if (count := count + len(reading.submodules)) > MAX_SUBMODULES:
            raise too_many(folder)
        for submodule, reader in reading.submodules.items():
            place = f"{mount}{submodule.path}/"
            if inner := submodule.tops_within(paths):
                waiting.append((reader, place, inner))
            else:
                passed_over.append((submodule, reader, place))
        if not waiting:
            mentioned = [each for each in passed_over if each[0].is_mentioned_in(files)]
            passed_over = [each for each in passed_over if each not in mentioned]
            waiting = [(reader, place, ["."]) for _, reader, place in mentioned]
    return files


def too_many(folder: str) -> UserError:
    return UserError(f"{folder}: the paths of a suite hold at most {MAX_SUBMODULES} submodules")


def declared_in(listing: bytes) -> list[Submodule]:
    """From what `git config --null --list` prints."""
    settings = dict(entry.partition("\n")[::2] for entry in os.fsdecode(listing).split("\0"))
    declared = {}
    for key, path in settings.items():
        section, _, name = key.removesuffix(".path").partition(".")
        if section == "submodule" and key.endswith(".path") and _is_plain(name) and _is_plain(path):
            declared[path] = Submodule(name, path, settings.get(f"submodule.{name}.url", ""))
    return list(declared.values())


def _is_plain(path: str) -> bool:
    """Git itself ignores a submodule whose name or path could lead elsewhere."""
    return len(path) < 1000 and path.isprintable() and {"", ".", ".."}.isdisjoint(path.split("/"))


def _is_within(path: str, folder: str) -> bool:
    return folder == "." or f"{path}/".startswith(f"{folder}/")
