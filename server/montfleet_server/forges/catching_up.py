"""Makes up for webhooks that never came, and follows a repository that is renamed. It mostly takes two requests."""

from contextlib import suppress
from datetime import timedelta
from itertools import takewhile

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_server.db.tables import now
from montfleet_server.db.tasks import BackgroundTask, TryLater, is_waiting
from montfleet_server.forges import pulls
from montfleet_server.forges.connecting import connected
from montfleet_server.forges.http import Rejected
from montfleet_server.forges.interface import Forge, Pull
from montfleet_server.forges.models import ForgeLink, PullRequest
from montfleet_server.projects import service as projects
from montfleet_server.projects.submodule_addresses import Address
from montfleet_server.settings import Settings

CATCH_UP_SECONDS = 300
MOST_AT_ONCE = 10
_FIRST_LOOK_BACK = timedelta(days=1)
_OVERLAP = timedelta(minutes=10)  # For the forge's clock, and for a list that shifts while it is read.


def catch_up(session: Session, settings: Settings, project_id: int) -> None:
    link = session.get(ForgeLink, project_id, with_for_update=True)
    if link is None:
        return
    try:
        with connected(link, settings) as forge:
            _follow_renaming(session, settings, link, forge)
            _note_missed(session, link, forge)
        link.listing_error = None
    except (Rejected, TryLater) as error:
        link.listing_error = str(error)
        if isinstance(error, TryLater):
            raise


def _follow_renaming(session: Session, settings: Settings, link: ForgeLink, forge: Forge) -> None:
    """Git follows too, since a stranger may take the old name, and their branches would be trusted."""
    repository, address = forge.identify(), Address.parse(link.project.repository)
    if repository.name != link.repository and address and _names(address, link.repository):
        renamed = projects.Move(repository=f"{address.start}{repository.name}.git")
        with suppress(UserError):  # It is fetched from a mirror, which has kept its name.
            projects.move(session, settings, link.project, renamed)
    link.repository, link.repository_id = repository.name, repository.id


def _names(address: Address, repository: str) -> bool:
    return address.path.lower().removesuffix(".git") == repository.lower()


def _note_missed(session: Session, link: ForgeLink, forge: Forge) -> None:
    """What is over the limit waits for the next time. At the first look, it is left until it changes."""
    started = now()
    since = link.caught_up_at - _OVERLAP if link.caught_up_at else started - _FIRST_LOOK_BACK
    recent = takewhile(lambda pull: pull.updated_at >= since, forge.pulls())
    missed = [pull for pull in recent if _is_news(session, link, pull)]
    for pull in missed[:MOST_AT_ONCE]:
        pulls.note(session, link.project_id, link.forge, pull)
    if link.caught_up_at is None or len(missed) <= MOST_AT_ONCE:
        link.caught_up_at = started


def _is_news(session: Session, link: ForgeLink, pull: Pull) -> bool:
    """Any comment, ours too, counts as an update there."""
    known = session.scalar(select(PullRequest).filter_by(project_id=link.project_id, number=pull.number))
    if known is None:
        return pull.is_open
    if not (known.is_open and pull.is_open):
        return known.is_open != pull.is_open
    if (known.target_branch, known.has_label) != (pull.target_branch, pull.has_label):
        return True
    return known.head_sha != pull.head and not is_waiting(session, BackgroundTask.JUDGE_PULL_REQUEST, known.id)
