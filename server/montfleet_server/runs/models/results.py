from operator import attrgetter

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from montfleet_core.judging.checks import Check, Status
from montfleet_core.judging.verdicts import NotCompared, Verdict
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Case, Inputs, Workload
from montfleet_server.db.tables import Base, Document, Entity, Json, Timestamp
from montfleet_server.runs.models.jobs import Job

CASE_COLUMNS = tuple(Case.model_fields)
case_key = attrgetter(*CASE_COLUMNS)  # Of anything that has these. It is far quicker to make than a Case.


class TaskColumns:
    field: Mapped[str]
    op: Mapped[Op]
    workload: Mapped[Workload]
    inputs: Mapped[Inputs]


class CaseColumns(TaskColumns):
    kernel: Mapped[str]
    variant: Mapped[str]

    @property
    def case(self) -> Case:
        return Case(**{column: getattr(self, column) for column in CASE_COLUMNS})


class Result(CaseColumns, Entity):
    """The verdict on one case in one job."""

    __tablename__ = "results"
    __table_args__ = (
        UniqueConstraint("job_id", *CASE_COLUMNS, name="results_case_key"),
        Index(None, "job_id", "verdict"),
    )

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    verdict: Mapped[Verdict]
    reason: Mapped[str]
    change: Mapped[float | None]
    change_low: Mapped[float | None]
    change_high: Mapped[float | None]
    ns_per_op: Mapped[float | None]
    base_ns_per_op: Mapped[float | None]
    build: Mapped[str | None]
    input_bound: Mapped[float | None]
    output_bound: Mapped[float | None]
    base_build: Mapped[str | None]  # Only if the base was sound.
    not_compared: Mapped[NotCompared | None]
    threshold: Mapped[float | None]  # None: the submission's.
    former_names: Mapped[list[str]]
    log: Mapped[str]
    counterexample: Mapped[Json | None]
    conditions: Mapped[Json | None]
    samples: Mapped[Json | None] = mapped_column(deferred=True)  # The launches that the verdict came from.


class StoredCheck(Base):
    """Whether a build is right on a device. The same machine code may be offered under several input bounds."""

    __tablename__ = "checks"
    __table_args__ = (Index("checks_faults_idx", "device_id", "build", postgresql_where="status <> 'ok'"),)

    device_id: Mapped[int] = mapped_column(ForeignKey("devices.id"), primary_key=True)
    build: Mapped[str] = mapped_column(primary_key=True)
    input_bound: Mapped[float] = mapped_column(primary_key=True)
    status: Mapped[Status]
    fault: Mapped[Check | None] = mapped_column(Document(Check))
    checked_at: Mapped[Timestamp]  # When it first had this status.


class ProjectBuild(Base):
    """A checked build is this project's. Several may have the same one."""

    __tablename__ = "project_builds"

    build: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)


class StoredAnalysis(Base):
    """What a device's agent found in a build's machine code. No agent speaks for another's device."""

    __tablename__ = "analyses"

    device_id: Mapped[int] = mapped_column(ForeignKey("devices.id"), primary_key=True)
    build: Mapped[str] = mapped_column(primary_key=True)
    input_bound: Mapped[float] = mapped_column(primary_key=True)
    output_bound: Mapped[float] = mapped_column(primary_key=True)
    proved: Mapped[bool | None]
    proved_reason: Mapped[str]
    constant_time: Mapped[bool | None]
    constant_time_reason: Mapped[str]
    reentrant: Mapped[bool | None]
    reentrant_reason: Mapped[str]
    warning: Mapped[str]
    profiles: Mapped[Json] = mapped_column(server_default="{}")  # By task.


class Reading(Entity):
    """A device's health, each time that it reports a time."""

    __tablename__ = "readings"
    __table_args__ = (Index(None, "device_id", "taken_at"),)

    device_id: Mapped[int] = mapped_column(ForeignKey("devices.id"))
    taken_at: Mapped[Timestamp]
    temperature_c: Mapped[float | None]
    frequency_mhz: Mapped[float | None]
    noise: Mapped[float]  # How far launches typically lie from their median. 0.01 means 1%.


class Ranking(TaskColumns, Entity):
    """One interleaved run of all the kernels on main, for one field and task."""

    __tablename__ = "rankings"
    __table_args__ = (
        UniqueConstraint("job_id", "field", "op", "workload", "inputs"),
        Index("rankings_current_idx", "project_id", "device_id", postgresql_where="is_current"),
    )

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    device_id: Mapped[int] = mapped_column(ForeignKey("devices.id"))
    is_current: Mapped[bool]
    standings: Mapped[Json]  # {"rows": [...]}, as `bench --json` gives them.
    samples: Mapped[Json | None] = mapped_column(deferred=True)
    measured_at: Mapped[Timestamp]

    job: Mapped[Job] = relationship()
