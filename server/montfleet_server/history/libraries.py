"""Files the outside libraries' times from a job's rankings. No commit can change them, so they get no alert."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.suite.cases import LIBRARY_PREFIX, is_library
from montfleet_server.history import shifts
from montfleet_server.history.models import Measurement, Point, Series, ShiftCause
from montfleet_server.history.recording import Ranked, series_measured_in, series_of
from montfleet_server.runs.models.jobs import Job


def record(session: Session, job: Job, ranked: Ranked) -> list[int]:
    """Returns the new measurements."""
    if not (rows := [row for row in ranked.values() if is_library(row.kernel)]):
        return []
    query = select(Series).filter_by(**series_of(job)).where(Series.kernel.startswith(LIBRARY_PREFIX))
    known, measurements = {series.case: series for series in session.scalars(query)}, []
    filed = series_measured_in(session, job)
    for row in rows:
        series = known.get(row.case) or Series(**series_of(job), **dict(row.case))
        if series.id in filed:
            continue
        session.add(series)
        session.flush()
        times = row.model_dump(include={"build", "ns_per_op", "ns_low", "ns_high"})
        session.add(taken := Measurement(series_id=series.id, job=job, **times))
        session.flush()
        measurements.append(taken.id)

        verdict = Verdict.IDENTICAL if series.latest_build == taken.build else Verdict.ADDED
        if series.latest_build and verdict is Verdict.ADDED:
            shifts.mark(session, taken, ShiftCause.ENVIRONMENT, "the library was built anew", None)
        place = {"series_id": series.id, "commit_id": job.head_id}
        session.merge(Point(**place, submission_id=job.submission_id, verdict=verdict, measurement_id=taken.id))
        series.latest_build = taken.build
        if job.head.position is not None and (series.latest is None or series.latest.order <= job.head.order):
            series.latest = job.head
    return measurements
