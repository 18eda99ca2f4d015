"""The calls to GitLab."""

import re
from collections.abc import Iterator
from functools import cached_property
from http import HTTPStatus
from urllib.parse import quote

from montfleet_core.judging.outcome import Outcome
from montfleet_core.reports.submissions import Report, State
from montfleet_server.forges.gitlab import payloads
from montfleet_server.forges.http import Rejected
from montfleet_server.forges.interface import STATUS_NAME, Comment, Event, Forge, Pull, Repository, User, is_our_label

_MAX_DESCRIPTION_LENGTH = 255
_DEVELOPER = 30


class GitLab(Forge):
    TITLE = "GitLab"
    PULL_REF = "merge-requests/{}/head"

    @staticmethod
    def read_event(name: str, body: bytes) -> Event | None:
        return payloads.read_event(name, body)

    @cached_property
    def _id(self) -> int | None:
        return self._repository.id or self.identify().id

    @property
    def _root(self) -> str:
        """By its id, since a project that has moved takes only GET at its old path."""
        return f"projects/{self._id}"

    def identify(self) -> Repository:
        key = self._repository.id or quote(self._repository.name, safe="")
        return self._api.read(payloads.Project, f"projects/{key}").convert()

    def pull(self, number: int) -> Pull:
        return self._merge_request(number).convert()

    def pulls(self) -> Iterator[Pull]:
        path = f"{self._root}/merge_requests"
        listed = self._api.read_all(payloads.MergeRequest, path, state="all", order_by="updated_at", sort="desc")
        return (each.convert() for each in listed)

    def labeller(self, number: int) -> User | None:
        events = self._api.read_all(payloads.LabelEvent, f"{self._root}/merge_requests/{number}/resource_label_events")
        additions = (each for each in events if each.action == "add" and is_our_label(each.label))
        last = max(additions, key=lambda each: each.id, default=None)
        return last.user.convert() if last and last.user else None

    def can_write(self, user: User) -> bool:
        member = self._api.find(payloads.Member, f"{self._root}/members/all/{user.id}")
        return member is not None and member.state == "active" and member.access_level >= _DEVELOPER

    def set_status(self, ref: str, report: Report) -> None:
        sha, place = self._place_of_status(ref, report.head)
        try:
            self._api.write(
                "POST",
                f"{self._root}/statuses/{sha}",
                state=_state_of(report),
                description=report.headline[:_MAX_DESCRIPTION_LENGTH],
                target_url=report.url,
                name=STATUS_NAME,
                **place,
            )
        except Rejected as error:
            is_unfinished_already = report.outcome is None and "Cannot transition status" in str(error)
            is_gone = not place and error.status == HTTPStatus.NOT_FOUND
            if not (is_unfinished_already or is_gone):
                raise

    def _place_of_status(self, ref: str, sha: str) -> tuple[str, dict[str, object]]:
        """It joins a merge request's own pipeline. In a new one, its success would hide that pipeline's failure."""
        found = re.fullmatch(self.PULL_REF.format(r"(\d+)"), ref)
        if found is None:
            return sha, {"ref": ref}
        request = self._merge_request(int(found[1]))
        if request.sha != sha:
            return sha, {}  # GitLab then takes the commit's newest pipeline.
        pipeline = request.head_pipeline
        if pipeline and pipeline.project_id == self._id and (pipeline.sha == sha or _is_of_merged_results(pipeline)):
            return pipeline.sha, {"ref": pipeline.ref, "pipeline_id": pipeline.id}
        is_fork = request.source_project_id != self._id  # Its branch may well be called main.
        return sha, {"ref": f"refs/{ref}" if is_fork else request.source_branch}

    def comments(self, number: int) -> Iterator[Comment]:
        path = f"{self._root}/merge_requests/{number}/notes"
        return self._api.read_all(Comment, path, order_by="created_at", sort="asc")

    def post_comment(self, number: int, body: str) -> int:
        return self._api.create(Comment, f"{self._root}/merge_requests/{number}/notes", body=body).id

    def edit_comment(self, number: int, comment_id: int, body: str) -> None:
        self._api.write("PUT", f"{self._root}/merge_requests/{number}/notes/{comment_id}", body=body)

    def _merge_request(self, number: int) -> payloads.MergeRequest:
        return self._api.read(payloads.MergeRequest, f"{self._root}/merge_requests/{number}")


def _is_of_merged_results(pipeline: payloads.Pipeline) -> bool:
    return re.fullmatch(r"refs/merge-requests/\d+/merge", pipeline.ref) is not None


def _state_of(report: Report) -> str:
    """GitLab has no state for `incomplete`, which must not pass."""
    if report.outcome is None:
        return "running" if report.state is State.RUNNING else "pending"
    if report.outcome is Outcome.INCOMPLETE and report.state is State.CANCELLED:
        return "canceled"
    return "success" if report.outcome is Outcome.PASSED else "failed"
