"""Sets a repository up with a first kernel and a CI workflow."""

import os
from collections.abc import Callable
from pathlib import Path

from montfleet_core.errors import UserError
from montfleet_core.scaffolding import kernel
from montfleet_core.scaffolding.wrappers import c, cargo, go
from montfleet_core.scaffolding.wrappers.skeleton import Project, Skeleton, quoted
from montfleet_core.suite.borrowing import SUITE_FILE
from montfleet_core.suite.bundle import is_hidden
from montfleet_core.suite.git import Repository, name_of_repository
from montfleet_core.suite.kernels import MANIFEST_FILE

_TEMPLATE = Path(__file__).with_name("repository_template")
_WORKFLOW = Path(".github/workflows/montfleet.yml")
_FIRST_KERNEL = "first"


def set_up_repository(
    suite: Path, on_made: Callable[[Path], None], on_kept: Callable[[Path], None], *, wraps: bool = True
) -> Skeleton | None:
    """That around the working folder. Paths are relative to its root, and no file is overwritten.

    Returns the skeleton, if the first kernel is one.
    """
    repository = Repository.containing(Path.cwd())
    if repository is None:
        raise UserError("there is no git repository here: run `git init` first")
    contents = {suite / SUITE_FILE: (_TEMPLATE / SUITE_FILE).read_text()}
    contents[_WORKFLOW] = (_TEMPLATE / "workflow.yml").read_text().replace("PROJECT_NAME", _project_name(repository))
    skeleton = None
    if not any((repository.path / suite).glob(f"*/{MANIFEST_FILE}")):
        skeleton = _skeleton_for(repository, suite) if wraps else None
        files = skeleton.files if skeleton else {each.name: each.read_text() for each in kernel.TEMPLATE_FILES}
        contents |= {suite / _FIRST_KERNEL / name: content for name, content in files.items()}
    if skeleton:
        paths = [os.path.relpath(repository.path / each, repository.path / suite) for each in skeleton.borrowed]
        contents[suite / SUITE_FILE] = contents[suite / SUITE_FILE].replace("paths = []", f"paths = {quoted(paths)}")
    for name, content in contents.items():
        path = repository.path / name
        if path.exists():
            on_kept(name)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, "utf-8")
            on_made(name)
    return skeleton


def _project_name(repository: Repository) -> str:
    """The one that `projects add` would choose."""
    return name_of_repository(repository.text("config", "--default", str(repository.path), "remote.origin.url"))


def _skeleton_for(repository: Repository, suite: Path) -> Skeleton | None:
    listing = repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = (name for name in listing.decode(errors="replace").split("\0") if not is_hidden(name))
    files = [name for name in names if (repository.path / name).is_file()]
    folder = os.path.relpath(repository.path / suite / _FIRST_KERNEL, repository.path)
    project = Project(repository.path, files, folder)
    return next(filter(None, (kind.skeleton_for(project) for kind in (cargo, go, c))), None)
