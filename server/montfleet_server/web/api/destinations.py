"""An Apprise URL can reach any host, so only admins set them."""

from functools import partial

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select

from montfleet_core.errors import UserError
from montfleet_core.model import Line, Model, Name
from montfleet_server.alerts.models import Severity
from montfleet_server.db.encryption import UnreadableSecret, encrypt
from montfleet_server.db.tables import fetch
from montfleet_server.notifications import sending
from montfleet_server.notifications.models import Delivery, Destination
from montfleet_server.projects import service as projects
from montfleet_server.web.endpoints import Config, Db, Id, Page, Paging, View
from montfleet_server.web.guards import Admin

router = APIRouter(prefix="/destinations", tags=["notifications"])


class Address(Model):
    url: Line = Field(description="An Apprise URL.")


class DestinationRequest(Address):
    project: Name | None = None
    least_severity: Severity = Severity.MINOR


class DestinationView(View):
    id: int
    project: str
    service: str
    least_severity: Severity
    undelivered: int
    last_error: str | None


def _view(session: Db, settings: Config, destination: Destination) -> DestinationView:
    waiting = select(Delivery.error).where(Delivery.destination_id == destination.id, Delivery.delivered_at.is_(None))
    errors = session.scalars(waiting.order_by(Delivery.id)).all()
    try:
        service, problem = sending.masked(destination.read_url(settings)), next(filter(None, errors), None)
    except UnreadableSecret as error:
        service, problem = "unknown", str(error)
    return DestinationView(
        id=destination.id,
        project=destination.project.name,
        service=service,
        least_severity=destination.least_severity,
        undelivered=len(errors),
        last_error=problem,
    )


def _to_store(settings: Config, url: str) -> str:
    sending.masked(url)  # Refuses what Apprise does not understand.
    return encrypt(settings.key_file, url)


@router.post("", status_code=201)
def add_destination(_: Admin, session: Db, settings: Config, request: DestinationRequest) -> DestinationView:
    project = projects.find(session, request.project)
    url = _to_store(settings, request.url)
    session.add(destination := Destination(project=project, url=url, least_severity=request.least_severity))
    session.flush()
    return _view(session, settings, destination)


@router.patch("/{destination_id}")
def replace_url(_: Admin, session: Db, settings: Config, destination_id: Id, address: Address) -> DestinationView:
    """Messages that are waiting go to the new URL."""
    destination = fetch(session, Destination, destination_id)
    destination.url = _to_store(settings, address.url)
    return _view(session, settings, destination)


@router.get("")
def list_destinations(_: Admin, session: Db, settings: Config, paging: Paging) -> Page[DestinationView]:
    return paging.of(session, Destination, select(Destination), partial(_view, session, settings))


@router.post("/{destination_id}/test", status_code=204)
def send_test_message(_: Admin, session: Db, settings: Config, destination_id: Id) -> None:
    """Sends a message now, and says why if it does not arrive."""
    destination = fetch(session, Destination, destination_id)
    body = f"Alerts of {destination.project.name} will come here.\n{settings.link('/alerts')}"
    if error := sending.send(destination.read_url(settings), "A test from montfleet", body):
        raise UserError(f"the test message was not delivered: {error}")


@router.delete("/{destination_id}", status_code=204)
def remove_destination(_: Admin, session: Db, destination_id: Id) -> None:
    session.delete(fetch(session, Destination, destination_id))
