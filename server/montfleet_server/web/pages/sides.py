"""The two commits that a kernel's page sets against each other: a submission's, or those that an alert blames."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_server.alerts.models import Alert
from montfleet_server.db import dash
from montfleet_server.db.dash import Record
from montfleet_server.db.tables import fetch
from montfleet_server.errors import NotFound
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.purposes import Purpose
from montfleet_server.web.pages.visit import Visitor

_LATEST_ON_MAIN = """
    SELECT s.id FROM dash.submissions s JOIN dash.commits c ON c.id = s.head_id
    WHERE s.project_id = :project AND s.on_main AND c.position IS NOT NULL
    ORDER BY s.state <> 'done', c.position DESC, s.filters <> '{{}}', s.id DESC LIMIT 1
"""


@dataclass(frozen=True)
class Sides:
    submission: Record
    head: Commit
    base: Commit | None
    job_ids: list[int]  # Those that built them.


def sides_of_submission(session: Session, visit: Visitor, number: int | None) -> Sides:
    """With no number, main's latest."""
    shown = dash.one(session, "submissions", "submission", number or _latest_on_main(session, visit.project_id))
    visit.enter(shown.project_id)
    job_ids = session.scalars(select(Job.id).filter_by(submission_id=shown.id, purpose=Purpose.JUDGE)).all()
    base = session.get_one(Commit, shown.base_id) if shown.base_id else None
    return Sides(shown, session.get_one(Commit, shown.head_id), base, list(job_ids))


def sides_of_alert(session: Session, visit: Visitor, number: int) -> Sides:
    alert = fetch(session, Alert, number)
    visit.enter(alert.project_id)
    jobs = session.scalars(select(Job).filter_by(submission_id=alert.submission_id))
    of_head = [job for job in jobs if _share_a_suite(job.head, alert.commit)]
    # With no such pair, the search showed that its base has the same machine code as `since`.
    of_both = [job for job in of_head if _share_a_suite(job.base, alert.since)] or of_head
    shown = dash.one(session, "submissions", "submission", alert.submission_id)
    return Sides(shown, alert.commit, alert.since, [job.id for job in of_both])


def _share_a_suite(one: Commit | None, other: Commit | None) -> bool:
    return bool(one and other and one.bundle_digest == other.bundle_digest)


def _latest_on_main(session: Session, project_id: int) -> int:
    for row in dash.rows(session, _LATEST_ON_MAIN, project=project_id):
        return int(row.id)
    raise NotFound("main has not been submitted yet")
