"""From evidence to a verdict. A laptop and the server both judge with this, so they cannot disagree."""

import math
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from statistics import median

from montfleet_core.judging.checks import Check, Status
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import Pairing
from montfleet_core.judging.ranking import RANKING_RISK
from montfleet_core.judging.statistics import Interval, log_ratios, median_interval
from montfleet_core.model import Model
from montfleet_core.suite.cases import form_name

DEFAULT_THRESHOLD = 0.005

# A comparison is looked at after this many launches, and stops at the first clear answer.
LOOKS = (20, 40, 80, 160, 320, 640)
RISK_PER_CASE = 1e-3
RISK_PER_RUN = 0.05
_ENDS_PER_CASE = len(LOOKS) * 4  # Each look has two intervals, and either end of either may be wrong.
MAX_RISK_PER_LOOK = RISK_PER_CASE / _ENDS_PER_CASE


class Verdict(StrEnum):
    """Worst first: reports keep this order."""

    WRONG = "wrong"
    FAILED = "failed"
    SLOWER = "slower"
    INCONCLUSIVE = "inconclusive"
    UNANSWERED = "unanswered"
    FASTER = "faster"
    ADDED = "added"
    REMOVED = "removed"
    SAME = "same"
    CHECKED = "checked"
    IDENTICAL = "identical"
    SKIPPED = "skipped"

    @property
    def severity(self) -> int:
        return list(Verdict).index(self)

    @property
    def is_bad(self) -> bool:
        return self in (Verdict.WRONG, Verdict.FAILED, Verdict.SLOWER)

    @property
    def is_notable(self) -> bool:
        """Whether a summary lists it, rather than only counting it."""
        return self not in (Verdict.IDENTICAL, Verdict.SKIPPED, Verdict.CHECKED)

    @property
    def judges_the_head(self) -> bool:
        return self not in (Verdict.SKIPPED, Verdict.UNANSWERED, Verdict.REMOVED)


class Judgement(Model):
    verdict: Verdict
    reason: str
    change: float | None = None  # 0.01 means 1% slower.
    change_low: float | None = None
    change_high: float | None = None
    ns_per_op: float | None = None
    base_ns_per_op: float | None = None


def risk_per_look(timed_cases: int) -> float:
    """Shares the run's risk among every end of every interval that its cases may look at."""
    return min(MAX_RISK_PER_LOOK, RISK_PER_RUN / (max(timed_cases, 1) * _ENDS_PER_CASE))


def judge(evidence: Evidence, threshold: float = DEFAULT_THRESHOLD) -> Judgement:
    head, base = evidence.head, evidence.base
    if head is None:
        return Judgement(verdict=Verdict.REMOVED, reason="only the base has it")
    if not head.is_sound:
        return Judgement(verdict=Verdict(head.status), reason=head.reason)
    if base is None or not base.is_sound:
        return _judge_alone(evidence)

    loosened = _loosened_bound(base, head)
    if evidence.pairing:
        judgement = judge_pairing(evidence.pairing, threshold)
        if not loosened:
            return judgement
        verdict = Verdict.SLOWER if judgement.verdict is Verdict.SLOWER else Verdict.INCONCLUSIVE
        return judgement.model_copy(update={"verdict": verdict, "reason": loosened})
    if head.build == base.build:
        return Judgement(verdict=Verdict.IDENTICAL, reason=loosened or "the same machine code as the base")
    return Judgement(verdict=Verdict.CHECKED, reason=loosened or f"passed the gate; {evidence.untimed_because}")


def judge_pairing(pairing: Pairing, threshold: float, *, final: bool = True) -> Judgement:
    """The stopping rule. While `final` is false, `inconclusive` means: keep measuring."""
    launches = pairing.launches
    short = median_interval([launch.short for launch in launches], pairing.risk)
    long = median_interval([launch.long for launch in launches], pairing.risk)
    verdict, reason, shown = _decide(short, long, threshold, final)
    return Judgement(
        verdict=verdict,
        reason=f"{reason} ({len(launches)} launches)",
        change=math.expm1(shown.estimate),
        change_low=math.expm1(shown.low) if math.isfinite(shown.low) else None,
        change_high=math.expm1(shown.high) if math.isfinite(shown.high) else None,
        ns_per_op=median(launch.head_ns for launch in launches),
        base_ns_per_op=median(launch.base_ns for launch in launches),
    )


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
            is_rare = sign * short.estimate < margin
            return verdict, f"{verdict} by more than {band}" + is_rare * ", in a cost paid on rare calls", long
        if final and short_near > 0 and min(sign * short.estimate, sign * long.estimate) > margin:
            return verdict, f"{verdict}, and probably by more than {band}", short
    if not short.is_within(margin):
        return Verdict.INCONCLUSIVE, f"the interval reaches past {band}", short
    if not long.is_within(margin):
        return Verdict.INCONCLUSIVE, "a cost paid on rare calls could not be ruled out", long
    return Verdict.SAME, f"within {band}", short


def _judge_alone(evidence: Evidence) -> Judgement:
    base, alone, leader = evidence.base, evidence.alone, evidence.leader
    if alone is None:
        return Judgement(verdict=Verdict.CHECKED, reason=f"passed the gate; {evidence.untimed_because}")
    reason = "new" if base is None or base.status is Status.SKIPPED else f"the base was {base.status}"
    if leader:
        gap = math.expm1(median_interval(log_ratios(alone.launch_ns, leader.launch_ns), RANKING_RISK).estimate)
        rival = form_name(leader.case.kernel, leader.case.variant)
        reason += f"; {gap:.1%} behind this run's leader, {rival}" if gap > 0 else f"; {-gap:.1%} ahead of {rival}"
    return Judgement(verdict=Verdict.ADDED, reason=reason, ns_per_op=median(alone.launch_ns))


def _loosened_bound(base: Check, head: Check) -> str:
    """Doing less is not being faster."""
    if base.traits and head.traits:
        old, new = base.traits, head.traits
        if new.output_bound > old.output_bound:
            return f"its results may now reach {new.output_bound:.3g}p, not {old.output_bound:.3g}p"
        if new.input_bound < old.input_bound:
            return f"it now takes operands below {new.input_bound:.3g}p, not {old.input_bound:.3g}p"
    return ""


def tally(verdicts: Iterable[Verdict]) -> dict[Verdict, int]:
    """How many of each, worst first."""
    counts = Counter(verdicts)
    return {verdict: counts[verdict] for verdict in Verdict if counts[verdict]}
