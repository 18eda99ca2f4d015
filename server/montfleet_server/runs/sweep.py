"""Ends what nobody else will: leases that ran out, jobs past their deadline, and jobs whose device never came."""

from datetime import timedelta
from functools import partial

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, sessionmaker

from montfleet_server.db.isolation import on_its_own
from montfleet_server.db.tables import now
from montfleet_server.runs import jobs, leases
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
    for job_id in overdue:
        on_its_own(sessions, f"sweeping job {job_id}", partial(_sweep_job, job_id))
    _stop_waiting_for_absent_devices(sessions)


def _sweep_job(job_id: int, session: Session) -> None:
    def action() -> None:
        if job := session.scalar(select(Job).where(Job.id == job_id, _is_overdue()).with_for_update(skip_locked=True)):
            _deal_with(session, job)

    contained(session, job_id, action)


def _stop_waiting_for_absent_devices(sessions: sessionmaker[Session]) -> None:
    """An optional device may leave at any time, and says nothing when it does."""
    is_waited_for = Job.finished_at.is_(None) & ~Job.is_required & Submission.finished_at.is_(None)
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
        | is_queued & Job.priority.in_([Priority.FOLLOW_UP, Priority.PUSH]) & (Job.queued_at < time - PROMOTION)
    )


def _deal_with(session: Session, job: Job) -> None:
    name = job.device.name
    if job.state is JobState.HELD:
        jobs.end(session, job, JobState.EXPIRED, f"nobody approved it within {APPROVAL_DAYS} days")
    elif job.state is JobState.QUEUED and now() - job.queued_at >= timedelta(hours=EXPIRY_HOURS):
        why = f"{name} was busy or draining" if job.device.is_online else f"{name} was offline"
        jobs.end(session, job, JobState.EXPIRED, f"{why} for {EXPIRY_HOURS} hours")
    elif job.state is JobState.QUEUED:
        job.priority = Priority.PERSON
    elif job.started_at and now() - job.started_at >= timedelta(hours=DEADLINE_HOURS):
        jobs.end(session, job, JobState.FAILED, f"{name} did not finish within {DEADLINE_HOURS} hours")
    else:
        leases.fault(session, job, f"{name} went silent during the job")
