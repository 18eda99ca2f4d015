"""What is stored before the server takes requests, so that the first one finds a project and devices."""

from itertools import count
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.protocol.jobs import LOCAL_AGENT, Credentials, Inventory
from montfleet_core.suite.git import name_of_repository
from montfleet_server.fleet import agents
from montfleet_server.projects import service as projects
from montfleet_server.projects.credentials import Remote
from montfleet_server.projects.models import Project
from montfleet_server.runs import devices
from montfleet_server.settings import Settings
from montfleet_server.single_machine.repositories import UserRepository, commit_bundled_suite


def ensure_project(session: Session, settings: Settings, repository: UserRepository | None, bundled: Path) -> None:
    """A named repository always gets a project. Any other does only if it would be the first."""
    watched = set(session.scalars(select(Project.repository)))
    if repository and repository.was_named:
        if Remote.checked(repository.location, None, None).url not in watched:  # As stored, with no secret.
            _add_project(session, settings, repository.location)
    elif watched:
        if str(bundled) in watched:
            commit_bundled_suite(bundled)  # montfleet may have been upgraded.
    elif repository:
        _add_project(session, settings, repository.location)
    else:
        commit_bundled_suite(bundled)
        _add_project(session, settings, str(bundled))


def _add_project(session: Session, settings: Settings, repository: str) -> None:
    name = _free_name(session, name_of_repository(repository))
    projects.create(session, settings, projects.ProjectRequest(name=name, repository=repository))


def _free_name(session: Session, wanted: str) -> str:
    taken = set(session.scalars(select(Project.name)))
    if wanted not in taken:
        return wanted
    numbered = (f"{wanted}-{number}" for number in count(2))
    return next(name for name in numbered if name not in taken)


def enrol_local_agent(session: Session, inventory: Inventory) -> Credentials:
    invitation = agents.invite(session, LOCAL_AGENT)
    credentials = agents.enrol(session, invitation)
    agent = agents.authenticate(session, credentials.token)
    devices.take_inventory(session, agent, inventory)
    return credentials
