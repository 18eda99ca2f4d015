"""From a project's link to its forge."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy.orm import Session

from montfleet_server.db.encryption import UnreadableSecret
from montfleet_server.db.tasks import TryLater
from montfleet_server.db.unlocked import unlocked
from montfleet_server.forges.github.client import GitHub
from montfleet_server.forges.gitlab.client import GitLab
from montfleet_server.forges.http import Api, Rejected
from montfleet_server.forges.interface import Forge, ForgeKind, Repository
from montfleet_server.forges.models import ForgeLink
from montfleet_server.settings import Settings

FORGES: Mapping[ForgeKind, type[Forge]] = {ForgeKind.GITHUB: GitHub, ForgeKind.GITLAB: GitLab}

T = TypeVar("T")


@contextmanager
def connected(link: ForgeLink, settings: Settings) -> Iterator[Forge]:
    try:
        api_url, token = link.read_access(settings)
    except UnreadableSecret as error:
        raise TryLater(str(error)) from None
    forge = FORGES[link.forge]
    with Api(forge.TITLE, api_url, token) as api:
        yield forge(api, Repository(link.repository, link.repository_id))


def ask_forge(session: Session, settings: Settings, project_id: int, question: Callable[[Forge], T]) -> T | None:
    """A task's one question, asked before it locks anything. None if there is no link, or the forge refuses."""
    link = session.get(ForgeLink, project_id)
    if link is None:
        return None

    def ask() -> T:
        with connected(link, settings) as forge:
            return question(forge)

    try:
        return unlocked(session, ("forge", project_id), ask)
    except Rejected as error:
        link.error = str(error)
        session.flush()
        return None
