"""The outcome of a submission or a `compare`. Exit statuses, pages, commit statuses and SQL all show this one value."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from montfleet_core.judging.checks import Status
from montfleet_core.judging.verdicts import NotCompared, Verdict

MAX_HIDDEN_SLOWDOWN = 0.03

_MAX_NAMES = 3
_SHOWS_A_CHANGE = {
    *(Verdict.INCONCLUSIVE, Verdict.FASTER, Verdict.SAME),
    *(Verdict.ADDED, Verdict.REMOVED, Verdict.CHECKED),
}


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCOMPLETE = "incomplete"


@dataclass(frozen=True)
class Cases:
    """Some cases that were judged alike."""

    verdict: Verdict
    count: int = 1
    change_high: float | None = None  # The largest among them. None if one has no interval.
    not_compared: NotCompared | None = None
    kernel: str | None = None  # Needed only with `not_compared`.
    threshold: float | None = None


@dataclass(frozen=True)
class Run:
    """What the verdicts do not say."""

    is_against_itself: bool = False  # Head and base are one commit, off main.
    silent_devices: Sequence[str] = ()  # The required ones that did not finish.
    retired_devices: Sequence[str] = ()  # Likewise, but they cannot be asked again.
    error: str | None = None  # Why it was stopped, or could not start.


@dataclass(frozen=True)
class Conclusion:
    outcome: Outcome
    reason: str


def conclude_early(judged: Sequence[Cases]) -> Conclusion | None:
    """While a run goes on. Only a failure is sure before the end."""
    faults = _count_faults(judged)
    return Conclusion(Outcome.FAILED, faults) if faults else None


def conclude(judged: Sequence[Cases], run: Run) -> Conclusion:
    if failure := conclude_early(judged):
        return failure
    if gaps := list(_gaps(judged, run)):
        return Conclusion(Outcome.INCOMPLETE, "; ".join(gaps))
    return Conclusion(Outcome.PASSED, "; ".join(_assurances(judged)))


def conclude_checks(statuses: Iterable[Status]) -> Conclusion:
    """For builds that were only checked, with no base."""
    verdicts = (Verdict.CHECKED if status is Status.OK else Verdict(status) for status in statuses)
    return conclude([Cases(verdict) for verdict in verdicts], Run())


def _count_faults(judged: Sequence[Cases]) -> str:
    counts = Counter[Verdict]()
    for cases in judged:
        counts[cases.verdict] += cases.count
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if verdict.is_bad and counts[verdict])


def _gaps(judged: Sequence[Cases], run: Run) -> Iterator[str]:
    """Each says what is missing, and what to do about it."""
    if run.error:
        yield run.error
        return
    if not any(cases.verdict.judges_the_head for cases in judged):
        yield "nothing was judged: no kernel in the selection can run on these devices"
        return
    if run.is_against_itself:
        yield "head and base are one commit, so nothing was compared: if it is merged already, name an earlier base"
    if run.silent_devices:
        yield f"{_listed(run.silent_devices)} did not answer: retry, or mark the device optional and submit again"
    if run.retired_devices:
        yield f"{_listed(run.retired_devices)} did not answer before being retired: submit again"
    if kernels := _not_compared(judged, NotCompared.BASE_UNREADABLE):
        yield f"{_listed(kernels)} could not be compared, since the base has no readable form: name another base"
    if kernels := _not_compared(judged, NotCompared.HEAD_SKIPPED):
        yield f"{_listed(kernels)} was skipped on a device that runs the base: give its agent the tool that it lacks"
    if (kernels := _not_compared(judged, NotCompared.BASE_BROKEN)) and _does_more_than_repair(judged):
        yield f"{_listed(kernels)} could not be compared, since the base is broken: merge the repair on its own first"
    if (hidden := _largest_hidden_slowdown(list(filter(_may_hide_too_much, judged)))) is not None:
        size = "any size" if hidden == float("inf") else f"up to {hidden:.1%}"
        yield f"an inconclusive case may hide a slow-down of {size}: run it again, on a quieter device if you can"


def _assurances(judged: Sequence[Cases]) -> Iterator[str]:
    """No more than was shown."""
    hidden = _largest_hidden_slowdown(judged)
    repaired = _not_compared(judged, NotCompared.BASE_WRONG, NotCompared.BASE_BROKEN)
    if hidden is not None:
        yield f"nothing wrong, and any slow-down is at most {hidden:.1%}"
    elif repaired or not any(cases.verdict.compares_speed for cases in judged):
        yield "nothing wrong"
    else:
        yield "nothing wrong, and nothing slower"
    if repaired:
        yield f"it repairs {_listed(repaired)}, whose speed was not compared"


def _not_compared(judged: Sequence[Cases], *causes: NotCompared) -> list[str]:
    return sorted({cases.kernel for cases in judged if cases.kernel and cases.not_compared in causes})


def _does_more_than_repair(judged: Sequence[Cases]) -> bool:
    return any(cases.verdict in _SHOWS_A_CHANGE and cases.not_compared is None for cases in judged)


def _may_hide_too_much(cases: Cases) -> bool:
    return cases.change_high is None or cases.change_high > max(MAX_HIDDEN_SLOWDOWN, cases.threshold or 0)


def _largest_hidden_slowdown(judged: Sequence[Cases]) -> float | None:
    """None if no case is inconclusive."""
    ends = [cases.change_high for cases in judged if cases.verdict is Verdict.INCONCLUSIVE]
    return max((float("inf") if end is None else max(end, 0) for end in ends), default=None)


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MAX_NAMES])
    return shown if len(names) <= _MAX_NAMES else f"{shown} and {len(names) - _MAX_NAMES} more"
