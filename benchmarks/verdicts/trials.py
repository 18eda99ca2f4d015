"""The comparisons to make, and making them with the product's own measurement and judgement."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from itertools import cycle, islice, product

from benchmarks.verdicts import hyperfine
from benchmarks.verdicts.subjects import Kernel, Subject
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.devices.registry import open_device
from montfleet_agent.engine.unclear_pairs import UnclearPairs
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.pairs import Pair
from montfleet_agent.measure.runners import Runner
from montfleet_core.errors import UserError
from montfleet_core.judging.measurements import Launch, Pairing
from montfleet_core.judging.verdicts import Judgement, Verdict, judge_pairing
from montfleet_core.operations import PRODUCTS
from montfleet_core.suite.cases import Task, Workload
from montfleet_core.suite.selection import DEFAULT_BUDGET_SECONDS

TASKS = [Task(op=op, workload=workload) for op in PRODUCTS for workload in Workload]
CASES_PER_SUBMISSION = 8  # They share a budget, as the tasks of one kernel on two fields do.


class Truth(StrEnum):
    EQUAL = "equal"
    SLOWER = "slower"
    RARE = "rare"


@dataclass(frozen=True)
class Setup:
    device: str
    kernel: Kernel
    threshold: float
    slow_down: float


@dataclass(frozen=True)
class Trial:
    truth: Truth
    head: Subject
    task: Task
    with_hyperfine: bool = False


@dataclass(frozen=True)
class Result:
    truth: Truth
    verdict: Verdict
    change: float
    seconds: float
    is_hyperfines: bool = False


@dataclass(frozen=True)
class _TimedPair(Pair):
    turns_seconds: list[float] = field(default_factory=list)

    def measure(self, earlier: Sequence[Launch] = ()) -> Pairing:
        started = time.monotonic()
        pairing = super().measure(earlier)
        self.turns_seconds.append(time.monotonic() - started)
        return pairing


@contextmanager
def open_workbench(device_name: str) -> Iterator[Workbench]:
    builder = Builder.for_this_machine()
    with open_device(device_name, builder) as device:
        yield Workbench(device, builder)


def plan_trials(workbench: Workbench, setup: Setup, counts: Mapping[Truth, int], peer_count: int) -> list[Trial]:
    """Each truth takes its builds and the tasks in turn. Builds are made here, before anything is counted."""
    base = Subject(setup.kernel)
    slowed = [(_slowed(workbench, base, task, setup.slow_down), task) for task in TASKS if counts[Truth.SLOWER]]
    kinds = {
        Truth.EQUAL: list(product(base.equals(), TASKS)),
        Truth.SLOWER: slowed,
        Truth.RARE: [(base.with_rare_cost(), task) for task in TASKS],
    }
    trials = [
        Trial(truth, head, task, with_hyperfine=truth is not Truth.RARE and number < peer_count)
        for truth, count in counts.items()
        for number, (head, task) in enumerate(islice(cycle(kinds[truth]), count))
    ]
    for head in {trial.head for trial in trials}:
        if _build(workbench, head).hash == _build(workbench, base).hash:
            raise UserError(f"{head} hashes like the base, so it would never be timed")
    return trials


def run_trials(setup: Setup, trials: Sequence[Trial]) -> list[Result]:
    submissions = (trials[at : at + CASES_PER_SUBMISSION] for at in range(0, len(trials), CASES_PER_SUBMISSION))
    with open_workbench(setup.device) as workbench:
        return [result for submission in submissions for result in _run(workbench, submission, setup.threshold)]


def judge_together(workbench: Workbench, pairs: Sequence[Pair]) -> list[Judgement]:
    """As the cases of one submission."""
    unclear = UnclearPairs[int](workbench)
    pairings = {number: unclear.take_turn(number, pair) for number, pair in enumerate(pairs)}
    pairings.update(unclear.go_on(DEFAULT_BUDGET_SECONDS))
    judgements = []
    for pair, pairing in zip(pairs, pairings.values(), strict=True):
        if pairing is None:
            raise UserError(f"{pair.head.build.recipe} went wrong while it was timed")
        judgements.append(judge_pairing(pairing, pair.threshold))
    return judgements


def _run(workbench: Workbench, trials: Sequence[Trial], threshold: float) -> Iterator[Result]:
    pairs = [_pair(workbench, trial.head, trial.task, threshold) for trial in trials]
    for trial, pair, judgement in zip(trials, pairs, judge_together(workbench, pairs), strict=True):
        assert judgement.change is not None
        assert judgement.base_ns_per_op is not None
        seconds, target = sum(pair.turns_seconds), workbench.device.info.target
        yield Result(trial.truth, judgement.verdict, judgement.change, seconds)
        if trial.with_hyperfine:
            found = hyperfine.compare(pair.base, pair.head, target, judgement.base_ns_per_op, seconds)
            yield Result(trial.truth, *found, is_hyperfines=True)


def _slowed(workbench: Workbench, base: Subject, task: Task, slow_down: float) -> Subject:
    """An extra product costs more than its share, as its branch may be mispredicted. So pilot runs set the period."""
    period = 1 / slow_down
    for _ in range(3):
        # With the threshold on the expected change, a pilot keeps measuring until it is sharp.
        pilot = _pair(workbench, replace(base, period=round(period)), task, threshold=slow_down).measure()
        if (overshoot := (judge_pairing(pilot, slow_down).change or 0) / slow_down) < 1.05:
            break  # A pilot may make the task harder, never easier.
        period *= overshoot**0.75  # In steps, since a pilot is noisy and the cost is not linear.
    return replace(base, period=round(period))


def _pair(workbench: Workbench, head: Subject, task: Task, threshold: float) -> _TimedPair:
    sides = Runner(_build(workbench, Subject(head.kernel)), task), Runner(_build(workbench, head), task)
    return _TimedPair(workbench.stopwatch, *sides, threshold)


@cache
def _build(workbench: Workbench, subject: Subject) -> Build:
    return subject.build(workbench)
