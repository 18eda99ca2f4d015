import hashlib
import hmac
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Depends, Header, Request
from pydantic import BaseModel, Field, HttpUrl, StringConstraints, ValidationError
from sqlalchemy import delete, select

from montfleet_core.errors import UserError, describe_invalid
from montfleet_core.model import Model, Name
from montfleet_server.db.encryption import UnreadableSecret
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.errors import Unauthenticated
from montfleet_server.forges.github import pulls
from montfleet_server.forges.github.models import GitHubLink
from montfleet_server.projects import service as projects
from montfleet_server.projects.models import Project
from montfleet_server.settings import Settings
from montfleet_server.web.endpoints import Config, Db, View
from montfleet_server.web.guards import Admin

router = APIRouter(prefix="/projects/{name}", tags=["github"])


class LinkRequest(Model):
    repository: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+/[A-Za-z0-9_.-]+$", max_length=200)]
    token: Annotated[str, StringConstraints(pattern=r"^[!-~]+$", max_length=1000)] = Field(
        description="It needs to write commit statuses and pull requests. It is never shown again."
    )
    api_url: HttpUrl = HttpUrl("https://api.github.com")


class Integration(View):
    webhook_url: str
    webhook_secret: str | None  # None if the server lacks its key.
    repository: str | None  # Where statuses and comments go.
    error: str | None


class _Repository(BaseModel):
    full_name: str


class _Event(BaseModel):
    repository: _Repository
    pull_request: pulls.PullRequestEvent


@router.get("/github")
def show_integration(_: Admin, session: Db, settings: Config, name: Name) -> Integration:
    project = projects.find(session, name)
    link = session.get(GitHubLink, project.id)
    webhook_secret, problems = None, [link.error] if link and link.error else []
    try:
        webhook_secret = project.read_webhook_secret(settings)
    except UnreadableSecret as error:
        problems.append(str(error))
    if link:
        try:
            link.read_access(settings)
        except UnreadableSecret as error:
            problems.append(str(error))
    return Integration(
        webhook_url=settings.link(f"/api/v1/projects/{project.name}/webhook"),
        webhook_secret=webhook_secret,
        repository=link.repository if link else None,
        error="; ".join(problems) or None,
    )


@router.put("/github")
def link_to_github(admin: Admin, session: Db, settings: Config, name: Name, request: LinkRequest) -> Integration:
    link = GitHubLink(project_id=projects.find(session, name).id, repository=request.repository, error=None)
    link.set_access(settings, str(request.api_url), request.token)
    session.merge(link)
    return show_integration(admin, session, settings, name)


@router.post("/github/new-secret")
def renew_webhook_secret(admin: Admin, session: Db, settings: Config, name: Name) -> Integration:
    """The older secret stops working, so give the forge this one."""
    projects.find(session, name).renew_webhook_secret(settings)
    return show_integration(admin, session, settings, name)


@router.delete("/github", status_code=204)
def unlink_from_github(_: Admin, session: Db, name: Name) -> None:
    session.execute(delete(GitHubLink).where(GitHubLink.project_id == projects.find(session, name).id))


async def _raw_body(request: Request) -> bytes:
    return await request.body()


@router.post("/webhook", status_code=202)
def receive_webhook(
    session: Db,
    settings: Config,
    name: Name,
    body: Annotated[bytes, Depends(_raw_body)],
    x_github_event: Annotated[str, Header()] = "",
    x_hub_signature_256: Annotated[str, Header()] = "",
    x_gitlab_token: Annotated[str, Header()] = "",
) -> None:
    """GitHub's pushes and pull requests, and GitLab's pushes. Repeats and order do not matter."""
    project = session.scalar(select(Project).where(Project.name == name))
    if not (project and _is_signed(settings, project, body, x_hub_signature_256, x_gitlab_token)):
        raise Unauthenticated("the webhook's signature or token does not match")
    if x_github_event == "pull_request":
        event, link = _read_event(body), session.get(GitHubLink, project.id)
        # An organisation's hook reports all its repositories.
        if link is None or link.repository.lower() == event.repository.full_name.lower():
            pulls.note(session, project, event.pull_request)
    elif x_github_event == "push" or x_gitlab_token:
        defer(session, BackgroundTask.WATCH_PROJECT, project.id)


def _is_signed(settings: Settings, project: Project, body: bytes, github_signature: str, gitlab_token: str) -> bool:
    try:
        secret = project.read_webhook_secret(settings)
    except UnreadableSecret:  # A stranger is not told so, or that the project exists.
        return False
    signature = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    offers = (github_signature, signature), (gitlab_token, secret)
    return any(hmac.compare_digest(given.encode(), wanted.encode()) for given, wanted in offers)


def _read_event(body: bytes) -> _Event:
    """GitHub's default is a form that holds the JSON."""
    is_form = body.startswith(b"payload=")
    try:
        return _Event.model_validate_json(
            parse_qs(body.decode(errors="replace"), True)["payload"][0] if is_form else body
        )
    except ValidationError as error:
        raise UserError(f"not a pull request event: {describe_invalid(error)}") from None
