"""Drops old raw samples and readings. Verdicts, intervals, rankings and history are kept for good."""

from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from montfleet_server.alerts.models import Alert
from montfleet_server.db.tables import now
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.results import Ranking, Reading, Result

JOBS_AT_A_TIME = 200  # Each minute, which keeps the transaction short.


def thin(session: Session, days: int) -> None:
    """The samples behind an alert stay, since they are its evidence."""
    horizon = now() - timedelta(days=days)
    is_old = Job.has_samples & (Job.finished_at < horizon) & Job.submission_id.not_in(select(Alert.submission_id))
    jobs = session.scalars(select(Job.id).where(is_old).limit(JOBS_AT_A_TIME).with_for_update(skip_locked=True)).all()
    if jobs:
        for table in Result, Ranking:
            session.execute(
                update(table).where(table.job_id.in_(jobs), table.samples.is_not(None)).values(samples=None)
            )
        session.execute(update(Job).where(Job.id.in_(jobs)).values(has_samples=False))
        devices = select(Job.device_id).where(Job.id.in_(jobs))
        session.execute(delete(Reading).where(Reading.device_id.in_(devices), Reading.taken_at < horizon))
