"""Turns a ref into a submission with a job for each device."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import Base64Bytes, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError, about
from montfleet_core.judging.thresholds import Thresholds
from montfleet_core.model import Label, Line, Name
from montfleet_core.protocol.jobs import Ranks
from montfleet_core.reports.submissions import Side, State
from montfleet_core.suite.bundle import Bundle, check_size
from montfleet_core.suite.replaying import replay_note
from montfleet_core.suite.selection import MAX_FILTER_LENGTH, Filters, Selection
from montfleet_server.access.models import Role, Token
from montfleet_server.db.unlocked import restartable
from montfleet_server.fleet.agents import choose_devices
from montfleet_server.fleet.models import Device
from montfleet_server.projects.commits import ProjectCommits, Snapshot
from montfleet_server.projects.main_builds import list_main_builds
from montfleet_server.projects.models import Commit, Project
from montfleet_server.projects.suites import read_ahead, suite_of
from montfleet_server.runs.jobs import add_job
from montfleet_server.runs.models.jobs import Priority
from montfleet_server.runs.models.results import Ranking
from montfleet_server.runs.models.submissions import Submission, Trigger, UntrustedCommit
from montfleet_server.runs.state import stop, tell_forge

_PRIORITIES = {
    Trigger.PERSON: Priority.PERSON,
    Trigger.PULL_REQUEST: Priority.PERSON,
    Trigger.MERGE_QUEUE: Priority.PERSON,
    Trigger.PUSH: Priority.PUSH,
    Trigger.SCHEDULE: Priority.SCHEDULE,
    Trigger.BACKFILL: Priority.BACKFILL,
}


class SubmissionRequest(Filters):
    ref: Label = Field(description="A branch, tag or commit.")
    project: Name | None = Field(default=None, description="Needed only if there are several.")
    base: Label | None = Field(default=None, description="By default, the merge base with main.")
    repo: Line | None = Field(default=None, description="The fork that has the ref.")
    devices: list[Label] = Field(default=[], max_length=MAX_FILTER_LENGTH, description="Devices, agents or labels.")
    worktree: dict[str, Base64Bytes] | None = Field(
        default=None, description="A suite's files by path, to judge in the place of `ref`, which then gives the base."
    )


@dataclass
class Question:
    """What a submission asks, with its commits pinned."""

    ref: str
    head: Commit
    base: Commit | None
    on_main: bool
    trigger: Trigger
    selection: Selection = field(default_factory=Selection)
    asked_by: str | None = None
    trusts_head: bool | None = None  # By default, if a branch or tag of the project has it.


def submit(commits: ProjectCommits, request: SubmissionRequest, token: Token, form_id: str = "") -> Submission:
    """Raises UserError for anything that can be known to be wrong before a device starts.

    The same form, sent again with the same text and head, gives the submission that it made.
    """
    devices, upload = choose_devices(commits.session, request.devices), None
    if request.worktree is not None:
        check_size("worktree", map(len, request.worktree.values()))
        upload = Snapshot.of_upload(Bundle(request.worktree), token.name)
        read_ahead(commits.session, upload.digest, upload.packed, commits.project.suite_folder)
    commits.fetch()

    def ask_once() -> Submission:
        question = _question(commits, request, token, upload)  # It locks the project, so a second click waits here.
        key = _form_key(form_id, token, request, question.head) if form_id else None
        earlier = commits.session.scalar(select(Submission).filter_by(form_key=key)) if key else None
        submission = earlier or ask(commits, question, devices)
        submission.form_key = key
        return submission

    return restartable(commits.session, ask_once)


def _form_key(form_id: str, token: Token, request: SubmissionRequest, head: Commit) -> str:
    return hashlib.sha256(ascii((form_id, token.name, request, head.id)).encode()).hexdigest()


def _question(commits: ProjectCommits, request: SubmissionRequest, token: Token, upload: Snapshot | None) -> Question:
    commits.refresh()
    mirror, main = commits.mirror, commits.project.main_branch
    with about("ref"):
        sha = mirror.resolve_in_fork(request.repo, request.ref) if request.repo else mirror.resolve(request.ref)
    head = commits.pin(sha)
    is_other_branch = request.ref != main and mirror.is_branch(request.ref)
    is_private = request.base or request.repo or request.worktree is not None or request.operands
    on_main = head.position is not None and not (is_private or is_other_branch)
    if on_main and sha == commits.tip:
        list_main_builds(commits.session, commits.project, head)
    if request.base:
        with about("base"):
            base: Commit | None = commits.pin(mirror.resolve(request.base))
    else:
        base = base_on_main(commits.session, head) if on_main else fork_point(commits, head, commits.tip)
    selection = Selection.model_validate(request.model_dump(include=set(Filters.model_fields)))
    question = Question(request.ref, head, base, on_main, Trigger.PERSON, selection, token.name)
    if upload:
        question.ref, question.head = "working tree", commits.pin_upload(upload)
        question.trusts_head = token.role is Role.ADMIN  # Who could add any repository anyway.
    return question


def fork_point(commits: ProjectCommits, head: Commit, target: str) -> Commit:
    if sha := commits.mirror.repository.merge_base(target, head.sha):
        return commits.pin(sha)
    raise UserError(f"{head.short_sha} shares no history with {commits.project.main_branch}: name a base", "base")


def base_on_main(session: Session, head: Commit) -> Commit | None:
    """The nearest ancestor that was submitted in full, or else at all. Anchors cover what it left unanswered."""
    return session.scalar(
        select(Commit)
        .join(Submission, Submission.head_id == Commit.id)
        .where(Commit.project_id == head.project_id, Commit.position < head.order, Submission.on_main)
        .where(Submission.state.not_in([State.FAILED, State.CANCELLED]))
        .order_by(Submission.filters != {}, Commit.position.desc())
        .limit(1)
    )


def ask(commits: ProjectCommits, question: Question, devices: Sequence[Device]) -> Submission:
    if question.base:
        question.base = commits.pin_as_base(question.base, question.head)
    session, project, head, base = commits.session, commits.project, question.head, question.base
    _check_suites(project, question)
    submission = _describe(commits, question)
    if not submission.is_trusted:
        devices = [device for device in devices if device.sandboxed]
    if not devices:
        if submission.is_trusted:
            raise UserError(
                "no device is in service: resume or connect one, or add one with `montfleet devices add NAME`"
            )
        side = submission.untrusted[0].side
        raise UserError(f"the {side} is on no branch or tag of the project, and none of these devices can sandbox it")
    session.add(submission)
    session.flush()
    ranked = set(session.scalars(select(Ranking.device_id).where(Ranking.is_current, Ranking.project_id == project.id)))
    for device in devices:
        add_job(
            session,
            submission,
            device,
            head=head,
            base=base,
            selection=question.selection,
            priority=_PRIORITIES[question.trigger],
            ranks=_ranks(question, is_ranked=device.id in ranked),
        )
    tell_forge(session, submission)
    return submission


def _check_suites(project: Project, question: Question) -> None:
    """On main and in a pull request nobody waits for an error, so what cannot be read is judged as `failed`."""
    head = suite_of(project, question.head)
    base = suite_of(project, question.base) if question.base else None
    if head.is_unreadable and (base is None or base.is_unreadable):
        head.require_readable()
    if question.trigger is Trigger.PERSON and not question.on_main:
        question.selection.refuse_new_problems(base, head)
    question.selection.check_names(*filter(None, (head, base)))


def ask_unattended(commits: ProjectCommits, question: Question, devices: Sequence[Device]) -> Submission:
    """Nobody is there to read an error, so it becomes a failed submission."""
    try:
        return ask(commits, question, devices)
    except UserError as error:
        submission = _describe(commits, question)
        commits.session.add(submission)
        commits.session.flush()
        stop(commits.session, submission, State.FAILED, str(error))
        return submission


def _describe(commits: ProjectCommits, question: Question) -> Submission:
    untrusted, thresholds = _untrusted_commits(commits, question), _thresholds(commits, question)
    return Submission(
        project_id=commits.project.id,
        ref=question.ref,
        head_id=question.head.id,
        base_id=question.base and question.base.id,
        on_main=question.on_main,
        trigger=question.trigger,
        submitted_by=question.asked_by,
        filters=question.selection.model_dump(mode="json", exclude_defaults=True, exclude={"operands"}),
        threshold=thresholds.default,
        kernel_thresholds=thresholds.by_kernel,
        notes=_notes(commits.project, question, thresholds),
        is_trusted=not untrusted,
        untrusted=untrusted,
    )


def _thresholds(commits: ProjectCommits, question: Question) -> Thresholds:
    project, base = commits.project, question.base
    if base and base.is_replayed:  # It may have been given the head's suite.
        base = commits.pin(commits.tip)
    return Thresholds.set_by(suite_of(project, base) if base else None, project.threshold)


def _notes(project: Project, question: Question, thresholds: Thresholds) -> list[str]:
    sides = dict.fromkeys(filter(None, (question.base, question.head)))
    replayed = (commit for commit in sides if commit.is_replayed and not suite_of(project, commit).is_unreadable)
    notes = [replay_note(commit.short_sha) for commit in replayed]
    return notes + thresholds.notes_on(suite_of(project, question.head), project.threshold) if question.base else notes


def _untrusted_commits(commits: ProjectCommits, question: Question) -> list[UntrustedCommit]:
    """Each is set against a trusted commit, or what head and base share would show in neither's diff."""
    mirror, head, base = commits.mirror, question.head, question.base
    trusts_head = mirror.is_trusted(head.sha) if question.trusts_head is None else question.trusts_head
    sides = {} if trusts_head else {Side.HEAD: head}
    against = commits.pin(base.sha) if base and base.is_replayed else base  # Not with the head's own suite.
    if base and not mirror.is_trusted(base.sha):
        sides[Side.BASE] = base
        against = commits.pin(mirror.repository.merge_base(commits.tip, base.sha) or commits.tip)
    return [
        UntrustedCommit(side=side, commit_id=commit.id, against_id=against and against.id)
        for side, commit in sides.items()
    ]


def _ranks(question: Question, is_ranked: bool) -> Ranks:
    if not question.on_main:
        return Ranks.NEW_KERNELS
    if question.trigger is Trigger.SCHEDULE or not is_ranked:
        return Ranks.EVERYTHING
    return Ranks.CHANGED_FIELDS
