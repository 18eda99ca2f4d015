from enum import StrEnum

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.suite.cases import Case
from montfleet_server.db.tables import Base, Entity, Timestamp
from montfleet_server.fleet.models import Device
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.results import CASE_COLUMNS, CaseColumns


class Series(CaseColumns, Entity):
    """A case on a device. `kernel` follows the kernel when it is renamed."""

    __tablename__ = "series"
    __table_args__ = (
        UniqueConstraint("project_id", "device_id", "toolchain", *CASE_COLUMNS, name="series_case_key"),
        Index(
            "series_broken_idx",
            "project_id",
            "kernel",
            "variant",
            "field",
            "broken_as",
            "device_id",
            postgresql_where="broken_as IS NOT NULL",
        ),
    )

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    device_id: Mapped[int] = mapped_column(ForeignKey("devices.id"))
    toolchain: Mapped[str]
    former_names: Mapped[list[str]] = mapped_column(default=list)
    latest_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))  # The newest commit analysed.
    latest_build: Mapped[str | None]
    anchor_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))  # The speed that main is held to.
    anchor_build: Mapped[str | None]
    settled_build: Mapped[str | None]  # The last build whose standing against the anchor is known.
    broken_as: Mapped[Verdict | None]  # Wrong or failed, if main is so now. That keeps it out of the rankings.

    device: Mapped[Device] = relationship()
    latest: Mapped[Commit | None] = relationship(foreign_keys=latest_id)
    anchor: Mapped[Commit | None] = relationship(foreign_keys=anchor_id)

    @property
    def aliases(self) -> list[Case]:
        """Its case under each name that the kernel has had."""
        return [self.case.model_copy(update={"kernel": name}) for name in (self.kernel, *self.former_names)]

    def move_anchor(self, commit: Commit, build: str | None) -> None:
        self.anchor, self.anchor_build, self.settled_build = commit, build, None


class Measurement(Entity):
    """A time that was really taken. Its job says at which commit, and in which environment."""

    __tablename__ = "measurements"
    __table_args__ = (UniqueConstraint("series_id", "job_id"), Index(None, "series_id", "id"))

    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"))
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    build: Mapped[str]
    ns_per_op: Mapped[float]
    ns_low: Mapped[float | None]
    ns_high: Mapped[float | None]
    measured_at: Mapped[Timestamp]

    job: Mapped[Job] = relationship()


class Point(Base):
    """A series at a commit. An `identical` commit points to an earlier measurement, and is no new evidence."""

    __tablename__ = "points"
    __table_args__ = (Index("points_moved_idx", "commit_id", postgresql_where="verdict IN ('slower', 'faster')"),)

    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"), primary_key=True)
    commit_id: Mapped[int] = mapped_column(ForeignKey("commits.id"), primary_key=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    verdict: Mapped[Verdict]
    change: Mapped[float | None]
    measurement_id: Mapped[int | None] = mapped_column(ForeignKey("measurements.id"))


class ShiftCause(StrEnum):
    ENVIRONMENT = "environment"  # The compiler, browser, OS or harness changed.
    DEVICE = "device"  # The same machine code, in the same environment, runs at another speed.
    CODE = "code"  # The machine code changed too, so a paired run decides.


class Shift(Entity):
    """A step in a series' times. It is marked, and by itself blames no commit."""

    __tablename__ = "shifts"

    series_id: Mapped[int] = mapped_column(ForeignKey("series.id"), index=True)
    measurement_id: Mapped[int] = mapped_column(ForeignKey("measurements.id"), unique=True)  # The first after it.
    cause: Mapped[ShiftCause]
    detail: Mapped[str]
    change: Mapped[float | None]  # Unknown where the code changed at the same time.
