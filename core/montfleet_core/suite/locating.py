"""Finds the suites that a command line means: folders, git refs, or the defaults."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from montfleet_core.errors import UserError
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, MANIFEST_FILE, Suite
from montfleet_core.suite.moves import follow_moves
from montfleet_core.suite.replaying import has_suite, replay, replay_note
from montfleet_core.suite.working_tree import WorkingTree, bundle_of_folder

BUNDLED_SUITE = Path(__file__).parents[1] / "bundled_suite"


@dataclass(frozen=True)
class Sides:
    """What `compare` sets side by side. Either may have kernels that cannot be read."""

    base: Suite
    head: Suite
    settings: Suite  # Whose thresholds count.
    is_one_commit: bool = False
    notes: tuple[str, ...] = ()


def folder_or_default(folder: Path | None) -> Path:
    own = Path(DEFAULT_SUITE_FOLDER)
    return folder or (own if own.is_dir() else BUNDLED_SUITE)


def load_folder(folder: Path | None, kernels: Collection[str] = ()) -> Suite:
    """Raises UserError if one of the named kernels, or with none named any kernel, cannot be read."""
    suite = _read_folder(folder_or_default(folder))
    suite.require_readable(kernels)
    return suite


def load_sides(base_name: str | None, head_name: str | None, suite_folder: str) -> Sides:
    """Each name is a folder or a ref. The head is by default the working tree, and the base its merge base."""
    base_sha = None if base_name and _is_folder(base_name) else _base_commit(base_name, head_name)
    head_sha = _repository(head_name).resolve(head_name) if head_name and not _is_folder(head_name) else None
    checkout = None if head_name else Repository.containing(Path.cwd())
    if head_sha:
        head = Suite.read(_bundle_at(head_sha, suite_folder), f"{head_name}:{suite_folder}")
    elif checkout:
        _refuse_kernel(folder := checkout.path / suite_folder)
        head = Suite.read(_working_bundle(checkout, suite_folder), str(folder))
    else:
        head = _read_folder(Path(head_name or suite_folder))
    if base_sha:
        base = Suite.read(_bundle_at(base_sha, suite_folder, today=head.bundle), suite_folder)
    else:
        base = _read_folder(Path(str(base_name)))

    is_one_commit = head_sha is not None and head_sha == base_sha
    if checkout and head.bundle.digest == base.bundle.digest:
        is_one_commit = _is_clean_off_main_at(checkout, base_sha)
    named = (base_name or "the merge base", base), (str(head_name), head)
    notes = (replay_note(name) for name, suite in named if suite.bundle.is_replayed and not suite.is_unreadable)
    has_heads_settings = base.bundle.is_replayed and not head.bundle.is_replayed
    settings = (
        Suite.read(_bundle_of_main(_repository(None), suite_folder), suite_folder) if has_heads_settings else base
    )
    return Sides(base, follow_moves(base, head), settings, is_one_commit, tuple(notes))


def _base_commit(name: str | None, head_name: str | None) -> str:
    repository = _repository(name)
    return repository.resolve(name) if name else _merge_base(repository, head_name or "HEAD")


def _bundle_at(sha: str, folder: str, today: Bundle | None = None) -> Bundle:
    repository = _repository(sha)
    own = repository.bundle_or_problem(sha, folder)
    if has_suite(own):
        return own
    return replay(repository, sha, folder, today or _todays_bundle(repository, folder)) or own


def _todays_bundle(checkout: Repository, folder: str) -> Bundle:
    """The working tree's, or else main's."""
    if any((checkout.path / folder).glob(f"*/{MANIFEST_FILE}")):
        return _working_bundle(checkout, folder)
    return _bundle_of_main(checkout, folder)


def _bundle_of_main(checkout: Repository, folder: str) -> Bundle:
    tip = _tip_of_main(checkout)
    return checkout.bundle_or_problem(tip, folder) if tip else Bundle({})


def _working_bundle(checkout: Repository, folder: str) -> Bundle:
    return WorkingTree(checkout).bundle(os.path.relpath(checkout.path / folder, checkout.path))


def _read_folder(folder: Path) -> Suite:
    _refuse_kernel(folder)
    bundle = Bundle.from_folder(folder) if folder == BUNDLED_SUITE else bundle_of_folder(folder)
    return Suite.read(bundle, str(folder))


def _refuse_kernel(folder: Path) -> None:
    if (folder / MANIFEST_FILE).exists():
        raise UserError(
            f"{folder} is a kernel, not a suite: give the folder above it, with --kernel {folder.resolve().name}"
        )


def _is_clean_off_main_at(checkout: Repository, sha: str | None) -> bool:
    """As on a branch that is merged already."""
    if sha is None or checkout.find("HEAD") != sha:
        return False
    branch = checkout.text("branch", "--show-current")
    is_main = branch == checkout.main_branch() if branch else sha == _tip_of_main(checkout)
    return not is_main and not checkout.text("status", "--porcelain", "--untracked-files=no")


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


def _tip_of_main(repository: Repository) -> str | None:
    branch = repository.main_branch()
    return repository.find(f"refs/heads/{branch}") or repository.find(f"origin/{branch}")


def _merge_base(repository: Repository, head: str) -> str:
    main = _tip_of_main(repository)
    if main and (sha := repository.merge_base(main, repository.resolve(head))):
        return sha
    raise UserError(f"{head} shares no history with {repository.main_branch()}: name a base")
