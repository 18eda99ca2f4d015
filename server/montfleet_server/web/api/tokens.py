from datetime import datetime, timedelta
from typing import Literal

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select

from montfleet_core.model import Label, Model
from montfleet_server.access import tokens
from montfleet_server.access.models import Role, Token, Use
from montfleet_server.db.tables import fetch
from montfleet_server.web.endpoints import Config, Db, Id, Page, Paging, View
from montfleet_server.web.guards import Admin, Viewer

router = APIRouter(tags=["tokens"])


class TokenRequest(Model):
    name: Label
    role: Literal["viewer", "submitter", "admin"] = "submitter"
    days: int = Field(default=365, ge=1, le=3650, description="How long until it expires.")


class TokenView(View):
    id: int
    name: str
    role: Role
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewToken(TokenView):
    token: str  # Shown once: only its hash is kept.


class Link(View):
    url: str


@router.post("/tokens", status_code=201)
def create_token(_: Admin, session: Db, request: TokenRequest) -> NewToken:
    token, secret = tokens.issue(session, request.name, Role(request.role), lifetime=timedelta(request.days))
    return NewToken(**dict(TokenView.model_validate(token)), token=secret)


@router.get("/tokens")
def list_tokens(_: Admin, session: Db, paging: Paging) -> Page[TokenView]:
    return paging.of(session, Token, select(Token).where(Token.use == Use.BEARER), TokenView.model_validate)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(_: Admin, session: Db, token_id: Id) -> None:
    """Also ends the browser sessions that were started with it."""
    tokens.revoke(session, fetch(session, Token, token_id))


@router.post("/sign-in-links", status_code=201)
def create_sign_in_link(token: Viewer, session: Db, settings: Config) -> Link:
    """A link that signs one browser in, with this token's role."""
    return Link(url=settings.link(tokens.sign_in_path(session, token)))
