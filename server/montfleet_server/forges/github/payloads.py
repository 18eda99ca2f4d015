"""The parts of GitHub's webhooks and answers that are read."""

from typing import Any
from urllib.parse import parse_qs

from pydantic import AliasPath, AwareDatetime, BaseModel, Field

from montfleet_core.model import Label
from montfleet_server.forges import interface
from montfleet_server.forges.interface import Comment, Commented, Event, Number, PullChanged, Pushed, is_our_label


class Repository(BaseModel):
    full_name: Label
    id: Number | None = None

    def convert(self) -> interface.Repository:
        return interface.Repository(self.full_name, self.id)


class User(BaseModel):
    login: Label
    id: Number | None = None

    def convert(self) -> interface.User:
        return interface.User(self.login, self.id)


class _Label(BaseModel):
    name: str


class Pull(BaseModel):
    number: Number
    state: str
    target_branch: Label = Field(validation_alias=AliasPath("base", "ref"))
    head: Label | None = Field(default=None, validation_alias=AliasPath("head", "sha"))
    user: User | None = None
    labels: list[_Label] | None = None
    updated_at: AwareDatetime

    def convert(self) -> interface.Pull:
        return interface.Pull(
            number=self.number,
            author=self.user.login if self.user else None,
            head=self.head,
            target_branch=self.target_branch,
            is_open=self.state == "open",
            has_label=any(is_our_label(label.name) for label in self.labels or ()),
            updated_at=self.updated_at,
        )


class IssueEvent(BaseModel):
    event: str
    actor: User | None = None
    label: str | None = Field(default=None, validation_alias=AliasPath("label", "name"))


class Permission(BaseModel):
    permission: str  # The role `maintain` shows as `write`, and `triage` as `read`.


class _PullEvent(BaseModel):
    repository: Repository
    pull_request: Pull


class _CommentEvent(BaseModel):
    action: str
    repository: Repository
    number: Number = Field(validation_alias=AliasPath("issue", "number"))
    pull_request: Any = Field(default=None, validation_alias=AliasPath("issue", "pull_request"))
    comment: Comment
    user: User | None = Field(default=None, validation_alias=AliasPath("comment", "user"))


def read_event(name: str, body: bytes) -> Event | None:
    if name in ("push", "merge_group"):  # A merge group is a branch.
        return Pushed()
    if name == "pull_request":
        changed = _PullEvent.model_validate_json(_json_in(body))
        return PullChanged(changed.repository.convert(), changed.pull_request.convert())
    if name == "issue_comment":
        said = _CommentEvent.model_validate_json(_json_in(body))
        # Others can edit a comment, so only its first words are surely its author's.
        if said.action == "created" and said.pull_request is not None and said.user:
            return Commented(said.repository.convert(), said.number, said.user.convert(), said.comment)
    return None


def _json_in(body: bytes) -> bytes | str:
    """GitHub's default is a form that holds the JSON."""
    is_form = body.startswith(b"payload=")
    return parse_qs(body.decode(errors="replace"), keep_blank_values=True)["payload"][0] if is_form else body
