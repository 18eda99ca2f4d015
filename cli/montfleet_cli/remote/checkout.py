"""How the checkout that a command runs in relates to what the server sees."""

import base64
from collections.abc import Iterator
from pathlib import Path

from montfleet_cli.remote.client import Json, api
from montfleet_core.errors import UserError, unknown_name
from montfleet_core.suite.borrowing import borrowed_paths
from montfleet_core.suite.git import Repository, is_relative_to_head
from montfleet_core.suite.working_tree import WorkingTree


def _project(name: str | None) -> Json:
    projects = {project["name"]: project for project in api().items("/projects")}
    if name is None and len(projects) != 1:
        raise UserError(f"name the project: one of {', '.join(sorted(projects)) or 'none yet'}")
    if name and name.lower() not in projects:
        raise unknown_name("project", name, projects)
    return projects[name.lower()] if name else next(iter(projects.values()))


def name_for_server(ref: str) -> str:
    """HEAD is this checkout's own, so the server is given the branch or commit that it stands for."""
    repository = Repository.containing(Path.cwd())
    if not (repository and is_relative_to_head(ref)):
        return ref
    branch = repository.text("branch", "--show-current")
    return branch if branch and ref in ("HEAD", "@") else repository.resolve(ref)


def working_tree(project_name: str | None) -> Json:
    """What a submission needs to carry the working tree: its files, and where it forked from the server's main."""
    repository, project = Repository.containing(Path.cwd()), _project(project_name)
    if repository is None:
        raise UserError("--worktree needs a git repository, and there is none here")
    files = WorkingTree(repository).bundle(project["suite_folder"]).files
    is_watched = project["repository"] == str(repository.path)
    main = project["main_branch"]
    tip = (not is_watched and repository.find(f"refs/remotes/origin/{main}")) or repository.resolve(main)
    if not (fork_point := repository.merge_base(tip, repository.resolve("HEAD"))):
        raise UserError(f"this checkout shares no history with {main}")
    return {
        "ref": fork_point,
        "worktree": {path: base64.b64encode(content).decode() for path, content in files.items()},
    }


def unseen_changes(ref: str, receipt: Json) -> Iterator[str]:
    """What the user has here under that ref, and the server has not."""
    repository = Repository.containing(Path.cwd())
    if not (repository and (local := repository.find(ref))):
        return
    if repository.merge_base(local, receipt["head"]) not in (local, None):  # Ahead of the server's, or beside it.
        yield f"{ref} has commits here that the server does not see. Push them, or use --worktree."
    if local == repository.find("HEAD"):
        folder = _project(receipt["project"])["suite_folder"]
        paths = folder, *borrowed_paths(repository.files(local, folder), folder)
        if repository.text("status", "--porcelain", "--", *paths):
            yield "the suite has uncommitted changes, which the server does not see. Commit them, or use --worktree."
