import secrets
from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_server.db.tables import Base, Entity, Timestamp
from montfleet_server.projects.credentials import Remote


class Project(Entity):
    __tablename__ = "projects"

    name: Mapped[str] = mapped_column(unique=True)
    repository: Mapped[str]
    token: Mapped[str | None]
    deploy_key: Mapped[str | None]
    main_branch: Mapped[str]
    suite_folder: Mapped[str]
    threshold: Mapped[float]
    polls: Mapped[bool]
    remeasure_hours: Mapped[int]  # Zero: never.
    webhook_secret: Mapped[str] = mapped_column(default=lambda: secrets.token_hex(32))
    is_public: Mapped[bool]  # Readable with no token.
    fetch_error: Mapped[str | None]  # From the last time that main was watched.
    listed_bundle: Mapped[str | None]  # The digest of the suite that its main builds were listed from.
    created_at: Mapped[Timestamp]

    @property
    def remote(self) -> Remote:
        return Remote(self.repository, self.token, self.deploy_key)


class MainBuild(Base):
    """A variant of a kernel on a field, which the tip of main offers."""

    __tablename__ = "main_builds"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    kernel: Mapped[str] = mapped_column(primary_key=True)
    variant: Mapped[str] = mapped_column(primary_key=True)
    field: Mapped[str] = mapped_column(primary_key=True)
    targets: Mapped[list[str]]


class StoredBundle(Base):
    __tablename__ = "bundles"

    digest: Mapped[str] = mapped_column(primary_key=True)
    packed: Mapped[bytes]


class Commit(Entity):
    __tablename__ = "commits"
    __table_args__ = (UniqueConstraint("project_id", "sha"), Index(None, "project_id", "position"))

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    sha: Mapped[str]
    subject: Mapped[str]
    author: Mapped[str]
    committed_at: Mapped[datetime]
    bundle_digest: Mapped[str] = mapped_column(ForeignKey("bundles.digest"))
    position: Mapped[int | None]  # How many first parents it has, if main's first-parent line runs through it.

    bundle: Mapped[StoredBundle] = relationship()

    @property
    def short_sha(self) -> str:
        return self.sha[:10]

    @property
    def order(self) -> int:
        """For comparing. A commit that was force-pushed away comes before all of today's main."""
        return -1 if self.position is None else self.position
