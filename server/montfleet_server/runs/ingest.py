"""Judges evidence as it arrives. Only a fault or a lost proof replaces an answer, so sending one twice is harmless."""

from functools import cache
from statistics import median

from sqlalchemy import Executable, bindparam, select, update
from sqlalchemy.dialects.postgresql import Insert
from sqlalchemy.orm import Session

from montfleet_core.errors import UserError
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import RankingRun
from montfleet_core.judging.ranking import rank
from montfleet_core.judging.verdicts import Judgement, Verdict, judge
from montfleet_core.protocol.devices import Conditions
from montfleet_core.protocol.jobs import Findings
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.cases import Case
from montfleet_server.db import bulk
from montfleet_server.db.tables import Json
from montfleet_server.db.tasks import BackgroundTask, defer
from montfleet_server.projects.models import Commit
from montfleet_server.projects.suites import suite_of
from montfleet_server.runs import analyses, checks
from montfleet_server.runs.models.jobs import Job
from montfleet_server.runs.models.results import CASE_COLUMNS, Ranking, Reading, Result
from montfleet_server.runs.purposes import Purpose

_FAULTS = [verdict for verdict in Verdict if verdict.is_fault]
_BAD = [verdict for verdict in Verdict if verdict.is_bad]
_SUBJECT = Ranking.field, Ranking.op, Ranking.workload, Ranking.inputs
_ANSWERED = select(*(getattr(Result, name) for name in CASE_COLUMNS)).where(Result.job_id == bindparam("job"))


def record_findings(session: Session, job: Job, findings: Findings) -> bool:
    """Returns whether any of them fails the run."""
    thresholds = job.submission.thresholds
    seen = {"conditions": findings.conditions and findings.conditions.model_dump(mode="json", exclude_defaults=True)}
    latest = {each.case: each for each in findings.evidence}.values()
    judged = [(each, judge(each, thresholds.for_evidence(each))) for each in latest]
    _insert(session, [_row(job, evidence, judgement) | seen for evidence, judgement in judged])
    _record_checks(session, job, findings.evidence)
    analyses.store(session, job.device_id, findings.analyses)
    if findings.rankings:
        _record_rankings(session, job, findings.rankings)
    _record_reading(session, job, findings)
    return any(judgement.verdict.is_bad for _, judgement in judged)


def record_unanswered(session: Session, job: Job) -> None:
    """Every case that the job still owed gets a row, so that no summary can leave it out."""
    try:
        selection, suite = job.selection, suite_of(job.submission.project, job.head)
    except UserError:  # Its state still says that it did not answer.
        return
    judgement = Judgement(verdict=Verdict.UNANSWERED, reason=job.error or "")
    owed = [
        Evidence(case=Case.of(recipe.key, task), head=None)
        for recipe in filter(selection.features, suite.recipes.values())
        if job.device.target in recipe.variant.settings.targets
        for task in selection.tasks_for(recipe)
    ]
    _insert(session, [_row(job, evidence, judgement) for evidence in owed])


def answered_cases(session: Session, job: Job) -> list[Case]:
    return [Case(**row) for row in session.execute(_ANSWERED, {"job": job.id}).mappings()]


def _insert(session: Session, rows: list[Json]) -> None:
    if rows:
        bulk.write(session, _storing_results(*rows[0]), rows)


@cache
def _storing_results(*columns: str) -> Insert:
    statement = bulk.inserting(Result, columns)
    changes = {name: statement.excluded[name] for name in columns if name != "conditions"}  # Those of its timing.
    new, old = statement.excluded.verdict, Result.verdict
    is_explained = (new == Verdict.WRONG) & (old == Verdict.FAILED)  # Analysis has found why it crashed.
    is_late_fault = (new.in_(_FAULTS) & old.not_in(_FAULTS)) | is_explained
    is_lost_proof = (new == Verdict.WEAKENED) & old.not_in(_BAD)  # Proofs come after times.
    return statement.on_conflict_do_update("results_case_key", set_=changes, where=is_late_fault | is_lost_proof)


def _record_checks(session: Session, job: Job, evidence: list[Evidence]) -> None:
    found = [check for each in evidence for check in (each.head, each.base) if check]
    checks.note_project(session, job.submission.project_id, found)
    if checks.store(session, job.device_id, found):  # Main may have that build, and must then be judged again.
        defer(session, BackgroundTask.WATCH_PROJECT, job.submission.project_id)


def _row(job: Job, evidence: Evidence, judgement: Judgement) -> Json:
    head, base = evidence.head, evidence.base
    traits = head.traits if head else None
    return {
        **vars(evidence.case),
        **vars(judgement),
        "job_id": job.id,
        "build": head and head.build,
        "input_bound": traits and traits.input_bound,
        "output_bound": traits and traits.output_bound,
        "base_build": base.build if base and base.is_sound else None,
        "former_names": evidence.former_names,
        "log": head.log if head else "",
        "counterexample": head and head.counterexample,
        "samples": evidence.pairing,
    }


def _record_rankings(session: Session, job: Job, rankings: list[RankingRun]) -> None:
    rows = [_ranking_row(job, run) for run in rankings]
    stored = bulk.write(session, _storing_rankings(*rows[0]), rows)
    fresh = {tuple(subject): number for number, *subject in stored}
    if fresh and _ranks_all_of_main(job):
        _make_current(session, job, fresh)


@cache
def _storing_rankings(*columns: str) -> Executable:
    return bulk.inserting(Ranking, columns).on_conflict_do_nothing().returning(Ranking.id, *_SUBJECT)


def _ranking_row(job: Job, run: RankingRun) -> Json:
    device, case = job.device, run.entries[0].case
    return {
        **vars(case.task),
        "field": case.field,
        "job_id": job.id,
        "project_id": job.submission.project_id,
        "device_id": device.id,
        "is_current": False,
        "standings": {"rows": [BenchRow.ranked(standing, device.name, device.toolchain) for standing in rank(run)]},
        "samples": run,
    }


def _make_current(session: Session, job: Job, fresh: dict[tuple[str, ...], int]) -> None:
    """Each fresh ranking replaces the current one of its field and task, unless that is of a later commit."""
    current = select(Ranking.id, Commit, *_SUBJECT).join(Ranking.job).join(Job.head).where(Ranking.is_current)
    current = current.where(Ranking.project_id == job.submission.project_id, Ranking.device_id == job.device_id)
    promoted, demoted = set(fresh.values()), set()
    for number, head, *subject in session.execute(current):
        if challenger := fresh.get(tuple(subject)):
            if head.order <= job.head.order:
                demoted.add(number)
            else:
                promoted.discard(challenger)
    changing = update(Ranking).where(Ranking.id.in_(promoted | demoted))
    session.connection().execute(changing.values(is_current=Ranking.id.in_(promoted)))


def _record_reading(session: Session, job: Job, findings: Findings) -> None:
    runs = [[launch.head_ns for launch in each.pairing.launches] for each in findings.evidence if each.pairing]
    runs += (entry.launch_ns for run in findings.rankings for entry in run.entries)
    if runs:
        sensors = (findings.conditions or Conditions()).model_dump(include={"temperature_c", "frequency_mhz"})
        session.add(Reading(device_id=job.device_id, noise=median(map(_scatter, runs)), **sensors))


def _scatter(times: list[float]) -> float:
    middle = median(times)
    return median(abs(ns / middle - 1) for ns in times)


def _ranks_all_of_main(job: Job) -> bool:
    return job.submission.on_main and job.purpose is Purpose.JUDGE and job.selection.has_every_kernel
