from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.protocol.jobs import LEASE_SECONDS, LOCAL_AGENT
from montfleet_core.targets import Target
from montfleet_server.db.tables import Entity, Json, Timestamp, now

SILENCE_BEFORE_OFFLINE = timedelta(seconds=2 * LEASE_SECONDS)


class Agent(Entity):
    __tablename__ = "agents"

    name: Mapped[str] = mapped_column(unique=True)
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"), unique=True)
    labels: Mapped[list[str]] = mapped_column(default=list)
    last_seen_at: Mapped[Timestamp]


class Availability(StrEnum):
    ACTIVE = "active"
    DRAINING = "draining"  # It finishes its job, and its queue waits until it is active again.
    RETIRED = "retired"  # It gets no more jobs. Its history stays.


class Device(Entity):
    __tablename__ = "devices"
    __table_args__ = (UniqueConstraint("agent_id", "local_name"),)

    agent_id: Mapped[int] = mapped_column(ForeignKey("agents.id"))
    local_name: Mapped[str]  # As its agent knows it: host, chromium and so on.
    name: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[DeviceKind]
    target: Mapped[Target]
    features: Mapped[list[str]]
    toolchain: Mapped[str]
    sandboxed: Mapped[bool]
    environment: Mapped[Json]
    is_offered: Mapped[bool]  # Whether its agent's last inventory had it.
    left_at: Mapped[datetime | None]  # While it is not offered: its agent's last call before that.
    availability: Mapped[Availability] = mapped_column("duty", default=Availability.ACTIVE)
    is_optional: Mapped[bool] = mapped_column(server_default=false())
    created_at: Mapped[Timestamp]

    agent: Mapped[Agent] = relationship()

    @staticmethod
    def full_name(agent: str, local_name: str) -> str:
        return local_name if agent == LOCAL_AGENT else f"{agent}/{local_name}"

    @property
    def is_online(self) -> bool:
        return self.is_offered and now() - self.agent.last_seen_at < SILENCE_BEFORE_OFFLINE

    @property
    def is_retired(self) -> bool:
        return self.availability is Availability.RETIRED

    @property
    def can_work(self) -> bool:
        return self.is_online and self.availability is Availability.ACTIVE

    @property
    def is_required(self) -> bool:
        """Whether a submission is incomplete without its answer."""
        return not self.is_optional and self.availability is Availability.ACTIVE

    def answers_to(self, name: str) -> bool:
        """`android` and `android:SERIAL` both stand for `android:SERIAL@big`."""
        own = (each.lower().partition(mark)[0] for each in (self.name, self.local_name) for mark in ":@")
        return name.lower() in (self.name.lower(), self.local_name.lower(), *own, self.agent.name, *self.agent.labels)
