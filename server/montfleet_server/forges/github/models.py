import secrets
from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_server.db.encryption import SecretKind, decrypt, encrypt
from montfleet_server.db.tables import Base, Entity
from montfleet_server.projects.models import Project
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.settings import Settings


def new_marker() -> str:
    return f"<!-- montfleet {secrets.token_hex(8)} -->"


def is_secret_address(url: str) -> bool:
    return "@" in url


class GitHubLink(Base):
    """Where a project's statuses and comments go."""

    __tablename__ = "github_links"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    repository: Mapped[str]  # owner/name
    api_url: Mapped[str]  # Encrypted if it has a password in it.
    token: Mapped[str]  # Encrypted.
    error: Mapped[str | None]  # From the last call.

    project: Mapped[Project] = relationship()

    def read_access(self, settings: Settings) -> tuple[str, str]:
        """The API's address, and the token."""
        api_url = decrypt(settings.key_file, self.api_url, SecretKind.GITHUB_ADDRESS, self.project.name)
        return api_url, decrypt(settings.key_file, self.token, SecretKind.GITHUB_TOKEN, self.project.name)

    def set_access(self, settings: Settings, api_url: str, token: str) -> None:
        self.api_url = encrypt(settings.key_file, api_url) if is_secret_address(api_url) else api_url
        self.token = encrypt(settings.key_file, token)


class PullRequest(Entity):
    __tablename__ = "pull_requests"
    __table_args__ = (UniqueConstraint("project_id", "number"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    number: Mapped[int]
    author: Mapped[str | None]  # Their login.
    target_branch: Mapped[str]
    is_open: Mapped[bool]
    updated_at: Mapped[datetime]  # By GitHub's clock, since deliveries may come out of order.
    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"), index=True)  # The latest.
    comment_id: Mapped[int | None]
    marker: Mapped[str] = mapped_column(default=new_marker)  # Finds the comment if the answer to its POST was lost.

    project: Mapped[Project] = relationship()
    submission: Mapped[Submission | None] = relationship()
