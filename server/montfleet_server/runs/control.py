"""What people can do to a submission afterwards."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.submissions import State
from montfleet_server.db import dash
from montfleet_server.db.tables import lock
from montfleet_server.errors import Conflict
from montfleet_server.runs import jobs
from montfleet_server.runs.models.jobs import Job, JobState
from montfleet_server.runs.models.results import Result
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.runs.state import settle, stop

_CAN_RETRY = "SELECT id FROM dash.jobs WHERE {where} AND can_retry"


def _lock_jobs(session: Session, submission: Submission, *states: JobState) -> Sequence[Job]:
    query = select(Job).where(Job.submission_id == submission.id, Job.state.in_(states)).order_by(Job.id)
    found = session.scalars(query.with_for_update(key_share=True)).all()
    lock(session, submission)
    return found


def approve(session: Session, submission: Submission, admin: str) -> None:
    """Head and base are pinned, so this vouches for those very commits and for nothing pushed later."""
    held = _lock_jobs(session, submission, JobState.HELD)
    if not submission.awaits_approval:
        raise Conflict(f"submission {submission.id} is not waiting for approval")
    submission.approved_by = admin
    for job in held:
        jobs.enqueue(session, job)
    settle(session, submission)


def cancel(session: Session, submission: Submission, reason: str) -> None:
    """What was judged so far is kept. A running agent learns of it at its next report."""
    unfinished = _lock_jobs(session, submission, JobState.HELD, JobState.QUEUED, JobState.RUNNING)
    for job in unfinished:  # One that is over may still have some, on optional devices.
        jobs.close(session, job, JobState.CANCELLED)
    if not submission.state.is_over:
        stop(session, submission, State.CANCELLED, reason)


def retry(session: Session, submission: Submission) -> None:
    """Queues again the jobs that did not finish. They go on from what they had answered."""
    ended = _lock_jobs(session, submission, JobState.FAILED, JobState.EXPIRED, JobState.CANCELLED)
    possible = {job.id for job in dash.rows(session, _CAN_RETRY, {"submission_id": submission.id})}
    unfinished = [job for job in ended if job.id in possible]
    if ended and not unfinished:
        device = ended[0].device
        why = "is retired" if device.is_retired else "has lost its sandbox"
        raise Conflict(f"submission {submission.id} cannot be retried, since {device.name} {why}: submit again")
    if not unfinished:
        raise Conflict(f"submission {submission.id} has no failed, expired or cancelled job to retry")
    submission.state, submission.error, submission.finished_at = State.QUEUED, None, None
    for job in unfinished:
        session.execute(delete(Result).where(Result.job_id == job.id, Result.verdict == Verdict.UNANSWERED))
        job.faults, job.error, job.finished_at, job.started_at = 0, None, None, None
        job.awaits_analysis, job.is_required = False, job.device.is_required
        jobs.enqueue(session, job)
        if submission.awaits_approval:
            job.state = JobState.HELD
    settle(session, submission)
