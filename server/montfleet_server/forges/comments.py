"""A pull request's one comment, which is edited in place."""

from http import HTTPStatus

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.markdown import summarise
from montfleet_core.reports.submissions import Report
from montfleet_server.forges.commands import COMMAND
from montfleet_server.forges.http import Rejected
from montfleet_server.forges.interface import Forge
from montfleet_server.forges.models import PullRequest, new_marker

_WELCOME_CHANGES = Verdict.FASTER, Verdict.ADDED, Verdict.REMOVED
# Without the hash: this comment is edited at each push, so one copied from here might not be the one that was read.
_HOW_TO_APPROVE = (
    f"With write access, you can approve it: comment `{COMMAND}` and the full hash of the commit you read."
)
_OUTDATED = f"**This is about an earlier commit.** With write access, comment `{COMMAND}` to have the newest judged."


def write_comment(forge: Forge, pull: PullRequest, report: Report) -> None:
    """One that exists is always kept true, even where it would not be posted now."""
    text, is_wanted = _text_of(pull, report), not pull.project.comments_on_change or _shows_a_change(report)
    if pull.comment_id is None:
        ours = (comment.id for comment in forge.comments(pull.number) if comment.body.startswith(pull.marker))
        pull.comment_id = next(ours, None)
    if pull.comment_id is not None:
        try:
            forge.edit_comment(pull.number, pull.comment_id, f"{pull.marker}\n{text}")
        except Rejected as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            pull.comment_id, pull.marker = None, new_marker()  # Others may have copied the old marker.
    if pull.comment_id is None and is_wanted:
        pull.comment_id = forge.post_comment(pull.number, f"{pull.marker}\n{text}")


def _shows_a_change(report: Report) -> bool:
    return any(verdict.is_bad or verdict in _WELCOME_CHANGES for verdict in report.counts)


def _text_of(pull: PullRequest, report: Report) -> str:
    summary = summarise(report)
    if pull.head_sha not in (None, report.head):
        return f"{_OUTDATED}\n\n{summary}"
    return f"{summary}\n{_HOW_TO_APPROVE}\n" if report.awaits_approval else summary
