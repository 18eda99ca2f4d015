"""Submissions that nobody asked for: new commits on main, scheduled runs, and backfill."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.protocol.jobs import Ranks
from montfleet_server.db.tables import now
from montfleet_server.fleet.agents import choose_devices
from montfleet_server.fleet.models import Device
from montfleet_server.projects.commits import ProjectCommits, suite_if_sound
from montfleet_server.projects.models import Commit, Project
from montfleet_server.runs.models.jobs import Job, Purpose
from montfleet_server.runs.models.submissions import Submission, Trigger
from montfleet_server.runs.submitting import Question, ask, ask_unattended, base_on_main


def watch(commits: ProjectCommits) -> None:
    """Brings every device up to the tip of main. It looks only at the repository, so it is harmless to repeat."""
    session, project = commits.session, commits.project
    try:
        commits.refresh()
        tip = commits.pin(commits.tip)
    except UserError as error:
        project.fetch_error = str(error)
        return
    project.fetch_error = None

    devices = choose_devices(session)
    of_tip = (
        _in_full(project) & (Submission.head_id == tip.id) & (Submission.id > _last_before_force_push(session, project))
    )
    if suite_if_sound(project, tip) is None:
        if not session.scalar(select(Submission.id).where(of_tip).limit(1)):
            ask_unattended(commits, Question(project.main_branch, tip, None, True, Trigger.PUSH), devices)
    elif behind := _without_job(session, devices, of_tip):
        ask(commits, Question(project.main_branch, tip, base_on_main(session, tip), True, Trigger.PUSH), behind)
    elif due := _due_for_remeasuring(session, project, devices):
        ask(commits, Question(project.main_branch, tip, tip, True, Trigger.SCHEDULE), due)


def backfill(commits: ProjectCommits, count: int, devices: Sequence[Device]) -> list[Submission]:
    """Judges the last commits that touched the suite, oldest first, on each device that has not seen them."""
    session, project = commits.session, commits.project
    commits.refresh()
    recent = [commits.pin(sha) for sha in commits.suite_changes(None, commits.tip)[-count:]]
    submissions, base = [], None
    for commit in recent:
        if suite_if_sound(project, commit):
            if behind := _without_job(session, devices, _in_full(project) & (Submission.head_id == commit.id)):
                question = Question(project.main_branch, commit, base, True, Trigger.BACKFILL)
                submissions.append(ask(commits, question, behind))
            base = commit
    return submissions


def _in_full(project: Project) -> ColumnElement[bool]:
    return (Submission.project_id == project.id) & Submission.on_main & (Submission.filters == {})


def _last_before_force_push(session: Session, project: Project) -> int:
    """A tip that was judged before main was wound back to it must be judged again, or alerts would stay open."""
    query = select(func.max(Submission.id)).join(Submission.head)
    return (
        session.scalar(query.where(Commit.project_id == project.id, Commit.position.is_(None), Submission.on_main)) or 0
    )


def _without_job(session: Session, devices: Sequence[Device], *conditions: ColumnElement[bool]) -> list[Device]:
    served = set(
        session.scalars(select(Job.device_id).join(Submission).where(Job.purpose == Purpose.JUDGE, *conditions))
    )
    return [device for device in devices if device.id not in served]


def _due_for_remeasuring(session: Session, project: Project, devices: Sequence[Device]) -> list[Device]:
    if not project.remeasure_hours:
        return []
    is_recent = Job.finished_at.is_(None) | (Job.queued_at > now() - timedelta(hours=project.remeasure_hours))
    timed = [device for device in devices if device.is_online and device.kind is not DeviceKind.EMULATOR]
    return _without_job(session, timed, _in_full(project), Job.ranks == Ranks.EVERYTHING, is_recent)
