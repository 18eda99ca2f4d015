"""The parts of GitLab's webhooks and answers that are read."""

import re
from typing import Annotated

from pydantic import AliasChoices, AliasPath, AwareDatetime, BaseModel, BeforeValidator, Field

from montfleet_core.model import Label
from montfleet_server.forges import interface
from montfleet_server.forges.interface import Comment, Commented, Event, Number, PullChanged, Pushed, is_our_label


def _as_iso(time: object) -> object:
    """A webhook may say `2030-01-01 12:00:00 UTC`, or `+0200` after a space."""
    return re.sub(r" (?=[+-]\d{4}$)", "", time.replace(" UTC", "Z")) if isinstance(time, str) else time


class Project(BaseModel):
    path_with_namespace: Label
    id: Number

    def convert(self) -> interface.Repository:
        return interface.Repository(self.path_with_namespace, self.id)


class User(BaseModel):
    username: Label
    id: Number | None = None

    def convert(self) -> interface.User:
        return interface.User(self.username, self.id)


class _Label(BaseModel):
    title: str


class Pipeline(BaseModel):
    id: Number
    project_id: Number
    sha: Label
    ref: str


class MergeRequest(BaseModel):
    """A webhook and the API name some parts differently."""

    iid: Number
    state: str
    source_branch: str
    source_project_id: Number | None = None
    target_branch: Label
    sha: Label | None = Field(default=None, validation_alias=AliasChoices("sha", AliasPath("last_commit", "id")))
    author: User | None = None
    labels: list[str | _Label] = []
    head_pipeline: Pipeline | None = None
    updated_at: Annotated[AwareDatetime, BeforeValidator(_as_iso)]

    def convert(self) -> interface.Pull:
        return interface.Pull(
            number=self.iid,
            author=self.author.username if self.author else None,
            head=self.sha,
            target_branch=self.target_branch,
            is_open=self.state in ("opened", "locked"),  # Locked while it is being merged, which may fail.
            has_label=any(is_our_label(each if isinstance(each, str) else each.title) for each in self.labels),
            updated_at=self.updated_at.replace(microsecond=0),  # A webhook's may have no fraction.
        )


class LabelEvent(BaseModel):
    id: Number
    action: str
    user: User | None = None
    label: str | None = Field(default=None, validation_alias=AliasPath("label", "name"))


class Member(BaseModel):
    access_level: int
    state: str


class _MergeRequestEvent(BaseModel):
    project: Project
    user: User  # Who caused the event.
    object_attributes: MergeRequest
    author_id: Number | None = Field(default=None, validation_alias=AliasPath("object_attributes", "author_id"))
    labels: list[str | _Label] = []


class _NoteEvent(BaseModel):
    project: Project
    user: User
    note_id: Number = Field(validation_alias=AliasPath("object_attributes", "id"))
    note: str = Field(validation_alias=AliasPath("object_attributes", "note"))
    author_id: Number = Field(validation_alias=AliasPath("object_attributes", "author_id"))
    action: str = Field(default="create", validation_alias=AliasPath("object_attributes", "action"))
    number: Number | None = Field(default=None, validation_alias=AliasPath("merge_request", "iid"))


def read_event(name: str, body: bytes) -> Event | None:
    if name == "Merge Request Hook":
        changed = _MergeRequestEvent.model_validate_json(body)
        request = changed.object_attributes
        request.author = changed.user if changed.user.id == changed.author_id else None
        request.labels = request.labels or changed.labels
        return PullChanged(changed.project.convert(), request.convert())
    if name == "Note Hook":
        said = _NoteEvent.model_validate_json(body)
        if said.action != "create" or said.number is None:
            return None
        author = interface.User(said.user.username, said.author_id)
        return Commented(said.project.convert(), said.number, author, Comment(id=said.note_id, body=said.note))
    return Pushed()  # Any other call with the token, as from a script, asks for a look at main.
