"""A job that the server cannot handle is failed, so that it holds up no other."""

import logging
from collections.abc import Callable
from typing import TypeVar

from psycopg.errors import ProgramLimitExceeded
from sqlalchemy import update
from sqlalchemy.exc import IntegrityError, OperationalError
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.judging.outcome import Outcome
from montfleet_core.reports.submissions import State
from montfleet_server.db.tables import now
from montfleet_server.db.unlocked import restartable
from montfleet_server.runs.models.jobs import Job, JobState
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.runs.state import settle

_log = logging.getLogger(__name__)

T = TypeVar("T")


def contained(session: Session, job_id: int, action: Callable[[], T]) -> T | None:
    """Runs `action` as `restartable` does. If it breaks, it is undone and the job is failed."""
    try:
        return restartable(session, action)
    except Exception as error:
        if not _would_recur(error):
            raise
        _log.exception("job %s cannot be handled, and is failed", job_id)
        _fail(session, job_id, f"the server could not handle job {job_id}: its log says why ({type(error).__name__})")
        return None


def _would_recur(error: Exception) -> bool:
    """A refusal is an answer. A lost connection, a deadlock or a clash is not the job's doing."""
    if isinstance(error, OperationalError):
        return isinstance(error.orig, ProgramLimitExceeded)
    return not isinstance(error, UserError | IntegrityError)


def _fail(session: Session, job_id: int, reason: str) -> None:
    """With plain updates, since its rows may be what cannot be loaded."""
    job = update(Job).where(Job.id == job_id, Job.finished_at.is_(None)).returning(Job.submission_id)
    ended = {"error": reason, "finished_at": now()}
    submission_id = session.scalar(
        job.values(state=JobState.FAILED, lease_expires_at=None, activity="", awaits_analysis=False, **ended)
    )
    if submission_id is None:
        return
    try:
        with session.begin_nested():
            settle(session, session.get_one(Submission, submission_id))
    except Exception as error:
        if not _would_recur(error):
            raise
        submission = update(Submission).where(Submission.id == submission_id, Submission.finished_at.is_(None))
        session.execute(
            submission.values(state=State.FAILED, outcome=Outcome.INCOMPLETE, outcome_reason=reason, **ended)
        )
