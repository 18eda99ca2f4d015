"""The repository to watch: one that is named, the one around the working folder, or one made of the bundled suite."""

import os
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from montfleet_core.suite.git import Repository, as_options
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, MANIFEST_FILE
from montfleet_core.suite.locating import BUNDLED_SUITE

# The bundled suite's repository is ours, so the user's filters and signing key have no part in it.
_NO_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
_OWN_SETTINGS = {
    "user.name": "montfleet",
    "user.email": "montfleet@localhost",
    "commit.gpgsign": "false",
    "core.attributesFile": os.devnull,
}


@dataclass(frozen=True)
class UserRepository:
    location: str  # An absolute path, or a URL.
    was_named: bool


def find_repository(named: str | None) -> UserRepository | None:
    if named:
        path = Path(named)
        location = str(path.resolve()) if path.exists() else named
        return UserRepository(location, was_named=True)
    repository = Repository.containing(Path.cwd())
    if repository and _has_suite_on_main(repository):
        return UserRepository(str(repository.path), was_named=False)
    return None


def _has_suite_on_main(repository: Repository) -> bool:
    main = repository.find(f"refs/heads/{repository.main_branch()}")
    if not main:
        return False
    paths = repository.text("ls-tree", "-r", "--name-only", main, DEFAULT_SUITE_FOLDER)
    return MANIFEST_FILE in paths.lower()


def commit_bundled_suite(folder: Path) -> None:
    """Makes the folder a repository, with a commit for each version of the bundled suite."""
    shutil.rmtree(folder / DEFAULT_SUITE_FOLDER, ignore_errors=True)
    shutil.copytree(BUNDLED_SUITE, folder / DEFAULT_SUITE_FOLDER)
    git = partial(Repository(folder).run, *as_options(_OWN_SETTINGS), env=_NO_USER_SETTINGS)
    git("init", "--quiet", "--template=", "--initial-branch=main")
    git("add", "--all", "--force")
    if git("status", "--porcelain"):
        git("commit", "--quiet", "--message=The bundled suite")
