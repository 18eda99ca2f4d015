"""Signing in and out. A session is a token of its own, which ends with the one that it came from."""

import re
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy.orm import Session

from montfleet_server.access import tokens
from montfleet_server.access.models import Role, Token, Use
from montfleet_server.access.tokens import require
from montfleet_server.errors import Refused
from montfleet_server.settings import Settings
from montfleet_server.web.endpoints import Config, Db
from montfleet_server.web.pages.site import SESSION_COOKIE, render
from montfleet_server.web.pages.visit import SessionToken

router = APIRouter()

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
def show_form(request: Request, destination: str = "/") -> Response:
    return render(request, "sign_in.html", problem=None, destination=destination)


@router.post("/sign-in")
def sign_in_by_token(
    request: Request,
    session: Db,
    settings: Config,
    token: Annotated[str, Form()] = "",
    destination: Annotated[str, Form()] = "/",
) -> Response:
    try:
        source = require(tokens.authenticate(session, token, Use.BEARER), Role.VIEWER)
    except Refused as refusal:
        return render(request, "sign_in.html", refusal.status, problem=str(refusal), destination=destination)
    return _start_session(session, settings, source, destination if _OWN_PATH.fullmatch(destination) else "/")


@router.get("/sign-in/{secret}")
def sign_in_by_link(session: Db, settings: Config, secret: str) -> Response:
    return _start_session(session, settings, tokens.authenticate(session, secret, Use.SIGN_IN), "/rankings")


@router.post("/sign-out")
def sign_out(session: Db, token: SessionToken) -> Response:
    if token:
        tokens.revoke(session, token)
    response = RedirectResponse("/sign-in", HTTPStatus.SEE_OTHER)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _start_session(session: Session, settings: Settings, source: Token, destination: str) -> Response:
    response = RedirectResponse(destination, HTTPStatus.SEE_OTHER)
    response.set_cookie(
        SESSION_COOKIE,
        tokens.derive(session, source, Use.SESSION, tokens.SESSION_LIFETIME),
        max_age=int(tokens.SESSION_LIFETIME.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=settings.public_url.startswith("https:"),
    )
    return response
