from datetime import datetime

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy.orm import Session

from montfleet_core.model import Model, Name
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.protocol.jobs import LOCAL_AGENT
from montfleet_core.targets import Target
from montfleet_server.db import dash
from montfleet_server.db.tables import fetch
from montfleet_server.db.unlocked import restartable
from montfleet_server.errors import Conflict
from montfleet_server.fleet import agents
from montfleet_server.fleet.models import Availability, Device
from montfleet_server.runs import devices
from montfleet_server.web.endpoints import Config, Db, Id, Page, Paging, View
from montfleet_server.web.guards import Admin, Viewer

router = APIRouter(tags=["devices"])


class DeviceView(View):
    id: int
    name: str
    agent: str
    labels: list[str]
    kind: DeviceKind
    target: Target
    features: list[str]
    toolchain: str
    sandboxed: bool
    environment: dict[str, str]
    duty: Availability
    is_optional: bool
    online: bool
    last_seen_at: datetime
    queued_jobs: int
    running_jobs: int


class Invitation(Model):
    name: Name = Field(description="The agent's name. Its devices are called NAME/host, NAME/chromium and so on.")
    labels: list[Name] | None = Field(default=None, max_length=32, description="Submissions can ask for these.")


class Joining(View):
    url: str
    invitation: str  # For one use, within a day.


class DeviceChange(Model):
    """Keys that are left out keep their values."""

    duty: Availability | None = None
    is_optional: bool | None = Field(default=None, description="Whether submissions may pass without it.")

    def apply(self, session: Session, device_id: int) -> None:
        device = fetch(session, Device, device_id)
        restartable(session, lambda: devices.change_device(session, device, self.duty, self.is_optional))


def _view(row: dash.Record) -> DeviceView:
    return DeviceView.model_validate({**row._mapping, "online": row.is_online})


@router.get("/devices")
def list_devices(_: Viewer, session: Db, paging: Paging, agent: Name | None = None) -> Page[DeviceView]:
    return paging.of_view(session, "devices", {"agent": agent}, _view)


@router.patch("/devices/{device_id}")
def change_device(_: Admin, session: Db, device_id: Id, change: DeviceChange) -> DeviceView:
    """Drains a device, retires it, makes it active again, or marks it optional. Retiring ends its open jobs.

    Only `active` brings a retired device back: draining one is a conflict.
    """
    change.apply(session, device_id)
    return _view(dash.one(session, "devices", "device", device_id))


@router.post("/invitations", status_code=201)
def invite_agent(_: Admin, session: Db, settings: Config, request: Invitation) -> Joining:
    """Inviting a name again lets a reinstalled machine take over that agent's history."""
    if request.name == LOCAL_AGENT:
        raise Conflict(f"the name {LOCAL_AGENT!r} is kept for the agent of `montfleet up`")
    return Joining(url=settings.link(""), invitation=agents.invite(session, request.name, request.labels))
