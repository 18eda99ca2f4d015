"""Holds each series of main to its anchor, closes what is fixed, and decides what deserves a closer look."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from montfleet_core.judging.verdicts import Verdict
from montfleet_server.alerts.logic.actions import Action, RunJob, StartBisection, StoreSeries
from montfleet_server.alerts.logic.progress import is_another_fault, updated_findings
from montfleet_server.alerts.logic.search import RegressionSearch, SearchedCase
from montfleet_server.alerts.logic.state import Answer, CommitRef, EndedJob, FindingState, Observation, SeriesState
from montfleet_server.runs.purposes import Purpose


@dataclass(frozen=True)
class _Question:
    """Cases that share one are asked about in one job."""

    purpose: Purpose
    kind: Verdict
    origin: CommitRef | None


_Asked = tuple[_Question, SearchedCase]


def after_judging(job: EndedJob, observations: Iterable[Observation]) -> Iterator[Action]:
    asked: list[_Asked] = []
    for seen in observations:
        if not job.is_current_for(seen.series):
            continue
        series, answer = seen.series, seen.answer
        if answer and (answer.is_sound or answer.verdict.is_fault):
            series = _updated(job, replace(series, latest=job.head, latest_build=answer.build), seen)
            asked += _follow_up(job, series, seen) or _look_back_if_unsettled(job, series, seen)
        else:
            series = _updated(job, series, seen)
            if not job.is_filtered and job.base != job.head:
                asked += _look_back_at_findings(series, _unresolved(series))
        if series != seen.series:
            yield StoreSeries(series)
    yield from _ask(job, asked)


def after_looking_back(job: EndedJob, observations: Iterable[Observation]) -> Iterator[Action]:
    asked: list[_Asked] = []
    for seen in observations:
        series = _updated(job, seen.series, seen) if job.is_current_for(seen.series) else seen.series
        asked += _follow_up(job, series, seen)
        if series != seen.series:
            yield StoreSeries(series)
    yield from _ask(job, asked)


def after_confirming(job: EndedJob, search: RegressionSearch, observations: Iterable[Observation]) -> Iterator[Action]:
    """What a fresh run does not show again is dropped. Its series stays unsettled, so it is looked at again."""
    confirmed, asked = [], list[_Asked]()
    for seen in observations:
        series, answer = seen.series, seen.answer
        if answer is None:
            continue
        if job.is_current_for(series):
            series = _with_health(series, seen)
            if answer.verdict is search.kind is Verdict.FASTER:
                series = series.anchored_at(job.head, answer.build)
        if answer.verdict is search.kind and search.kind.is_bad:
            confirmed.append(SearchedCase.seen_in(series.id, answer))
        elif answer.verdict.is_fault:
            asked += _follow_up(job, series, seen)
        if series != seen.series:
            yield StoreSeries(series)
    if confirmed:
        yield StartBisection(search.only(confirmed))
    yield from _ask(job, asked)


def _updated(job: EndedJob, series: SeriesState, seen: Observation) -> SeriesState:
    if series.findings:
        series = replace(series, findings=updated_findings(job, seen))
    series = _with_health(series, seen)
    return _with_anchor(job, series, seen.answer) if seen.answer and seen.answer.is_sound else series


def _with_health(series: SeriesState, seen: Observation) -> SeriesState:
    answer = seen.answer
    if answer and answer.verdict.is_fault:
        return replace(series, broken_as=answer.verdict)
    if series.broken_as and (seen.is_gone or (answer and answer.is_sound)):
        return replace(series, broken_as=None)
    return series


def _with_anchor(job: EndedJob, series: SeriesState, answer: Answer) -> SeriesState:
    if series.anchor is None and job.base and answer.base_build:
        series = series.anchored_at(job.base, answer.base_build)
    if series.anchor is None:
        return series.anchored_at(job.head, answer.build)
    if not _is_against_anchor(job, series, answer):
        return series
    if not answer.base_build or answer.verdict is Verdict.WEAKENED:  # There is nothing like it to hold it to.
        return series.anchored_at(job.head, answer.build)
    if answer.verdict in (Verdict.SAME, Verdict.IDENTICAL):
        return replace(series, settled_build=answer.build)
    return series


def _is_against_anchor(job: EndedJob, series: SeriesState, answer: Answer) -> bool:
    has_anchors_code = series.anchor_build is not None and answer.base_build == series.anchor_build
    return series.anchor == job.base or has_anchors_code


def _follow_up(job: EndedJob, series: SeriesState, seen: Observation) -> list[_Asked]:
    """A change that is news must be confirmed, unless the answer is proof enough."""
    answer = seen.answer
    if answer is None:
        return []
    case = SearchedCase.seen_in(series.id, answer)
    if answer.verdict is Verdict.FASTER and job.is_current_for(series) and _is_against_anchor(job, series, answer):
        return [(_Question(Purpose.CONFIRM, Verdict.FASTER, series.anchor), case)]
    is_regression = answer.verdict.is_fault or answer.verdict is Verdict.SLOWER
    alike = [each for each in series.standing_findings if each.kind is answer.verdict and not each.has_left_main]
    if not is_regression or any(_accounts_for(finding, job, seen) for finding in alike):
        return []
    origin = seen.last_sound if answer.base_is_faulty else job.base
    if answer.verdict.is_fault and alike:  # Those were accepted, and it has been broken anew since.
        origin = max((each.checked_at for each in alike), key=lambda commit: commit.order)
    return [(_Question(Purpose.BISECT if answer.is_proof else Purpose.CONFIRM, answer.verdict, origin), case)]


def _accounts_for(finding: FindingState, job: EndedJob, seen: Observation) -> bool:
    """A slow-down is known if a finding lies between this base and head. A broken kernel is known to be broken."""
    if finding.kind.is_fault:
        return not is_another_fault(finding, seen)
    return (job.base.order if job.base else -1) < finding.bad.order


def _look_back_if_unsettled(job: EndedJob, series: SeriesState, seen: Observation) -> list[_Asked]:
    answer = seen.answer
    if not (answer and answer.is_sound and job.is_timed) or answer.verdict is Verdict.CHECKED:
        return []
    if findings := _unresolved(series):
        return _look_back_at_findings(series, [each for each in findings if each.checked_build != answer.build])
    if series.anchor != job.head and answer.build not in (series.anchor_build, series.settled_build):
        return [_look_back(series, series.anchor)]
    return [_look_back(series, seen.before_step)] if seen.before_step else []


def _unresolved(series: SeriesState) -> list[FindingState]:
    """An accepted fault is among them, since it keeps its build out of the rankings."""
    return [each for each in series.standing_findings if each.kind.is_fault or not each.is_accepted]


def _look_back_at_findings(series: SeriesState, findings: Sequence[FindingState]) -> list[_Asked]:
    return [_look_back(series, finding.good) for finding in findings]


def _look_back(series: SeriesState, origin: CommitRef | None) -> _Asked:
    return _Question(Purpose.LOOK_BACK, Verdict.SLOWER, origin), SearchedCase(series.id)


def _ask(job: EndedJob, asked: Iterable[_Asked]) -> Iterator[Action]:
    cases_by_question: dict[_Question, dict[int, SearchedCase]] = defaultdict(dict)
    for question, case in asked:
        cases_by_question[question][case.series_id] = case
    for question, cases in cases_by_question.items():
        origin = question.origin.sha if question.origin else None
        search = RegressionSearch.between(origin, job.head.sha, question.kind, cases.values())
        if question.purpose is Purpose.BISECT:
            yield StartBisection(search)
        elif job.is_finished:
            yield RunJob(question.purpose, search, job.head.sha, origin)
