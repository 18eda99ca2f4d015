"""What `montfleet up` sets up before it takes requests, so that the first one finds a project and devices."""

from itertools import count

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.protocol.jobs import LOCAL_AGENT, Credentials, Inventory
from montfleet_core.suite.git import name_of_repository
from montfleet_server.fleet import agents
from montfleet_server.projects import service as projects
from montfleet_server.projects.models import Project
from montfleet_server.runs import devices
from montfleet_server.settings import Settings


def watched_repositories(session: Session) -> list[str]:
    return list(session.scalars(select(Project.repository)))


def add_project(session: Session, settings: Settings, repository: str) -> None:
    taken, stem = set(session.scalars(select(Project.name))), name_of_repository(repository)
    name = next(name for number in count(1) if (name := stem if number == 1 else f"{stem}-{number}") not in taken)
    projects.create(session, settings, projects.ProjectRequest(name=name, repository=repository))


def enrol_local_agent(session: Session, inventory: Inventory) -> Credentials:
    credentials = agents.enrol(session, agents.invite(session, LOCAL_AGENT))
    devices.take_inventory(session, agents.identify(session, credentials.token), inventory)
    return credentials
