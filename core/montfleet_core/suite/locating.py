"""Finds the suites that a command line means: folders, git refs, or the defaults."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from montfleet_core.errors import UserError, unknown_name
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import is_wanted
from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER, MANIFEST_FILE, Suite, kernel_names
from montfleet_core.suite.moves import follow_moves
from montfleet_core.suite.replaying import has_suite, replay, replay_note
from montfleet_core.suite.working_tree import WorkingTree, bundle_of_folder

BUNDLED_SUITE = Path(__file__).parents[1] / "bundled_suite"

SuiteReader = Callable[[Bundle, str, Collection[str]], Suite]  # As `Suite.read`.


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


def load_folder(folder: Path | None, kernels: Collection[str] = (), read: SuiteReader = Suite.read) -> Suite:
    """Only the named kernels, or with none named all. Raises UserError if one of them cannot be read."""
    folder = folder_or_default(folder)
    bundle = _folder_bundle(folder)
    suite = read(bundle, str(folder), _enough_to_read(kernels, bundle))
    suite.require_readable(kernels)
    return suite


def load_sides(
    base_name: str | None,
    head_name: str | None,
    suite_folder: str,
    kernels: Collection[str] = (),
    read: SuiteReader = Suite.read,
) -> Sides:
    """Each name is a folder or a ref. The head is by default the working tree, and the base its merge base.

    If kernels are named, the sides may lack all others.
    """
    base_sha = None if base_name and _is_folder(base_name) else _base_commit(base_name, head_name)
    head_sha = _repository(head_name).resolve(head_name) if head_name and not _is_folder(head_name) else None
    checkout = None if head_name else Repository.containing(Path.cwd())
    if head_sha:
        head_bundle, head_origin = _bundle_at(head_sha, suite_folder), f"{head_name}:{suite_folder}"
    elif checkout:
        _refuse_kernel(folder := checkout.path / suite_folder)
        head_bundle, head_origin = _working_bundle(checkout, suite_folder), str(folder)
    else:
        folder = Path(head_name or suite_folder)
        head_bundle, head_origin = _folder_bundle(folder), str(folder)
    if base_sha:
        base_bundle, base_origin = _bundle_at(base_sha, suite_folder, today=head_bundle), suite_folder
    else:
        folder = Path(str(base_name))
        base_bundle, base_origin = _folder_bundle(folder), str(folder)
    only = _enough_to_read(kernels, base_bundle, head_bundle)
    base, head = read(base_bundle, base_origin, only), read(head_bundle, head_origin, only)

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


def _enough_to_read(wanted: Collection[str], *bundles: Bundle) -> Collection[str]:
    """The wanted kernels, if every bundle has them. Else none, for all: any other may be one under a former name."""
    names = [kernel_names(bundle) for bundle in bundles]
    if not all(names) or any(bundle.is_replayed for bundle in bundles):
        return ()
    known = set().union(*names)
    for name in wanted:
        if not is_wanted(name, known):
            raise unknown_name("kernel", name, known)
    return wanted if all(is_wanted(name, own) for name in wanted for own in names) else ()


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


def _folder_bundle(folder: Path) -> Bundle:
    _refuse_kernel(folder)
    return Bundle.from_folder(folder) if folder == BUNDLED_SUITE else bundle_of_folder(folder)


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
