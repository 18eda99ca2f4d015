"""What a delivery leads to. Repeats and order do not matter."""

from pydantic import ValidationError
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError, describe_invalid
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.forges import commands, pulls
from montfleet_server.forges.connecting import FORGES
from montfleet_server.forges.interface import ForgeKind, PullChanged, Pushed
from montfleet_server.forges.models import ForgeLink


def receive(session: Session, project_id: int, forge: ForgeKind, name: str, body: bytes) -> None:
    try:
        event = FORGES[forge].read_event(name, body)
    except ValidationError as error:
        raise UserError(f"not {FORGES[forge].TITLE}'s event {name!r}: {describe_invalid(error)}") from None
    if event is None:
        return
    if isinstance(event, Pushed):
        defer(session, BackgroundTask.WATCH_PROJECT, project_id)
        return
    link = session.get(ForgeLink, project_id)
    if link and not link.is_to(forge, event.repository):  # An organisation's hook reports all its repositories.
        return
    if isinstance(event, PullChanged):
        pulls.note(session, project_id, forge, event.pull)
    elif link:
        commands.note(session, project_id, event)
