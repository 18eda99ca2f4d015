"""One ranking picks each side's fastest. Those are then timed afresh, so that no luck in it is counted."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.peers.contests import may_win
from benchmarks.peers.results import Row
from benchmarks.studies.lab import KernelAtFault
from montfleet_agent.build.builder import Builder
from montfleet_agent.engine.bench import run_rankings
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.harness.protocol import Block
from montfleet_agent.measure.rankings import measure_ranking
from montfleet_agent.measure.runners import Runner
from montfleet_core.errors import UserError
from montfleet_core.judging.measurements import RankingRun
from montfleet_core.judging.ranking import RANKING_RISK
from montfleet_core.judging.statistics import log_ratios, median_interval
from montfleet_core.operations import PRODUCTS, Op
from montfleet_core.suite.cases import LIBRARY_PREFIX, RecipeKey, Task, form_name, is_library
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.fields import HEADLINE_FIELDS
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.manifest import Reduction

REPEATS = 4
LAZY_BOUND = 2  # Most libraries' lazy operands and results are below this multiple of p.
PROBES = Path(__file__).with_name("probes")


@dataclass(frozen=True)
class ResultKind:
    """Which of our kernels may stand against which libraries."""

    name: str
    admits: Callable[[Recipe], bool]
    against_lazy: bool = False


def _is_reduced(recipe: Recipe) -> bool:
    return not recipe.variant.is_lazy


def _is_branch_free(recipe: Recipe) -> bool:
    return recipe.variant.reduction is Reduction.BRANCH_FREE


def _is_no_lazier(recipe: Recipe) -> bool:
    contract = recipe.contract
    limit = LAZY_BOUND * recipe.field.modulus
    is_as_lazy = isinstance(contract, Contract) and contract.output_limit <= limit <= contract.input_limit
    return is_as_lazy or _is_reduced(recipe)


BRANCH_FREE = ResultKind("branch-free", _is_branch_free)
RESULT_KINDS = BRANCH_FREE, ResultKind("reduced", _is_reduced), ResultKind("lazy", _is_no_lazier, against_lazy=True)


@dataclass(frozen=True)
class Pair:
    task: Task
    kind: ResultKind
    ours: Recipe
    theirs: Recipe


class _Probe(Runner):
    def verify(self, before: Block, after: Block, calls: int) -> None:
        """It computes nothing."""


def compare_with_libraries(
    workbench: Workbench, builder: Builder, suite: Suite, field: str, tasks: Sequence[Task]
) -> list[Row]:
    target = workbench.device.info.target
    offered = (each for each in suite.recipes.values() if each.field.name == field and each.is_usual)
    # With an element type of its own, a kernel would convert its operands off the clock.
    ours = [each for each in offered if not each.variant.settings.element and may_win(each.kernel.name, target)]
    theirs = [each for each in workbench.libraries if each.field.name == field]
    if not (tasks and theirs):
        return []
    with workbench.analysis_put_off():  # `make gate` holds the kernels to their proofs.
        workbench.check((*ours, *theirs), will_time=lambda _: True)
        rankings = run_rankings(workbench, dict.fromkeys((*ours, *theirs), tasks))
    for recipe in *ours, *theirs:
        if (check := workbench[recipe].check).status.is_fault:
            raise KernelAtFault(f"{recipe}: {check.reason}")
    recipes = {recipe.key: recipe for recipe in (*ours, *theirs)}
    pairs = [pair for ranking in rankings for pair in _fastest_pairs(ranking, recipes)]
    pairs.sort(key=lambda pair: tasks.index(pair.task))
    return _time_again(workbench, _limit_probes(workbench, builder, field), pairs) if pairs else []


def _fastest_pairs(ranking: RankingRun, recipes: Mapping[RecipeKey, Recipe]) -> Iterator[Pair]:
    entries = sorted(ranking.entries, key=lambda each: median(each.launch_ns))
    by_speed = [recipes[each.case.recipe_key] for each in entries]
    for kind in RESULT_KINDS:
        ours = [each for each in by_speed if not is_library(each.kernel.name) and kind.admits(each)]
        theirs = [
            each for each in by_speed if is_library(each.kernel.name) and each.variant.is_lazy == kind.against_lazy
        ]
        if ours and theirs:
            yield Pair(entries[0].case.task, kind, ours[0], theirs[0])


def _limit_probes(workbench: Workbench, builder: Builder, field: str) -> dict[Op, Runner]:
    target = workbench.device.info.target
    recipe = Suite.from_folder(PROBES).recipes.get(("limit", target, field))
    if field not in HEADLINE_FIELDS or recipe is None:
        return {}
    assert isinstance(recipe.contract, Contract)
    build = builder.kernel(recipe, recipe.contract, target)
    return {op: _Probe(build, Task(op=op)) for op in PRODUCTS}


def _time_again(workbench: Workbench, probes: Mapping[Op, Runner], pairs: Sequence[Pair]) -> list[Row]:
    runners = {
        (recipe, pair.task): Runner(build, pair.task)
        for pair in pairs
        for recipe in (pair.ours, pair.theirs)
        if (build := workbench[recipe].build)
    }
    times: dict[Runner, list[float]] = {runner: [] for runner in (*runners.values(), *probes.values())}
    for _ in range(REPEATS):
        run = workbench.measure(partial(measure_ranking, workbench.stopwatch, list(times)))
        if run is None:
            raise UserError("a build went wrong while it was timed: `montfleet check` now says which")
        for launches, more in zip(times.values(), run, strict=True):
            launches += more

    def row(pair: Pair) -> Row:
        ours, theirs = (times[runners[recipe, pair.task]] for recipe in (pair.ours, pair.theirs))
        gap, probe = median_interval(log_ratios(ours, theirs), RANKING_RISK), probes.get(pair.task.op)
        return Row(
            device=workbench.device.info.name,
            field=pair.ours.field.name,
            op=pair.task.op,
            workload=pair.task.workload,
            results=pair.kind.name,
            ratio=_rounded(math.exp(gap.estimate)),
            ratio_low=_rounded(math.exp(gap.low)),
            ratio_high=_rounded(math.exp(gap.high)),
            ours=_name(pair.ours),
            library=_name(pair.theirs),
            our_ns=_rounded(median(ours)),
            library_ns=_rounded(median(theirs)),
            limit_ns=_rounded(median(times[probe])) if probe else None,
        )

    return list(map(row, pairs))


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _name(recipe: Recipe) -> str:
    return form_name(recipe.kernel.name.removeprefix(LIBRARY_PREFIX), recipe.variant.name)
