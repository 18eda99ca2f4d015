"""Ends what nobody else will: leases that ran out, and jobs that are overdue, lack a device or cannot be analysed."""

from datetime import timedelta
from functools import partial

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, sessionmaker

from montfleet_core.judging.outcome import Outcome
from montfleet_server.db.isolation import on_its_own
from montfleet_server.db.tables import now
from montfleet_server.db.tasks import BackgroundTask, has_tries_left
from montfleet_server.fleet.models import Availability, Device
from montfleet_server.runs import devices, jobs, leases
from montfleet_server.runs.containing import contained
from montfleet_server.runs.models.jobs import Job, JobState, Priority
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.runs.state import settle

DEADLINE_HOURS = 12  # For one attempt, however faithfully the agent reports.
EXPIRY_HOURS = 24
APPROVAL_DAYS = 30
PROMOTION = timedelta(hours=1)  # After this long, one project's people no longer keep another's main waiting.


def sweep(sessions: sessionmaker[Session]) -> None:
    """A transaction for each job, so that the order of locks holds."""
    with sessions() as session:
        overdue = session.scalars(select(Job.id).where(_is_overdue())).all()
        unanalysed = session.scalars(select(Job.id).where(_is_never_analysed())).all()
    for job_id in overdue:
        on_its_own(sessions, f"sweeping job {job_id}", partial(_sweep_job, job_id))
    for job_id in unanalysed:
        on_its_own(sessions, f"giving up the analysis of job {job_id}", partial(_give_up_analysis, job_id))
    _stop_waiting_for_absent_devices(sessions)


def _sweep_job(job_id: int, session: Session) -> None:
    def action() -> None:
        if job := session.scalar(select(Job).where(Job.id == job_id, _is_overdue()).with_for_update(skip_locked=True)):
            _deal_with(session, job)

    contained(session, job_id, action)


def _is_never_analysed() -> ColumnElement[bool]:
    return Job.awaits_analysis & ~has_tries_left(BackgroundTask.ANALYSE_JOB, Job.id)


def _give_up_analysis(job_id: int, session: Session) -> None:
    if job := session.scalar(
        select(Job).where(Job.id == job_id, _is_never_analysed()).with_for_update(skip_locked=True)
    ):
        jobs.give_up_analysis(session, job)


def _stop_waiting_for_absent_devices(sessions: sessionmaker[Session]) -> None:
    """A device may leave at any time, and says nothing when it does."""
    is_dispensable = ~Job.is_required | (Submission.outcome == Outcome.FAILED)
    is_waited_for = Job.finished_at.is_(None) & is_dispensable & Submission.finished_at.is_(None)
    with sessions() as session:
        waiting = session.scalars(select(Job.submission_id).join(Submission).where(is_waited_for).distinct()).all()
    for submission_id in waiting:
        on_its_own(sessions, f"settling submission {submission_id}", partial(_settle, submission_id))


def _settle(submission_id: int, session: Session) -> None:
    settle(session, session.get_one(Submission, submission_id))


def _is_overdue() -> ColumnElement[bool]:
    time, is_queued = now(), Job.state == JobState.QUEUED
    return Job.finished_at.is_(None) & (
        (Job.lease_expires_at < time)
        | (Job.state == JobState.RUNNING) & (Job.started_at < time - timedelta(hours=DEADLINE_HOURS))
        | (Job.state == JobState.HELD) & (Job.queued_at < time - timedelta(days=APPROVAL_DAYS))
        | is_queued & (Job.queued_at < time - timedelta(hours=EXPIRY_HOURS))
        | is_queued & Job.device.has(Device.availability == Availability.RETIRED)
        | is_queued & Job.priority.in_([Priority.FOLLOW_UP, Priority.PUSH]) & (Job.queued_at < time - PROMOTION)
    )


def _deal_with(session: Session, job: Job) -> None:
    name = job.device.name
    if job.device.is_retired:  # It was retired while the job was being made.
        devices.end_for_retirement(session, job)
    elif job.state is JobState.HELD:
        jobs.end(session, job, JobState.EXPIRED, f"nobody approved it within {APPROVAL_DAYS} days")
    elif job.state is JobState.QUEUED and now() - job.queued_at >= timedelta(hours=EXPIRY_HOURS):
        why = "busy" if job.device.can_work else "drained" if job.device.is_online else "offline"
        jobs.end(session, job, JobState.EXPIRED, f"{name} was {why} for {EXPIRY_HOURS} hours")
    elif job.state is JobState.QUEUED:
        job.priority = Priority.PERSON
    elif job.started_at and now() - job.started_at >= timedelta(hours=DEADLINE_HOURS):
        jobs.end(session, job, JobState.FAILED, f"{name} did not finish within {DEADLINE_HOURS} hours")
    else:
        leases.fault(session, job, f"{name} went silent during the job")
