"""Turns rows into what the alert logic is told."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from sqlalchemy import any_, bindparam, select
from sqlalchemy.orm import contains_eager

from montfleet_core.judging.verdicts import Verdict
from montfleet_core.protocol.devices import DeviceKind
from montfleet_core.suite.cases import RecipeKey
from montfleet_server.alerts.edits import Edits
from montfleet_server.alerts.logic.search import RegressionSearch
from montfleet_server.alerts.logic.state import (
    Answer,
    CommitRef,
    EndedJob,
    FindingState,
    Observation,
    SeriesState,
    Size,
)
from montfleet_server.alerts.models import Alert, Finding
from montfleet_server.history.models import Series
from montfleet_server.history.recording import Answers, last_sound_commit, series_of
from montfleet_server.projects.commits import ProjectCommits
from montfleet_server.projects.models import Commit
from montfleet_server.projects.suites import suite_of
from montfleet_server.runs.models.jobs import Job, JobState
from montfleet_server.runs.models.results import Result

_Refs = Mapping[int | None, CommitRef]  # By the commit's id.

_ON_DEVICE = Series.project_id == bindparam("project_id"), Series.device_id == bindparam("device_id")
_BROKEN = select(Series).where(*_ON_DEVICE, Series.toolchain == bindparam("toolchain"), Series.broken_as.is_not(None))
_STANDING = (
    select(Finding)
    .join(Series)
    .join(Alert)
    .where(*_ON_DEVICE, ~Finding.is_fixed)
    # An alert's findings on all the other devices are seldom needed, and may be thousands.
    .options(contains_eager(Finding.series), contains_eager(Finding.alert).lazyload(Alert.findings))
)
_ANSWERS = select(Result).where(
    Result.job_id == bindparam("job"), Result.verdict.not_in([Verdict.REMOVED, Verdict.UNANSWERED])
)
_SERIES = select(Series).where(Series.id == any_(bindparam("ids")))


def ref_to(commit: Commit) -> CommitRef:
    return CommitRef(commit.sha, commit.position)


def ref_or_none(commit: Commit | None) -> CommitRef | None:
    return ref_to(commit) if commit else None


def ended(job: Job) -> EndedJob:
    return EndedJob(
        head=ref_to(job.head),
        base=ref_or_none(job.base),
        is_filtered=bool(job.submission.filters),
        is_timed=job.device.kind is not DeviceKind.EMULATOR,
        is_finished=job.state is JobState.ANALYSING and not job.device.is_retired,
    )


def refs_to(commits: Iterable[Commit | None]) -> _Refs:
    return {commit.id: ref_to(commit) for commit in commits if commit}


def state_of(series: Series, refs: _Refs, findings: Sequence[Finding] = ()) -> SeriesState:
    return SeriesState(
        id=series.id,
        latest=refs.get(series.latest_id),
        latest_build=series.latest_build,
        anchor=refs.get(series.anchor_id),
        anchor_build=series.anchor_build,
        settled_build=series.settled_build,
        broken_as=series.broken_as,
        findings=tuple(_finding_state(finding, refs) for finding in findings),
    )


class Observer:
    """Gathers what one job shows of each series."""

    def __init__(self, commits: ProjectCommits, job: Job) -> None:
        self._session, self._job, self._edits = commits.session, job, Edits(commits, job.head)
        self._commits = commits
        self._last_sound: dict[RecipeKey, CommitRef | None] = {}
        # A session forgets the rows that nobody holds, and the actions would then load them again, one by one.
        self.observed: dict[int, Series] = {}

    def after_judging(self, answers: Answers, steps: Mapping[Series, Commit]) -> list[Observation]:
        """Of the series that it answered for, and of those in trouble that it did not."""
        broken = self._session.scalars(_BROKEN, series_of(self._job))
        concerned = dict.fromkeys([*answers, *self._findings, *broken])
        refs = self._refs_for(concerned)
        return [self._observe(series, refs, answers.get(series), steps.get(series)) for series in concerned]

    def after_follow_up(self, search: RegressionSearch) -> list[Observation]:
        """In the order of the search's cases."""
        by_case = {result.case: result for result in self._session.scalars(_ANSWERS, {"job": self._job.id})}
        searched = [case.series_id for case in search.cases]
        by_id = {series.id: series for series in self._session.scalars(_SERIES, {"ids": searched})}
        refs, observations = self._refs_for(by_id.values()), []
        for series in (by_id[number] for number in searched):
            result = next((by_case[alias] for alias in series.aliases if alias in by_case), None)
            observations.append(self._observe(series, refs, result))
        return observations

    @cached_property
    def _findings(self) -> dict[Series, list[Finding]]:
        """Those that main still has on this device, as far as is known. Accepted ones are among them."""
        by_series = defaultdict(list)
        for finding in self._session.scalars(_STANDING, series_of(self._job)):
            by_series[finding.series].append(finding)
        return dict(by_series)

    def _refs_for(self, series: Iterable[Series]) -> _Refs:
        ids = [number for each in series for number in (each.latest_id, each.anchor_id)]
        findings = (finding for each in self._findings.values() for finding in each)
        ids += (number for each in findings for number in (each.good_id, each.bad_id, each.checked_at_id))
        return refs_to(self._commits.load(ids).values())

    def _observe(
        self, series: Series, refs: _Refs, result: Result | None, before_step: Commit | None = None
    ) -> Observation:
        self.observed[series.id] = series
        answer = _answer(result, self._job) if result else None
        is_inherited = result and answer and answer.verdict.is_fault and answer.base_is_faulty
        findings = self._findings.get(series, [])
        accepted_faults = (each for each in findings if each.is_accepted and each.alert.kind.is_fault)
        return Observation(
            series=state_of(series, refs, findings),
            answer=answer,
            is_gone=not (result and result.build) and self._is_gone(series),
            last_sound=self._last_sound_commit(series, result) if result and is_inherited else None,
            before_step=ref_or_none(before_step),
            edited={each.id for each in accepted_faults if self._edits.touch(each)},
            undone=self._undone(findings, answer) if answer else {},
        )

    def _undone(self, findings: Sequence[Finding], answer: Answer) -> dict[int, float]:
        """Only where a gain might have to be shared out."""
        slow_downs = [each for each in findings if not each.alert.kind.is_fault]
        may_have_gained = any(each.checked_build != answer.build and not each.is_accepted for each in slow_downs)
        return {each.id: self._edits.undo(each) for each in slow_downs if may_have_gained and len(slow_downs) > 1}

    def _is_gone(self, series: Series) -> bool:
        suite = suite_of(self._job.submission.project, self._job.head)
        return all(map(suite.lacks, series.aliases))

    def _last_sound_commit(self, series: Series, result: Result) -> CommitRef | None:
        key = series.case.recipe_key
        if key not in self._last_sound:
            self._last_sound[key] = ref_or_none(last_sound_commit(self._session, series, self._job.head, result.build))
        return self._last_sound[key]


def _answer(result: Result, job: Job) -> Answer:
    return Answer(
        verdict=result.verdict,
        size=Size(result.reason, result.change, result.change_low, result.change_high),
        threshold=result.threshold or job.submission.threshold,
        build=result.build,
        base_build=result.base_build,
        base_is_faulty=result.not_compared is not None and result.verdict is not Verdict.SKIPPED,
        is_proof=result.verdict is Verdict.WRONG or (result.verdict is Verdict.FAILED and result.case.is_unreadable),
    )


def _finding_state(finding: Finding, refs: _Refs) -> FindingState:
    return FindingState(
        id=finding.id,
        kind=finding.alert.kind,
        is_accepted=finding.is_accepted,
        good=refs.get(finding.good_id),
        good_build=finding.good_build,
        bad=refs[finding.bad_id],
        checked_build=finding.checked_build,
        checked_at=refs[finding.checked_at_id],
        size=Size(finding.reason, finding.change, finding.change_low, finding.change_high),
        first_change=finding.first_change,
        earlier_gains=finding.earlier_gains,
    )
