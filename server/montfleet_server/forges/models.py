import secrets
from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_server.db.encryption import SecretKind, decrypt, encrypt
from montfleet_server.db.tables import Base, Entity
from montfleet_server.forges.interface import ForgeKind, Repository
from montfleet_server.projects.models import Project
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.settings import Settings

ADDRESS_SECRETS = {ForgeKind.GITHUB: SecretKind.GITHUB_ADDRESS, ForgeKind.GITLAB: SecretKind.GITLAB_ADDRESS}
TOKEN_SECRETS = {ForgeKind.GITHUB: SecretKind.GITHUB_TOKEN, ForgeKind.GITLAB: SecretKind.GITLAB_TOKEN}


def new_marker() -> str:
    return f"<!-- montfleet {secrets.token_hex(8)} -->"


def is_secret_address(url: str) -> bool:
    return "@" in url


class ForgeLink(Base):
    """Where a project's statuses and comments go. It is locked before its project, and before any pull request."""

    __tablename__ = "forge_links"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    forge: Mapped[ForgeKind]
    repository: Mapped[str]  # owner/name, or group/subgroup/name
    repository_id: Mapped[int | None]  # None until the forge has been asked.
    api_url: Mapped[str]  # Encrypted if it has a password in it.
    token: Mapped[str]  # Encrypted.
    error: Mapped[str | None]  # From the last report, or a later question.
    listing_error: Mapped[str | None]  # From the last listing of pull requests.
    caught_up_at: Mapped[datetime | None]  # What changed before this has been seen.

    project: Mapped[Project] = relationship()

    def read_access(self, settings: Settings) -> tuple[str, str]:
        """The API's address, and the token."""
        api_url = decrypt(settings.key_file, self.api_url, ADDRESS_SECRETS[self.forge], self.project.name)
        return api_url, decrypt(settings.key_file, self.token, TOKEN_SECRETS[self.forge], self.project.name)

    def set_access(self, settings: Settings, api_url: str, token: str) -> None:
        self.api_url = encrypt(settings.key_file, api_url) if is_secret_address(api_url) else api_url
        self.token = encrypt(settings.key_file, token)

    def is_to(self, forge: ForgeKind, repository: Repository) -> bool:
        has_its_id = self.repository_id is not None and self.repository_id == repository.id
        return self.forge is forge and (has_its_id or self.repository.lower() == repository.name.lower())


class PullRequest(Entity):
    __tablename__ = "pull_requests"
    __table_args__ = (UniqueConstraint("project_id", "number"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    forge: Mapped[ForgeKind]
    number: Mapped[int]
    author: Mapped[str | None]  # Their login.
    target_branch: Mapped[str]
    is_open: Mapped[bool]
    has_label: Mapped[bool]  # Whoever put it there.
    updated_at: Mapped[datetime]  # By the forge's clock, since deliveries may come out of order.
    head_sha: Mapped[str | None]  # As last fetched. None if it is closed.
    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"), index=True)  # The latest.
    comment_id: Mapped[int | None]
    marker: Mapped[str] = mapped_column(default=new_marker)  # Finds the comment if the answer to its POST was lost.

    project: Mapped[Project] = relationship()
    submission: Mapped[Submission | None] = relationship()


class RunRequest(Entity):
    """A comment that asks for a run. It is kept, so that a repeated delivery asks nothing."""

    __tablename__ = "run_requests"
    __table_args__ = (UniqueConstraint("project_id", "comment_id"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    comment_id: Mapped[int]
    number: Mapped[int]  # The pull request's.
    login: Mapped[str]
    user_id: Mapped[int | None]
    approves: Mapped[str | None]  # The full hash that it names.
    is_answered: Mapped[bool] = mapped_column(default=False)

    project: Mapped[Project] = relationship()
