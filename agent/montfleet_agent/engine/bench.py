"""`check` and `bench`: one suite, on its own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

from montfleet_agent.engine.library_entries import library_entries
from montfleet_agent.engine.subtractions import subtraction_rate
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.rankings import measure_ranking
from montfleet_agent.measure.runners import Runner
from montfleet_core.judging.measurements import RankingEntry, RankingRun
from montfleet_core.judging.ranking import rank
from montfleet_core.reports.rows import BenchRow, CheckRow
from montfleet_core.suite.cases import Case, Task
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.recordings import Recording
from montfleet_core.suite.selection import Selection


def check(workbench: Workbench, suite: Suite, selection: Selection) -> list[CheckRow]:
    """The gate alone, on every variant and field that the filters let in."""
    info = workbench.device.info
    recipes = [recipe for recipe in suite.recipes.values() if selection.allows(recipe)]
    workbench.expect(recipes)
    workbench.check(recipes, selection.features)
    rows = (CheckRow.of(each.key, workbench[each].check, info.name, info.toolchain) for each in recipes)
    properties = workbench.analyses.properties_in(suite)
    profiles = ({"profiles": workbench.analyses.profiles_of(each)} for each in recipes)
    return [row.with_properties(properties).model_copy(update=own) for row, own in zip(rows, profiles, strict=True)]


def bench(workbench: Workbench, suite: Suite, selection: Selection) -> Iterator[list[BenchRow]]:
    """The gate and then the rankings, a field at a time."""
    info = workbench.device.info
    featured = list(filter(selection.features, suite.recipes.values()))
    workbench.expect(featured)
    for _, group in groupby(featured, lambda each: each.field):
        entries = {recipe: selection.tasks_for(recipe) for recipe in group}
        workbench.check(entries, selection.features)
        rankings = run_rankings(workbench, entries, selection.operands)
        standings = [standing for ranking in rankings for standing in rank(ranking)]
        rows = [BenchRow.ranked(standing, info.name, info.toolchain) for standing in standings]
        for recipe, tasks in entries.items():
            for task in tasks:
                checked = workbench[recipe].at(task)
                if not (checked.build and info.is_timed):
                    case = Case.of(recipe.key, task)
                    rows.append(BenchRow.untimed(case, checked.check, info.name, info.toolchain))
        properties = workbench.analyses.properties_in(suite)
        yield [row.with_properties(properties) for row in rows]


def run_rankings(
    workbench: Workbench, entries: Mapping[Recipe, Sequence[Task]], recording: Recording | None = None
) -> list[RankingRun]:
    """A ranking for each task, among the checked recipes of one field and the libraries. All share their launches."""
    if not workbench.device.info.is_timed:
        return []
    entries = {**entries, **library_entries(workbench, entries)}
    timed = _time_the_sound(workbench, entries, recording)
    rates = {runner: subtraction_rate(workbench, runner) for runner in timed}  # This too may show a fault.
    by_task = defaultdict(list)
    for runner, launch_ns in timed.items():
        build = runner.build
        if workbench[build.recipe].build:
            entry = RankingEntry(
                case=Case.of(build.recipe.key, runner.task),
                build=build.hash,
                traits=build.traits,
                launch_ns=launch_ns,
                subtraction_rate=rates[runner],
            )
            by_task[runner.task].append(entry)
    return [RankingRun(entries=ranked) for ranked in by_task.values()]


def _time_the_sound(
    workbench: Workbench, entries: Mapping[Recipe, Sequence[Task]], recording: Recording | None
) -> dict[Runner, list[float]]:
    """A run in which a build goes wrong is repeated without it."""
    while True:
        runners = [
            Runner(build, task, recording)
            for recipe, tasks in entries.items()
            for task in tasks
            if (build := workbench[recipe].at(task).build)
        ]
        if not runners:
            return {}
        workbench.progress(f"ranking {len(runners)} cases on {runners[0].build.recipe.field.name}")
        if times := workbench.measure(partial(measure_ranking, workbench.stopwatch, runners)):
            return dict(zip(runners, times, strict=True))
