from datetime import datetime

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import func, select

from montfleet_core.model import Model, Name
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.protocol.jobs import LOCAL_AGENT
from montfleet_core.targets import Target
from montfleet_server.db.tables import fetch
from montfleet_server.errors import Conflict
from montfleet_server.fleet import agents
from montfleet_server.fleet.models import Agent, Availability, Device
from montfleet_server.fleet.wakeups import wake
from montfleet_server.runs import jobs
from montfleet_server.runs.models.jobs import Job, JobState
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
    duty: Availability


def _view(device: Device, load: dict[tuple[int, JobState], int]) -> DeviceView:
    agent = device.agent
    derived = {
        "agent": agent.name,
        "labels": agent.labels,
        "online": device.is_online,
        "last_seen_at": agent.last_seen_at,
        "queued_jobs": load.get((device.id, JobState.QUEUED), 0),
        "running_jobs": load.get((device.id, JobState.RUNNING), 0),
    }
    return DeviceView.model_validate(vars(device) | derived)


def _load(session: Db) -> dict[tuple[int, JobState], int]:
    query = select(Job.device_id, Job.state, func.count()).where(Job.finished_at.is_(None))
    rows = session.execute(query.group_by(Job.device_id, Job.state))
    return {(device_id, state): count for device_id, state, count in rows}


@router.get("/devices")
def list_devices(_: Viewer, session: Db, paging: Paging, agent: Name | None = None) -> Page[DeviceView]:
    query, load = select(Device).join(Agent).where(Agent.name == agent) if agent else select(Device), _load(session)
    return paging.of(session, Device, query, lambda device: _view(device, load))


@router.patch("/devices/{device_id}")
def change_duty(_: Admin, session: Db, device_id: Id, change: DeviceChange) -> DeviceView:
    """Drains a device, retires it, or makes it active again. Retiring ends its open jobs."""
    device = fetch(session, Device, device_id)
    device.duty = change.duty
    if change.duty is Availability.RETIRED:
        unfinished = Job.device_id == device.id, Job.finished_at.is_(None), Job.state != JobState.ANALYSING
        for job in session.scalars(select(Job).where(*unfinished).order_by(Job.id).with_for_update()).all():
            jobs.end(session, job, JobState.EXPIRED, f"{device.name} was retired")
    wake(session, device.agent_id)
    return _view(device, _load(session))


@router.post("/invitations", status_code=201)
def invite_agent(_: Admin, session: Db, settings: Config, request: Invitation) -> Joining:
    """Inviting a name again lets a reinstalled machine take over that agent's history."""
    if request.name == LOCAL_AGENT:
        raise Conflict(f"the name {LOCAL_AGENT!r} is kept for the agent of `montfleet up`")
    return Joining(url=settings.link(""), invitation=agents.invite(session, request.name, request.labels))
