"""A runner is a build at a task. Whatever a runner computes while it is timed is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from montfleet_agent.build.builder import Build
from montfleet_agent.devices.device import Device, DeviceUnavailable
from montfleet_agent.gate.oracle import Wrong, counterexample, first_flaw
from montfleet_agent.harness.protocol import Block, Crash, Kind, Launch, Plan
from montfleet_agent.measure.operands import POOL_SIZE, chain_end, chain_start, pool
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Inputs, Task, Workload
from montfleet_core.suite.layout import Layout
from montfleet_core.suite.recordings import Recording

GRACE_SECONDS = 5
SLOWDOWN_BEFORE_HANG = 10


class RunnerFault(Exception):
    """Builds among those that were being timed went wrong or crashed."""

    def __init__(self, causes: Mapping[Build, Wrong | Crash]) -> None:
        super().__init__(*causes.values())
        self.causes = causes


@lru_cache(maxsize=64)
def _pool_block(layout: Layout, op: Op, inputs: Inputs | Recording) -> Block:
    xs, ys = pool(layout, op, inputs)
    x, y, z = map(layout.for_arguments_of(op).encode, (xs, ys, map(partial(layout.result, op), xs, ys)))
    return Block(Kind.BATCH, op, POOL_SIZE, x, y, z)


@dataclass(frozen=True, eq=False)
class Runner:
    build: Build
    task: Task
    recording: Recording | None = None

    @property
    def operands(self) -> Inputs | Recording:
        return self.recording if self.recording and self.task.inputs is Inputs.RECORDED else self.task.inputs

    @property
    def products_per_call(self) -> int:
        """A chain's figure is a latency, so lanes do not divide it."""
        return self.build.lanes if self.task.workload is Workload.BATCH else 1

    def block(self, seed: int) -> Block:
        layout, lanes = self.build.contract.layout, self.build.lanes
        if self.task.workload is Workload.BATCH:
            return _pool_block(layout, self.task.op, self.operands)
        start = chain_start(layout.modulus, seed, 2 * lanes * self.task.op.definition.width)
        x, y = layout.encode(start[0::2]), layout.encode(start[1::2])
        return Block(Kind.CHAIN, self.task.op, lanes, x, y, bytes(len(x)))

    def verify(self, before: Block, after: Block, calls: int) -> None:
        """Raises Wrong."""
        contract, op = self.build.contract, self.task.op
        layout, decode = contract.layout, contract.layout.for_arguments_of(op).decode
        if after.fault:
            row = after.fault_row
            x, y = (layout.join(decode(column)[row]) for column in (before.x, before.y))
            self.judge("a timed batch", x, y, layout.result(op, x, y), decode(after.z)[row], op.definition.widths.z)
            raise Crash("it overwrote the harness's memory")
        if before.kind is Kind.CHAIN:
            columns = map(decode, (before.x, before.y, after.x, after.y))
            for x_limbs, y_limbs, *ends in zip(*columns, strict=True):
                x, y = layout.join(x_limbs), layout.join(y_limbs)
                for expected, limbs in zip(chain_end(layout, op, x, y, calls), ends, strict=True):
                    self.judge(f"a chain of {calls:,} calls", x, y, expected, limbs, op.definition.width)

    def judge(self, call: str, x: int, y: int, expected: int, limbs: Sequence[int], width: int = 1) -> None:
        """Raises Wrong."""
        contract, op = self.build.contract, self.task.op
        if reason := first_flaw(contract, limbs, expected, width):
            example = counterexample(contract.layout, op, call, self.task.inputs, x, y, expected, limbs, width)
            raise Wrong(f"mont_{op} passes the gate, but in {call} it {reason}", example)


def builds_of(runners: Sequence[Runner]) -> list[Build]:
    """In the order of the plan's images."""
    return list(dict.fromkeys(runner.build for runner in runners))


def run_launches(
    device: Device, runners: Sequence[Runner], launches: Sequence[Launch], seed: int, expected_seconds: float
) -> Sequence[Sequence[float]]:
    """The nanoseconds of each slice, by launch. A slice's block is its runner's index. Raises RunnerFault."""
    builds = builds_of(runners)
    plan = Plan(
        images=[build.image for build in builds],
        blocks=[(builds.index(runner.build), runner.block(seed)) for runner in runners],
        launches=launches,
        seconds=GRACE_SECONDS + SLOWDOWN_BEFORE_HANG * expected_seconds,
    )
    try:
        answer = device.run(plan)
    except Crash as crash:
        raise _find_culprit(device, plan, builds, crash) from None

    calls = [0] * len(runners)
    for launch in launches:
        for piece in launch.slices:
            calls[piece.block] += piece.calls
    causes: dict[Build, Wrong | Crash] = {}  # All of them, since a rare fault may not show when the run is repeated.
    for index, runner in enumerate(runners):
        try:
            runner.verify(plan.blocks[index][1], answer.blocks[index], calls[index])
        except (Wrong, Crash) as cause:
            causes.setdefault(runner.build, cause)
    if causes:
        raise RunnerFault(causes)
    return answer.durations_ns


def _find_culprit(device: Device, plan: Plan, builds: Sequence[Build], crash: Crash) -> Exception:
    """Builds share a process while they are timed, so each replays its own slices alone."""
    if len(builds) == 1:
        return RunnerFault({builds[0]: crash})
    for image, build in enumerate(builds):
        try:
            device.run(plan.only(image))
        except Crash as own_crash:
            return RunnerFault({build: own_crash})
    return DeviceUnavailable(f"{device.info.name}: a timed run {crash.reason}, yet no kernel does so alone")
