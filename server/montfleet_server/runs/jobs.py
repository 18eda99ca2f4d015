"""A job's beginning and end.

held -> queued <-> running -> analysing -> done. Any but the last two may become failed, expired or cancelled.
Rows are locked in one order: job, project, submission.
"""

from sqlalchemy.orm import Session

from montfleet_core.protocol.jobs import Ranks
from montfleet_core.suite.selection import Selection
from montfleet_server.db.tables import Json, now
from montfleet_server.fleet.models import Device
from montfleet_server.fleet.wakeups import wake
from montfleet_server.projects.models import Commit
from montfleet_server.runs.ingest import record_unanswered
from montfleet_server.runs.models.jobs import Job, JobState, Priority, Purpose
from montfleet_server.runs.models.submissions import Submission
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
    lead: Json | None = None,
) -> None:
    job = Job(
        submission=submission,
        device=device,
        purpose=purpose,
        priority=priority,
        head=head,
        base=base,
        selection=selection.model_dump(mode="json", exclude_defaults=True),
        ranks=ranks,
        lead=lead,
        state=JobState.HELD,
    )
    session.add(job)
    if not submission.awaits_approval:
        enqueue(session, job)


def enqueue(session: Session, job: Job) -> None:
    job.state, job.queued_at, job.lease_expires_at, job.activity = JobState.QUEUED, now(), None, ""
    wake(session, job.device.agent_id)


def close(session: Session, job: Job, state: JobState, error: str | None = None) -> None:
    """The caller settles the submission afterwards."""
    job.state, job.error, job.finished_at, job.lease_expires_at, job.activity = state, error, now(), None, ""
    if state in (JobState.FAILED, JobState.EXPIRED) and job.purpose is Purpose.JUDGE:
        record_unanswered(session, job)


def end(session: Session, job: Job, state: JobState, error: str | None = None) -> None:
    close(session, job, state, error)
    settle(session, job.submission)
