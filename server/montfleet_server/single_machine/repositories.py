"""The repository to watch: one that is named, the one around the working folder, or one made of the bundled suite."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, MANIFEST_FILE
from montfleet_core.suite.locating import BUNDLED_SUITE

_COMMIT_SETTINGS = "-c", "user.name=montfleet", "-c", "user.email=montfleet@localhost", "-c", "commit.gpgsign=false"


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
    repository = Repository(folder)
    repository.run("init", "--quiet", "--initial-branch=main")
    repository.run("add", "--all")
    if repository.text("status", "--porcelain"):
        repository.run(*_COMMIT_SETTINGS, "commit", "--quiet", "--no-verify", "--message=The bundled suite")
