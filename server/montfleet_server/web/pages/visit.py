"""Who is at a page, which project they are looking at, and what they may do."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Cookie, Depends, Request
from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.errors import unknown_name
from montfleet_server.access import tokens
from montfleet_server.access.models import Role, Token, Use
from montfleet_server.access.tokens import require
from montfleet_server.errors import Forbidden, NotFound, Unauthenticated
from montfleet_server.projects.audience import Audience, audience_of
from montfleet_server.projects.models import Project
from montfleet_server.web.endpoints import Config, Db
from montfleet_server.web.pages.filters import Choice
from montfleet_server.web.pages.places import address
from montfleet_server.web.pages.site import SESSION_COOKIE

_NO_PROJECT = 0  # Matches no row, so a new service shows its empty states.


class Visit:
    """It holds plain values only, since an error page reads it after the transaction has ended."""

    def __init__(self, session: Session, audience: Audience, wanted: str) -> None:
        token = audience.token
        self.name = token.name if token else None
        self.role = token.role if token else None
        visible = select(Project.id, Project.name).where(audience.sees(Project.id)).order_by(Project.id)
        self.projects: dict[int, str] = dict(session.execute(visible).all())
        numbers = {name: number for number, name in self.projects.items()}
        if wanted and wanted.lower() not in numbers:
            if token is None:
                raise Unauthenticated("sign in to see that project")
            raise NotFound(str(unknown_name("project", wanted, numbers)))
        self.project_id = numbers[wanted.lower()] if wanted else next(iter(self.projects), _NO_PROJECT)

    @property
    def project(self) -> str | None:
        return self.projects.get(self.project_id)

    def enter(self, project_id: int) -> None:
        """Every page about one thing calls this with that thing's project."""
        if project_id not in self.projects:
            raise Unauthenticated("sign in to see that project")
        self.project_id = project_id

    def may(self, role: str) -> bool:
        return self.role is not None and self.role.includes(Role(role))

    def link(self, path: str, **query: object) -> str:
        """To another page about the same project."""
        return address(path, project=self.project, **query)


def _session_token(session: Db, secret: Annotated[str | None, Cookie(alias=SESSION_COOKIE)] = None) -> Token | None:
    """A session that has ended is no worse than none: public projects stay readable."""
    with suppress(Unauthenticated):
        return tokens.authenticate(session, secret, Use.SESSION) if secret else None
    return None


SessionToken = Annotated[Token | None, Depends(_session_token)]


def _visit(request: Request, session: Db, token: SessionToken, project: Choice = "") -> Visit:
    request.state.visit = visit = Visit(session, audience_of(session, token), project)
    return visit


Visitor = Annotated[Visit, Depends(_visit)]


async def refuse_other_sites(request: Request, settings: Config) -> None:
    """A browser says where each form came from, and no page can make it lie. One that does not say is refused."""
    if request.method == "GET":
        return
    if site := request.headers.get("sec-fetch-site"):
        is_ours = site == "same-origin"
    else:  # That header is not sent over plain HTTP.
        origin = request.headers.get("origin", "").partition("://")[2]
        is_ours = bool(origin) and origin in (request.headers.get("host"), urlsplit(settings.public_url).netloc)
    if not is_ours:
        raise Forbidden("this form was not sent from one of this service's own pages")


def _holder_of(role: Role) -> Callable[..., Token]:
    def guard(_: Visitor, token: SessionToken) -> Token:
        if token is None:
            raise Unauthenticated("sign in first")
        return require(token, role)

    return guard


SignedIn = Annotated[Token, Depends(_holder_of(Role.VIEWER))]
SignedInSubmitter = Annotated[Token, Depends(_holder_of(Role.SUBMITTER))]
SignedInAdmin = Annotated[Token, Depends(_holder_of(Role.ADMIN))]
