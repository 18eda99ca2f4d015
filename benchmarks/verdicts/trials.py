"""The comparisons to make, and making them with the product's own measurement and judgement."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import cycle, islice, product

from benchmarks.verdicts import hyperfine
from benchmarks.verdicts.subjects import BASE, EQUALS, RARE_COST, Subject
from montfleet_agent.build.builder import Build, Builder
from montfleet_agent.devices.registry import open_device
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.pairs import measure_pair
from montfleet_agent.measure.runners import Runner
from montfleet_core.errors import UserError
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, Judgement, Verdict, judge, risk_per_look
from montfleet_core.operations import PRODUCTS
from montfleet_core.suite.cases import Case, Task, Workload

TASKS = [Task(op=op, workload=workload) for op in PRODUCTS for workload in Workload]


class Truth(StrEnum):
    EQUAL = "equal"
    SLOWER = "slower"
    RARE = "rare"


@dataclass(frozen=True)
class Trial:
    truth: Truth
    head: Subject
    task: Task
    with_hyperfine: bool = False


@dataclass(frozen=True)
class Result:
    tool: str
    truth: Truth
    verdict: Verdict
    change: float
    seconds: float


@contextmanager
def open_workbench(device_name: str) -> Iterator[Workbench]:
    builder = Builder.for_this_machine()
    with open_device(device_name, builder) as device:
        yield Workbench(device, builder)


def plan_trials(workbench: Workbench, counts: Mapping[Truth, int], slow_down: float, peer_count: int) -> list[Trial]:
    """Each truth takes its builds and the tasks in turn. Builds are made here, before anything is counted."""
    kinds = {
        Truth.EQUAL: list(product(EQUALS, TASKS)),
        Truth.SLOWER: [(_slowed_by(workbench, task, slow_down), task) for task in TASKS if counts[Truth.SLOWER]],
        Truth.RARE: [(RARE_COST, task) for task in TASKS],
    }
    trials = [
        Trial(truth, head, task, with_hyperfine=truth is not Truth.RARE and number < peer_count)
        for truth, count in counts.items()
        for number, (head, task) in enumerate(islice(cycle(kinds[truth]), count))
    ]
    for head in {trial.head for trial in trials}:
        if _build(workbench, head).hash == _build(workbench, BASE).hash:
            raise UserError(f"{head} hashes like the base, so it would never be timed")
    return trials


def run_trials(device_name: str, trials: Sequence[Trial]) -> list[Result]:
    with open_workbench(device_name) as workbench:
        return [result for trial in trials for result in _run(workbench, trial)]


def _run(workbench: Workbench, trial: Trial) -> Iterator[Result]:
    base, head = _runners(workbench, trial.head, trial.task)
    started = time.monotonic()
    judgement = compare_runners(workbench, base, head, DEFAULT_THRESHOLD)
    seconds = time.monotonic() - started
    assert judgement.change is not None
    assert judgement.base_ns_per_op is not None
    yield Result("montfleet", trial.truth, judgement.verdict, judgement.change, seconds)
    if trial.with_hyperfine:
        target = workbench.device.info.target
        yield Result(
            "hyperfine", trial.truth, *hyperfine.compare(base, head, target, judgement.base_ns_per_op, seconds)
        )


def _slowed_by(workbench: Workbench, task: Task, slow_down: float) -> Subject:
    """An extra product costs more than its share, as its branch may be mispredicted. So pilot runs set the period."""
    period = 1 / slow_down
    for _ in range(3):
        # With the threshold on the expected change, a pilot keeps measuring until it is sharp.
        pilot = compare_runners(workbench, *_runners(workbench, Subject(round(period)), task), threshold=slow_down)
        if (overshoot := (pilot.change or 0) / slow_down) < 1.05:
            break  # A pilot may make the task harder, never easier.
        period *= overshoot**0.75  # In steps, since a pilot is noisy and the cost is not linear.
    return Subject(round(period))


def compare_runners(workbench: Workbench, base: Runner, head: Runner, threshold: float) -> Judgement:
    # A run of one case has the loosest risk that the product ever takes.
    pairing = measure_pair(workbench.stopwatch, base, head, threshold, risk_per_look(1))
    old, new = (workbench[runner.build.recipe].check for runner in (base, head))
    case = Case.of(head.build.recipe.key, head.task)
    return judge(Evidence(case=case, base=old, head=new, pairing=pairing), threshold)


def _runners(workbench: Workbench, head: Subject, task: Task) -> tuple[Runner, Runner]:
    return Runner(_build(workbench, BASE), task), Runner(_build(workbench, head), task)


@cache
def _build(workbench: Workbench, subject: Subject) -> Build:
    return subject.build(workbench)
