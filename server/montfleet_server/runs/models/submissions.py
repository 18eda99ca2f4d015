from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_core.judging.outcome import Outcome
from montfleet_core.judging.thresholds import Thresholds
from montfleet_core.reports.submissions import Side, State
from montfleet_server.db.tables import Base, Entity, Json, Timestamp
from montfleet_server.projects.models import Commit, Project


class Trigger(StrEnum):
    PERSON = "person"
    PULL_REQUEST = "pull-request"
    MERGE_QUEUE = "merge-queue"
    PUSH = "push"
    SCHEDULE = "schedule"
    BACKFILL = "backfill"

    @property
    def comes_from_forge(self) -> bool:
        """A person's own submission may be filtered, so it never sets a commit's status."""
        return self in (Trigger.PULL_REQUEST, Trigger.MERGE_QUEUE, Trigger.PUSH)


class Submission(Entity):
    __tablename__ = "submissions"
    __table_args__ = (Index(None, "project_id", "id"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    ref: Mapped[str]
    head_id: Mapped[int] = mapped_column(ForeignKey("commits.id"), index=True)
    base_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))
    on_main: Mapped[bool]  # Only these enter the history.
    last_change_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))  # To the suite, after the base.
    has_several_changes: Mapped[bool | None]  # None until a job on main has been analysed.
    trigger: Mapped[Trigger]
    submitted_by: Mapped[str | None]
    form_key: Mapped[str | None] = mapped_column(unique=True)  # A hash of the form that made it, and of its head.
    filters: Mapped[Json]  # Only those that differ from the defaults, so an unfiltered submission has {}.
    threshold: Mapped[float]
    kernel_thresholds: Mapped[Json] = mapped_column(server_default="{}")
    is_trusted: Mapped[bool]
    approved_by: Mapped[str | None]
    state: Mapped[State] = mapped_column(default=State.QUEUED)
    outcome: Mapped[Outcome | None]  # None until it is known.
    outcome_reason: Mapped[str | None]
    error: Mapped[str | None]
    notes: Mapped[list[str]] = mapped_column(server_default="{}")
    created_at: Mapped[Timestamp]
    finished_at: Mapped[datetime | None]

    project: Mapped[Project] = relationship()
    head: Mapped[Commit] = relationship(foreign_keys=head_id)
    base: Mapped[Commit | None] = relationship(foreign_keys=base_id)
    last_change: Mapped[Commit | None] = relationship(foreign_keys=last_change_id)
    untrusted: Mapped[list["UntrustedCommit"]] = relationship()

    @property
    def awaits_approval(self) -> bool:
        return not (self.is_trusted or self.approved_by or self.state.is_over)

    @property
    def thresholds(self) -> Thresholds:
        """Its follow-ups go by them too, however old the commits that they look at."""
        return Thresholds(default=self.threshold, by_kernel=self.kernel_thresholds)

    @property
    def path(self) -> str:
        return f"/submissions/{self.id}"


class UntrustedCommit(Base):
    """A side of a submission that an admin must read before it runs."""

    __tablename__ = "untrusted_commits"

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), primary_key=True)
    side: Mapped[Side] = mapped_column(primary_key=True)
    commit_id: Mapped[int] = mapped_column(ForeignKey("commits.id"))
    against_id: Mapped[int | None] = mapped_column(ForeignKey("commits.id"))  # A trusted commit, to read it beside.

    commit: Mapped[Commit] = relationship(foreign_keys=commit_id)
    against: Mapped[Commit | None] = relationship(foreign_keys=against_id)
