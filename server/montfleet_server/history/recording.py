"""Files what a job on main found under its series."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, Select, Text, bindparam, delete, false, func, select
from sqlalchemy import case as sql_case
from sqlalchemy.dialects.postgresql import ARRAY, Insert
from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.rows import BenchRow
from montfleet_server.db import bulk
from montfleet_server.history.models import Measurement, Point, Series
from montfleet_server.history.renaming import follow_renamings
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.results import Ranking, Result, case_key

Answers = Mapping[Series, Result]
Ranked = Mapping[object, BenchRow]  # By `case_key`.

_RESULTS = select(Result).where(Result.job_id == bindparam("job")).order_by(Result.id)
_SERIES = select(Series).filter_by(**{name: bindparam(name) for name in ("project_id", "device_id", "toolchain")})
_STANDINGS = select(Ranking.standings).where(Ranking.job_id == bindparam("job"))
_MEASURED = select(Measurement.series_id, Measurement.id).where(Measurement.job_id == bindparam("job"))
_MEASUREMENT_COLUMNS = "series_id", "job_id", "build", "ns_per_op", "ns_low", "ns_high"
_STORING_MEASUREMENTS = bulk.inserting(Measurement, _MEASUREMENT_COLUMNS).returning(
    Measurement.series_id, Measurement.id
)


def series_of(job: Job) -> dict[str, object]:
    """What all of a job's series have in common."""
    return {"project_id": job.submission.project_id, "device_id": job.device_id, "toolchain": job.device.toolchain}


def answers_by_series(session: Session, job: Job, ranked: Ranked) -> Answers:
    """Each result that judges the head, under its series. Starts new series, and follows renamed kernels."""
    results = session.scalars(_RESULTS, {"job": job.id}).all()
    former_names = follow_renamings(session, job, results)
    known = session.scalars(_SERIES, series_of(job)).all()
    by_case = {case_key(alias): series for series in known if series.former_names for alias in series.aliases}
    by_case |= {case_key(series): series for series in known}
    present = {case_key(result): result for result in results if _has_a_check(result)}
    answers = {}
    for case, result in present.items():
        series = by_case.get(case)
        if series is None or (series.kernel != result.kernel and case_key(series) in present):
            if not (result.ns_per_op or case in ranked or result.verdict.is_fault):
                continue  # A sound build that was never timed has only its check.
            series = Series(**series_of(job), **dict(result.case), former_names=former_names.get(result.kernel, []))
            session.add(series)
        answers[series] = result
    session.flush()
    return answers


def _has_a_check(result: Result) -> bool:
    """A weakened case has none where it was dropped or skipped."""
    return result.verdict.judges_the_head and (result.build is not None or result.verdict.is_fault)


def record(session: Session, job: Job, answers: Answers, ranked: Ranked) -> list[int]:
    """Gives each series its point at the job's head. Returns the measurements that were really taken."""
    filed = series_measured_in(session, job)
    fresh = _store_measurements(session, job, {key: answers[key] for key in answers if key.id not in filed}, ranked)
    measured = filed | fresh
    measured |= _measurements_of_same_code(session, {key: answers[key] for key in answers if key.id not in measured})
    place = {"commit_id": job.head_id, "submission_id": job.submission_id}
    points = [
        {
            **place,
            "series_id": series.id,
            "verdict": result.verdict,
            "change": result.change,
            "measurement_id": measured.get(series.id),
        }
        for series, result in answers.items()
    ]
    if points:
        bulk.write(session, _storing_points(*points[0], is_against_itself=job.base_id == job.head_id), points)
    if job.head.is_replayed:
        _drop_earlier_replays(session, job.head, answers)
    return list(fresh.values())


def _store_measurements(session: Session, job: Job, answers: Answers, ranked: Ranked) -> dict[int, int]:
    """Returns them by series."""
    rows = []
    for series, result in answers.items():
        # A ranking's time where there is one, so that a series is taken by one method as far as can be.
        row = ranked.get(case_key(result)) if ranked else None
        ns_per_op = row.ns_per_op if row else result.ns_per_op
        if ns_per_op and result.build and not result.verdict.is_fault:
            times = {"ns_per_op": ns_per_op, "ns_low": row and row.ns_low, "ns_high": row and row.ns_high}
            rows.append({"series_id": series.id, "job_id": job.id, "build": result.build, **times})
    return dict(bulk.write(session, _STORING_MEASUREMENTS, rows).all()) if rows else {}


@cache
def _storing_points(*columns: str, is_against_itself: bool) -> Insert:
    statement = bulk.inserting(Point, columns)
    changes: dict[str, Any] = {name: statement.excluded[name] for name in ("submission_id", "verdict", "change")}
    if is_against_itself:  # That says nothing new about a commit, unless it is a fault.
        is_fault = statement.excluded.verdict.in_([Verdict.WRONG, Verdict.FAILED])
        changes = {name: sql_case((is_fault, new), else_=getattr(Point, name)) for name, new in changes.items()}
    changes["measurement_id"] = statement.excluded.measurement_id
    return statement.on_conflict_do_update("points_pkey", set_=changes)


def _drop_earlier_replays(session: Session, head: Commit, answers: Answers) -> None:
    """A commit has one point, however many suites it has been given."""
    others = select(Commit.id).where(Commit.project_id == head.project_id, Commit.sha == head.sha, Commit.id != head.id)
    session.execute(
        delete(Point).where(Point.commit_id.in_(others), Point.series_id.in_([each.id for each in answers]))
    )


def series_measured_in(session: Session, job: Job) -> dict[int, int]:
    """With their measurements. A job that failed and was retried is filed twice."""
    return dict(session.execute(_MEASURED, {"job": job.id}).all())


def ranked_in(session: Session, job: Job) -> Ranked:
    rankings = session.scalars(_STANDINGS, {"job": job.id})
    rows = (BenchRow.model_validate(row) for standings in rankings for row in standings["rows"])
    return {case_key(row): row for row in rows}


def _measurements_of_same_code(session: Session, answers: Answers) -> dict[int, int]:
    """By series."""
    unchanged = {series.id: result.build for series, result in answers.items() if result.verdict is Verdict.IDENTICAL}
    wanted = {"series": list(unchanged), "builds": list(unchanged.values())}
    return dict(session.execute(_newest_of_builds(), wanted).all()) if unchanged else {}


@cache
def _newest_of_builds() -> Select[int, int]:
    """Each is sought from the newest back, so that the cost does not grow with the history."""
    lists = bindparam("series", type_=ARRAY(BigInteger)), bindparam("builds", type_=ARRAY(Text))
    wanted = func.unnest(*lists).table_valued("series_id", "build").render_derived().c
    # With a plain `=`, PostgreSQL expects hardly any match, and reads and sorts the whole series.
    is_same_build = func.coalesce(Measurement.build == wanted.build, false())
    newest = (
        select(Measurement.id)
        .where(Measurement.series_id == wanted.series_id, is_same_build)
        .order_by(Measurement.id.desc())
        .limit(1)
    )
    return select(wanted.series_id, newest.scalar_subquery())


def last_sound_commit(session: Session, series: Series, before: Commit, faulty_build: str | None) -> Commit | None:
    """A commit that passed with the very machine code that is faulty was only lucky."""
    query = (
        select(Commit)
        .join(Job, Job.head_id == Commit.id)
        .join(Result, Result.job_id == Job.id)
        .where(
            Commit.project_id == series.project_id, Commit.position < before.order, Job.device_id == series.device_id
        )
        .where(Result.kernel.in_([alias.kernel for alias in series.aliases]))
        .where(Result.variant == series.variant, Result.field == series.field)
        .where(Result.verdict.not_in([Verdict.WRONG, Verdict.FAILED]))
        .where(Result.build.is_not(None), Result.build.is_distinct_from(faulty_build))
    )
    return session.scalar(query.order_by(Commit.position.desc()).limit(1))
