"""An Apprise URL can reach any host, so only admins set them."""

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select

from montfleet_core.errors import UserError
from montfleet_core.model import Line, Model, Name
from montfleet_server.alerts.models import Severity
from montfleet_server.db.tables import fetch
from montfleet_server.notifications import sending
from montfleet_server.notifications.models import Delivery, Destination
from montfleet_server.projects import service as projects
from montfleet_server.web.endpoints import Config, Db, Id, Page, Paging, View
from montfleet_server.web.guards import Admin

router = APIRouter(prefix="/destinations", tags=["notifications"])


class DestinationRequest(Model):
    project: Name | None = None
    url: Line = Field(description="An Apprise URL.")
    least_severity: Severity = Severity.MINOR


class DestinationView(View):
    id: int
    project: str
    service: str
    least_severity: Severity
    undelivered: int
    last_error: str | None


def _view(session: Db, destination: Destination) -> DestinationView:
    waiting = select(Delivery.error).where(Delivery.destination_id == destination.id, Delivery.delivered_at.is_(None))
    errors = session.scalars(waiting.order_by(Delivery.id)).all()
    return DestinationView(
        id=destination.id,
        project=destination.project.name,
        service=sending.masked(destination.url),
        least_severity=destination.least_severity,
        undelivered=len(errors),
        last_error=next(filter(None, errors), None),
    )


@router.post("", status_code=201)
def add_destination(_: Admin, session: Db, request: DestinationRequest) -> DestinationView:
    project = projects.find(session, request.project)
    session.add(destination := Destination(project=project, url=request.url, least_severity=request.least_severity))
    session.flush()
    return _view(session, destination)


@router.get("")
def list_destinations(_: Admin, session: Db, paging: Paging) -> Page[DestinationView]:
    return paging.of(session, Destination, select(Destination), lambda destination: _view(session, destination))


@router.post("/{destination_id}/test", status_code=204)
def send_test_message(_: Admin, session: Db, settings: Config, destination_id: Id) -> None:
    """Sends a message now, and says why if it does not arrive."""
    destination = fetch(session, Destination, destination_id)
    body = f"Alerts of {destination.project.name} will come here.\n{settings.link('/alerts')}"
    if error := sending.send(destination.url, "A test from montfleet", body):
        raise UserError(f"the test message was not delivered: {error}")


@router.delete("/{destination_id}", status_code=204)
def remove_destination(_: Admin, session: Db, destination_id: Id) -> None:
    session.delete(fetch(session, Destination, destination_id))
