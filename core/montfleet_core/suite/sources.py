"""Works out which of a suite's files a kernel can see. So an edit rebuilds only the kernels that it touches."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from montfleet_core.suite.budget import Budget
from montfleet_core.suite.bundle import MAX_PATH_LENGTH, Bundle

# A name that is never closed matches too, as an empty one, or each `#include <` would search the rest of its line.
_C_INCLUDE = re.compile(
    rb'(?:#[ \t]*+(?:include|embed)|\.include|\.incbin)[ \t]*+["<](?:([ !#-=?-~]++)[">]|[ !#-=?-~]*+)'
)
_RUST_PATH = re.compile(rb'(?:path(?<=\bpath)\s*+=|include(?<=\binclude)(?:_bytes|_str)?!\s*+\()\s*+"([ !#-~]++)"')
_RUST_MODULE = re.compile(rb"mod(?<=\bmod)\s++(\w++)\s*+;")
_PATH_WORK = 4_000
_PATH_CHARACTER_WORK = 60


class IncludeFinder:
    """It scans each file once, however many kernels share it."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._names: dict[tuple[str, re.Pattern[bytes]], list[bytes]] = {}

    def with_includes(self, paths: Iterable[str], include_folders: Sequence[str], budget: Budget) -> Bundle:
        """The files, and all that they may include."""
        found: dict[str, bytes] = {}
        waiting = list(paths)
        while waiting:
            path = waiting.pop()
            if path in self.bundle.files and path not in found:
                budget.spend(2 * _PATH_WORK + _PATH_CHARACTER_WORK * len(path))
                found[path] = self.bundle.files[path]
                waiting += self._named_by(path, include_folders, budget)
        return Bundle(found)

    def _named_by(self, path: str, include_folders: Sequence[str], budget: Budget) -> list[str]:
        beside = posixpath.dirname(path)
        if not path.endswith(".rs"):
            return _candidates([beside, ".", *include_folders], self._names_in(path, _C_INCLUDE), [""], budget)
        files = _candidates([beside], self._names_in(path, _RUST_PATH), [""], budget)
        modules = self._names_in(path, _RUST_MODULE)
        return files + _candidates([beside, path.removesuffix(".rs")], modules, [".rs", "/mod.rs"], budget)

    def _names_in(self, path: str, pattern: re.Pattern[bytes]) -> list[bytes]:
        if (path, pattern) not in self._names:
            names = dict.fromkeys(pattern.findall(self.bundle.files[path]))
            self._names[path, pattern] = [name for name in names if 0 < len(name) <= 4 * MAX_PATH_LENGTH]
        return self._names[path, pattern]


def _candidates(folders: list[str], names: list[bytes], endings: list[str], budget: Budget) -> list[str]:
    budget.spend(_PATH_WORK * len(folders) * len(names) * len(endings))
    characters = sum(map(len, folders)) * len(names) + sum(map(len, names)) * len(folders)
    budget.spend(_PATH_CHARACTER_WORK * characters * len(endings))
    return [
        posixpath.normpath(posixpath.join(folder, name.decode() + ending))
        for name in names
        for folder in folders
        for ending in endings
    ]
