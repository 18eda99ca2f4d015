import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from montfleet_core.judging.checks import Traits
from montfleet_core.judging.measurements import RankingEntry, RankingRun
from montfleet_core.judging.ranking import rank
from montfleet_core.suite.cases import Case, Task
from montfleet_core.suite.manifest import Reduction

REDUCED = next(each for each in Reduction if each is not Reduction.LAZY)


def ranking_run(speeds, noise=0.001, drift=0.0, launches=32, seed=0):
    """`speeds` maps names to nanoseconds. Drift slows a whole launch, and noise one entry in it."""
    draw = random.Random(seed)
    paces = [1 + drift * draw.uniform(-1, 1) for _ in range(launches)]

    def entry(name, ns):
        reduction = Reduction.LAZY if name.startswith("lazy") else REDUCED
        return RankingEntry(
            case=Case.of((name, "default", "bn254-fr"), Task()),
            build=name,
            traits=Traits(reduction=reduction, lanes=1, input_bound=1, output_bound=1),
            launch_ns=[ns * pace * draw.lognormvariate(0, noise) for pace in paces],
        )

    return RankingRun(entries=[entry(name, ns) for name, ns in speeds.items()])


def places(run):
    return {standing.entry.case.kernel: standing.rank for standing in rank(run)}


def test_the_fastest_comes_first():
    standings = rank(ranking_run({"slow": 45, "fast": 30, "middle": 33}))
    assert [(each.entry.case.kernel, each.rank) for each in standings] == [("fast", 1), ("middle", 2), ("slow", 3)]
    assert [each.relative for each in standings] == pytest.approx([1, 1.1, 1.5], rel=0.002)


def test_a_sure_but_tiny_gap_is_a_tie():
    assert places(ranking_run({"a": 30, "b": 30.1, "c": 33}, noise=0)) == {"a": 1, "b": 1, "c": 3}


def test_ties_do_not_chain():
    assert places(ranking_run({"a": 30, "b": 30.1, "c": 30.2}, noise=0)) == {"a": 1, "b": 1, "c": 3}


def test_equal_kernels_in_noise_are_seldom_parted():
    parted = sum(2 in places(ranking_run({"a": 30, "b": 30}, noise=0.05, seed=seed)).values() for seed in range(400))
    assert parted <= 0.05 * 400


def test_drift_in_the_devices_speed_is_cancelled():
    standings = rank(ranking_run({"a": 30, "b": 30.6, "c": 31.2}, drift=0.3))
    assert [each.rank for each in standings] == [1, 2, 3]
    assert all(each.ns_high / each.ns_low < 1.005 for each in standings)


def test_lazy_kernels_are_ranked_apart_and_after():
    standings = rank(ranking_run({"lazy": 20, "reduced": 30}))
    assert [(each.entry.case.kernel, each.rank, each.relative) for each in standings] == [
        ("reduced", 1, 1),
        ("lazy", 1, 1),
    ]


def test_too_few_launches_give_no_interval_and_part_nothing():
    standings = rank(ranking_run({"a": 30, "b": 60}, launches=3))
    assert [(each.rank, each.ns_low, each.ns_high) for each in standings] == [(1, None, None)] * 2


@settings(deadline=None, derandomize=True)
@given(st.lists(st.floats(10, 12), min_size=1, max_size=8), st.integers(0, 999))
def test_any_ranking_is_ordered_whatever_the_order_of_entry(speeds, seed):
    run = ranking_run({f"k{index}": ns for index, ns in enumerate(speeds)}, noise=0.02, drift=0.1, seed=seed)
    standings = rank(run)
    assert standings == rank(RankingRun(entries=run.entries[::-1]))
    assert len(standings) == len(speeds)
    for position, standing in enumerate(standings):
        assert standing.ns_low <= standing.ns_per_op <= standing.ns_high
        assert standing.relative >= standings[max(position - 1, 0)].relative
        assert standing.rank in (position + 1, standings[max(position - 1, 0)].rank)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_small_field_does_not_hide_its_own_noise(count):
    for standing in rank(ranking_run(dict.fromkeys("abc"[:count], 30), noise=0.05)):
        assert standing.ns_high / standing.ns_low > 1.01
