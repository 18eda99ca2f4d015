"""Times many runners in one interleaved run, for a ranking."""

from collections import defaultdict
from collections.abc import Sequence

from montfleet_agent.harness.protocol import Slice
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import STACK_POSITIONS, Stopwatch, even
from montfleet_core.judging.statistics import trimmed_mean
from montfleet_core.targets import Target

NATIVE_LAUNCHES = 32
WASM_LAUNCHES = 12  # Each one compiles every module.
SLICE_NS = 100_000  # Thousands of calls, so that a ranking counts costs that are paid rarely.
WARM_UP_SHARE = 0.2


def measure_ranking(stopwatch: Stopwatch, runners: Sequence[Runner]) -> list[list[float]]:
    """Each runner's nanoseconds per product, in each launch. Raises RunnerFault."""
    estimates = stopwatch.call_ns(runners)
    slice_ns = max(SLICE_NS, stopwatch.slice_ns)
    calls = [slice_ns / estimate for estimate in estimates]
    count = WASM_LAUNCHES if stopwatch.device.info.target is Target.WASM32 else NATIVE_LAUNCHES
    plans = [stopwatch.launch(runners, _slices(stopwatch, calls)) for _ in range(count)]
    total_ns = sum(piece.calls * estimates[piece.block] for plan in plans for piece in plan.slices)

    launch_ns: list[list[float]] = [[] for _ in runners]
    for plan, times in zip(plans, stopwatch.time(runners, plans, total_ns), strict=True):
        by_runner = defaultdict(list)
        for piece, ns in zip(plan.slices[1::2], times[1::2], strict=True):
            by_runner[piece.block].append(ns)
        for index, values in by_runner.items():
            launch_ns[index].append(trimmed_mean(values, 0.25))
    return launch_ns


def _slices(stopwatch: Stopwatch, calls: Sequence[float]) -> list[Slice]:
    """Each timed slice follows a short one that brings its code back into the caches."""
    stretch, stack = stopwatch.random.uniform(0.75, 1.25), stopwatch.stack_base()
    lengths = [(even(each * stretch * WARM_UP_SHARE), even(each * stretch)) for each in calls]
    slices = []
    for position in STACK_POSITIONS:
        seeds = stopwatch.seed(), stopwatch.seed()
        for index in stopwatch.random.sample(range(len(calls)), len(calls)):
            for length, seed in zip(lengths[index], seeds, strict=True):
                slices.append(Slice(index, length, seed, stack + position))
    return slices
