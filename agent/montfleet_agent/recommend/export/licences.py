"""The licences that an export carries: montfleet's for its header, and any that stand over the kernel's files."""

import os
import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from montfleet_core.suite.git import Repository

OWN_LICENCE = "montfleet's LICENSE"

_FILE_NAME = re.compile(r"(un)?licen[cs]e\b.*|copying\b.*|notice(\.txt|\.md)?", re.IGNORECASE)


def licences_over(paths: Iterable[str], suite_folder: Path) -> dict[str, str]:
    """Each text once, by its name. They are looked for beside each file and above it, within its repository."""
    suite = suite_folder.resolve()
    checkout = Repository.containing(suite) if suite.is_dir() else None
    top = checkout.path.resolve() if checkout else suite
    files = (Path(os.path.normpath(suite / path)) for path in paths)
    folders = sorted({folder for file in files for folder in file.parents if folder.is_relative_to(top)})
    found = (file for folder in folders for file in sorted(folder.glob("*")) if _is_a_licence(file))
    names = {file.read_text("utf-8-sig", "replace").strip(): file.relative_to(top).as_posix() for file in found}
    own = metadata.distribution("montfleet").read_text("licenses/LICENSE") or ""
    return {name: text for text, name in (names | {own.strip(): OWN_LICENCE}).items()}


def _is_a_licence(file: Path) -> bool:
    return bool(_FILE_NAME.fullmatch(file.name)) and file.is_file() and not file.is_symlink()
