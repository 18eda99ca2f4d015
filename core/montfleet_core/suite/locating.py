"""Finds the suites that a command line means: folders, git refs, or the defaults."""

from pathlib import Path

from montfleet_core.errors import UserError
from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, MANIFEST_FILE, Suite

BUNDLED_SUITE = Path(__file__).parents[1] / "bundled_suite"


def load_folder(folder: Path | None) -> Suite:
    if folder is None:
        own = Path(DEFAULT_SUITE_FOLDER)
        folder = own if own.is_dir() else BUNDLED_SUITE
    if (folder / MANIFEST_FILE).exists():
        raise UserError(
            f"{folder} is a kernel, not a suite: give the folder above it, with --kernel {folder.resolve().name}"
        )
    return Suite.from_folder(folder)


def load_base(name: str | None, head_name: str | None, suite_folder: str) -> Suite | None:
    """A base commit whose suite is missing or broken leaves every kernel with no sound base."""
    if name and _is_folder(name):
        return load_folder(Path(name))
    repository = _repository(name)
    sha = repository.resolve(name) if name else _merge_base(repository, head_name or "HEAD")
    return Suite.as_base(repository.bundle(sha, suite_folder))


def load_head(name: str | None, suite_folder: str) -> Suite:
    if name is None:
        repository = Repository.containing(Path.cwd())
        return load_folder(repository.path / suite_folder if repository else Path(suite_folder))
    if _is_folder(name):
        return load_folder(Path(name))
    repository = _repository(name)
    return Suite.from_bundle(repository.bundle(repository.resolve(name), suite_folder), f"{name}:{suite_folder}")


def _is_folder(name: str) -> bool:
    """A name may be both a folder and a ref, such as `docs`. It is the folder only if that holds kernels."""
    if not Path(name).is_dir():
        return False
    repository = Repository.containing(Path.cwd())
    return any(Path(name).glob(f"*/{MANIFEST_FILE}")) or not (repository and repository.find(name))


def _repository(name: str | None) -> Repository:
    if repository := Repository.containing(Path.cwd()):
        return repository
    if name:
        raise UserError(f"{name} is no folder, and there is no git repository here in which it could be a ref")
    raise UserError("there is no git repository here: give two suite folders, BASE and HEAD")


def _merge_base(repository: Repository, head: str) -> str:
    branch = repository.main_branch()
    main = repository.find(f"refs/heads/{branch}") or repository.resolve(f"origin/{branch}")
    if sha := repository.merge_base(main, repository.resolve(head)):
        return sha
    raise UserError(f"{head} shares no history with {branch}: name a base")
