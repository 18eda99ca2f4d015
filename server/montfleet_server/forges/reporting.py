"""Shows a submission on its forge as it is now, so a late or repeated run does no harm."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.judging.outcome import Outcome
from montfleet_core.judging.verdicts import Verdict
from montfleet_server.db.tasks import BackgroundTask, is_waiting
from montfleet_server.forges.comments import write_comment
from montfleet_server.forges.connecting import connected
from montfleet_server.forges.http import Rejected
from montfleet_server.forges.models import ForgeLink, PullRequest
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.submissions import Submission, Trigger
from montfleet_server.runs.report import report_of
from montfleet_server.settings import Settings

_WORST_FIRST = [Outcome.FAILED, None, Outcome.INCOMPLETE, Outcome.PASSED]


def report_to_forge(session: Session, settings: Settings, submission_id: int) -> None:
    project_id = session.scalar(select(Submission.project_id).where(Submission.id == submission_id))
    # The lock makes a project's calls one at a time, as GitHub asks, so an older state cannot overwrite a newer.
    link = session.get(ForgeLink, project_id, with_for_update=True)
    if link is None:
        return
    if is_waiting(session, BackgroundTask.REPORT_TO_FORGE, submission_id, due_only=True):
        return  # That one will say all that this one would.
    submission = session.get_one(Submission, submission_id)
    pull = session.scalar(select(PullRequest).filter_by(submission_id=submission_id, forge=link.forge))
    with connected(link, settings) as forge:
        link.error = None
        with _keeping_a_refusal(link):
            forge.set_status(submission.ref, report_of(session, _worst_of_its_commit(session, submission).id, settings))
        if pull:
            with _keeping_a_refusal(link):
                notable = (verdict for verdict in Verdict if verdict.is_notable)
                write_comment(forge, pull, report_of(session, submission_id, settings, *notable))


@contextmanager
def _keeping_a_refusal(link: ForgeLink) -> Iterator[None]:
    try:
        yield
    except Rejected as error:
        link.error = str(error)


def _worst_of_its_commit(session: Session, submission: Submission) -> Submission:
    """A commit has one status. On main it has a submission for each device that joins later, and it may be the head
    of several pull requests. Where none of these stands, its last submission does."""
    newest_first = session.scalars(
        select(Submission)
        .join(Submission.head)
        .where(Commit.project_id == submission.project_id, Commit.sha == submission.head.sha)
        .where(Submission.trigger.in_([trigger for trigger in Trigger if trigger.comes_from_forge]))
        .order_by(Submission.id.desc())
    ).all()
    is_theirs = PullRequest.submission_id.in_([each.id for each in newest_first])
    is_current = PullRequest.head_sha == submission.head.sha
    of_open_pulls = set(session.scalars(select(PullRequest.submission_id).where(is_theirs, is_current)))
    standing = [each for each in newest_first if each.trigger is Trigger.PUSH or each.id in of_open_pulls]
    return min(standing or newest_first[:1], key=lambda each: _WORST_FIRST.index(each.outcome))
