"""A submission's state follows from its jobs, and its outcome from their results."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, bindparam, case, func, select
from sqlalchemy.orm import Session, joinedload

from montfleet_core.judging.outcome import Cases, Conclusion, Run, conclude, conclude_early
from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.submissions import State
from montfleet_core.suite.cases import WHOLE_SUITE
from montfleet_server.db.dash import Records
from montfleet_server.db.tables import lock, now
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.fleet.models import Device
from montfleet_server.runs.models.jobs import Job, JobState
from montfleet_server.runs.models.results import Result
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.runs.purposes import Purpose

_BAD = [verdict for verdict in Verdict if verdict.is_bad]
# Each job's start and end runs these, and building a query takes as long as running it.
_JOBS = (
    select(Job.device_id, Job.purpose, Job.state, Job.error, Job.is_required, Job.awaits_analysis)
    .add_columns(Job.started_at, Job.finished_at)
    .where(Job.submission_id == bindparam("submission"))
    .order_by(Job.id)
)
_DEVICES = (
    select(Device)
    .where(Device.id.in_(bindparam("devices")))
    .options(joinedload(Device.agent))
    .execution_options(populate_existing=True)
)
# Follow-ups answer other questions.
_IS_OWN = (Job.submission_id == bindparam("submission")) & (Job.purpose == Purpose.JUDGE)
_ALIKE = (
    Result.not_compared,
    case((Result.not_compared.is_not(None), Result.kernel)),
    func.coalesce(Result.threshold, Submission.threshold),
)
_CASES = (
    select(Result.verdict, func.count(), func.max(Result.change_high), *_ALIKE)
    .join_from(Result, Job)
    .join(Submission)
    .where(_IS_OWN)
    .group_by(Result.verdict, Result.change_high.is_(None), *_ALIKE)
)
_BAD_CASES = _CASES.where(Result.verdict.in_(_BAD))
_SUITES_PROBLEM = select(Result.reason).join(Job).where(_IS_OWN, Result.kernel == WHOLE_SUITE).limit(1)


def settle(session: Session, submission: Submission) -> None:
    """It is over only when its follow-ups are, so whoever waits for it finds its alerts already raised."""
    lock(session, submission)
    before = submission.state, submission.outcome, submission.outcome_reason
    jobs = _jobs_of(session, submission)
    failure = conclude_early(_cases_of(session, submission, _BAD_CASES))
    if not submission.state.is_over and _is_waiting(session, jobs, has_failed=failure is not None):
        submission.state = State.RUNNING if any(job.started_at for job in jobs) else State.QUEUED
        _record(submission, failure)
    else:
        _finish(session, submission, jobs)
    if before != (submission.state, submission.outcome, submission.outcome_reason):
        _announce(session, submission)


def stop(session: Session, submission: Submission, state: State, error: str) -> None:
    """Ends one that was cancelled, or could not start."""
    submission.state, submission.error = state, error
    _finish(session, submission, _jobs_of(session, submission))
    _announce(session, submission)


def conclude_earlier_submissions(session: Session) -> None:
    """Those that ended under a schema that kept no outcome."""
    unconcluded = select(Submission).where(Submission.finished_at.is_not(None), Submission.outcome.is_(None))
    conclude_again(session, unconcluded)


def conclude_again(session: Session, ended: Select[Submission]) -> None:
    """Nobody is told of them again."""
    for submission in session.scalars(ended.with_for_update(key_share=True, skip_locked=True)).all():
        jobs = _jobs_of(session, submission)
        _record(submission, conclude(_cases_of(session, submission), _run_of(session, submission, jobs)))


def tell_forge(session: Session, submission: Submission) -> None:
    if submission.trigger.comes_from_forge:
        defer(session, BackgroundTask.REPORT_TO_FORGE, submission.id)


def _announce(session: Session, submission: Submission) -> None:
    tell_forge(session, submission)
    if submission.on_main and submission.state.is_over:
        defer(session, BackgroundTask.ANNOUNCE_ALERTS, submission.project_id)


def _jobs_of(session: Session, submission: Submission) -> Records:
    """As they are now: another transaction may have ended one since this one last read it."""
    return session.execute(_JOBS, {"submission": submission.id}).all()


def _devices_of(session: Session, jobs: Records) -> list[Device]:
    numbers = [job.device_id for job in jobs]
    found = {each.id: each for each in session.scalars(_DEVICES, {"devices": numbers})} if jobs else {}
    return [found[number] for number in numbers]


def _is_waiting(session: Session, jobs: Records, *, has_failed: bool) -> bool:
    """A device that cannot work is waited for only while the outcome hangs on it. Its job stays queued."""
    if any(job.awaits_analysis for job in jobs):
        return True
    open_jobs = [job for job in jobs if job.finished_at is None]
    if any(job.state is not JobState.QUEUED for job in open_jobs):
        return True
    if any(device.can_work for device in _devices_of(session, open_jobs)):
        return True
    if has_failed:
        return False
    return len(open_jobs) == len(jobs) or any(job.is_required for job in open_jobs)


def _finish(session: Session, submission: Submission, jobs: Records) -> None:
    """It runs again if a device that was not waited for answers late."""
    cases = _cases_of(session, submission)
    if jobs and submission.state is not State.CANCELLED:
        submission.error = _why_nothing_was_judged(session, submission, jobs, cases)
        submission.state = State.FAILED if submission.error else State.DONE
    submission.finished_at = submission.finished_at or now()
    _record(submission, conclude(cases, _run_of(session, submission, jobs)))


def _why_nothing_was_judged(
    session: Session, submission: Submission, jobs: Records, cases: Sequence[Cases]
) -> str | None:
    if not any(each.verdict.judges_the_head for each in cases):
        errors = (job.error for job in jobs if job.error)
        return f"nothing was judged: {next(errors, 'no kernel in the selection can run on these devices')}"
    problem = session.scalar(_SUITES_PROBLEM, {"submission": submission.id})
    return f"nothing was judged: {problem}" if problem else None


def _run_of(session: Session, submission: Submission, jobs: Records) -> Run:
    required = (job for job in jobs if job.is_required and job.purpose is Purpose.JUDGE)
    silent = _devices_of(session, [job for job in required if job.state is not JobState.DONE])
    is_cancelled = submission.state is State.CANCELLED
    return Run(
        is_against_itself=submission.head_id == submission.base_id and not submission.on_main,
        silent_devices=[device.name for device in silent if not device.is_retired],
        retired_devices=[device.name for device in silent if device.is_retired],
        error=f"it was cancelled: {submission.error}" if is_cancelled else submission.error,
    )


def _cases_of(session: Session, submission: Submission, query: Select[*tuple[Any, ...]] = _CASES) -> list[Cases]:
    return [Cases(*row) for row in session.execute(query, {"submission": submission.id})]


def _record(submission: Submission, conclusion: Conclusion | None) -> None:
    submission.outcome = conclusion.outcome if conclusion else None
    submission.outcome_reason = conclusion.reason if conclusion else None
