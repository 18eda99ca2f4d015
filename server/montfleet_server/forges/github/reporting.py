"""Shows a submission on GitHub as it is now, so a late or repeated run does no harm."""

from http import HTTPStatus

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from montfleet_core.judging.outcome import Outcome
from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.markdown import summarise
from montfleet_core.reports.submissions import State
from montfleet_server.db.encryption import UnreadableSecret, redact
from montfleet_server.db.tasks import BackgroundTask, TryLater, is_waiting
from montfleet_server.forges.github.client import GitHub, Rejected
from montfleet_server.forges.github.models import GitHubLink, PullRequest, new_marker
from montfleet_server.runs.models.submissions import Submission, Trigger
from montfleet_server.runs.report import report_of
from montfleet_server.settings import Settings

# Worst first.
_STATES = {Outcome.FAILED: "failure", None: "pending", Outcome.INCOMPLETE: "error", Outcome.PASSED: "success"}


def report_to_github(session: Session, settings: Settings, submission_id: int) -> None:
    project_id = session.scalar(select(Submission.project_id).where(Submission.id == submission_id))
    # The lock makes a project's calls one at a time, as GitHub asks, so an older state cannot overwrite a newer.
    link = session.get(GitHubLink, project_id, with_for_update=True)
    if link is None:
        return
    if is_waiting(session, BackgroundTask.REPORT_TO_GITHUB, submission_id, due_only=True):
        return  # That one will say all that this one would.
    submission = _worst_of_its_commit(session, session.get_one(Submission, submission_id))
    report = report_of(session, submission.id, settings, *(verdict for verdict in Verdict if verdict.is_notable))
    try:
        api_url, token = link.read_access(settings)
    except UnreadableSecret as error:
        raise TryLater(str(error)) from None
    try:
        with GitHub(api_url, link.repository, token) as github:
            if not _is_outdated(session, submission):
                github.set_status(report.head, _STATES[report.outcome], report.headline, report.url)
            if pull := session.scalar(select(PullRequest).where(PullRequest.submission_id == submission_id)):
                _write_comment(github, pull, summarise(report))
        link.error = None
    except Rejected as error:
        link.error = redact(str(error), token)


def _worst_of_its_commit(session: Session, submission: Submission) -> Submission:
    """A commit on main has one status, and a further submission for each device that joins later."""
    if submission.trigger is not Trigger.PUSH:
        return submission
    alike = select(Submission).where(Submission.head_id == submission.head_id, Submission.trigger == Trigger.PUSH)
    newest_first = session.scalars(alike.order_by(Submission.id.desc()))
    return min(newest_first, key=lambda each: list(_STATES).index(each.outcome))


def _is_outdated(session: Session, submission: Submission) -> bool:
    """A pull request may come back to a commit, and a commit has one status."""
    alike = Submission.head_id == submission.head_id, Submission.ref == submission.ref, Submission.id > submission.id
    return submission.state is State.CANCELLED and bool(session.scalar(select(exists().where(*alike))))


def _write_comment(github: GitHub, pull: PullRequest, text: str) -> None:
    if pull.comment_id is None:
        ours = (comment["id"] for comment in github.comments(pull.number) if comment["body"].startswith(pull.marker))
        pull.comment_id = next(ours, None)
    if pull.comment_id is not None:
        try:
            return github.edit_comment(pull.comment_id, f"{pull.marker}\n{text}")
        except Rejected as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            pull.comment_id, pull.marker = None, new_marker()  # Others may have copied the old marker.
    pull.comment_id = github.post_comment(pull.number, f"{pull.marker}\n{text}")
    return None
