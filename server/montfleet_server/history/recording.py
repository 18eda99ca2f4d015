"""Files what a job on main found under its series."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import BigInteger, Text, delete, func, literal, select
from sqlalchemy import case as sql_case
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Session

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.reports.rows import BenchRow
from montfleet_server.db.bulk import insert_rows
from montfleet_server.history.models import Measurement, Point, Series
from montfleet_server.history.renaming import follow_renamings
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.results import Ranking, Result

Answers = Mapping[Series, Result]


def series_of(job: Job) -> dict[str, object]:
    """What all of a job's series have in common."""
    return {"project_id": job.submission.project_id, "device_id": job.device_id, "toolchain": job.device.toolchain}


def answers_by_series(session: Session, job: Job) -> Answers:
    """Each result that judges the head, under its series. Starts new series, and follows renamed kernels."""
    results = session.scalars(select(Result).where(Result.job_id == job.id).order_by(Result.id)).all()
    former_names = follow_renamings(session, job, results)
    where = series_of(job)
    known = session.scalars(select(Series).filter_by(**where)).all()
    by_case = {alias: series for series in known if series.former_names for alias in series.aliases}
    by_case |= {series.case: series for series in known}
    present = {result.case: result for result in results if _has_a_check(result)}
    ranked = {row.case for row in ranked_rows(session, job)}
    answers = {}
    for case, result in present.items():
        series = by_case.get(case)
        if series is None or (series.kernel != result.kernel and series.case in present):
            if not (result.ns_per_op or case in ranked or result.verdict.is_fault):
                continue  # A sound build that was never timed has only its check.
            series = Series(**where, **dict(case), former_names=former_names.get(case.kernel, []))
            session.add(series)
        answers[series] = result
    session.flush()
    return answers


def _has_a_check(result: Result) -> bool:
    """A weakened case has none where it was dropped or skipped."""
    return result.verdict.judges_the_head and (result.build is not None or result.verdict.is_fault)


def record(session: Session, job: Job, answers: Answers) -> list[Measurement]:
    """Gives each series its point at the job's head. Returns the times that were really taken."""
    ranked = {row.case: row for row in ranked_rows(session, job)}
    filed = series_measured_in(session, job)
    fresh = {}
    for series, result in answers.items():
        # A ranking's time where there is one, so that a series is taken by one method as far as can be.
        row = ranked.get(result.case) if ranked else None
        ns_per_op = row.ns_per_op if row else result.ns_per_op
        if ns_per_op and result.build and not result.verdict.is_fault and series.id not in filed:
            bounds = {"ns_low": row.ns_low, "ns_high": row.ns_high} if row else {}
            fresh[series] = Measurement(series_id=series.id, job=job, build=result.build, ns_per_op=ns_per_op, **bounds)
    session.add_all(fresh.values())
    session.flush()

    earlier = _measurements_of_same_code(session, answers)
    points = [
        {
            "series_id": series.id,
            "commit_id": job.head_id,
            "submission_id": job.submission_id,
            "verdict": result.verdict,
            "change": result.change,
            "measurement_id": fresh[series].id if series in fresh else filed.get(series.id) or earlier.get(series.id),
        }
        for series, result in answers.items()
    ]
    if points:
        statement = insert_rows(Point, points)
        changes: dict[str, Any] = {name: statement.excluded[name] for name in ("submission_id", "verdict", "change")}
        if job.base_id == job.head_id:  # A commit set against itself says nothing new about it, unless it is a fault.
            is_fault = statement.excluded.verdict.in_([Verdict.WRONG, Verdict.FAILED])
            changes = {name: sql_case((is_fault, new), else_=getattr(Point, name)) for name, new in changes.items()}
        changes["measurement_id"] = statement.excluded.measurement_id
        session.connection().execute(statement.on_conflict_do_update("points_pkey", set_=changes))
    if job.head.is_replayed:
        _drop_earlier_replays(session, job.head, answers)
    return list(fresh.values())


def _drop_earlier_replays(session: Session, head: Commit, answers: Answers) -> None:
    """A commit has one point, however many suites it has been given."""
    others = select(Commit.id).where(Commit.project_id == head.project_id, Commit.sha == head.sha, Commit.id != head.id)
    session.execute(
        delete(Point).where(Point.commit_id.in_(others), Point.series_id.in_([each.id for each in answers]))
    )


def series_measured_in(session: Session, job: Job) -> dict[int, int]:
    """With their measurements. A job that failed and was retried is filed twice."""
    return dict(
        session.execute(select(Measurement.series_id, Measurement.id).where(Measurement.job_id == job.id)).all()
    )


def ranked_rows(session: Session, job: Job) -> Iterable[BenchRow]:
    for standings in session.scalars(select(Ranking.standings).where(Ranking.job_id == job.id)):
        yield from map(BenchRow.model_validate, standings["rows"])


def _measurements_of_same_code(session: Session, answers: Answers) -> dict[int, int | None]:
    """By series. Each is sought from the newest back, so that the cost does not grow with the history."""
    unchanged = {series.id: result.build for series, result in answers.items() if result.verdict is Verdict.IDENTICAL}
    lists = literal(list(unchanged), ARRAY(BigInteger)), literal(list(unchanged.values()), ARRAY(Text))
    wanted = func.unnest(*lists).table_valued("series_id", "build").render_derived().c
    newest = (
        select(Measurement.id)
        .where(Measurement.series_id == wanted.series_id, Measurement.build == wanted.build)
        .order_by(Measurement.id.desc())
        .limit(1)
    )
    return dict(session.execute(select(wanted.series_id, newest.scalar_subquery())).all())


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
