import math
import random
from statistics import median

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from montfleet_core.judging.statistics import (
    Interval,
    fewest_for_running_interval,
    log_ratios,
    median_interval,
    running_median_interval,
    trimmed_mean,
)

samples = st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=80)
risks = st.floats(1e-9, 0.4)
seeded = settings(deadline=None, derandomize=True)


def chance_of_fewer_heads(heads, tosses):
    return sum(math.comb(tosses, k) for k in range(heads)) / 2**tosses


@pytest.mark.parametrize(("count", "low", "high"), [(6, 1, 6), (10, 2, 9), (20, 6, 15), (100, 40, 61)])
def test_the_95_percent_interval_takes_the_sign_tests_ranks(count, low, high):
    assert median_interval(range(1, count + 1), 0.025) == Interval((count + 1) / 2, low, high)


@seeded
@given(st.integers(1, 200), risks)
def test_the_interval_is_the_narrowest_within_its_risk(count, risk):
    rank = int(max(median_interval(range(1, count + 1), risk).low, 0))
    assert chance_of_fewer_heads(rank, count) <= risk < chance_of_fewer_heads(rank + 1, count)


def test_thousands_of_values_do_not_overflow():
    interval = median_interval(range(1500), 1e-6)
    assert 600 < interval.low < interval.estimate < interval.high < 900


@seeded
@given(samples, risks)
def test_the_interval_holds_the_median_and_mirrors_with_the_data(values, risk):
    interval = median_interval(values, risk)
    assert interval.low <= interval.estimate == median(values) <= interval.high
    mirrored = Interval(-interval.estimate, -interval.high, -interval.low)
    assert median_interval([-value for value in values], risk) == mirrored


@pytest.mark.parametrize("risk", [0.25, 0.025, 2**-10, 4e-5, 1e-9])
def test_the_fewest_values_are_where_the_ends_become_finite(risk):
    fewest = fewest_for_running_interval(risk)
    assert running_median_interval(range(fewest), risk).low == 0
    assert running_median_interval(range(fewest - 1), risk).low == -math.inf


@pytest.mark.parametrize("risk", [0.1, 5e-5])
def test_a_running_interval_keeps_its_risk_though_it_is_looked_at_after_every_value(risk):
    """Exactly: `chances[k]` is that of k values below the median, and no miss so far."""
    chances = [1.0]
    for count in range(1, 400):
        chances = [(one + other) / 2 for one, other in zip([0, *chances], [*chances, 0], strict=True)]
        interval = running_median_interval(range(count), risk)
        chances = [chance * (interval.low < below <= interval.high) for below, chance in enumerate(chances)]
    assert risk / 10 < 1 - sum(chances) <= risk


def test_each_end_keeps_its_risk_on_skewed_heavy_tails():
    draw = random.Random(1)
    intervals = [median_interval([draw.paretovariate(1) for _ in range(40)], 0.025) for _ in range(4000)]
    assert 0.01 < sum(each.low > 2 for each in intervals) / 4000 < 0.025
    assert 0.01 < sum(each.high < 2 for each in intervals) / 4000 < 0.025


def test_an_interval_is_within_a_margin_only_if_both_ends_are():
    assert Interval(0, -0.9, 0.9).is_within(1)
    assert not any(Interval(0, *ends).is_within(1) for ends in [(-1, 0), (0, 1), (-math.inf, math.inf)])


def test_a_trimmed_mean_sheds_outliers_and_sees_between_ticks():
    assert trimmed_mean([-1e9, 2, 3, 4, 1e9]) == 3
    assert trimmed_mean([5] * 6 + [10] * 4) == pytest.approx(40 / 6)


@seeded
@given(samples, st.floats(0, 0.49))
def test_a_trimmed_mean_favours_neither_sign(values, share):
    assert trimmed_mean([-value for value in values], share) == -trimmed_mean(values, share)


def test_log_ratios_pair_values_in_order():
    assert log_ratios([2, 1], [1, 2]) == pytest.approx([math.log(2), -math.log(2)])
    with pytest.raises(ValueError, match="shorter"):
        log_ratios([1, 2], [1])
