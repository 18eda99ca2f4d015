"""What happens when a device finishes a job on main.

judge ----> confirm -> bisect ... -> pinpoint -> alert
  |            ^
  +-> look back (at the anchor, or at the commit before an open alert)
"""

from sqlalchemy.orm import Session

from montfleet_server.alerts import bisection
from montfleet_server.alerts.followups import Inquiry
from montfleet_server.alerts.leads import Lead
from montfleet_server.alerts.vigil import Vigil
from montfleet_server.db.tables import lock
from montfleet_server.history import libraries, recording, shifts
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.runs import jobs
from montfleet_server.runs.models.jobs import Job, JobState, Purpose
from montfleet_server.runs.models.submissions import Trigger
from montfleet_server.settings import Settings


def analyse(session: Session, settings: Settings, job_id: int) -> None:
    job = session.get_one(Job, job_id, with_for_update={"key_share": True})
    if job.state is not JobState.ANALYSING:
        return
    lock(session, job.submission.project)
    inquiry = Inquiry(ProjectCommits(session, settings, job.submission.project), job)
    if job.purpose is Purpose.JUDGE:
        _file_and_weigh(inquiry)
    elif job.purpose is Purpose.LOOK_BACK:
        Vigil(inquiry).after_looking_back(Lead.model_validate(job.lead))
    elif job.purpose is Purpose.CONFIRM:
        Vigil(inquiry).after_confirming(Lead.model_validate(job.lead))
    elif job.purpose is Purpose.BISECT:
        bisection.after_probe(inquiry, Lead.model_validate(job.lead))
    else:
        bisection.after_pinpoint(inquiry, Lead.model_validate(job.lead))
    jobs.end(session, job, JobState.DONE)


def _file_and_weigh(inquiry: Inquiry) -> None:
    session, job = inquiry.session, inquiry.job
    answers = recording.answers_by_series(session, job)
    measurements = recording.record(session, job, answers) + libraries.record(session, job)
    shifts.mark_environment_changes(session, job, measurements)
    if job.submission.trigger is Trigger.BACKFILL:
        return
    # The search for steps is slow, and a step takes many measurements to show, so it waits for a scheduled run.
    searched = answers if job.submission.trigger is Trigger.SCHEDULE else ()
    nominees = {series: commit for series in searched for commit in shifts.mark_steps(session, series.id)}
    Vigil(inquiry).after_judging(answers, nominees)
