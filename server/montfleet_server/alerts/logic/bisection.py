"""Traces a regression that is beyond doubt to its commit, on the device that has it.

Cases share each probe, and part ways where their answers differ. If the device gives out, what is known is blamed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from montfleet_core.judging.verdicts import Verdict
from montfleet_server.alerts.logic.actions import Action, Blame, RaiseAlert, RunJob
from montfleet_server.alerts.logic.progress import is_another_fault
from montfleet_server.alerts.logic.search import RegressionSearch, SearchedCase
from montfleet_server.alerts.logic.state import EndedJob, Observation
from montfleet_server.runs.purposes import Purpose


def begin(job: EndedJob, search: RegressionSearch, span: Sequence[str]) -> Iterator[Action]:
    """`span` has the commits after the origin that touched the suite. With none, the whole range is blamed."""
    last_change = span[-1] if span else search.tip
    return _advance(job, replace(search, span=tuple(span), last_change=last_change))


def after_probe(job: EndedJob, search: RegressionSearch, observations: Iterable[Observation]) -> Iterator[Action]:
    bad, good, unusable = list[SearchedCase](), list[SearchedCase](), list[SearchedCase]()
    for case, seen in zip(search.cases, observations, strict=True):
        answer, has_it = seen.answer, _has_regression(search.kind, case, seen)
        if has_it is None:
            unusable.append(case)
        elif not has_it:
            good.append(replace(case, good_build=answer.build if answer else None))
        elif answer and answer.verdict is search.kind:
            bad.append(replace(case, size=answer.size))
        else:
            bad.append(case)
    sha = job.head.sha
    for narrowed, cases in (search.bad_at(sha), bad), (search.good_at(sha), good), (search.unusable_at(sha), unusable):
        if cases:
            yield from _advance(job, narrowed.only(cases))


def after_pinpoint(job: EndedJob, search: RegressionSearch, observations: Iterable[Observation]) -> Iterator[Action]:
    """The culprit was set against the commit before it. If it is not slower alone, it was only the last straw."""
    by_blame = defaultdict(list)
    for case, seen in zip(search.cases, observations, strict=True):
        answer = seen.answer
        if answer and answer.verdict is Verdict.SLOWER:
            by_blame[Blame.COMMIT].append(replace(case, size=answer.size))
        elif answer and answer.size.change is not None and answer.size.change < answer.threshold:
            by_blame[Blame.CREEP].append(case)
        else:
            by_blame[Blame.RANGE].append(case)
    yield from _blame_culprit(job, search.only(by_blame.pop(Blame.COMMIT, [])))
    for blame, cases in by_blame.items():
        yield _blame_all_since_origin(search.only(cases), blame)


def _has_regression(kind: Verdict, case: SearchedCase, seen: Observation) -> bool | None:
    """None if this commit cannot tell."""
    answer = seen.answer
    if answer is None:
        return False if seen.is_gone and kind.is_fault else None
    if answer.verdict is kind:
        accepted = (each for each in seen.series.findings if each.kind is kind and each.is_accepted)
        return not kind.is_fault or all(each.has_left_main or is_another_fault(each, seen) for each in accepted)
    if answer.verdict.is_fault:
        return None
    if kind.is_fault:
        return False
    if not answer.is_sound:
        return None
    if answer.build == case.bad_build:
        return True
    if answer.verdict is Verdict.IDENTICAL or answer.build == case.good_build:
        return False
    return None if answer.size.change is None else answer.size.change > answer.threshold


def _advance(job: EndedJob, search: RegressionSearch) -> Iterator[Action]:
    if job.is_finished and (probe := search.next_probe()):
        yield RunJob(Purpose.BISECT, search, probe, search.origin)
        return
    # Where nothing changed before the culprit, the step from the origin is all its own.
    doubtful = [each for each in search.cases if search.kind is Verdict.SLOWER and each.good_build != each.origin_build]
    if doubtful and job.is_finished:
        yield RunJob(Purpose.PINPOINT, search.only(doubtful), search.culprit, search.good)
    elif doubtful:
        yield _blame_all_since_origin(search.only(doubtful), Blame.RANGE)
    yield from _blame_culprit(job, search.only(each for each in search.cases if each not in doubtful))


def _blame_culprit(job: EndedJob, search: RegressionSearch) -> Iterator[Action]:
    if not search.cases:
        return
    is_sharp = len(search.span) == 1 and search.good is not None
    yield RaiseAlert(search, Blame.COMMIT if is_sharp else Blame.RANGE)
    may_hide_another = search.kind is Verdict.SLOWER and search.culprit not in (search.last_change, search.tip)
    if may_hide_another and job.is_finished:
        rest = RegressionSearch.between(search.culprit, search.tip, search.kind, search.cases)
        yield RunJob(Purpose.LOOK_BACK, rest, search.tip, search.culprit)


def _blame_all_since_origin(search: RegressionSearch, blame: Blame) -> RaiseAlert:
    cases = (replace(each, good_build=each.origin_build) for each in search.cases)
    return RaiseAlert(replace(search.only(cases), good=search.origin), blame)
