"""Replays a commit from before its repository had a suite: today's suite, around that commit's borrowed sources."""

import glob

from montfleet_core.errors import UserError
from montfleet_core.limits import OverLimit
from montfleet_core.suite.borrowing import borrowed_paths, is_borrowed
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.git import GitError, Repository
from montfleet_core.suite.kernels import MANIFEST_FILE


def has_suite(bundle: Bundle) -> bool:
    own = (path for path in bundle.files if not is_borrowed(path))
    return any(path.partition("/")[2].lower() == MANIFEST_FILE for path in own)


def replay(repository: Repository, sha: str, folder: str, today: Bundle) -> Bundle | None:
    """None if there is no suite today, or the commit's ancestry has had one: to delete a suite must never pass."""
    if not has_suite(today) or _ever_had_suite(repository, sha, folder):
        return None
    own = {path: content for path, content in today.files.items() if not is_borrowed(path)}
    try:
        return Bundle(own | _borrowed_at(repository, sha, folder, borrowed_paths(own, folder)), is_replayed=True)
    except (GitError, OverLimit):
        raise
    except UserError as error:
        return Bundle({}, problem=f"{sha[:10]} has no suite, and today's cannot be used: {error}", is_replayed=True)


def replay_note(name: str) -> str:
    return f"{name} has no suite, so today's was used, with that commit's borrowed sources"


def _ever_had_suite(repository: Repository, sha: str, folder: str) -> bool:
    manifests = f":(glob,icase){glob.escape(folder)}/*/{MANIFEST_FILE}"
    return bool(repository.text("--no-literal-pathspecs", "rev-list", "--max-count=1", sha, "--", manifests))


def _borrowed_at(repository: Repository, sha: str, folder: str, paths: list[str]) -> dict[str, bytes]:
    """A path that came later is passed over, since not every kernel needs it."""
    if not paths:
        raise UserError("it borrows nothing from the repository")
    files = repository.files(sha, folder, *paths)
    if borrowed := {path: content for path, content in files.items() if is_borrowed(path)}:
        return borrowed
    raise UserError(f"the commit has nothing in {', '.join(paths)}")
