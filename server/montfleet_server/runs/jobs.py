"""A job's beginning and end.

held -> queued <-> running -> analysing -> done. Any but the last two may become failed, expired or cancelled.
Rows are locked in one order: job, project, submission.
"""

from sqlalchemy.orm import Session

from montfleet_core.protocol.jobs import Ranks
from montfleet_core.suite.selection import Selection
from montfleet_server.db.tables import now
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.fleet.models import Device
from montfleet_server.fleet.wakeups import wake
from montfleet_server.projects.models import Commit
from montfleet_server.runs.ingest import record_unanswered
from montfleet_server.runs.models.jobs import Job, JobState, Priority
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.runs.purposes import Purpose
from montfleet_server.runs.state import settle


def add_job(
    session: Session,
    submission: Submission,
    device: Device,
    *,
    head: Commit,
    base: Commit | None,
    selection: Selection,
    priority: Priority,
    purpose: Purpose = Purpose.JUDGE,
    ranks: Ranks = Ranks.NEW_KERNELS,
) -> Job:
    job = Job(
        submission=submission,
        device=device,
        purpose=purpose,
        priority=priority,
        head=head,
        base=base,
        selection=selection,
        ranks=ranks,
        is_required=device.is_required,
        state=JobState.HELD,
    )
    session.add(job)
    if not submission.awaits_approval:
        enqueue(session, job)
    return job


def enqueue(session: Session, job: Job) -> None:
    job.state, job.queued_at, job.lease_expires_at, job.activity = JobState.QUEUED, now(), None, ""
    wake(session, job.device.agent_id)


def complete(session: Session, job: Job) -> None:
    """The device is done with it."""
    if job.submission.on_main:
        job.state, job.lease_expires_at, job.activity, job.error = JobState.ANALYSING, None, "", None
        _ask_for_analysis(session, job)
    else:
        end(session, job, JobState.DONE)


def end(session: Session, job: Job, state: JobState, error: str | None = None) -> None:
    close(session, job, state, error)
    settle(session, job.submission)


def close(session: Session, job: Job, state: JobState, error: str | None = None) -> None:
    """The caller settles the submission afterwards. What the job found before it was cut short still counts."""
    _mark_ended(job, state, error)
    if state in (JobState.FAILED, JobState.EXPIRED) and job.purpose is Purpose.JUDGE:
        record_unanswered(session, job)
    has_something_to_tell = job.attempt > 0 or job.purpose is not Purpose.JUDGE
    if job.submission.on_main and has_something_to_tell:
        _ask_for_analysis(session, job)


def end_analysis(session: Session, job: Job) -> None:
    job.awaits_analysis = False
    if job.state is JobState.ANALYSING:
        _mark_ended(job, JobState.DONE, None)
    settle(session, job.submission)


def give_up_analysis(session: Session, job: Job) -> None:
    if job.state is JobState.ANALYSING:
        _mark_ended(job, JobState.FAILED, f"the server could not analyse job {job.id}: its log says why")
    end_analysis(session, job)


def _ask_for_analysis(session: Session, job: Job) -> None:
    job.awaits_analysis = True
    defer(session, BackgroundTask.ANALYSE_JOB, job.id)


def _mark_ended(job: Job, state: JobState, error: str | None) -> None:
    job.state, job.error, job.finished_at = state, error, now()
    job.lease_expires_at, job.activity = None, ""
