"""Whether a kernel's time depends on its neighbours, and whether rankings agree with each other.

Usage: python -m benchmarks.fairness [--device NAME] [--field NAME] [--rankings COUNT]
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from statistics import median

from benchmarks.studies.lab import load_suite
from benchmarks.studies.page import table
from montfleet_agent.build.builder import Builder
from montfleet_agent.devices.registry import open_device
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.libraries.installed import InstalledLibraries
from montfleet_agent.measure.interference import groups_that_mix
from montfleet_agent.measure.rankings import measure_ranking
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import Stopwatch
from montfleet_cli.terminal import progress
from montfleet_core.suite.cases import Task, Workload, form_name

TASK = Task(workload=Workload.BATCH)  # Where vector code meets scalar code.
CONTESTANTS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the fastest batches alone and together, many times over.")
    parser.add_argument("--device", default="host")
    parser.add_argument("--field", default="bls12-381-fq")
    parser.add_argument("--rankings", type=int, default=50)
    arguments, builder = parser.parse_args(), Builder.for_this_machine()

    with progress() as report, open_device(arguments.device, builder) as device:
        workbench = Workbench(device, builder, report, InstalledLibraries().suite())
        stopwatch, runners = workbench.stopwatch, _fastest(workbench, arguments.field)
        groups = groups_that_mix(stopwatch, runners, stopwatch.call_ns(runners))
        together, alone = [], []
        for number in range(arguments.rankings):
            report(f"ranking {number + 1} of {arguments.rankings}")
            together.append(_times(stopwatch, runners))
            alone.append([_times(stopwatch, [runner])[0] for runner in runners])

    wins = Counter(times.index(min(times)) for times in together)
    rows = (
        [_name(runners[index]), str(number), *_figures(index, together, alone), str(wins[index])]
        for number, group in enumerate(groups, start=1)
        for index in group
    )
    print(device.info.environment["cpu"], end="\n\n")
    print(table(["Kernel", "Group", "Together, ns", "Slowest, ns", "Over its time alone", "Wins"], rows))


def _fastest(workbench: Workbench, field: str) -> list[Runner]:
    recipes = [
        recipe
        for recipe in (*load_suite().recipes.values(), *workbench.libraries)
        if recipe.field.name == field and recipe.variant.is_primary and not recipe.variant.is_lazy
    ]
    with workbench.analysis_put_off():
        workbench.check(recipes, will_time=lambda _: True)
    runners = [Runner(build, TASK) for recipe in recipes if (build := workbench[recipe].at(TASK).build)]
    times = dict(zip(runners, _times(workbench.stopwatch, runners), strict=True))
    return sorted(runners, key=times.__getitem__)[:CONTESTANTS]


def _times(stopwatch: Stopwatch, runners: Sequence[Runner]) -> list[float]:
    return list(map(median, measure_ranking(stopwatch, runners)))


def _figures(index: int, together: Sequence[Sequence[float]], alone: Sequence[Sequence[float]]) -> list[str]:
    beside = [times[index] for times in together]
    change = median(ns / times[index] for ns, times in zip(beside, alone, strict=True)) - 1
    return [f"{median(beside):.1f}", f"{max(beside):.1f}", f"{change:+.1%}"]


def _name(runner: Runner) -> str:
    recipe = runner.build.recipe
    return form_name(recipe.kernel.name, recipe.variant.name)


if __name__ == "__main__":
    main()
