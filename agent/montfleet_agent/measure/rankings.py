"""Times many runners in one interleaved run, for a ranking."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import median

from montfleet_agent.harness.protocol import Slice
from montfleet_agent.measure.interference import LEAD_IN_NS, groups_that_mix
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import STACK_POSITIONS, Stopwatch, even
from montfleet_core.judging.statistics import trimmed_mean
from montfleet_core.targets import Target

NATIVE_PARTS, NATIVE_LAUNCHES_PER_PART = 4, 8
WASM_PARTS, WASM_LAUNCHES_PER_PART = 2, 6  # Each launch compiles every module.
MAX_LAG = 1.15  # How far behind its best part a runner may be in another. Layout alone can be worth 10%.
SLICE_NS = 100_000  # Thousands of calls, so that a ranking counts costs that are paid rarely.
WARM_UP_SHARE = 0.2

Times = list[list[float]]  # Each runner's nanoseconds per product, in each launch.


def measure_ranking(stopwatch: Stopwatch, runners: Sequence[Runner]) -> Times:
    """Raises RunnerFault.

    A spell of trouble can halve one kernel's speed and spare the rest, for the whole life of a process. So a ranking is
    taken in parts, a process each, and one in which some runner lags is taken again. Trouble only ever adds time.
    """
    call_ns = stopwatch.call_ns(runners)
    ranking = _Ranking(stopwatch, runners, call_ns, groups_that_mix(stopwatch, runners, call_ns))
    is_wasm = stopwatch.device.info.target is Target.WASM32
    count, launches = (WASM_PARTS, WASM_LAUNCHES_PER_PART) if is_wasm else (NATIVE_PARTS, NATIVE_LAUNCHES_PER_PART)
    parts = [ranking.run(launches) for _ in range(count)]
    while len(parts) < 2 * count and sorted(_lags(parts))[count - 1] > MAX_LAG:
        parts.append(ranking.run(launches))
    kept = [part for _, part in sorted(zip(_lags(parts), parts, strict=True))[:count]]
    return [list(chain(*by_part)) for by_part in zip(*kept, strict=True)]


def _lags(parts: Sequence[Times]) -> list[float]:
    """For each part, the most that any runner takes there over its time in its best part."""
    usual = [list(map(median, part)) for part in parts]
    best = list(map(min, *usual))
    return [max(ns / least for ns, least in zip(part, best, strict=True)) for part in usual]


@dataclass(frozen=True)
class _Ranking:
    stopwatch: Stopwatch
    runners: Sequence[Runner]
    call_ns: Sequence[float]
    groups: Sequence[Sequence[int]]

    def run(self, count: int) -> Times:
        plans = [self.stopwatch.launch(self.runners, self._slices()) for _ in range(count)]
        total_ns = sum(piece.calls * self.call_ns[piece.block] for plan in plans for piece in plan.slices)

        launch_ns: Times = [[] for _ in self.runners]
        for plan, times in zip(plans, self.stopwatch.time(self.runners, plans, total_ns), strict=True):
            by_runner = defaultdict(list)
            for piece, ns in zip(plan.slices[1::2], times[1::2], strict=True):
                by_runner[piece.block].append(ns)
            for index, values in by_runner.items():
                launch_ns[index].append(trimmed_mean(values, 0.25))
        return launch_ns

    def _slices(self) -> list[Slice]:
        """Each timed slice follows one that brings its code back into the caches. The groups take turns."""
        draw, stack = self.stopwatch.random, self.stopwatch.stack_base()
        timed_ns = max(SLICE_NS, self.stopwatch.slice_ns) * draw.uniform(0.75, 1.25)
        seeds = {position: (self.stopwatch.seed(), self.stopwatch.seed()) for position in STACK_POSITIONS}
        slices = []
        for group in draw.sample(self.groups, len(self.groups)):
            turns = [(position, index) for position in STACK_POSITIONS for index in draw.sample(group, len(group))]
            for turn, (position, index) in enumerate(turns):
                follows_other_group = turn == 0 and len(self.groups) > 1
                warm_up_ns = LEAD_IN_NS if follows_other_group else timed_ns * WARM_UP_SHARE
                for ns, seed in zip((warm_up_ns, timed_ns), seeds[position], strict=True):
                    slices.append(Slice(index, even(ns / self.call_ns[index]), seed, stack + position))
        return slices
