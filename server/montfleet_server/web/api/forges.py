import hashlib
import hmac
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request
from pydantic import Field, HttpUrl, StringConstraints
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.model import Model, Name
from montfleet_server.db.encryption import UnreadableSecret
from montfleet_server.errors import Unauthenticated
from montfleet_server.forges import webhooks
from montfleet_server.forges.interface import ForgeKind
from montfleet_server.forges.models import ForgeLink
from montfleet_server.projects import service as projects
from montfleet_server.projects.models import Project
from montfleet_server.projects.submodule_addresses import Address
from montfleet_server.settings import Settings
from montfleet_server.web.endpoints import Config, Db, View
from montfleet_server.web.guards import Admin

router = APIRouter(prefix="/projects/{name}", tags=["forges"])

_Token = Annotated[str, StringConstraints(pattern=r"^[!-~]+$", max_length=1000)]


class GitHubRequest(Model):
    repository: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+/[A-Za-z0-9_.-]+$", max_length=200)]
    token: _Token = Field(description="It needs to write commit statuses and pull requests. It is never shown again.")
    api_url: HttpUrl = HttpUrl("https://api.github.com")


class GitLabRequest(Model):
    repository: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]+(/[A-Za-z0-9_.-]+)+$", max_length=255)]
    token: _Token = Field(description="It needs the scope `api`. It is never shown again.")
    api_url: HttpUrl | None = Field(default=None, description="Needed unless the project is fetched from gitlab.com.")


class Integration(View):
    webhook_url: str
    webhook_secret: str | None  # None if the server lacks its key.
    forge: ForgeKind | None
    repository: str | None  # Where statuses and comments go.
    error: str | None


@router.get("/github")
@router.get("/gitlab")
def show_integration(_: Admin, session: Db, settings: Config, name: Name) -> Integration:
    """A project has one webhook, and one link."""
    project = projects.find(session, name)
    link = session.get(ForgeLink, project.id)
    webhook_secret, problems = None, list[str]()
    try:
        webhook_secret = project.read_webhook_secret(settings)
    except UnreadableSecret as error:
        problems.append(str(error))
    if link:
        try:
            link.read_access(settings)
        except UnreadableSecret as error:
            problems.append(str(error))
        problems += filter(None, (link.error, link.listing_error))
    return Integration(
        webhook_url=settings.link(f"/api/v1/projects/{project.name}/webhook"),
        webhook_secret=webhook_secret,
        forge=link.forge if link else None,
        repository=link.repository if link else None,
        error="; ".join(dict.fromkeys(problems)) or None,
    )


@router.put("/github")
def link_to_github(admin: Admin, session: Db, settings: Config, name: Name, request: GitHubRequest) -> Integration:
    link = _fresh_link(session, projects.find(session, name), ForgeKind.GITHUB, request.repository)
    link.set_access(settings, str(request.api_url), request.token)
    return show_integration(admin, session, settings, name)


@router.put("/gitlab")
def link_to_gitlab(admin: Admin, session: Db, settings: Config, name: Name, request: GitLabRequest) -> Integration:
    project = projects.find(session, name)
    api_url = _gitlab_api(project, request.api_url)
    _fresh_link(session, project, ForgeKind.GITLAB, request.repository).set_access(settings, api_url, request.token)
    return show_integration(admin, session, settings, name)


def _gitlab_api(project: Project, given: HttpUrl | None) -> str:
    """A self-managed GitLab's token must not go to gitlab.com for want of an option."""
    address = Address.parse(project.repository)
    if given is None and not (address and address.host == "gitlab.com"):
        raise UserError("the project is not fetched from gitlab.com, so give its GitLab's address with --api-url")
    return str(given or "https://gitlab.com").rstrip("/").removesuffix("/api/v4") + "/api/v4"


def _fresh_link(session: Session, project: Project, forge: ForgeKind, repository: str) -> ForgeLink:
    """It keeps `caught_up_at`, so what was missed while a token had expired is made up for."""
    unknown = {"repository_id": None, "error": None, "listing_error": None}
    return session.merge(ForgeLink(project_id=project.id, forge=forge, repository=repository, **unknown))


@router.post("/github/new-secret")
@router.post("/gitlab/new-secret")
def renew_webhook_secret(admin: Admin, session: Db, settings: Config, name: Name) -> Integration:
    """The older secret stops working, so give the forge this one."""
    projects.find(session, name).renew_webhook_secret(settings)
    return show_integration(admin, session, settings, name)


@router.delete("/github", status_code=204)
@router.delete("/gitlab", status_code=204)
def unlink(_: Admin, session: Db, name: Name) -> None:
    session.execute(delete(ForgeLink).where(ForgeLink.project_id == projects.find(session, name).id))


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
    x_gitlab_event: Annotated[str, Header()] = "",
    x_gitlab_token: Annotated[str, Header()] = "",
) -> None:
    """Pushes, pull requests, comments and merge groups, from GitHub or GitLab. Repeats and order do not matter."""
    project = session.scalar(select(Project).where(Project.name == name))
    sender = _sender(settings, project, body, x_hub_signature_256, x_gitlab_token) if project else None
    if not (project and sender):
        raise Unauthenticated("the webhook's signature or token does not match")
    webhooks.receive(
        session, project.id, sender, x_github_event if sender is ForgeKind.GITHUB else x_gitlab_event, body
    )


def _sender(settings: Settings, project: Project, body: bytes, signature: str, token: str) -> ForgeKind | None:
    try:
        secret = project.read_webhook_secret(settings)
    except UnreadableSecret:  # A stranger is not told so, or that the project exists.
        return None
    right_signature = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    if hmac.compare_digest(signature.encode(), right_signature.encode()):
        return ForgeKind.GITHUB
    return ForgeKind.GITLAB if hmac.compare_digest(token.encode(), secret.encode()) else None
