"""`suite.toml`: the paths elsewhere in its repository that a suite borrows, and its threshold."""

import posixpath
from collections.abc import Mapping
from functools import partial

from pydantic import Field, TypeAdapter

from montfleet_core.errors import UserError
from montfleet_core.limits import limited
from montfleet_core.suite.budget import SUITE_WORK, Budget, OverBudget
from montfleet_core.suite.tomlfile import Percent, RelativePath, Table, read_toml

SUITE_FILE = "suite.toml"
MAX_PATHS = 64


class _SuiteSettings(Table):
    paths: list[RelativePath] = Field(default=[], max_length=MAX_PATHS)
    threshold: Percent | None = None


_SETTINGS = TypeAdapter(_SuiteSettings)


def read_threshold(files: Mapping[str, bytes], origin: str, budget: Budget) -> float | None:
    """In percent."""
    names = [name for name in sorted(files) if name.lower() == SUITE_FILE]
    stated = (read_toml(f"{origin}/{name}", files[name], _SETTINGS, budget).threshold for name in names)
    return min(filter(None, stated), default=None)


def borrowed_paths(files: Mapping[str, bytes], folder: str) -> list[str]:
    """From the root of the repository, in which `folder` is the suite that has these files."""
    settings = {f"{folder}/{name}": content for name, content in files.items() if name.lower() == SUITE_FILE}
    return limited(f"{folder}/{SUITE_FILE}", partial(_read_paths, settings, folder)) if settings else []


def _read_paths(settings: Mapping[str, bytes], folder: str) -> list[str]:
    paths, budget = [], Budget(SUITE_WORK // 4)
    for file, content in settings.items():
        try:
            given_paths = read_toml(file, content, _SETTINGS, budget).paths
        except OverBudget as error:
            raise UserError(error) from None
        for given in given_paths:
            paths.append(path := posixpath.normpath(f"{folder}/{given}"))
            if path.split("/")[0] == "..":
                raise UserError(f"{file}: paths: {given} leaves the repository")
    if len(paths := list(dict.fromkeys(paths))) > MAX_PATHS:  # Over files whose names differ only in letter case.
        raise UserError(f"{folder}/{SUITE_FILE}: paths: there are over {MAX_PATHS}")
    return paths


def missing_path(folder: str, path: str) -> UserError:
    return UserError(
        f"{folder}/{SUITE_FILE}: paths: {path} has no files. Paths are relative to this file, as in ../src"
    )


def is_borrowed(path: str) -> bool:
    """Of a path in a bundle."""
    return path.startswith("../")


def seen_from(folder: str, path: str) -> str:
    """A path from the repository's root, as the suite in `folder` reaches it."""
    return posixpath.relpath(f"/{path}", f"/{folder}")
