"""Judges pull requests. The forge only says where to look: the head and its trust come from the repository."""

from sqlalchemy import func
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.reports.submissions import State
from montfleet_server.db.tasks import BackgroundTask, TryLater, defer
from montfleet_server.fleet.agents import choose_devices
from montfleet_server.forges.connecting import FORGES, ask_forge
from montfleet_server.forges.interface import Forge, ForgeKind, Pull
from montfleet_server.forges.models import PullRequest, new_marker
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.runs import control
from montfleet_server.runs.models.submissions import Submission, Trigger
from montfleet_server.runs.state import tell_forge
from montfleet_server.runs.submitting import Question, ask_unattended
from montfleet_server.settings import Settings

_SECOND_LOOK_SECONDS = 30  # A forge may send the event before it has moved the pull request's ref.
_CLOSED = "the pull request was closed"
_REPLACED = "a newer push replaced it"
_REBASED = "the pull request has another base now"


def record(session: Session, project_id: int, forge: ForgeKind, pull: Pull) -> int | None:
    """Gives its row's id, or None if something later is known."""
    facts = {
        "forge": forge,
        "target_branch": pull.target_branch,
        "is_open": pull.is_open,
        "has_label": pull.has_label,
        "updated_at": pull.updated_at,
    }
    statement = (
        insert(PullRequest)
        .values(project_id=project_id, number=pull.number, author=pull.author, marker=new_marker(), **facts)
        .on_conflict_do_update(
            index_elements=["project_id", "number"],
            set_={**facts, "author": func.coalesce(pull.author, PullRequest.author)},
            where=PullRequest.updated_at <= pull.updated_at,
        )
    )
    return session.scalar(statement.returning(PullRequest.id))


def note(session: Session, project_id: int, forge: ForgeKind, pull: Pull) -> None:
    if pull_id := record(session, project_id, forge, pull):
        defer(session, BackgroundTask.JUDGE_PULL_REQUEST, pull_id)
        defer(session, BackgroundTask.JUDGE_PULL_REQUEST, pull_id, seconds=_SECOND_LOOK_SECONDS)


def judge_pull_request(session: Session, settings: Settings, pull_id: int) -> None:
    pull = session.get_one(PullRequest, pull_id)
    is_wanted = not pull.project.runs_on_request or _has_a_writers_label(session, settings, pull)
    commits = ProjectCommits(session, settings, pull.project)
    refresh(commits)
    bring_up_to_date(commits, pull, is_wanted=is_wanted)


def refresh(commits: ProjectCommits) -> None:
    try:
        commits.refresh()
    except UserError as error:
        raise TryLater(str(error)) from None


def bring_up_to_date(commits: ProjectCommits, pull: PullRequest, *, is_wanted: bool) -> None:
    """After `refresh`. A head that has been submitted is kept judged against its base, wanted now or not."""
    session = commits.session
    session.refresh(pull)  # Under the project's lock now.
    older, sha = pull.submission, _head_of(commits, pull)
    has_moved, pull.head_sha = sha != pull.head_sha, sha
    if older and older.head.sha == sha:
        was_given_up = older.state is State.CANCELLED and older.error in (_CLOSED, _REPLACED)
        is_wanted = was_given_up or _has_another_base(commits, pull, older)
        if is_wanted:
            control.cancel(session, older, _REBASED)
    elif older:
        control.cancel(session, older, _REPLACED if sha else _CLOSED)
    if sha and is_wanted:
        submit(commits, pull, sha)
    elif older and has_moved:
        tell_forge(session, older)  # Its verdict has ceased to stand for this pull request, or stands again.


def submit(commits: ProjectCommits, pull: PullRequest, sha: str) -> Submission:
    head, base = commits.pin(sha), commits.pin(base_of(commits, pull.target_branch, sha))
    author = pull.author and name_on(pull.forge, pull.author)
    question = Question(_ref_of(pull), head, base, on_main=False, trigger=Trigger.PULL_REQUEST, asked_by=author)
    pull.submission = ask_unattended(commits, question, choose_devices(commits.session))
    return pull.submission


def base_of(commits: ProjectCommits, target_branch: str, sha: str) -> str:
    repository = commits.mirror.repository
    target = repository.find(f"refs/heads/{target_branch}") or commits.tip
    return repository.merge_base(target, sha) or target


def name_on(forge: ForgeKind, login: str) -> str:
    return f"{login} on {FORGES[forge].TITLE}"


def _ref_of(pull: PullRequest) -> str:
    return FORGES[pull.forge].PULL_REF.format(pull.number)


def _head_of(commits: ProjectCommits, pull: PullRequest) -> str | None:
    try:
        return commits.mirror.resolve(_ref_of(pull)) if pull.is_open else None
    except UserError as error:
        raise TryLater(str(error)) from None


def _has_another_base(commits: ProjectCommits, pull: PullRequest, older: Submission) -> bool:
    """Not if the head is its own base: then it has just been merged, and word of that is on its way."""
    base = base_of(commits, pull.target_branch, older.head.sha)
    return older.base is not None and base not in (older.base.sha, older.head.sha)


def _has_a_writers_label(session: Session, settings: Settings, pull: PullRequest) -> bool:
    """Both forges let people set labels who cannot push."""
    number = pull.number

    def is_from_a_writer(forge: Forge) -> bool:
        labeller = forge.labeller(number)
        return labeller is not None and forge.can_write(labeller)

    return pull.is_open and pull.has_label and bool(ask_forge(session, settings, pull.project_id, is_from_a_writer))
