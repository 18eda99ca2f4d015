"""What a change in the fleet means for the work that is waiting."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.protocol.jobs import Inventory
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.fleet import agents
from montfleet_server.fleet.models import Agent, Availability, Device
from montfleet_server.fleet.wakeups import wake
from montfleet_server.projects.models import Project
from montfleet_server.runs import jobs
from montfleet_server.runs.models.jobs import Job, JobState
from montfleet_server.runs.state import settle


def take_inventory(session: Session, agent: Agent, inventory: Inventory) -> None:
    """Jobs may have been waiting for a device that has arrived, and it may not have judged main yet."""
    arrivals = agents.store_inventory(session, agent, inventory)
    if arrivals:
        wake(session, agent.id)
        for project_id in session.scalars(select(Project.id)):
            defer(session, BackgroundTask.WATCH_PROJECT, project_id)


def change_device(
    session: Session, device: Device, availability: Availability | None, is_optional: bool | None
) -> None:
    """Retiring ends its open jobs. Whether the rest are waited for follows the device."""
    device.availability = availability or device.availability
    device.is_optional = device.is_optional if is_optional is None else is_optional
    unfinished = Job.device_id == device.id, Job.finished_at.is_(None), Job.state != JobState.ANALYSING
    for job in session.scalars(select(Job).where(*unfinished).order_by(Job.id).with_for_update()).all():
        if device.availability is Availability.RETIRED:
            jobs.end(session, job, JobState.EXPIRED, f"{device.name} was retired")
        elif not job.submission.state.is_over:
            job.is_required = device.is_required
            settle(session, job.submission)
    wake(session, device.agent_id)
