"""`/montfleet run`, in a comment by someone with write access.

It approves a fork's commit only if it gives the full hash. What the head was when the comment came says nothing of what
its author read, and a commit can be made to match a short hash. Such a person could push that commit anyway.
"""

import re

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.forges import pulls
from montfleet_server.forges.connecting import ask_forge
from montfleet_server.forges.interface import Commented, Forge, Pull, User
from montfleet_server.forges.models import ForgeLink, PullRequest, RunRequest
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.runs import control
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.settings import Settings

COMMAND = "/montfleet run"
_AT_THE_START = re.compile(r"\s*/montfleet[ \t]+run(?!\S)(?:[ \t]+`?([0-9a-f]{64}|[0-9a-f]{40})\b)?", re.IGNORECASE)


def note(session: Session, project_id: int, event: Commented) -> None:
    command = _AT_THE_START.match(event.comment.body)
    if command is None:
        return
    statement = insert(RunRequest).values(
        project_id=project_id,
        comment_id=event.comment.id,
        number=event.number,
        login=event.user.login,
        user_id=event.user.id,
        approves=command[1] and command[1].lower(),
    )
    if request_id := session.scalar(statement.on_conflict_do_nothing().returning(RunRequest.id)):
        defer(session, BackgroundTask.ANSWER_RUN_REQUEST, request_id)


def answer_run_request(session: Session, settings: Settings, request_id: int) -> None:
    request = session.get_one(RunRequest, request_id)
    user, number = User(request.login, request.user_id), request.number

    def pull_if_allowed(forge: Forge) -> Pull | None:
        return forge.pull(number) if forge.can_write(user) else None

    facts = ask_forge(session, settings, request.project_id, pull_if_allowed)
    if facts is None:
        return
    commits = ProjectCommits(session, settings, request.project)
    pulls.refresh(commits)
    session.refresh(request)  # Under the project's lock now.
    if request.is_answered:
        return
    pulls.record(session, request.project_id, session.get_one(ForgeLink, request.project_id).forge, facts)
    pull = session.scalars(select(PullRequest).filter_by(project_id=request.project_id, number=number)).one()
    submission = _run(commits, pull)
    if submission and submission.awaits_approval and _names_all_that_is_untrusted(request, submission):
        control.approve(session, submission, pulls.name_on(pull.forge, request.login))
    request.is_answered = True


def _run(commits: ProjectCommits, pull: PullRequest) -> Submission | None:
    """One that is under way will do. One that is over is run again, and keeps its approval."""
    before = pull.submission
    pulls.bring_up_to_date(commits, pull, is_wanted=True)
    if pull.head_sha is None:
        return None
    if before is None or pull.submission is not before or not before.state.is_over:
        return pull.submission
    again = pulls.submit(commits, pull, pull.head_sha)
    if again.awaits_approval and before.approved_by:
        control.approve(commits.session, again, before.approved_by)
    return again


def _names_all_that_is_untrusted(request: RunRequest, submission: Submission) -> bool:
    return {each.commit.sha for each in submission.untrusted} == {request.approves}
