from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, UniqueConstraint, func
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_core.judging.verdicts import Verdict
from montfleet_server.alerts.logic.actions import Blame
from montfleet_server.db.tables import Base, Entity, Timestamp
from montfleet_server.fleet.models import Device
from montfleet_server.history.models import Series
from montfleet_server.projects.models import Commit, Project
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.submissions import Submission


class AlertState(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    ACCEPTED = "accepted"
    FIXED = "fixed"


UNRESOLVED = (AlertState.OPEN, AlertState.ACKNOWLEDGED)


class Severity(StrEnum):
    """The view `dash.alerts` gives each alert one."""

    MINOR = "minor"
    MAJOR = "major"
    CRITICAL = "critical"

    def reaches(self, least: "Severity") -> bool:
        return list(Severity).index(self) >= list(Severity).index(least)


class Alert(Entity):
    __tablename__ = "alerts"
    __table_args__ = (UniqueConstraint("commit_id", "kind"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    kind: Mapped[Verdict]  # slower, wrong or failed
    commit_id: Mapped[int] = mapped_column(ForeignKey("commits.id"))
    since_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))  # The last commit known to be good.
    blame: Mapped[Blame]
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))  # Where it was first seen.
    state: Mapped[AlertState] = mapped_column(default=AlertState.OPEN)
    reason: Mapped[str | None]  # The latest note.
    triaged_by: Mapped[str | None]
    fixed_by_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))
    fixed_since_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))  # Set if the fix is only a range.
    reopenings: Mapped[int] = mapped_column(server_default="0")  # By the service. Each is told afresh.
    created_at: Mapped[Timestamp]
    opened_at: Mapped[Timestamp]

    project: Mapped[Project] = relationship()
    commit: Mapped[Commit] = relationship(foreign_keys=commit_id)
    since: Mapped[Commit | None] = relationship(foreign_keys=since_id)
    fixed_by: Mapped[Commit | None] = relationship(foreign_keys=fixed_by_id)
    fixed_since: Mapped[Commit | None] = relationship(foreign_keys=fixed_since_id)
    submission: Mapped[Submission] = relationship()
    findings: Mapped[list["Finding"]] = relationship(
        back_populates="alert", lazy="selectin", cascade="all, delete-orphan"
    )


class AlertEvent(Entity):
    __tablename__ = "alert_events"

    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id"), index=True)
    state: Mapped[AlertState]  # What it left the alert as.
    person: Mapped[str | None]
    note: Mapped[str | None]
    created_at: Mapped[datetime | None] = mapped_column(server_default=func.now())  # Schema 0002 kept no such times.

    alert: Mapped[Alert] = relationship()


class Finding(Entity):
    """One series' part in an alert: the pair of commits that shows it."""

    __tablename__ = "findings"
    __table_args__ = (
        UniqueConstraint("alert_id", "series_id"),
        Index("findings_standing_idx", "series_id", postgresql_where="NOT is_fixed"),
    )

    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id"))
    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"), index=True)
    good_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))
    good_build: Mapped[str | None]
    bad_id: Mapped[int] = mapped_column(ForeignKey("commits.id"))
    kernel_then: Mapped[str]  # Its name at `bad`.
    checked_build: Mapped[str | None]  # `FindingState` says what these mean.
    checked_at_id: Mapped[int] = mapped_column(ForeignKey("commits.id"))
    first_change: Mapped[float | None]
    earlier_gains: Mapped[float] = mapped_column(server_default="0")
    change: Mapped[float | None]
    change_low: Mapped[float | None]
    change_high: Mapped[float | None]
    reason: Mapped[str]
    is_accepted: Mapped[bool] = mapped_column(server_default="false")
    is_fixed: Mapped[bool] = mapped_column(default=False)
    fixed_by_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))
    fixed_since_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))

    alert: Mapped[Alert] = relationship(back_populates="findings")
    series: Mapped[Series] = relationship(lazy="selectin")
    good: Mapped[Commit | None] = relationship(foreign_keys=good_id)
    bad: Mapped[Commit] = relationship(foreign_keys=bad_id)
    checked_at: Mapped[Commit] = relationship(foreign_keys=checked_at_id)
    fixed_by: Mapped[Commit | None] = relationship(foreign_keys=fixed_by_id)
    fixed_since: Mapped[Commit | None] = relationship(foreign_keys=fixed_since_id)


class StoredSearch(Base):
    """A `RegressionSearch`, as it stood when the job that is its next step was queued."""

    __tablename__ = "searches"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    kind: Mapped[Verdict]
    origin: Mapped[str | None]
    tip: Mapped[str]
    good: Mapped[str | None]
    span: Mapped[list[str]]
    unusable: Mapped[list[str]]
    last_change: Mapped[str | None]

    job: Mapped[Job] = relationship()
    cases: Mapped[list["StoredSearchCase"]] = relationship(order_by="StoredSearchCase.series_id")


class StoredSearchCase(Base):
    __tablename__ = "search_cases"

    job_id: Mapped[int] = mapped_column(ForeignKey("searches.job_id"), primary_key=True)
    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"), primary_key=True)
    origin_build: Mapped[str | None]
    good_build: Mapped[str | None]
    bad_build: Mapped[str | None]
    reason: Mapped[str | None]
    change: Mapped[float | None]
    change_low: Mapped[float | None]
    change_high: Mapped[float | None]


class Mute(Entity):
    """Holds back notifications for a while. Alerts are still raised, and are told when it ends."""

    __tablename__ = "mutes"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    kernel: Mapped[str | None]
    field: Mapped[str | None]
    device: Mapped[str | None]
    reason: Mapped[str]
    created_by: Mapped[str]
    expires_at: Mapped[datetime]

    project: Mapped[Project] = relationship()

    def covers(self, kernel: str, field: str, device: Device) -> bool:
        return (
            (self.kernel is None or self.kernel.lower() == kernel.lower())
            and self.field in (None, field)
            and (self.device is None or device.answers_to(self.device))
        )
