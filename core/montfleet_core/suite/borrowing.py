"""`suite.toml`: the paths elsewhere in its repository that a suite borrows."""

import posixpath
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, Field, TypeAdapter

from montfleet_core.errors import UserError
from montfleet_core.model import Label, Model
from montfleet_core.suite.tomlfile import read_toml

SUITE_FILE = "suite.toml"


def _relative(path: str) -> str:
    if path.startswith("/"):
        raise ValueError("give a path relative to this file, such as ../src")
    return posixpath.normpath(path.replace("\\", "/"))


RelativePath = Annotated[Label, AfterValidator(_relative)]


class _SuiteSettings(Model):
    paths: list[RelativePath] = Field(default=[], max_length=64)


_SETTINGS = TypeAdapter(_SuiteSettings)


def borrowed_paths(files: Mapping[str, bytes], folder: str) -> list[str]:
    """From the root of the repository, in which `folder` is the suite that has these files."""
    paths = []
    for name, content in files.items():
        if name.lower() == SUITE_FILE:
            for given in read_toml(f"{folder}/{name}", content, _SETTINGS).paths:
                paths.append(path := posixpath.normpath(f"{folder}/{given}"))
                if path.split("/")[0] == "..":
                    raise UserError(f"{folder}/{name}: paths: {given} leaves the repository")
    return paths


def missing_path(folder: str, path: str) -> UserError:
    return UserError(
        f"{folder}/{SUITE_FILE}: paths: {path} has no files. Paths are relative to this file, as in ../src"
    )


def seen_from(folder: str, path: str) -> str:
    """A path from the repository's root, as the suite in `folder` reaches it."""
    return posixpath.relpath(f"/{path}", f"/{folder}")
