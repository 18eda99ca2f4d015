"""Kernels that change each other's speed, on a model of an Intel core. No CPU is sure to do so on demand."""

import random
from dataclasses import dataclass, field
from statistics import median
from types import SimpleNamespace

import pytest

from montfleet_agent.measure import stopwatch as stopwatch_module
from montfleet_agent.measure.interference import groups_that_mix
from montfleet_agent.measure.pairs import Pair
from montfleet_agent.measure.rankings import measure_ranking
from montfleet_agent.measure.stopwatch import Stopwatch
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, judge_pairing
from montfleet_core.suite.cases import Task
from montfleet_core.targets import Target


@dataclass(eq=False)
class Kernel:
    call_ns: float  # At the full clock.
    slows_clock: float = 1.0
    waking_ns: float = 0.0  # How long it runs at a quarter of its speed, if it finds the clock higher than its own.
    slow_spells: float = 0.0  # The share of processes in which it runs at half of its speed.
    build: object = field(default_factory=object)
    products_per_call = 1
    task = Task()

    @property
    def alone_ns(self):
        return self.call_ns * self.slows_clock


class Core:
    def __init__(self, hold_ns=670_000, seed=1):
        self.hold_ns, self.random, self.now_ns, self.plans = hold_ns, random.Random(seed), 0.0, 0
        self.lowered_until = {}  # By how much the clock is slowed.

    def run_launches(self, _device, kernels, launches, *_):
        self.now_ns += 10e6
        self.plans += 1
        costs = [each.call_ns * (1 + (self.random.random() < each.slow_spells)) for each in kernels]
        return [
            [self._time(kernels[piece.block], piece.calls * costs[piece.block]) for piece in launch.slices]
            for launch in launches
        ]

    def _time(self, kernel, work_ns):
        start = self.now_ns
        lowered = {slowing: until for slowing, until in self.lowered_until.items() if until > start}
        if max(lowered, default=1) < kernel.slows_clock:
            self.now_ns += 0.75 * min(kernel.waking_ns, 4 * work_ns)
        for slowing, until in sorted(lowered.items(), reverse=True):
            if slowing > kernel.slows_clock and until > self.now_ns:
                done = min(work_ns, (until - self.now_ns) / slowing)
                work_ns, self.now_ns = work_ns - done, self.now_ns + done * slowing
        self.now_ns += work_ns * kernel.slows_clock * self.random.lognormvariate(0, 0.003)
        if self.random.random() < (self.now_ns - start) / 1e6:  # An interrupt.
            self.now_ns += 5_000
        self.lowered_until[kernel.slows_clock] = self.now_ns + self.hold_ns
        return self.now_ns - start


@pytest.fixture
def stopwatch_on(monkeypatch):
    def make(core):
        monkeypatch.setattr(stopwatch_module, "run_launches", core.run_launches)
        return Stopwatch(
            SimpleNamespace(timer_resolution_ns=0, ticks_per_slice=32, info=SimpleNamespace(target=Target.X86_64)),
            seed=1,
        )

    return make


def scalar_and_vector(scalars, slowing=1.17):
    return [*(Kernel(30 + index) for index in range(scalars)), Kernel(10, slowing, waking_ns=40_000)]


@pytest.mark.parametrize("hold_ns", [200_000, 670_000, 1_800_000])
@pytest.mark.parametrize(("scalars", "slowing"), [(1, 1.17), (1, 1.03), (12, 1.17)])
def test_in_a_ranking_each_takes_its_time_alone(stopwatch_on, hold_ns, scalars, slowing):
    kernels = [*scalar_and_vector(scalars, slowing), Kernel(20, 1.06, waking_ns=10_000), Kernel(50, slowing)]
    times = measure_ranking(stopwatch_on(Core(hold_ns)), kernels)
    assert list(map(median, times)) == pytest.approx([each.alone_ns for each in kernels], rel=0.01)


@pytest.mark.parametrize("order", [1, -1])
def test_a_vector_kernel_that_only_ties_is_not_called_faster_nor_its_neighbour_slower(stopwatch_on, order):
    base, head = [Kernel(35.1), Kernel(30, 1.17, waking_ns=40_000)][::order]
    pairing = Pair(stopwatch_on(Core()), base, head).measure()
    assert judge_pairing(pairing, DEFAULT_THRESHOLD).verdict == "same"
    assert median(launch.base_ns for launch in pairing.launches) == pytest.approx(35.1, rel=0.01)


def test_kernels_of_one_kind_stay_interleaved(stopwatch_on):
    kernels = [*scalar_and_vector(40), Kernel(12, 1.17)]
    groups = groups_that_mix(stopwatch_on(Core()), kernels, [each.alone_ns for each in kernels])
    assert groups == [list(range(40)), [40, 41]]


def test_an_odd_one_out_that_is_the_slowest_is_found_in_one_round_of_trials(stopwatch_on):
    core, kernels = Core(), [*(Kernel(30) for _ in range(40)), Kernel(90, 1.17)]
    groups = groups_that_mix(stopwatch_on(core), kernels, [each.alone_ns for each in kernels])
    assert groups == [[40], list(range(40))]
    assert core.now_ns < 0.6e9


def test_a_vector_unit_that_wakes_slowly_does_not_shorten_the_slices(stopwatch_on):
    kernel = Kernel(6, 1.17, waking_ns=20_000)
    assert stopwatch_on(Core()).call_ns([kernel]) == pytest.approx([kernel.alone_ns], rel=0.05)


def test_fifty_rankings_agree_on_a_winner_that_has_slow_spells(stopwatch_on):
    stopwatch, kernels = stopwatch_on(Core()), [Kernel(26, slow_spells=0.2), Kernel(32)]
    for _ in range(50):
        assert list(map(median, measure_ranking(stopwatch, kernels))) == pytest.approx([26, 32], rel=0.01)


def test_a_steady_ranking_takes_no_part_twice(stopwatch_on):
    core = Core()
    measure_ranking(stopwatch_on(core), [Kernel(26)])
    assert core.plans == 1 + 4  # Sizing, and the parts.
