"""Dependencies that let a request in. The API takes bearer tokens only, so other sites cannot ride a cookie."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from montfleet_server.access import tokens
from montfleet_server.access.models import Role, Token, Use
from montfleet_server.access.tokens import NEEDS_TOKEN, require
from montfleet_server.errors import Unauthenticated
from montfleet_server.projects.audience import Audience, audience_of
from montfleet_server.web.endpoints import Db

_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _secret(credentials: _Credentials) -> str:
    if credentials is None:
        raise Unauthenticated(NEEDS_TOKEN)
    return credentials.credentials


Secret = Annotated[str, Depends(_secret)]


def _holder_of(role: Role) -> Callable[..., Token]:
    def guard(session: Db, secret: Secret) -> Token:
        return require(tokens.authenticate(session, secret, Use.BEARER), role)

    return guard


def _audience(session: Db, credentials: _Credentials) -> Audience:
    return audience_of(
        session, tokens.authenticate(session, credentials.credentials, Use.BEARER) if credentials else None
    )


Reader = Annotated[Audience, Depends(_audience)]
Viewer = Annotated[Token, Depends(_holder_of(Role.VIEWER))]
Submitter = Annotated[Token, Depends(_holder_of(Role.SUBMITTER))]
Admin = Annotated[Token, Depends(_holder_of(Role.ADMIN))]
