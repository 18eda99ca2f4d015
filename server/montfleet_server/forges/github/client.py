"""The calls to GitHub. It redirects those that name a repository as it was called before."""

from collections.abc import Iterator
from urllib.parse import quote

from montfleet_core.judging.outcome import Outcome
from montfleet_core.reports.submissions import Report
from montfleet_server.forges.github import payloads
from montfleet_server.forges.interface import STATUS_NAME, Comment, Event, Forge, Pull, Repository, User, is_our_label

_MAX_DESCRIPTION_LENGTH = 140
_STATES = {None: "pending", Outcome.PASSED: "success", Outcome.FAILED: "failure", Outcome.INCOMPLETE: "error"}


class GitHub(Forge):
    TITLE = "GitHub"
    PULL_REF = "pull/{}/head"
    QUEUE_BRANCHES = "gh-readonly-queue/"

    @staticmethod
    def read_event(name: str, body: bytes) -> Event | None:
        return payloads.read_event(name, body)

    @property
    def _root(self) -> str:
        return f"repos/{self._repository.name}"

    def identify(self) -> Repository:
        return self._api.read(payloads.Repository, self._root).convert()

    def pull(self, number: int) -> Pull:
        return self._api.read(payloads.Pull, f"{self._root}/pulls/{number}").convert()

    def pulls(self) -> Iterator[Pull]:
        listed = self._api.read_all(payloads.Pull, f"{self._root}/pulls", state="all", sort="updated", direction="desc")
        return (each.convert() for each in listed)

    def labeller(self, number: int) -> User | None:
        events = self._api.read_all(payloads.IssueEvent, f"{self._root}/issues/{number}/events")
        actors = [each.actor for each in events if each.event == "labeled" and is_our_label(each.label)]
        return actors[-1].convert() if actors and actors[-1] else None

    def can_write(self, user: User) -> bool:
        path = f"{self._root}/collaborators/{quote(user.login, safe='')}/permission"
        found = self._api.find(payloads.Permission, path)
        return found is not None and found.permission in ("admin", "write")

    def set_status(self, ref: str, report: Report) -> None:
        description = "".join(c for c in report.headline if ord(c) <= 0xFFFF)  # It refuses emoji.
        self._api.write(
            "POST",
            f"{self._root}/statuses/{report.head}",
            state=_STATES[report.outcome],
            description=description[:_MAX_DESCRIPTION_LENGTH],
            target_url=report.url,
            context=STATUS_NAME,
        )

    def comments(self, number: int) -> Iterator[Comment]:
        return self._api.read_all(Comment, f"{self._root}/issues/{number}/comments")

    def post_comment(self, number: int, body: str) -> int:
        return self._api.create(Comment, f"{self._root}/issues/{number}/comments", body=body).id

    def edit_comment(self, number: int, comment_id: int, body: str) -> None:
        self._api.write("PATCH", f"{self._root}/issues/comments/{comment_id}", body=body)
