"""Issues and checks secrets. They are long and random, so a fast hash is all that is stored."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import or_, select, update
from sqlalchemy.orm import Session

from montfleet_server.access.models import Role, Token, Use
from montfleet_server.db.tables import now
from montfleet_server.errors import Forbidden, Unauthenticated

NEEDS_TOKEN = "this needs a token: send the header `Authorization: Bearer TOKEN`"
SIGN_IN_LIFETIME = timedelta(days=1)
SESSION_LIFETIME = timedelta(days=30)
_SINGLE_USES = Use.SIGN_IN, Use.ENROLMENT


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode()).hexdigest()


def issue(
    session: Session, name: str, role: Role, use: Use = Use.BEARER, lifetime: timedelta | None = None
) -> tuple[Token, str]:
    secret = f"mf_{secrets.token_urlsafe(32)}"
    expires_at = now() + lifetime if lifetime else None
    token = Token(name=name, role=role, use=use, secret_hash=hash_of(secret), expires_at=expires_at)
    session.add(token)
    session.flush()
    return token, secret


def derive(session: Session, source: Token, use: Use, lifetime: timedelta) -> str:
    """A secret with the rights of another, which it never outlives."""
    token, secret = issue(session, source.name, source.role, use, lifetime)
    token.parent_id = source.parent_id or source.id
    root = session.get_one(Token, token.parent_id)
    token.expires_at = min(filter(None, (token.expires_at, root.expires_at)))
    return secret


def authenticate(session: Session, secret: str, use: Use) -> Token:
    """Spends the token, if it is for one use."""
    query = select(Token).where(Token.secret_hash == hash_of(secret), Token.use == use)
    if use not in _SINGLE_USES:
        return valid(session.scalar(query), use)
    token = valid(session.scalar(query.with_for_update()), use)
    token.revoked_at = now()
    return token


def valid(token: Token | None, use: Use) -> Token:
    noun = "token" if use is Use.BEARER else f"{use} token"
    if token is None:
        raise Unauthenticated(f"this server does not know that {noun}")
    if token.revoked_at:
        raise Unauthenticated(f"that {noun} was {'already used' if use in _SINGLE_USES else 'revoked'}")
    if token.expires_at and token.expires_at <= now():
        raise Unauthenticated(f"that {noun} has expired")
    return token


def require(token: Token, role: Role) -> Token:
    if not token.role.includes(role):
        raise Forbidden(f"this needs the {role} role, and the token has the {token.role} role")
    return token


def revoke(session: Session, token: Token) -> None:
    family = or_(Token.id == token.id, Token.parent_id == token.id)
    session.execute(update(Token).where(family, Token.revoked_at.is_(None)).values(revoked_at=now()))


def sign_in_path(session: Session, token: Token) -> str:
    return f"/sign-in/{derive(session, token, Use.SIGN_IN, SIGN_IN_LIFETIME)}"
