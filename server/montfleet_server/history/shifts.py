"""Marks steps in a series' times, and says what else changed with them."""

from collections.abc import Iterator, Mapping
from functools import cache
from statistics import median

from sqlalchemy import Select, any_, bindparam, select, true
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, aliased, contains_eager

from montfleet_server.history.change_points import find_change_points
from montfleet_server.history.models import Measurement, Shift, ShiftCause
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.jobs import Job

WINDOW = 200  # The measurements of a series that are searched for steps.
MARGIN = 5  # How far a step may be from where it was found.


def mark_environment_changes(session: Session, job: Job, measurements: list[int]) -> None:
    """A changed environment is marked at once, whether or not the times moved."""
    if not measurements:
        return
    asked = {"measurements": measurements, "job": job.id, "environment": job.environment}
    for old, new in session.execute(_after_another_environment(), asked).all():
        if detail := _differences(old.job.environment or {}, job.environment or {}):
            is_same_code = old.build == new.build or old.job.head.bundle_digest == job.head.bundle_digest
            change = new.ns_per_op / old.ns_per_op - 1 if is_same_code else None
            mark(session, new, ShiftCause.ENVIRONMENT, detail, change)


@cache
def _after_another_environment() -> Select[Measurement, Measurement]:
    """Pairs of a series' last measurement before the job, and its new one."""
    new = aliased(Measurement)
    before = select(Measurement).where(Measurement.series_id == new.series_id, Measurement.job_id != bindparam("job"))
    old = aliased(Measurement, before.order_by(Measurement.id.desc()).limit(1).lateral())
    return (
        select(old, new)
        .select_from(new)
        .join(old, true())
        .join(old.job)
        .where(new.id == any_(bindparam("measurements")), Job.environment.is_distinct_from(bindparam("environment")))
        .options(contains_eager(old.job))
    )


def _differences(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    changed = sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
    return "; ".join(f"{key}: {old.get(key, 'none')} to {new.get(key, 'none')}" for key in changed)


def mark_steps(session: Session, series_id: int) -> Iterator[Commit]:
    """Marks the steps that are new. For each that code may have made slower, yields a commit from before it."""
    recent = session.scalars(
        select(Measurement)
        .join(Job)
        .join(Job.head)
        .where(Measurement.series_id == series_id, Commit.position.is_not(None))
        .order_by(Commit.position.desc(), Measurement.id.desc())
        .limit(WINDOW)
    ).all()[::-1]
    times = [measurement.ns_per_op for measurement in recent]
    if not (steps := find_change_points(times)):
        return
    marked = set(session.scalars(select(Shift.measurement_id).where(Shift.series_id == series_id)))
    for start, step, end in zip([0, *steps], steps, [*steps[1:], len(times)], strict=False):
        near = recent[max(step - MARGIN, 0) : step + MARGIN + 1]
        if marked.isdisjoint(measurement.id for measurement in near):
            change = median(times[step:end]) / median(times[start:step]) - 1
            if len({measurement.build for measurement in near}) == 1:
                mark(session, recent[step], ShiftCause.DEVICE, "the same machine code runs at another speed", change)
            else:
                mark(session, recent[step], ShiftCause.CODE, "the machine code changed near here", change)
                if change > 0:
                    yield near[0].job.head


def mark(session: Session, first: Measurement, cause: ShiftCause, detail: str, change: float | None) -> None:
    values = {
        "series_id": first.series_id,
        "measurement_id": first.id,
        "cause": cause,
        "detail": detail,
        "change": change,
    }
    session.execute(insert(Shift).values(values).on_conflict_do_nothing())
