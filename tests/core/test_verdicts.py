import math
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from montfleet_core.judging.checks import Check, Status, Traits
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.measurements import Launch, Pairing, RankingEntry
from montfleet_core.judging.verdicts import (
    DEFAULT_THRESHOLD,
    RISK_PER_CASE,
    RISK_PER_RUN,
    Verdict,
    judge,
    judge_pairing,
    needs_more_launches,
    risk_per_interval,
    tally,
)
from montfleet_core.suite.cases import Case, Task
from montfleet_core.suite.manifest import Reduction

CASE = Case.of(("cios", "default", "bn254-fr"), Task())
TRAITS = Traits(reduction=next(iter(Reduction)), lanes=1, input_bound=1, output_bound=1)
RISK = risk_per_interval(1)
LOOKS = (19, 28, 42, 63, 94, 141, 211, 316, 474, 711)


def sound(build, **traits):
    return Check(status=Status.OK, build=build, traits=TRAITS.model_copy(update=traits))


def launch(short, long):
    return Launch(base_ns=30, head_ns=30 * math.exp(short), short=short, long=long)


def pairing(short, long=None, spread=0.001, count=40):
    """Launches spread evenly around each change."""
    offsets = [spread * (2 * i / (count - 1) - 1) for i in range(count)]
    centres = math.log1p(short), math.log1p(short if long is None else long)
    return Pairing(launches=[launch(centres[0] + each, centres[1] + each) for each in offsets], risk=RISK)


def judged(measured, threshold=DEFAULT_THRESHOLD):
    return judge(Evidence(case=CASE, base=sound("old"), head=sound("new"), pairing=measured), threshold)


@pytest.mark.parametrize(
    ("change", "verdict"),
    [(0.01, "slower"), (-0.01, "faster"), (0, "same"), (0.003, "same"), (-0.003, "same"), (0.0049, "inconclusive")],
)
def test_a_verdict_has_a_change_an_interval_and_a_reason(change, verdict):
    judgement = judged(pairing(change))
    assert judgement.verdict == verdict
    assert judgement.change_low < judgement.change == pytest.approx(change, abs=1e-9)
    assert judgement.change < judgement.change_high
    assert "40 launches" in judgement.reason


def test_the_threshold_is_the_projects():
    assert judged(pairing(0.01), threshold=0.02).verdict is Verdict.SAME


def test_noise_is_never_same():
    assert judged(pairing(0, spread=0.05)).verdict is Verdict.INCONCLUSIVE


def test_too_few_launches_decide_nothing():
    judgement = judged(pairing(0.5, count=5))
    assert (judgement.verdict, judgement.change_low, judgement.change_high) == (Verdict.INCONCLUSIVE, None, None)


def test_a_change_that_is_sure_only_of_its_sign_waits_for_the_last_look():
    measured = pairing(0.008, spread=0.008)
    assert needs_more_launches(measured, DEFAULT_THRESHOLD)
    assert judged(measured).verdict is Verdict.SLOWER
    assert "probably" in judged(measured).reason


def test_a_change_that_is_shown_to_lie_at_the_threshold_is_measured_no_further():
    assert needs_more_launches(pairing(0.0049, spread=0.004), DEFAULT_THRESHOLD)
    assert not needs_more_launches(pairing(0.0049, spread=0.0005), DEFAULT_THRESHOLD)


@pytest.mark.parametrize("usual", [0, 0.008, -0.01])
def test_a_rare_cost_is_reported_in_full(usual):
    judgement = judged(pairing(usual, long=0.02))
    assert (judgement.verdict, judgement.change) == (Verdict.SLOWER, pytest.approx(0.02))


def test_a_rare_cost_that_cannot_be_ruled_out_is_not_same():
    judgement = judged(pairing(0, long=0.0049))
    assert judgement.verdict is Verdict.INCONCLUSIVE
    assert "rare" in judgement.reason


def test_a_gain_that_rare_costs_take_back_is_not_faster():
    assert judged(pairing(-0.02, long=0)).verdict is Verdict.INCONCLUSIVE


def test_a_weaker_promise_is_never_faster_or_same():
    pair = {"case": CASE, "base": sound("a"), "head": sound("b"), "weakened": "it promises less"}
    verdicts = [judge(Evidence(**pair, pairing=pairing(change))).verdict for change in (-0.1, 0, 0.1)]
    assert verdicts == [Verdict.WEAKENED, Verdict.WEAKENED, Verdict.SLOWER]


def test_an_inconclusive_interval_holds_a_rare_cost_that_was_not_ruled_out():
    launches = [launch(0.01 * sign, 0.08 * sign) for sign in (-1, 1) * 16]
    assert judged(Pairing(launches=launches, risk=RISK)).change_high == pytest.approx(math.expm1(0.08))


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        (sound("a"), None, "removed"),
        (sound("a"), sound("a"), "identical"),
        (sound("a"), sound("b"), "checked"),
        (None, sound("a"), "checked"),
        (sound("a"), Check(status=Status.WRONG, build="a"), "wrong"),
        (Check(status=Status.FAILED), Check(status=Status.FAILED), "failed"),
        (sound("a"), Check(status=Status.SKIPPED), "skipped"),
    ],
)
def test_verdicts_without_a_time(base, head, verdict):
    judgement = judge(Evidence(case=CASE, base=base, head=head))
    assert (judgement.verdict, judgement.change) == (verdict, None)


def test_a_head_with_no_sound_base_is_added_and_set_against_the_leader():
    alone, leader = (RankingEntry(case=CASE, build="a", traits=TRAITS, launch_ns=[ns] * 8) for ns in (33, 30))
    judgement = judge(Evidence(case=CASE, base=Check(status=Status.WRONG), head=sound("a"), alone=alone, leader=leader))
    assert (judgement.verdict, judgement.ns_per_op) == (Verdict.ADDED, 33)
    assert judgement.reason == "the base was wrong; 10.0% behind this run's leader, cios"


def test_a_tally_is_worst_first():
    counts = tally([Verdict.SAME, Verdict.SLOWER, Verdict.SAME, Verdict.WRONG])
    assert list(counts.items()) == [("wrong", 1), ("slower", 1), ("same", 2)]


@pytest.mark.parametrize("cases", [0, 1, 50, 500, 5000])
def test_risks_add_up_to_no_more_than_is_promised(cases):
    per_case = risk_per_interval(cases) * 2
    assert per_case <= RISK_PER_CASE * 1.000001
    assert per_case * cases <= RISK_PER_RUN * 1.000001


@settings(deadline=None, derandomize=True)
@given(st.floats(-0.02, 0.02), st.floats(-0.02, 0.02), st.floats(0, 0.02))
def test_any_pairing_is_judged_consistently(short, long, spread):
    measured = pairing(short, long, spread)
    last = judge_pairing(measured, DEFAULT_THRESHOLD).verdict
    if last is Verdict.INCONCLUSIVE and spread > DEFAULT_THRESHOLD:
        assert needs_more_launches(measured, DEFAULT_THRESHOLD)
    if last is Verdict.SAME:
        assert max(abs(short), abs(long)) < DEFAULT_THRESHOLD
    swapped = Pairing(launches=[launch(-each.short, -each.long) for each in measured.launches], risk=RISK)
    opposite = {Verdict.SLOWER: Verdict.FASTER, Verdict.FASTER: Verdict.SLOWER}.get(last, last)
    assert judge_pairing(swapped, DEFAULT_THRESHOLD).verdict is opposite


def simulate(runs, change, scale, risk=RISK, threshold=DEFAULT_THRESHOLD):
    """Verdicts under early stopping and Cauchy noise, with time running out at a random point."""
    draw, verdicts = random.Random(7), Counter()

    def noisy():
        return min(max(math.log1p(change) + scale * math.tan(math.pi * draw.random()), -9), 9)

    population = [launch(noisy(), noisy()) for _ in range(5000)]
    centre = 2 * math.log1p(change)
    population += [launch(centre - each.short, centre - each.long) for each in population]  # An exact median.
    for _ in range(runs):
        launches = draw.choices(population, k=draw.randint(LOOKS[2], LOOKS[-1]))
        for look in LOOKS:
            measured = Pairing(launches=launches[:look], risk=risk)
            if look >= len(launches) or not needs_more_launches(measured, threshold):
                break
        verdicts[judge_pairing(measured, threshold).verdict] += 1
    return verdicts


def test_equal_builds_are_not_called_different():
    verdicts = simulate(500, change=0, scale=0.05)
    assert verdicts[Verdict.SLOWER] + verdicts[Verdict.FASTER] == 0


def test_the_bound_holds_where_errors_are_common_enough_to_count():
    risk = 0.1
    verdicts = simulate(500, change=0, scale=0.05, risk=risk, threshold=1e-9)
    assert 0 < verdicts[Verdict.SLOWER] + verdicts[Verdict.FASTER] < 500 * risk * 2


def test_a_change_just_past_the_threshold_is_not_called_same():
    assert simulate(300, change=0.0051, scale=0.002)[Verdict.SAME] == 0


def test_one_percent_is_found_under_heavy_tails():
    assert simulate(300, change=0.01, scale=0.005)[Verdict.SLOWER] >= 0.95 * 300
