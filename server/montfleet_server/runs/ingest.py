"""Judges evidence as it arrives. The first answer to a case stands, so sending it twice is harmless."""

from statistics import median

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import RankingRun
from montfleet_core.judging.ranking import rank
from montfleet_core.judging.verdicts import Judgement, Verdict, judge
from montfleet_core.protocol.devices import Conditions
from montfleet_core.protocol.jobs import Findings
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.cases import Case
from montfleet_core.suite.selection import Selection
from montfleet_server.db.bulk import insert_rows
from montfleet_server.db.tables import Json
from montfleet_server.projects.commits import suite_of
from montfleet_server.projects.models import Commit
from montfleet_server.runs.models.jobs import Job, Purpose
from montfleet_server.runs.models.results import CASE_COLUMNS, Ranking, Reading, Result

_SUBJECT = Ranking.field, Ranking.op, Ranking.workload, Ranking.inputs


def record_findings(session: Session, job: Job, findings: Findings) -> None:
    threshold = job.submission.threshold
    seen = {"conditions": findings.conditions and findings.conditions.model_dump(mode="json", exclude_defaults=True)}
    _insert(session, [_row(job, evidence, judge(evidence, threshold)) | seen for evidence in findings.evidence])
    if findings.rankings:
        _record_races(session, job, findings.rankings)
    _record_reading(session, job, findings)


def record_unanswered(session: Session, job: Job) -> None:
    """Every case that the job still owed gets a row, so that no summary can leave it out."""
    selection, suite = Selection.model_validate(job.selection), suite_of(job.submission.project, job.head)
    judgement = Judgement(verdict=Verdict.UNANSWERED, reason=job.error or "")
    owed = [
        Evidence(case=Case.of(recipe.key, task), head=None)
        for recipe in filter(selection.features, suite.recipes.values())
        if job.device.target in recipe.variant.settings.targets
        for task in selection.tasks_for(recipe)
    ]
    _insert(session, [_row(job, evidence, judgement) for evidence in owed])


def answered_cases(session: Session, job: Job) -> list[Case]:
    columns = [getattr(Result, name) for name in CASE_COLUMNS]
    return [Case(**row) for row in session.execute(select(*columns).where(Result.job_id == job.id)).mappings()]


def _insert(session: Session, rows: list[Json]) -> None:
    if rows:
        session.connection().execute(insert_rows(Result, rows).on_conflict_do_nothing())


def _row(job: Job, evidence: Evidence, judgement: Judgement) -> Json:
    head, base = evidence.head, evidence.base
    return {
        **vars(evidence.case),
        **vars(judgement),
        "job_id": job.id,
        "build": head and head.build,
        "base_build": base.build if base and base.is_sound else None,
        "former_names": evidence.former_names,
        "log": head.log if head else "",
        "counterexample": head and head.counterexample,
        "samples": evidence.pairing,
    }


def _record_races(session: Session, job: Job, rankings: list[RankingRun]) -> None:
    statement = insert_rows(Ranking, [_ranking_row(job, race) for race in rankings]).on_conflict_do_nothing()
    stored = session.connection().execute(statement.returning(Ranking.id, *_SUBJECT))
    fresh = {tuple(subject): number for number, *subject in stored}
    if fresh and _ranks_all_of_main(job):
        _make_current(session, job, fresh)


def _ranking_row(job: Job, race: RankingRun) -> Json:
    device, case = job.device, race.entries[0].case
    return {
        **vars(case.task),
        "field": case.field,
        "job_id": job.id,
        "project_id": job.submission.project_id,
        "device_id": device.id,
        "is_current": False,
        "standings": {"rows": [BenchRow.ranked(standing, device.name, device.toolchain) for standing in rank(race)]},
        "samples": race,
    }


def _make_current(session: Session, job: Job, fresh: dict[tuple[str, ...], int]) -> None:
    """Each fresh ranking replaces the current one of its field and task, unless that is of a later commit."""
    rivals = select(Ranking.id, Commit, *_SUBJECT).join(Ranking.job).join(Job.head).where(Ranking.is_current)
    rivals = rivals.where(Ranking.project_id == job.submission.project_id, Ranking.device_id == job.device_id)
    promoted, demoted = set(fresh.values()), set()
    for number, head, *subject in session.execute(rivals):
        if challenger := fresh.get(tuple(subject)):
            if head.order <= job.head.order:
                demoted.add(number)
            else:
                promoted.discard(challenger)
    changing = update(Ranking).where(Ranking.id.in_(promoted | demoted))
    session.connection().execute(changing.values(is_current=Ranking.id.in_(promoted)))


def _record_reading(session: Session, job: Job, findings: Findings) -> None:
    runs = [[launch.head_ns for launch in each.pairing.launches] for each in findings.evidence if each.pairing]
    runs += (entry.launch_ns for race in findings.rankings for entry in race.entries)
    if runs:
        sensors = (findings.conditions or Conditions()).model_dump(include={"temperature_c", "frequency_mhz"})
        session.add(Reading(device_id=job.device_id, noise=median(map(_scatter, runs)), **sensors))


def _scatter(times: list[float]) -> float:
    middle = median(times)
    return median(abs(ns / middle - 1) for ns in times)


def _ranks_all_of_main(job: Job) -> bool:
    has_every_kernel = Selection.model_validate(job.selection).has_every_kernel
    return job.submission.on_main and job.purpose is Purpose.JUDGE and has_every_kernel
