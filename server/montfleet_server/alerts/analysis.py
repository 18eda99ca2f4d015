"""What happens when a job on main ends: load the state, let `logic` decide, and carry out what it says.

judge ----> confirm -> bisect ... -> pinpoint -> alert
  |            ^
  +-> look back (at the anchor, or at the commit before an open alert)
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, joinedload

from montfleet_core.errors import UserError
from montfleet_core.suite.selection import Selection
from montfleet_server.alerts import loading, records, searches
from montfleet_server.alerts.logic import bisection, review
from montfleet_server.alerts.logic.actions import Action, RaiseAlert, RunJob, StartBisection, StoreSeries
from montfleet_server.alerts.logic.search import RegressionSearch
from montfleet_server.history import libraries, recording, shifts
from montfleet_server.history.models import Series
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.models import Project
from montfleet_server.runs import jobs
from montfleet_server.runs.models.jobs import Job, Priority
from montfleet_server.runs.models.submissions import Submission, Trigger
from montfleet_server.runs.purposes import Purpose
from montfleet_server.settings import Settings

_JOB = (
    select(Job)
    .where(Job.id == bindparam("job"))
    .options(joinedload(Job.submission, innerjoin=True), joinedload(Job.device, innerjoin=True))
    .with_for_update(of=Job, key_share=True)
)


def analyse(session: Session, settings: Settings, job_id: int) -> None:
    job = session.scalars(_JOB, {"job": job_id}).one()
    if not job.awaits_analysis:
        return
    project = session.get_one(Project, job.submission.project_id, with_for_update={"key_share": True})
    commits = ProjectCommits(session, settings, project)
    commits.load([job.head_id, job.base_id])  # Their positions hold only under that lock.
    _note_last_change(commits, job.submission)
    observer = loading.Observer(commits, job)
    actions = (
        _after_judging(session, job, observer)
        if job.purpose is Purpose.JUDGE
        else _after_follow_up(session, job, observer)
    )
    _carry_out(commits, job, observer.observed, actions)
    jobs.end_analysis(session, job)


def _note_last_change(commits: ProjectCommits, submission: Submission) -> None:
    """A push is judged at its tip, which may have nothing to do with the suite."""
    if submission.has_several_changes is None and submission.base:
        submission.last_change, submission.has_several_changes = commits.last_change(submission.base, submission.head)


def _after_judging(session: Session, job: Job, observer: loading.Observer) -> Iterable[Action]:
    ranked = recording.ranked_in(session, job)
    answers = recording.answers_by_series(session, job, ranked)
    measurements = recording.record(session, job, answers, ranked) + libraries.record(session, job, ranked)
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


def _carry_out(commits: ProjectCommits, job: Job, series: Mapping[int, Series], actions: Iterable[Action]) -> None:
    """The series are stored first, since an alert goes by their new state."""
    actions = list(actions)
    states = (action.series for action in actions if isinstance(action, StoreSeries))
    records.store_series(commits, {series[state.id]: state for state in states}, job.head)
    for action in actions:
        match action:
            case RunJob():
                _add_follow_up(commits, job, action)
            case StartBisection(search):
                first_steps = bisection.begin(loading.ended(job), search, _span_of(commits, search))
                _carry_out(commits, job, series, first_steps)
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
