from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from montfleet_server.db.tables import Entity, Timestamp


class Role(StrEnum):
    VIEWER = "viewer"
    SUBMITTER = "submitter"
    ADMIN = "admin"
    AGENT = "agent"

    def includes(self, other: "Role") -> bool:
        """People's roles nest. An agent's stands apart: even an admin cannot report a result."""
        ladder = [Role.VIEWER, Role.SUBMITTER, Role.ADMIN]
        return self is other or (self in ladder and other in ladder[: ladder.index(self)])


class Use(StrEnum):
    BEARER = "bearer"
    SIGN_IN = "sign-in"  # Spent once, for a session.
    SESSION = "session"
    ENROLMENT = "enrolment"  # Spent once, for an agent's bearer token.


class Token(Entity):
    __tablename__ = "tokens"

    name: Mapped[str]
    role: Mapped[Role]
    use: Mapped[Use]
    secret_hash: Mapped[str] = mapped_column(unique=True)
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"), index=True)  # Revoked with it.
    created_at: Mapped[Timestamp]
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]
