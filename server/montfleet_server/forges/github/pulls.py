"""Judges pull requests. A webhook only says where to look: the head and its trust come from the repository."""

from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.model import Label
from montfleet_core.reports.submissions import State
from montfleet_server.db.tasks import BackgroundTask, TryLater, defer
from montfleet_server.fleet.agents import choose_devices
from montfleet_server.forges.github.models import PullRequest, new_marker
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.models import Project
from montfleet_server.runs import control
from montfleet_server.runs.models.submissions import Trigger
from montfleet_server.runs.submitting import Question, ask_unattended
from montfleet_server.settings import Settings

_SECOND_LOOK_SECONDS = 30  # GitHub may send the event before it has moved the pull request's ref.
_CLOSED = "the pull request was closed"


class _Branch(BaseModel):
    ref: Label


class _User(BaseModel):
    login: Label


class PullRequestEvent(BaseModel):
    number: int = Field(ge=1, lt=2**31)
    state: str
    base: _Branch
    user: _User | None = None
    updated_at: AwareDatetime


def note(session: Session, project: Project, event: PullRequestEvent) -> None:
    facts = {
        "author": event.user and event.user.login,
        "target_branch": event.base.ref,
        "is_open": event.state == "open",
        "updated_at": event.updated_at,
    }
    statement = (
        insert(PullRequest)
        .values(project_id=project.id, number=event.number, marker=new_marker(), **facts)
        .on_conflict_do_update(
            index_elements=["project_id", "number"], set_=facts, where=PullRequest.updated_at <= event.updated_at
        )
    )
    if pull_id := session.scalar(statement.returning(PullRequest.id)):
        defer(session, BackgroundTask.JUDGE_PULL_REQUEST, pull_id)
        defer(session, BackgroundTask.JUDGE_PULL_REQUEST, pull_id, seconds=_SECOND_LOOK_SECONDS)


def judge_pull_request(session: Session, settings: Settings, pull_id: int) -> None:
    pull = session.get_one(PullRequest, pull_id)
    commits, ref = ProjectCommits(session, settings, pull.project), f"pull/{pull.number}/head"
    try:
        commits.refresh()
        session.refresh(pull)  # Under the project's lock now.
        sha = commits.mirror.resolve(ref) if pull.is_open else None
    except UserError as error:
        raise TryLater(str(error)) from None
    older = pull.submission
    if older and older.head.sha == sha and not (older.state is State.CANCELLED and older.error == _CLOSED):
        return
    if older:
        control.cancel(session, older, "a newer push replaced it" if sha else _CLOSED)
    if sha:
        repository = commits.mirror.repository
        target = repository.find(f"refs/heads/{pull.target_branch}") or commits.tip
        base = commits.pin(repository.merge_base(target, sha) or target)
        author = pull.author and f"{pull.author} on GitHub"
        question = Question(ref, commits.pin(sha), base, on_main=False, trigger=Trigger.PULL_REQUEST, asked_by=author)
        pull.submission = ask_unattended(commits, question, choose_devices(session))
