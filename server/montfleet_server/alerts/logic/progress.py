"""How much of each regression in a series main still has.

A fault stands or it does not. Slow-downs add up, and a pair can only time their sum. So each has a share of it, as a
logarithm, and a gain is credited to the one whose edits the head takes back, or else to the one that it best matches.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from montfleet_core.judging.verdicts import Verdict
from montfleet_server.alerts.logic.state import Answer, EndedJob, FindingState, Observation, Size

MOSTLY_UNDONE = 0.75  # A line that was only rewritten again is half undone.
_CLEAR = (Verdict.SLOWER, Verdict.SAME, Verdict.IDENTICAL, Verdict.FASTER)


def updated_findings(job: EndedJob, seen: Observation) -> tuple[FindingState, ...]:
    """Only a sound build or a removal fixes anything. A case that was skipped or not answered has shown nothing."""
    findings, answer = seen.series.findings, seen.answer
    if seen.is_gone:
        return tuple(map(_fixed, findings))
    if answer is None:
        return findings
    updated = {each.id: _updated_fault(job, each, seen, answer) for each in findings if each.kind.is_fault}
    for stack in _stacks(findings) if answer.is_sound else ():
        updated |= {each.id: each for each in _updated_stack(job, stack, seen, answer)}
    return tuple(_closed_or_current(each, updated.get(each.id, each)) for each in findings)


def is_another_fault(finding: FindingState, seen: Observation) -> bool:
    """Accepting a fault covers the code that was shown, and no other way of being broken."""
    is_same_build = bool(seen.answer and seen.answer.build and seen.answer.build == finding.checked_build)
    return finding.is_accepted and finding.id in seen.edited and not is_same_build


def _fixed(finding: FindingState) -> FindingState:
    return replace(finding, is_fixed=True)


def _closed_or_current(old: FindingState, new: FindingState) -> FindingState:
    """Once its commit has left main, whatever is found there may be another's doing."""
    return old if old.has_left_main and not new.is_fixed else new


def _updated_fault(job: EndedJob, finding: FindingState, seen: Observation, answer: Answer) -> FindingState:
    if answer.is_sound:
        return _fixed(finding)
    if answer.verdict is not finding.kind or is_another_fault(finding, seen):
        return finding
    return replace(finding, checked_build=answer.build, checked_at=job.head, size=answer.size)


def _stacks(findings: Sequence[FindingState]) -> Iterator[list[FindingState]]:
    """The slow-downs that lie on top of each other, oldest first. One whose commit has left main lies alone."""
    slow_downs = sorted((each for each in findings if not each.kind.is_fault), key=lambda each: each.bad.order)
    yield [each for each in slow_downs if not each.has_left_main]
    yield from ([each] for each in slow_downs if each.has_left_main)


def _updated_stack(
    job: EndedJob, stack: Sequence[FindingState], seen: Observation, answer: Answer
) -> list[FindingState]:
    for start, finding in enumerate(stack):
        if answer.build == finding.good_build:
            return list(map(_fixed, stack[start:]))
    for start, finding in enumerate(stack):
        is_against_good = finding.good == job.base or answer.base_build == finding.good_build
        if is_against_good and _is_clear(answer):
            return _with_gains(job, stack, start, _gains(stack, start, seen.undone, answer), answer)
    unchanged = (each for each in stack if each.checked_build == answer.build and not each.is_accepted)
    return [replace(each, checked_at=job.head) for each in unchanged]


def _is_clear(answer: Answer) -> bool:
    if answer.verdict is Verdict.WEAKENED:
        return answer.size.change_high is not None and answer.size.change_high < answer.threshold
    return answer.verdict in _CLEAR


def _log(change: float | None) -> float:
    return math.log1p(change or 0)


def _gains(stack: Sequence[FindingState], start: int, undone: Mapping[int, float], answer: Answer) -> dict[int, float]:
    """What each finding has lost of its share, given the head's time against the commit before `stack[start]`."""
    size, timed = answer.size, stack[start:]
    gain = sum(_log(each.size.change) for each in timed) - timed[0].earlier_gains - _log(size.change)
    doubt = _log(answer.threshold) + _log(size.change_high or size.change) - _log(size.change)
    unchecked = [each for each in reversed(stack) if each.checked_build != answer.build]
    if gain < -doubt:
        newest = next((each for each in unchecked if each in timed and not each.is_accepted), None)
        return {newest.id: gain} if newest else {}

    def is_undone(finding: FindingState) -> bool:
        return undone.get(finding.id, 0) >= MOSTLY_UNDONE

    def likeliest_first(finding: FindingState) -> tuple[bool, bool, float]:
        mismatch = abs(_log(finding.size.change) - gain)
        return not is_undone(finding), not finding.has_grown, mismatch // doubt  # In a tie, the newest stays first.

    gains = {}
    for each in sorted((each for each in unchecked if is_undone(each) or not each.is_accepted), key=likeliest_first):
        if gain > doubt:
            gains[each.id] = min(gain, _log(each.size.change))
            gain -= gains[each.id]
    return gains


def _with_gains(
    job: EndedJob, stack: Sequence[FindingState], start: int, gains: Mapping[int, float], answer: Answer
) -> list[FindingState]:
    updated, earlier = [], 0.0
    for index, finding in enumerate(stack):
        finding = replace(finding, earlier_gains=finding.earlier_gains + earlier)
        if index >= start:
            finding = replace(finding, checked_build=answer.build, checked_at=job.head)
        if gain := gains.get(finding.id):
            size = _resized(answer.size, _log(finding.size.change) - gain)
            finding = _fixed(finding) if _log(size.change) < _log(answer.threshold) else replace(finding, size=size)
            earlier += gain
        updated.append(finding)
    if _log(answer.size.change) + updated[start].earlier_gains < _log(answer.threshold):
        updated[start:] = map(_fixed, updated[start:])
    return updated


def _resized(measured: Size, share: float) -> Size:
    """The share, with an interval as wide as that of the measurement that it comes from."""
    shift = share - _log(measured.change)
    low, high = (end if end is None else math.expm1(_log(end) + shift) for end in measured.interval)
    return Size(measured.reason, math.expm1(share), low, high)
