"""What happens when a job on main ends: load the state, let `logic` decide, and carry out what it says.

judge ----> confirm -> bisect ... -> pinpoint -> alert
  |            ^
  +-> look back (at the anchor, or at the commit before an open alert)
"""

from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.suite.selection import Selection
from montfleet_server.alerts import loading, records, searches
from montfleet_server.alerts.logic import bisection, review
from montfleet_server.alerts.logic.actions import Action, RaiseAlert, RunJob, StartBisection, StoreSeries
from montfleet_server.alerts.logic.search import RegressionSearch
from montfleet_server.db.tables import lock
from montfleet_server.history import libraries, recording, shifts
from montfleet_server.history.models import Series
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.runs import jobs
from montfleet_server.runs.models.jobs import Job, Priority
from montfleet_server.runs.models.submissions import Submission, Trigger
from montfleet_server.runs.purposes import Purpose
from montfleet_server.settings import Settings


def analyse(session: Session, settings: Settings, job_id: int) -> None:
    job = session.get_one(Job, job_id, with_for_update={"key_share": True})
    if not job.awaits_analysis:
        return
    lock(session, job.submission.project)
    commits = ProjectCommits(session, settings, job.submission.project)
    _note_last_change(commits, job.submission)
    observer = loading.Observer(commits, job)  # It holds the rows that the actions change.
    actions = (
        _after_judging(session, job, observer)
        if job.purpose is Purpose.JUDGE
        else _after_follow_up(session, job, observer)
    )
    _carry_out(commits, job, actions)
    jobs.end_analysis(session, job)


def _note_last_change(commits: ProjectCommits, submission: Submission) -> None:
    """A push is judged at its tip, which may have nothing to do with the suite."""
    if submission.base and submission.has_several_changes is None:
        submission.last_change, submission.has_several_changes = commits.last_change(submission.base, submission.head)


def _after_judging(session: Session, job: Job, observer: loading.Observer) -> Iterable[Action]:
    answers = recording.answers_by_series(session, job)
    measurements = recording.record(session, job, answers) + libraries.record(session, job)
    shifts.mark_environment_changes(session, job, measurements)
    if job.submission.trigger is Trigger.BACKFILL:
        return []
    # The search for steps is slow, and a step takes many measurements to show, so it waits for a scheduled run.
    searched = answers if job.submission.trigger is Trigger.SCHEDULE else ()
    steps = {series: commit for series in searched for commit in shifts.mark_steps(session, series.id)}
    return review.after_judging(loading.ended(job), observer.after_judging(answers, steps))


def _after_follow_up(session: Session, job: Job, observer: loading.Observer) -> Iterable[Action]:
    ended, search = loading.ended(job), searches.load(session, job)
    observations = observer.after_follow_up(search)
    if job.purpose is Purpose.LOOK_BACK:
        return review.after_looking_back(ended, observations)
    if job.purpose is Purpose.CONFIRM:
        return review.after_confirming(ended, search, observations)
    if job.purpose is Purpose.BISECT:
        return bisection.after_probe(ended, search, observations)
    return bisection.after_pinpoint(ended, search, observations)


def _carry_out(commits: ProjectCommits, job: Job, actions: Iterable[Action]) -> None:
    for action in actions:
        match action:
            case StoreSeries(series):
                records.store_series(commits, series, job.head)
            case RunJob():
                _add_follow_up(commits, job, action)
            case StartBisection(search):
                _carry_out(commits, job, bisection.begin(loading.ended(job), search, _span_of(commits, search)))
            case RaiseAlert(search, blame):
                records.raise_alert(commits, job.submission, search, blame)


def _add_follow_up(commits: ProjectCommits, job: Job, action: RunJob) -> None:
    session = commits.session
    searched = (session.get_one(Series, case.series_id) for case in action.search.cases)
    aliases = [series.aliases for series in searched]
    names = {tuple(case.kernel for case in each) for each in aliases if len(each) > 1}
    follow_up = jobs.add_job(
        session,
        job.submission,
        job.device,
        head=commits.pin(action.head),
        base=commits.pin(action.base) if action.base else None,
        selection=Selection(cases=[case for each in aliases for case in each], aliases=sorted(map(list, names))),
        priority=Priority.FOLLOW_UP,
        purpose=action.purpose,
    )
    searches.store(session, follow_up, action.search)


def _span_of(commits: ProjectCommits, search: RegressionSearch) -> list[str]:
    with suppress(UserError):  # The commits are gone from the repository.
        return commits.suite_changes(search.origin, search.tip) if search.origin else []
    return []
