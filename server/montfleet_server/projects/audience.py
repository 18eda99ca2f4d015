"""Which projects a reader may see."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, SQLColumnExpression, exists, select, true
from sqlalchemy.orm import Session

from montfleet_server.access.models import Role, Token
from montfleet_server.access.tokens import NEEDS_TOKEN, require
from montfleet_server.errors import Unauthenticated
from montfleet_server.projects.models import Project


@dataclass(frozen=True)
class Audience:
    """Whoever is reading. With no token, they see public projects only."""

    token: Token | None

    def may_see(self, project: Project) -> None:
        if not (self.token or project.is_public):
            raise Unauthenticated(NEEDS_TOKEN)

    def sees(self, project_id: SQLColumnExpression[int]) -> ColumnElement[bool]:
        return true() if self.token else project_id.in_(select(Project.id).where(Project.is_public))


def audience_of(session: Session, token: Token | None) -> Audience:
    if not (token or session.scalar(select(exists().where(Project.is_public)))):
        raise Unauthenticated(NEEDS_TOKEN)
    return Audience(token and require(token, Role.VIEWER))
