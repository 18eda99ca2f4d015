"""Adds projects, and finds the one that a request means."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import select, true
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError, unknown_name
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD
from montfleet_core.model import Label, Line, Model, Name
from montfleet_core.suite.kernels import DEFAULT_SUITE_FOLDER
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.errors import Conflict, NotFound
from montfleet_server.projects.audience import Audience
from montfleet_server.projects.credentials import Remote
from montfleet_server.projects.mirror import Mirror
from montfleet_server.projects.models import Commit, Project
from montfleet_server.projects.submodule_addresses import Address
from montfleet_server.settings import Settings


def _within_repository(folder: str) -> str:
    path = PurePosixPath(folder)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError("give a folder inside the repository, from its root")
    return str(path)


class Policy(Model):
    threshold: float = Field(default=DEFAULT_THRESHOLD, ge=0.0001, le=1, description="0.005 means 0.5%.")
    polls: bool = Field(default=True, description="Look for new commits on main each minute.")
    remeasure_hours: int = Field(default=24, ge=0, le=8760, description="Time main afresh this often. 0: never.")
    is_public: bool = Field(default=False, description="Let anyone read its results and submitted sources.")
    in_grafana: bool = Field(default=False, description="Let every Grafana viewer read its results, though private.")
    runs_on_request: bool = Field(default=False, description="Judge a pull request only if a label or comment asks.")
    comments_on_change: bool = Field(default=False, description="Comment on a pull request only if a kernel changed.")


class Secret(Model):
    """For a private repository. It is never shown again."""

    token: Line | None = Field(default=None, description="For https: a token, or USER:PASSWORD.")
    deploy_key: str | None = Field(
        default=None, pattern=r"^[^\x00]+$", max_length=20_000, description="For ssh: a private key."
    )


class ProjectRequest(Policy, Secret):
    name: Name
    repository: Line = Field(description="A git URL, or a path on the server.")
    main_branch: Label | None = None
    suite_folder: Annotated[Label, AfterValidator(_within_repository)] = DEFAULT_SUITE_FOLDER


class Move(Secret):
    """Keys that are left out keep their values. The secret is kept only on the same host."""

    repository: Line | None = Field(default=None, description="A git URL, or a path on the server.")
    main_branch: Label | None = None


def create(session: Session, settings: Settings, request: ProjectRequest) -> Project:
    """Tests the fetch first, so that a wrong address is refused now."""
    if session.scalar(select(Project).where(Project.name == request.name)):
        raise Conflict(f"there is already a project named {request.name!r}")
    remote = Remote.checked(request.repository, request.token, request.deploy_key)
    branch = _fetch_main(Mirror(settings, remote), request.main_branch)
    project = Project(**dict(request) | {"main_branch": branch})
    project.set_remote(settings, remote)
    project.renew_webhook_secret(settings)
    session.add(project)
    session.flush()
    defer(session, BackgroundTask.WATCH_PROJECT, project.id)
    return project


def _fetch_main(mirror: Mirror, branch: str | None) -> str:
    """Returns its name."""
    mirror.update()
    branch = branch or mirror.default_branch()
    if not mirror.is_branch(branch):
        raise UserError(f"the repository has no branch {branch!r}")
    return branch


def move(session: Session, settings: Settings, project: Project, request: Move) -> None:
    """Refuses an unrelated main, which would pass for a force-push: it would empty the history and close alerts."""
    remote = Remote.checked(request.repository or project.repository, request.token, request.deploy_key)
    if not (remote.token or remote.deploy_key) and _is_same_host(project.repository, remote.url):
        remote = replace(project.remote(settings), url=remote.url)
    mirror = Mirror(settings, remote)
    branch = _fetch_main(mirror, request.main_branch or project.main_branch)
    known = set(session.scalars(select(Commit.sha).filter_by(project_id=project.id).where(Commit.position >= 0)))
    if known and known.isdisjoint(mirror.repository.first_parents(mirror.resolve(branch))):
        raise UserError(f"{branch!r} there has no commit of {project.name}'s history: add it as a new project")
    project.main_branch = branch
    project.set_remote(settings, remote)
    defer(session, BackgroundTask.WATCH_PROJECT, project.id)


def _is_same_host(old: str, new: str) -> bool:
    before, after = Address.parse(old), Address.parse(new)
    return old == new or bool(before and after and before.start == after.start)


def replace_secret(settings: Settings, project: Project, secret: Secret) -> None:
    remote = Remote.checked(project.repository, secret.token, secret.deploy_key)
    Mirror(settings, remote).update()
    project.set_remote(settings, remote)


def find(session: Session, name: str | None, reader: Audience | None = None) -> Project:
    """With no name, the only project. With a reader, only those that they may see exist."""
    query = select(Project).where(reader.sees(Project.id) if reader else true())
    projects = {project.name: project for project in session.scalars(query)}
    if name is not None:
        if name.lower() not in projects:
            raise NotFound(str(unknown_name("project", name, projects)))
        return projects[name.lower()]
    if not projects:
        raise UserError("there is no project yet: add one with `montfleet projects add URL`")
    if len(projects) > 1:
        raise UserError(f"name the project: one of {', '.join(sorted(projects))}")
    return next(iter(projects.values()))


def ids_in_scope(session: Session, name: str | None, reader: Audience) -> list[int]:
    """The named project, or else all that the reader may see."""
    if name:
        return [find(session, name, reader).id]
    return list(session.scalars(select(Project.id).where(reader.sees(Project.id))))
