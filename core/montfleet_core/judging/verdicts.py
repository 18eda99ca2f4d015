"""From evidence to a verdict. A laptop and the server both judge with this, so they cannot disagree."""

import math
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property
from statistics import median

from montfleet_core.judging.checks import Check, Status
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import Pairing, RankingEntry
from montfleet_core.judging.ranking import RANKING_RISK
from montfleet_core.judging.statistics import Interval, log_ratios, median_interval, running_median_interval
from montfleet_core.model import Model
from montfleet_core.suite.cases import form_name

DEFAULT_THRESHOLD = 0.005

RISK_PER_CASE = 1e-4
RISK_PER_RUN = 0.01
_INTERVALS_PER_CASE = 2
MAX_RISK_PER_INTERVAL = RISK_PER_CASE / _INTERVALS_PER_CASE
# As a share of the threshold. An interval that is this narrow and still holds the threshold may do so for ever.
NARROW_ENOUGH = 0.4


class Verdict(StrEnum):
    """Worst first: reports keep this order."""

    WRONG = "wrong"
    FAILED = "failed"
    SLOWER = "slower"
    WEAKENED = "weakened"
    INCONCLUSIVE = "inconclusive"
    UNANSWERED = "unanswered"
    FASTER = "faster"
    ADDED = "added"
    REMOVED = "removed"
    SAME = "same"
    CHECKED = "checked"
    IDENTICAL = "identical"
    SKIPPED = "skipped"

    @cached_property
    def severity(self) -> int:
        return list(Verdict).index(self)

    @cached_property
    def is_bad(self) -> bool:
        """Whether it fails the run."""
        return self.is_fault or self in (Verdict.SLOWER, Verdict.WEAKENED)

    @cached_property
    def is_fault(self) -> bool:
        return self in (Verdict.WRONG, Verdict.FAILED)

    @property
    def compares_speed(self) -> bool:
        return self in (Verdict.SLOWER, Verdict.INCONCLUSIVE, Verdict.FASTER, Verdict.SAME, Verdict.IDENTICAL)

    @property
    def is_notable(self) -> bool:
        """Whether a summary lists it, rather than only counting it."""
        return self not in (Verdict.IDENTICAL, Verdict.SKIPPED, Verdict.CHECKED)

    @cached_property
    def judges_the_head(self) -> bool:
        return self not in (Verdict.SKIPPED, Verdict.UNANSWERED, Verdict.REMOVED)


class NotCompared(StrEnum):
    """Why the head had nothing to be set against, though the base has, or may have, the kernel."""

    BASE_WRONG = "base-wrong"  # It ran, and gave a wrong answer or crashed.
    BASE_BROKEN = "base-broken"  # It cannot be read or built, and the head may only repair that.
    BASE_UNREADABLE = "base-unreadable"  # It has no suite that works, and the head has other sources.
    HEAD_SKIPPED = "head-skipped"  # The device can build the base, and lacks a tool that the head asks for.


class Judgement(Model):
    verdict: Verdict
    reason: str
    change: float | None = None  # 0.01 means 1% slower.
    change_low: float | None = None
    change_high: float | None = None
    ns_per_op: float | None = None
    base_ns_per_op: float | None = None
    not_compared: NotCompared | None = None
    threshold: float | None = None


def risk_per_interval(timed_cases: int) -> float:
    """Shares the run's risk among the intervals of its cases."""
    return min(RISK_PER_CASE, RISK_PER_RUN / max(timed_cases, 1)) / _INTERVALS_PER_CASE


def judge(evidence: Evidence, threshold: float = DEFAULT_THRESHOLD) -> Judgement:
    judgement = _judge_build(evidence, threshold).model_copy(update={"threshold": threshold})
    if not evidence.weakened or judgement.verdict.is_fault:
        return judgement
    if judgement.verdict is Verdict.SLOWER:
        return judgement.model_copy(update={"reason": f"{judgement.reason}, and {evidence.weakened}"})
    return judgement.model_copy(update={"verdict": Verdict.WEAKENED, "reason": evidence.weakened})


def _judge_build(evidence: Evidence, threshold: float) -> Judgement:
    head, base = evidence.head, evidence.base
    if head is None:
        return Judgement(verdict=Verdict.REMOVED, reason="only the base has it")
    if head.status.is_fault:
        return Judgement(verdict=Verdict(head.status), reason=head.reason, not_compared=_why_not_compared(evidence))
    if not head.is_sound:
        is_gap = base is not None and base.is_sound and not evidence.weakened
        not_compared = NotCompared.HEAD_SKIPPED if is_gap else None
        return Judgement(verdict=Verdict(head.status), reason=head.reason, not_compared=not_compared)
    if base is None or not base.is_sound:
        return _judge_alone(evidence)
    if evidence.pairing:
        return judge_pairing(evidence.pairing, threshold)
    if head.build == base.build:
        return Judgement(verdict=Verdict.IDENTICAL, reason="the same machine code as the base")
    return Judgement(verdict=Verdict.CHECKED, reason=f"passed the gate; {evidence.untimed_because}")


def needs_more_launches(pairing: Pairing, threshold: float) -> bool:
    """The stopping rule. It may be asked at any time, and as often as one likes."""
    short, long = _intervals(pairing)
    verdict, _, _ = _decide(short, long, threshold, final=False)
    return verdict is Verdict.INCONCLUSIVE and max(short.width, long.width) > NARROW_ENOUGH * threshold


def judge_pairing(pairing: Pairing, threshold: float) -> Judgement:
    launches = pairing.launches
    verdict, reason, shown = _decide(*_intervals(pairing), threshold, final=True)
    return Judgement(
        verdict=verdict,
        reason=f"{reason} ({len(launches)} launches)",
        change=math.expm1(shown.estimate),
        change_low=math.expm1(shown.low) if math.isfinite(shown.low) else None,
        change_high=math.expm1(shown.high) if math.isfinite(shown.high) else None,
        ns_per_op=median(launch.head_ns for launch in launches),
        base_ns_per_op=median(launch.base_ns for launch in launches),
    )


def _intervals(pairing: Pairing) -> tuple[Interval, Interval]:
    short = running_median_interval([launch.short for launch in pairing.launches], pairing.risk)
    long = running_median_interval([launch.long for launch in pairing.launches], pairing.risk)
    return short, long


def _decide(short: Interval, long: Interval, threshold: float, final: bool) -> tuple[Verdict, str, Interval]:
    margin, band = math.log1p(threshold), f"{threshold * 100:g}%"
    # `long` adds slices up, so only it holds every cost. `short` is the sharper witness, but never overrules it.
    for verdict, sign in (Verdict.SLOWER, 1), (Verdict.FASTER, -1):
        short_near, long_near = (min(sign * each.low, sign * each.high) for each in (short, long))
        if short_near > margin and sign * long.estimate > margin:
            # Rare costs may come on top, and then only `long` has the full size.
            fuller = long if long_near > sign * short.estimate else short
            return verdict, f"{verdict} by more than {band}", fuller
        if long_near > margin:
            where = ", in a cost paid on rare calls" if sign * short.estimate < margin else ""
            return verdict, f"{verdict} by more than {band}{where}", long
        if final and short_near > 0 and min(sign * short.estimate, sign * long.estimate) > margin:
            return verdict, f"{verdict}, and probably by more than {band}", short
    if short.is_within(margin) and long.is_within(margin):
        return Verdict.SAME, f"within {band}", short
    # What is shown must hold every slow-down that was not ruled out.
    reach = Interval(short.estimate, min(short.low, long.low), max(short.high, long.high))
    if short.is_within(margin):
        return Verdict.INCONCLUSIVE, "a cost paid on rare calls could not be ruled out", reach
    return Verdict.INCONCLUSIVE, f"the interval reaches past {band}", reach


def _judge_alone(evidence: Evidence) -> Judgement:
    not_compared, alone, leader = _why_not_compared(evidence), evidence.alone, evidence.leader
    if alone is None:
        reason = f"passed the gate; {evidence.untimed_because}"
        return Judgement(verdict=Verdict.CHECKED, reason=reason, not_compared=not_compared)
    reasons = [_describe_base(evidence.base)]
    if leader:
        reasons.append(_describe_gap(alone, leader))
    ns_per_op = median(alone.launch_ns)
    return Judgement(verdict=Verdict.ADDED, reason="; ".join(reasons), ns_per_op=ns_per_op, not_compared=not_compared)


def _why_not_compared(evidence: Evidence) -> NotCompared | None:
    base = evidence.base
    if base is None or not base.status.is_fault:
        return None
    if base.status is Status.WRONG or base.trapped:
        return NotCompared.BASE_WRONG
    return NotCompared.BASE_UNREADABLE if evidence.is_edited_unseen else NotCompared.BASE_BROKEN


def _describe_base(base: Check | None) -> str:
    if base is None or base.status is Status.SKIPPED:
        return "new"
    return "the base was wrong" if base.status is Status.WRONG else f"the base failed ({base.reason})"


def _describe_gap(entry: RankingEntry, leader: RankingEntry) -> str:
    ratios = log_ratios(entry.launch_ns, leader.launch_ns)
    gap = math.expm1(median_interval(ratios, RANKING_RISK).estimate)
    name = form_name(leader.case.kernel, leader.case.variant)
    return f"{gap:.1%} behind this run's leader, {name}" if gap > 0 else f"{-gap:.1%} ahead of {name}"


def tally(verdicts: Iterable[Verdict]) -> dict[Verdict, int]:
    """How many of each, worst first."""
    counts = Counter(verdicts)
    return {verdict: counts[verdict] for verdict in Verdict if counts[verdict]}
