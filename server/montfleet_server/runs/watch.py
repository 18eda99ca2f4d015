"""Submissions that nobody asked for: new commits on main, and scheduled runs."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.judging.checks import Status
from montfleet_core.judging.verdicts import Verdict
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.protocol.jobs import Ranks
from montfleet_server.db.tables import now
from montfleet_server.fleet.agents import choose_devices
from montfleet_server.fleet.models import Device
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.main_builds import list_main_builds
from montfleet_server.projects.models import Commit, Project
from montfleet_server.projects.suites import suite_of
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.results import Result, StoredCheck
from montfleet_server.runs.models.submissions import Submission, Trigger
from montfleet_server.runs.purposes import Purpose
from montfleet_server.runs.submitting import Question, ask, ask_unattended, base_on_main


def watch(commits: ProjectCommits) -> None:
    """Brings every device up to the tip of main. It looks only at the repository, so it is harmless to repeat."""
    session, project = commits.session, commits.project
    try:
        commits.refresh()
        tip = commits.pin(commits.tip)
        is_unreadable = suite_of(project, tip).is_unreadable
    except UserError as error:
        project.fetch_error = str(error)
        return
    project.fetch_error = None

    list_main_builds(session, project, tip)

    devices, base = choose_devices(session), base_on_main(session, tip)
    since_force_push = Submission.id > _last_before_force_push(session, project)
    of_tip = in_full(project) & (Submission.head_id == tip.id) & since_force_push
    question = partial(Question, project.main_branch, tip, on_main=True)
    if is_unreadable and base is None:  # It has never had a suite, which is no regression.
        if not session.scalar(select(Submission.id).where(of_tip).limit(1)):
            ask_unattended(commits, question(None, trigger=Trigger.PUSH), devices)
    elif behind := without_job(session, devices, of_tip):
        ask(commits, question(base, trigger=Trigger.PUSH), behind)
    elif mistaken := _passed_a_faulty_build(session, devices, of_tip):
        ask(commits, question(tip, trigger=Trigger.PUSH), mistaken)
    elif not is_unreadable and (due := _due_for_remeasuring(session, project, devices)):
        ask(commits, question(tip, trigger=Trigger.SCHEDULE), due)


def in_full(project: Project) -> ColumnElement[bool]:
    return (Submission.project_id == project.id) & Submission.on_main & (Submission.filters == {})


def _last_before_force_push(session: Session, project: Project) -> int:
    """A tip that was judged before main was wound back to it must be judged again, or alerts would stay open."""
    query = select(func.max(Submission.id)).join(Submission.head)
    return (
        session.scalar(query.where(Commit.project_id == project.id, Commit.position.is_(None), Submission.on_main)) or 0
    )


def without_job(session: Session, devices: Sequence[Device], *conditions: ColumnElement[bool]) -> list[Device]:
    served = set(
        session.scalars(select(Job.device_id).join(Submission).where(Job.purpose == Purpose.JUDGE, *conditions))
    )
    return [device for device in devices if device.id not in served]


def _passed_a_faulty_build(session: Session, devices: Sequence[Device], of_tip: ColumnElement[bool]) -> list[Device]:
    """Those on which a build of the tip's has shown a fault in some other run, since they last judged the tip."""
    judged_tip = (
        select(Job.device_id, func.max(StoredCheck.checked_at))
        .select_from(Job)
        .join(Submission)
        .where(of_tip, Job.purpose == Purpose.JUDGE)
    )
    is_faulty = (StoredCheck.device_id == Job.device_id) & (StoredCheck.build == Result.build)
    faults = (
        judged_tip.join(Result, Result.job_id == Job.id)
        .join(StoredCheck, is_faulty & (StoredCheck.status != Status.OK))
        .where(Result.verdict.not_in([Verdict.WRONG, Verdict.FAILED]))
        .group_by(Job.device_id)
    )
    found_at = dict(session.execute(faults).all())

    def is_mistaken(device: Device) -> bool:
        is_since = Job.finished_at.is_(None) | (Job.finished_at > found_at[device.id])
        return bool(without_job(session, [device], of_tip, is_since))

    return [device for device in devices if device.id in found_at and is_mistaken(device)]


def _due_for_remeasuring(session: Session, project: Project, devices: Sequence[Device]) -> list[Device]:
    if not project.remeasure_hours:
        return []
    is_recent = Job.finished_at.is_(None) | (Job.queued_at > now() - timedelta(hours=project.remeasure_hours))
    timed = [device for device in devices if device.is_online and device.kind is not DeviceKind.EMULATOR]
    return without_job(session, timed, in_full(project), Job.ranks == Ranks.EVERYTHING, is_recent)
