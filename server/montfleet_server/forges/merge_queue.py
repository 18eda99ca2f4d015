"""Judges a merge queue's entries. They are branches of the repository, so a missed webhook loses none."""

from collections.abc import Iterable

from sqlalchemy import select

from montfleet_core.errors import UserError
from montfleet_core.reports.submissions import State
from montfleet_server.db.tasks import TryLater
from montfleet_server.fleet.agents import choose_devices
from montfleet_server.forges.connecting import FORGES
from montfleet_server.forges.models import ForgeLink
from montfleet_server.forges.pulls import base_of
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.runs import control
from montfleet_server.runs.models.submissions import Submission, Trigger
from montfleet_server.runs.submitting import Question, ask_unattended

_LEFT = "it left the merge queue"


def watch_merge_queue(commits: ProjectCommits) -> None:
    """After the commits have been refreshed."""
    link = commits.session.get(ForgeLink, commits.project.id)
    if link and (prefix := FORGES[link.forge].QUEUE_BRANCHES):
        try:
            _follow(commits, prefix)
        except UserError as error:
            raise TryLater(str(error)) from None


def _follow(commits: ProjectCommits, prefix: str) -> None:
    session, entries = commits.session, _branches(commits, prefix)
    of_queue = select(Submission).filter_by(project_id=commits.project.id, trigger=Trigger.MERGE_QUEUE)
    for submission in session.scalars(of_queue.where(Submission.finished_at.is_(None))).all():
        if entries.get(submission.ref) != submission.head.sha:
            control.cancel(session, submission, _LEFT)
    for branch, sha in entries.items():
        last = session.scalar(of_queue.filter_by(ref=branch).order_by(Submission.id.desc()).limit(1))
        if last and last.head.sha == sha and not (last.state is State.CANCELLED and last.error == _LEFT):
            continue
        target_branch = branch.removeprefix(prefix).rpartition("/")[0]
        base = _base_in_queue(commits, sha, base_of(commits, target_branch, sha), entries.values())
        if base != sha:  # Or else it has been merged.
            question = Question(branch, commits.pin(sha), commits.pin(base), on_main=False, trigger=Trigger.MERGE_QUEUE)
            ask_unattended(commits, question, choose_devices(session))


def _branches(commits: ProjectCommits, prefix: str) -> dict[str, str]:
    form = "--format=%(refname:lstrip=2) %(objectname)"
    lines = commits.mirror.repository.text("for-each-ref", form, f"refs/heads/{prefix}").split("\n")
    return {branch: sha for branch, _, sha in (line.rpartition(" ") for line in lines if line)}


def _base_in_queue(commits: ProjectCommits, sha: str, on_target: str, entries: Iterable[str]) -> str:
    """The entry ahead of it, if there is one, so that each answers for its own change."""
    ancestors = commits.mirror.repository.text("rev-list", "--first-parent", sha, f"^{on_target}", "--").split()[1:]
    tips = set(entries)
    return next((each for each in ancestors if each in tips), on_target)
