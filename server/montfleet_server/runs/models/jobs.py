from datetime import datetime
from enum import IntEnum, StrEnum

from sqlalchemy import ForeignKey, Index, false, text, true
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_core.protocol.jobs import Ranks
from montfleet_core.suite.selection import Selection
from montfleet_server.db.tables import Base, Document, Entity, Json, Timestamp
from montfleet_server.fleet.models import Device
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.submissions import Submission
from montfleet_server.runs.purposes import Purpose


class JobState(StrEnum):
    HELD = "held"  # Until its submission is approved.
    QUEUED = "queued"
    RUNNING = "running"
    ANALYSING = "analysing"  # The device is done. What it found may call for further jobs.
    DONE = "done"
    FAILED = "failed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


class Priority(IntEnum):
    """Lower goes first, and makes a running job yield."""

    PERSON = 0
    FOLLOW_UP = 10
    PUSH = 20
    SCHEDULE = 30
    BACKFILL = 40


class Job(Entity):
    __tablename__ = "jobs"
    __table_args__ = (
        Index("jobs_open_idx", "device_id", "state", postgresql_where=text("finished_at IS NULL")),
        Index(None, "device_id", "id"),
        Index("jobs_unthinned_idx", "finished_at", postgresql_where="has_samples"),
        Index("jobs_unanalysed_idx", "id", postgresql_where="awaits_analysis"),
    )

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), index=True)
    device_id: Mapped[int] = mapped_column(ForeignKey("devices.id"))
    purpose: Mapped[Purpose]
    priority: Mapped[int]
    head_id: Mapped[int] = mapped_column(ForeignKey("commits.id"))
    base_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))
    selection: Mapped[Selection] = mapped_column(Document(Selection))
    ranks: Mapped[Ranks]
    is_required: Mapped[bool] = mapped_column(server_default=true())  # Its submission is incomplete without it.
    awaits_analysis: Mapped[bool] = mapped_column(server_default=false())  # On main, however it ended.
    state: Mapped[JobState]
    attempt: Mapped[int] = mapped_column(default=0)
    faults: Mapped[int] = mapped_column(default=0)
    activity: Mapped[str] = mapped_column(default="")
    error: Mapped[str | None]
    environment: Mapped[Json | None]  # The device's, when the job was last leased.
    lease_expires_at: Mapped[datetime | None]
    queued_at: Mapped[Timestamp]
    started_at: Mapped[datetime | None]  # Of the latest attempt.
    finished_at: Mapped[datetime | None]
    has_samples: Mapped[bool] = mapped_column(server_default=true())  # Until retention drops them.

    submission: Mapped[Submission] = relationship()
    device: Mapped[Device] = relationship()
    head: Mapped[Commit] = relationship(foreign_keys=head_id)
    base: Mapped[Commit | None] = relationship(foreign_keys=base_id)


class LastServed(Base):
    """When an agent last worked for a project. The project that has waited longest goes next."""

    __tablename__ = "turns"

    agent_id: Mapped[int] = mapped_column(ForeignKey("agents.id"), primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    taken_at: Mapped[Timestamp]
