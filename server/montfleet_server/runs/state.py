"""A submission's state follows from its jobs."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.submissions import State
from montfleet_server.db.tables import lock, now
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.runs.models.jobs import Job, Purpose
from montfleet_server.runs.models.results import Result
from montfleet_server.runs.models.submissions import Submission

_JUDGED = [verdict for verdict in Verdict if verdict.judges_the_head]


def settle(session: Session, submission: Submission) -> None:
    """It is over only when its follow-ups are, so whoever waits for it finds its alerts already raised."""
    lock(session, submission)
    if submission.state.is_over:
        return
    own = Job.submission_id == submission.id
    jobs = session.execute(select(Job.finished_at, Job.started_at, Job.error).where(own).order_by(Job.id)).all()
    if not all(job.finished_at for job in jobs):
        submission.state = State.RUNNING if any(job.started_at for job in jobs) else State.QUEUED
        tell_forge(session, submission)
    elif session.scalar(
        select(exists().where(own, Job.purpose == Purpose.JUDGE, Result.job_id == Job.id, Result.verdict.in_(_JUDGED)))
    ):
        finish(session, submission, State.DONE)
    else:
        cause = next((job.error for job in jobs if job.error), "no kernel in the selection can run on these devices")
        finish(session, submission, State.FAILED, f"nothing was judged: {cause}")


def finish(session: Session, submission: Submission, state: State, error: str | None = None) -> None:
    submission.state, submission.error, submission.finished_at = state, error, now()
    tell_forge(session, submission)
    if submission.on_main:
        defer(session, BackgroundTask.ANNOUNCE_ALERTS, submission.project_id)


def tell_forge(session: Session, submission: Submission) -> None:
    if submission.trigger.comes_from_forge:
        defer(session, BackgroundTask.REPORT_TO_GITHUB, submission.id)
