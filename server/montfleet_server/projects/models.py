import secrets
from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_server.db.encryption import SecretKind, UnreadableSecret, decrypt, encrypt
from montfleet_server.db.tables import Base, Entity, Timestamp
from montfleet_server.projects.credentials import Remote
from montfleet_server.settings import Settings


class Project(Entity):
    __tablename__ = "projects"

    name: Mapped[str] = mapped_column(unique=True)
    repository: Mapped[str]
    token: Mapped[str | None]  # Encrypted, as are the deploy key and the webhook secret.
    deploy_key: Mapped[str | None]
    main_branch: Mapped[str]
    suite_folder: Mapped[str]
    threshold: Mapped[float]
    polls: Mapped[bool]
    remeasure_hours: Mapped[int]  # Zero: never.
    webhook_secret: Mapped[str]
    is_public: Mapped[bool]  # Readable with no token.
    in_grafana: Mapped[bool] = mapped_column(server_default="false")  # Though it is private.
    runs_on_request: Mapped[bool] = mapped_column(server_default="false")  # Of pull requests.
    comments_on_change: Mapped[bool] = mapped_column(server_default="false")
    fetch_error: Mapped[str | None]  # From the last time that main was watched.
    listed_bundle: Mapped[str | None]  # The digest of the suite that its main builds were listed from.
    created_at: Mapped[Timestamp]

    def remote(self, settings: Settings) -> Remote:
        """With no key for its secret, only a fetch fails. What is mirrored or pinned can still be read."""
        try:
            token = self.token and decrypt(settings.key_file, self.token, SecretKind.GIT_TOKEN, self.name)
            key = self.deploy_key and decrypt(settings.key_file, self.deploy_key, SecretKind.DEPLOY_KEY, self.name)
        except UnreadableSecret as error:
            return Remote(self.repository, problem=str(error))
        return Remote(self.repository, token, key)

    def set_remote(self, settings: Settings, remote: Remote) -> None:
        self.repository, self.fetch_error = remote.url, None
        self.token = remote.token and encrypt(settings.key_file, remote.token)
        self.deploy_key = remote.deploy_key and encrypt(settings.key_file, remote.deploy_key)

    def read_webhook_secret(self, settings: Settings) -> str:
        return decrypt(settings.key_file, self.webhook_secret, SecretKind.WEBHOOK_SECRET, self.name)

    def renew_webhook_secret(self, settings: Settings) -> None:
        self.webhook_secret = encrypt(settings.key_file, secrets.token_hex(32))


class MainBuild(Base):
    """A variant of a kernel on a field, which the tip of main offers."""

    __tablename__ = "main_builds"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    kernel: Mapped[str] = mapped_column(primary_key=True)
    variant: Mapped[str] = mapped_column(primary_key=True)
    field: Mapped[str] = mapped_column(primary_key=True)
    targets: Mapped[list[str]]
    ops: Mapped[list[str] | None]  # Those that are timed. A list made by an earlier schema does not say.


class StoredBundle(Base):
    __tablename__ = "bundles"

    digest: Mapped[str] = mapped_column(primary_key=True)
    packed: Mapped[bytes]


class StoredOutline(Base):
    """What reading a bundle found. It is only a cache."""

    __tablename__ = "outlines"

    digest: Mapped[str] = mapped_column(ForeignKey("bundles.digest", ondelete="CASCADE"), primary_key=True)
    folder: Mapped[str] = mapped_column(primary_key=True)  # Its messages name the suite's folder.
    reader: Mapped[str]  # The version of the code that made it.
    text: Mapped[str]


class Commit(Entity):
    """One that is replayed has a row for each suite that it was given, so what was pinned never changes."""

    __tablename__ = "commits"
    __table_args__ = (UniqueConstraint("project_id", "sha", "bundle_digest"), Index(None, "project_id", "position"))

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    sha: Mapped[str]
    subject: Mapped[str]
    author: Mapped[str]
    committed_at: Mapped[datetime]
    bundle_digest: Mapped[str] = mapped_column(ForeignKey("bundles.digest"))
    position: Mapped[int | None]  # How many first parents it has, if main's first-parent line runs through it.
    is_replayed: Mapped[bool] = mapped_column(server_default="false")

    bundle: Mapped[StoredBundle] = relationship()

    @property
    def short_sha(self) -> str:
        return self.sha[:10]

    @property
    def order(self) -> int:
        """For comparing. A commit that was force-pushed away comes before all of today's main."""
        return -1 if self.position is None else self.position
