"""Climbs on quick timings of many schedules at once. None of those timings is believed: a pair decides afterwards."""

from bisect import insort
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

from benchmarks.schedules.kernel_files import kernel_files
from benchmarks.schedules.schedule import MOST_NOPS, Schedule, changed, patched, schedule_of
from montfleet_agent.build.builder import Build
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.harness.protocol import Slice
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import Stopwatch
from montfleet_core.errors import UserError
from montfleet_core.operations import PRODUCTS, Op
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import Task
from montfleet_core.suite.kernels import MANIFEST_FILE, Recipe, read_kernel

PARENTS, CHILDREN = 4, 60
CALLS = 200
QUICK_READINGS, FINAL_READINGS = 3, 24
BUSY = 1.02  # A round is dropped if the unchanged code takes this much over its usual best.


def proved_build(workbench: Workbench, recipe: Recipe) -> Build:
    workbench.check([recipe], will_time=lambda _: True)
    checked = workbench[recipe]
    if not checked.build:
        raise UserError(f"{recipe} is {checked.check.status}: {checked.check.reason}")
    if gap := workbench.analyses.prove(checked.build).gap:
        raise UserError(f"{recipe} is not proved: {gap}")
    return checked.build


def recipe_of(files: Mapping[str, bytes], like: Recipe) -> Recipe:
    bundle, path = Bundle({f"searched/{name}": each for name, each in files.items()}), f"searched/{MANIFEST_FILE}"
    [recipe] = read_kernel(bundle, "searched", path, path).recipes_on(like.field)
    return recipe


def products_of(build: Build) -> list[Op]:
    return [op for op in PRODUCTS if op.entry in build.entry_points]


def search(workbench: Workbench, build: Build, rounds: int) -> dict[str, bytes]:
    """The files of a kernel with the fastest chains that were found."""
    first = {op.entry: schedule_of(build, op.entry) for op in products_of(build)}
    draft = proved_build(workbench, recipe_of(kernel_files(build, first, room=2 * MOST_NOPS), build.recipe))
    return kernel_files(draft, {op.entry: _climb(workbench, draft, op, rounds) for op in products_of(draft)})


def _climb(workbench: Workbench, draft: Build, op: Op, rounds: int) -> Schedule:
    draw, unchanged = workbench.stopwatch.random, schedule_of(draft, op.entry)
    parents, unchanged_ns = [unchanged], list[float]()
    time = partial(_time, workbench.stopwatch, draft, op)
    for number in range(rounds):
        children = draw.choices(parents, k=CHILDREN)
        for index in range(CHILDREN):
            for _ in range(draw.choice([1, 1, 2, 3])):
                children[index] = changed(children[index], draw)
        # The best of many readings is mostly luck, so those children meet their parents in a longer final.
        finalists = [*parents, *_fastest(children, time(children, QUICK_READINGS))]
        *times, yardstick = time([*finalists, unchanged], FINAL_READINGS)
        insort(unchanged_ns, yardstick)
        if yardstick <= BUSY * unchanged_ns[len(unchanged_ns) // 10]:
            parents = _fastest(finalists, times)
            workbench.progress(f"{op.entry}: {min(times) / yardstick - 1:+.1%} in round {number + 1} of {rounds}")
    return parents[0]


def _fastest(schedules: Sequence[Schedule], times: Sequence[float]) -> list[Schedule]:
    return [schedules[index] for index in sorted(range(len(times)), key=times.__getitem__)[:PARENTS]]


def _time(stopwatch: Stopwatch, draft: Build, op: Op, schedules: Sequence[Schedule], readings: int) -> list[float]:
    """The mean of each one's better readings."""
    runners = [Runner(patched(draft, op.entry, each), Task(op=op)) for each in schedules]
    stacks = [stopwatch.stack_base() for _ in range(readings)]
    slices = [Slice(index, CALLS, 0, stack) for stack in stacks for index in range(len(runners))]
    [times] = stopwatch.time(runners, [stopwatch.launch(runners, slices)], len(slices) * stopwatch.slice_ns)
    return [fmean(sorted(times[index :: len(runners)])[: readings // 2]) for index in range(len(runners))]
