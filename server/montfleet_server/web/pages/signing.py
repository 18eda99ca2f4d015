"""Signing in and out. A session is a token of its own, which ends with the one that it came from."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Cookie, Form, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy.orm import Session

from montfleet_server.access import tokens
from montfleet_server.access.models import Role, Token, Use
from montfleet_server.access.tokens import require
from montfleet_server.errors import Refused
from montfleet_server.settings import Settings
from montfleet_server.web.endpoints import Config, Db
from montfleet_server.web.pages.places import PLACE_COOKIE, on_this_site
from montfleet_server.web.pages.site import SESSION_COOKIE, sign_in_page
from montfleet_server.web.pages.visit import SessionToken

router = APIRouter()


@router.get("/sign-in")
def show_form(request: Request, destination: str = "") -> Response:
    return sign_in_page(request, HTTPStatus.OK, destination, {})


@router.post("/sign-in")
def sign_in_by_token(
    request: Request,
    session: Db,
    settings: Config,
    token: Annotated[str, Form()] = "",
    destination: Annotated[str, Form()] = "",
) -> Response:
    try:
        source = require(tokens.authenticate(session, token, Use.BEARER), Role.VIEWER)
    except Refused as refusal:
        return sign_in_page(request, refusal.status, destination, {"token": str(refusal)})
    return _start_session(session, settings, source, destination)


@router.get("/sign-in/{secret}")
def sign_in_by_link(
    session: Db, settings: Config, secret: str, destination: Annotated[str, Cookie(alias=PLACE_COOKIE)] = "/rankings"
) -> Response:
    return _start_session(session, settings, tokens.authenticate(session, secret, Use.SIGN_IN), destination)


@router.post("/sign-out")
def sign_out(session: Db, token: SessionToken) -> Response:
    if token:
        tokens.revoke(session, token)
    response = RedirectResponse("/sign-in", HTTPStatus.SEE_OTHER)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _start_session(session: Session, settings: Settings, source: Token, destination: str) -> Response:
    response = RedirectResponse(on_this_site(destination), HTTPStatus.SEE_OTHER)
    response.set_cookie(
        SESSION_COOKIE,
        tokens.derive(session, source, Use.SESSION, tokens.SESSION_LIFETIME),
        max_age=int(tokens.SESSION_LIFETIME.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=settings.public_url.startswith("https:"),
    )
    response.delete_cookie(PLACE_COOKIE)
    return response
