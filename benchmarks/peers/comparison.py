"""One ranking picks each side's fastest. Those are then timed afresh, so that no luck in it is counted."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.studies.lab import KernelAtFault
from montfleet_agent.build.builder import Builder
from montfleet_agent.engine.bench import run_rankings
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.harness.protocol import Block
from montfleet_agent.measure.rankings import measure_ranking
from montfleet_agent.measure.runners import Runner
from montfleet_core.errors import UserError
from montfleet_core.judging.checks import Status
from montfleet_core.judging.measurements import RankingRun
from montfleet_core.judging.ranking import RANKING_RISK
from montfleet_core.judging.statistics import Interval, log_ratios, median_interval
from montfleet_core.operations import PRODUCTS, Op
from montfleet_core.suite.cases import Task, Workload, is_library
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Recipe, Suite
from montfleet_core.suite.manifest import Reduction

MUL_CHAIN, SQR_CHAIN, MUL_BATCH = TASKS = Task(), Task(op=Op.SQR), Task(workload=Workload.BATCH)
REPEATS = 8
LAZY_BOUND = 2  # The libraries' lazy operands and results are below this multiple of p.
PROBES = Path(__file__).with_name("probes")


@dataclass(frozen=True)
class ResultKind:
    """Which of our kernels may stand against which libraries."""

    name: str
    is_lazy: bool
    admits: Callable[[Recipe], bool]


def _is_branch_free(recipe: Recipe) -> bool:
    return recipe.variant.reduction is Reduction.BRANCH_FREE


def _is_as_lazy(recipe: Recipe) -> bool:
    contract = recipe.contract
    limit = LAZY_BOUND * recipe.field.modulus
    return isinstance(contract, Contract) and contract.output_limit <= limit <= contract.input_limit


RESULT_KINDS = (
    ResultKind("reduced", False, lambda _: True),
    ResultKind("branch-free", False, _is_branch_free),
    ResultKind("lazy", True, _is_as_lazy),
)


@dataclass(frozen=True)
class Pair:
    task: Task
    kind: ResultKind
    ours: Recipe
    theirs: Recipe


@dataclass(frozen=True)
class Score:
    pair: Pair
    our_ns: float
    their_ns: float
    limit_ns: float
    ratio: Interval


class _Probe(Runner):
    def verify(self, before: Block, after: Block, calls: int) -> None:
        """It computes nothing."""


def compare_with_libraries(workbench: Workbench, builder: Builder, suite: Suite, field: str) -> list[Score]:
    # With an element type of its own, a kernel would convert its operands off the clock.
    ours = [each for each in suite.recipes.values() if each.field.name == field and not each.variant.settings.element]
    workbench.check(ours, will_time=lambda _: True)
    recipes = {recipe.key: recipe for recipe in (*ours, *workbench.libraries)}
    rankings = run_rankings(workbench, suite, dict.fromkeys(ours, TASKS))
    for recipe in ours:
        if (outcome := workbench[recipe].check).status in (Status.WRONG, Status.FAILED):
            raise KernelAtFault(f"{recipe}: {outcome.reason}")
    pairs = [pair for ranking in rankings for pair in _fastest_pairs(ranking, recipes)]
    return _time_again(workbench, _limit_probes(workbench, builder, field), pairs)


def _fastest_pairs(ranking: RankingRun, recipes: Mapping[tuple[str, str, str], Recipe]) -> Iterator[Pair]:
    entries = sorted(ranking.entries, key=lambda each: median(each.launch_ns))
    for kind in RESULT_KINDS:
        by_speed = [recipes[each.case.recipe_key] for each in entries]
        alike = [recipe for recipe in by_speed if recipe.variant.is_lazy == kind.is_lazy]
        ours = [recipe for recipe in alike if not is_library(recipe.kernel.name) and kind.admits(recipe)]
        theirs = [recipe for recipe in alike if is_library(recipe.kernel.name)]
        if ours and theirs:
            yield Pair(entries[0].case.task, kind, ours[0], theirs[0])


def _limit_probes(workbench: Workbench, builder: Builder, field: str) -> dict[Op, Runner]:
    target = workbench.device.info.target
    recipe = Suite.from_folder(PROBES).recipes["limit", target, field]
    assert isinstance(recipe.contract, Contract)
    build = builder.kernel(recipe, recipe.contract, target)
    return {op: _Probe(build, Task(op=op)) for op in PRODUCTS}


def _time_again(workbench: Workbench, probes: Mapping[Op, Runner], pairs: Sequence[Pair]) -> list[Score]:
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

    def score(pair: Pair) -> Score:
        ours, theirs = (times[runners[recipe, pair.task]] for recipe in (pair.ours, pair.theirs))
        gap = median_interval(log_ratios(ours, theirs), RANKING_RISK)
        ratio = Interval(*map(math.exp, (gap.estimate, gap.low, gap.high)))
        return Score(pair, median(ours), median(theirs), median(times[probes[pair.task.op]]), ratio)

    return list(map(score, pairs))
