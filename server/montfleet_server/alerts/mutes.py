"""A mute with a misspelt name would hold back nothing, and nobody would know."""

from sqlalchemy import select, union
from sqlalchemy.orm import InstrumentedAttribute, Session

from montfleet_core.errors import unknown_name
from montfleet_server.history.models import Series
from montfleet_server.projects.models import MainBuild, Project


def check_names(session: Session, project: Project, kernel: str | None, field: str | None) -> None:
    """Each must be on main now, or have a history there."""

    def check(kind: str, name: str | None, *columns: InstrumentedAttribute[str]) -> None:
        known = session.scalars(union(*(select(each).filter_by(project_id=project.id) for each in columns))).all()
        if name and name.lower() not in map(str.lower, known):
            raise unknown_name(kind, name, known)

    check("kernel", kernel, MainBuild.kernel, Series.kernel)
    check("field", field, MainBuild.field, Series.field)
