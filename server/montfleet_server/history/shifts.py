"""Marks steps in a series' times, and says what else changed with them."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, joinedload

from montfleet_server.history.change_points import find_change_points
from montfleet_server.history.models import Measurement, Series, Shift, ShiftCause
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.jobs import Job

WINDOW = 200  # The measurements of a series that are searched for steps.
MARGIN = 5  # How far a step may be from where it was found.


def mark_environment_changes(session: Session, job: Job, measurements: Sequence[Measurement]) -> None:
    """A changed environment is marked at once, whether or not the times moved."""
    fresh = {measurement.series_id: measurement for measurement in measurements}
    last_before = (
        select(Measurement.id)
        .where(Measurement.series_id == Series.id, Measurement.job_id != job.id)
        .order_by(Measurement.id.desc())
        .limit(1)
        .scalar_subquery()
    )
    query = select(Measurement).where(Measurement.id.in_(select(last_before).where(Series.id.in_(fresh))))
    for old in session.scalars(query.options(joinedload(Measurement.job))).all():
        if detail := _differences(old.job.environment or {}, job.environment or {}):
            new = fresh[old.series_id]
            is_same_code = old.build == new.build or old.job.head.bundle_digest == job.head.bundle_digest
            change = new.ns_per_op / old.ns_per_op - 1 if is_same_code else None
            mark(session, new, ShiftCause.ENVIRONMENT, detail, change)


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
