"""What a change in the fleet means for the work that is waiting."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.judging.outcome import Outcome
from montfleet_core.protocol.jobs import Inventory
from montfleet_server.db.tables import lock
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.errors import Conflict
from montfleet_server.fleet import agents
from montfleet_server.fleet.models import Agent, Availability, Device
from montfleet_server.fleet.wakeups import wake
from montfleet_server.projects.models import Project
from montfleet_server.runs import jobs
from montfleet_server.runs.models.jobs import Job, JobState
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.runs.state import conclude_again, settle


def take_inventory(session: Session, agent: Agent, inventory: Inventory) -> None:
    """Jobs may have been waiting for a device that has arrived, and it may not have judged main yet."""
    arrivals = agents.store_inventory(session, agent, inventory)
    if arrivals:
        wake(session, agent.id)
        _watch_every_project(session)


def change_device(
    session: Session, device: Device, availability: Availability | None, is_optional: bool | None
) -> None:
    """Retiring ends its open jobs. Whether the rest are waited for follows the device. It is harmless to repeat."""
    lock(session, device)
    was_retired = device.is_retired
    if was_retired and availability is Availability.DRAINING:
        raise Conflict(f"{device.name} is retired, so there is nothing to drain")
    device.availability = availability or device.availability
    device.is_optional = device.is_optional if is_optional is None else is_optional
    unfinished = Job.device_id == device.id, Job.finished_at.is_(None), Job.state != JobState.ANALYSING
    for job in session.scalars(select(Job).where(*unfinished).order_by(Job.id).with_for_update()).all():
        if device.is_retired:
            end_for_retirement(session, job)
        elif not job.submission.state.is_over:
            job.is_required = device.is_required
            settle(session, job.submission)
    if device.is_retired != was_retired:
        _update_advice(session, device)
    if was_retired and not device.is_retired:
        _watch_every_project(session)
    wake(session, device.agent_id)


def end_for_retirement(session: Session, job: Job) -> None:
    jobs.end(session, job, JobState.EXPIRED, f"{job.device.name} was retired")


def _update_advice(session: Session, device: Device) -> None:
    """What it left unanswered says whether to retry."""
    unanswered = select(Job.submission_id).where(Job.device_id == device.id, Job.state != JobState.DONE)
    query = select(Submission).where(Submission.id.in_(unanswered), Submission.outcome == Outcome.INCOMPLETE)
    conclude_again(session, query)


def _watch_every_project(session: Session) -> None:
    for project_id in session.scalars(select(Project.id)):
        defer(session, BackgroundTask.WATCH_PROJECT, project_id)
