"""An Apprise URL can reach any host, so only admins set them."""

from contextlib import suppress
from functools import partial
from urllib.parse import quote

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select

from montfleet_core.errors import UserError
from montfleet_core.model import Label, Line, Model, Name
from montfleet_server.alerts.models import Severity
from montfleet_server.db.encryption import UnreadableSecret, encrypt
from montfleet_server.db.tables import fetch, lock
from montfleet_server.errors import Conflict
from montfleet_server.notifications import sending
from montfleet_server.notifications.models import Delivery, Destination
from montfleet_server.projects import service as projects
from montfleet_server.projects.models import Project
from montfleet_server.web.endpoints import Config, Db, Id, Page, Paging, View
from montfleet_server.web.guards import Admin

router = APIRouter(prefix="/destinations", tags=["notifications"])


class Address(Model):
    url: Line = Field(description="An Apprise URL.")


class DestinationRequest(Address):
    project: Name | None = None
    name: Label | None = Field(default=None, description="To know it by in the list, which never shows the URL.")
    least_severity: Severity = Severity.MINOR


class DestinationView(View):
    id: int
    project: str
    name: str | None
    service: str
    recipients: list[str] = []
    fingerprint: str | None = Field(default=None, description="Four digits of a hash of its URL.")
    least_severity: Severity
    undelivered: int
    last_error: str | None


def _view(session: Db, settings: Config, destination: Destination) -> DestinationView:
    waiting = select(Delivery.error).where(Delivery.destination_id == destination.id, Delivery.delivered_at.is_(None))
    errors = session.scalars(waiting.order_by(Delivery.id)).all()
    view = partial(
        DestinationView,
        id=destination.id,
        project=destination.project.name,
        name=destination.name,
        least_severity=destination.least_severity,
        undelivered=len(errors),
    )
    try:
        url = destination.read_url(settings)
    except UnreadableSecret as error:
        return view(service="unknown", last_error=str(error))
    return view(
        service=sending.masked(url),
        recipients=sending.recipients(url),
        fingerprint=sending.fingerprint(url),
        last_error=next(filter(None, errors), None),
    )


def _to_store(session: Db, settings: Config, url: str, project: Project, replaces: int | None = None) -> str:
    normalised = sending.normalised(url)  # Refuses what Apprise does not understand.
    lock(session, project)
    for other in session.scalars(select(Destination).filter_by(project_id=project.id)):
        with suppress(UnreadableSecret):
            if other.id != replaces and sending.normalised(other.read_url(settings)) == normalised:
                raise Conflict(f"{project.name} already sends its alerts there: that is destination {other.id}")
    return encrypt(settings.key_file, url)


@router.post("", status_code=201)
def add_destination(_: Admin, session: Db, settings: Config, request: DestinationRequest) -> DestinationView:
    project = projects.find(session, request.project)
    url = _to_store(session, settings, request.url, project)
    destination = Destination(project=project, url=url, name=request.name, least_severity=request.least_severity)
    session.add(destination)
    session.flush()
    return _view(session, settings, destination)


@router.patch("/{destination_id}")
def replace_url(_: Admin, session: Db, settings: Config, destination_id: Id, address: Address) -> DestinationView:
    """Messages that are waiting go to the new URL."""
    destination = fetch(session, Destination, destination_id)
    destination.url = _to_store(session, settings, address.url, destination.project, destination.id)
    return _view(session, settings, destination)


@router.get("")
def list_destinations(_: Admin, session: Db, settings: Config, paging: Paging) -> Page[DestinationView]:
    return paging.of(session, Destination, select(Destination), partial(_view, session, settings))


@router.post("/{destination_id}/test", status_code=204)
def send_test_message(_: Admin, session: Db, settings: Config, destination_id: Id) -> None:
    """Sends a message now, and says why if it does not arrive."""
    destination = fetch(session, Destination, destination_id)
    name = destination.project.name
    body = f"Alerts of {name} will come here.\n{settings.link('/alerts?project=' + quote(name))}"
    if error := sending.send(destination.read_url(settings), "A test from montfleet", body):
        raise UserError(f"the test message was not delivered: {error}")


@router.delete("/{destination_id}", status_code=204)
def remove_destination(_: Admin, session: Db, destination_id: Id) -> None:
    session.delete(fetch(session, Destination, destination_id))
