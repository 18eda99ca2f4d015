"""Climbs on quick timings of many schedules at once. None of those timings is believed: a pair decides afterwards."""

from bisect import insort
from collections.abc import Mapping

from benchmarks.schedules.kernel_files import kernel_files
from benchmarks.schedules.schedule import MOST_NOPS, Schedule, changed, patched, schedule_of
from montfleet_agent.build.builder import Build
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.harness.protocol import Slice
from montfleet_agent.measure.runners import Runner
from montfleet_core.errors import UserError
from montfleet_core.operations import PRODUCTS, Op
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import Task
from montfleet_core.suite.kernels import MANIFEST_FILE, Recipe, read_kernel

PARENTS, CHILDREN = 4, 60
CALLS, READINGS = 200, 3  # The best reading counts, so the first need not be warm.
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
    for number in range(rounds):
        schedules = list(parents)  # They are timed again in each round, so a lucky reading does not last.
        for child in draw.choices(parents, k=CHILDREN):
            for _ in range(draw.choice([1, 1, 2, 3, 4])):
                child = changed(child, draw)
            schedules.append(child)
        yardstick, *times = _time(workbench, [draft, *(patched(draft, op.entry, each) for each in schedules)], op)
        insort(unchanged_ns, yardstick)
        if yardstick <= BUSY * unchanged_ns[len(unchanged_ns) // 10]:
            parents = [schedules[index] for index in sorted(range(len(times)), key=times.__getitem__)[:PARENTS]]
            workbench.progress(f"{op.entry}: {min(times) / yardstick - 1:+.1%} in round {number + 1} of {rounds}")
    return parents[0]


def _time(workbench: Workbench, builds: list[Build], op: Op) -> list[float]:
    stopwatch, runners = workbench.stopwatch, [Runner(build, Task(op=op)) for build in builds]
    stack = stopwatch.stack_base()
    slices = [Slice(index, CALLS, 0, stack) for _ in range(READINGS) for index in range(len(runners))]
    [times] = stopwatch.time(runners, [stopwatch.launch(runners, slices)], len(slices) * stopwatch.slice_ns)
    return [min(times[index :: len(runners)]) for index in range(len(runners))]
