"""All that the service needs of a forge. GitLab's merge requests and notes are pull requests and comments here."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, ClassVar

from pydantic import BaseModel, Field

from montfleet_core.reports.submissions import Report
from montfleet_server.db.tables import MAX_ID
from montfleet_server.forges.http import Api

STATUS_NAME = "montfleet"
LABEL = "montfleet"

Number = Annotated[int, Field(ge=1, le=MAX_ID)]


class ForgeKind(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"


@dataclass(frozen=True)
class Repository:
    name: str
    id: int | None  # It outlasts a renaming or a transfer.


@dataclass(frozen=True)
class User:
    login: str
    id: int | None


@dataclass(frozen=True)
class Pull:
    number: int
    author: str | None
    head: str | None
    target_branch: str
    is_open: bool
    has_label: bool
    updated_at: datetime


class Comment(BaseModel):
    id: Number
    body: str


@dataclass(frozen=True)
class Pushed:
    """Some branch has moved."""


@dataclass(frozen=True)
class PullChanged:
    repository: Repository
    pull: Pull


@dataclass(frozen=True)
class Commented:
    repository: Repository
    number: int
    user: User
    comment: Comment


Event = Pushed | PullChanged | Commented


def is_our_label(name: str | None) -> bool:
    return name is not None and name.lower() == LABEL


class Forge(ABC):
    """One repository there. Each call may raise Rejected or TryLater."""

    TITLE: ClassVar[str]
    PULL_REF: ClassVar[str]  # Of a pull request's head, in the project's repository.
    QUEUE_BRANCHES: ClassVar[str | None] = None  # Each branch of a merge queue is this, then TARGET/ENTRY.

    def __init__(self, api: Api, repository: Repository) -> None:
        self._api, self._repository = api, repository

    @staticmethod
    @abstractmethod
    def read_event(name: str, body: bytes) -> Event | None:
        """None for one that is of no interest. Raises ValidationError."""

    @abstractmethod
    def identify(self) -> Repository:
        """As it is named today."""

    @abstractmethod
    def pull(self, number: int) -> Pull: ...

    @abstractmethod
    def pulls(self) -> Iterator[Pull]:
        """Open or not, the last updated first. Pages are fetched as they are needed."""

    @abstractmethod
    def labeller(self, number: int) -> User | None:
        """Who last put our label on it."""

    @abstractmethod
    def can_write(self, user: User) -> bool: ...

    @abstractmethod
    def set_status(self, ref: str, report: Report) -> None:
        """On the report's head, as a commit of that ref."""

    @abstractmethod
    def comments(self, number: int) -> Iterator[Comment]:
        """Oldest first."""

    @abstractmethod
    def post_comment(self, number: int, body: str) -> int: ...

    @abstractmethod
    def edit_comment(self, number: int, comment_id: int, body: str) -> None: ...
