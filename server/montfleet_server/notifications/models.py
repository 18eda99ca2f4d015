from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_server.alerts.models import Severity
from montfleet_server.db.encryption import SecretKind, decrypt
from montfleet_server.db.tables import Entity, Timestamp
from montfleet_server.projects.models import Project
from montfleet_server.settings import Settings


class Destination(Entity):
    __tablename__ = "destinations"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    url: Mapped[str]  # An Apprise URL, encrypted. It holds secrets, and is never shown whole.
    name: Mapped[str | None]
    least_severity: Mapped[Severity]
    created_at: Mapped[Timestamp]

    project: Mapped[Project] = relationship()

    def read_url(self, settings: Settings) -> str:
        return decrypt(settings.key_file, self.url, SecretKind.DESTINATION, self.id)


class Delivery(Entity):
    """One message to one destination. The unique pair is what makes it once."""

    __tablename__ = "deliveries"
    __table_args__ = (UniqueConstraint("destination_id", "topic"),)

    destination_id: Mapped[int] = mapped_column(ForeignKey("destinations.id", ondelete="CASCADE"))
    topic: Mapped[str]
    title: Mapped[str]
    body: Mapped[str]
    error: Mapped[str | None]
    reached: Mapped[list[str]] = mapped_column(server_default="{}")  # Hashes of the recipients that have it.
    delivered_at: Mapped[datetime | None]

    destination: Mapped[Destination] = relationship()
