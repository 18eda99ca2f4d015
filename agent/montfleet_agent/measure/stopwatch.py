"""What pairs and rankings share: how long a slice is on this device, and where a launch puts things."""

import random
from collections.abc import Iterable, Sequence
from statistics import median

from montfleet_agent.build.builder import Build
from montfleet_agent.devices.device import Device
from montfleet_agent.harness.protocol import Launch, Placement, Slice
from montfleet_agent.measure.runners import Runner, builds_of, run_launches
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Task, Workload
from montfleet_core.targets import Target

SHORTEST_SLICE_NS = 10_000  # Long enough that the change from one build to the next costs little.
MIN_CALLS = 16
MAX_CALLS = 2**24
FIRST_GUESS_CALLS = 128  # Enough for a fine timer, so that sizing takes one plan.
WAKING_PRODUCTS = 4096  # Vector units that were asleep can run at a quarter of their speed for 20 µs.
STACK_POSITIONS = (0, 16, 32, 48)  # The stack's position in a cache line can be worth 5%.
CODE_POSITIONS = (0, 16, 32, 48)  # So can the code's.

SOAK_CALLS = 1_100_000  # For a modulus of up to SOAK_BITS. Larger ones get fewer, for a like time.
SOAK_BITS = 384
SOAK_SECONDS = 2


def even(calls: float) -> int:
    """A chain takes two steps at a time."""
    return 2 * round(min(max(calls, MIN_CALLS), MAX_CALLS) / 2)


class Stopwatch:
    def __init__(self, device: Device, seed: int | None = None) -> None:
        self.device, self.random = device, random.Random(seed)
        self._overhead_ns = 0.0

    @property
    def slice_ns(self) -> float:
        tick_ns = max(self.device.timer_resolution_ns, self._overhead_ns)
        return max(SHORTEST_SLICE_NS, self.device.ticks_per_slice * tick_ns)

    @property
    def code_positions(self) -> Sequence[int]:
        """A WebAssembly engine places code as it likes."""
        return (0,) if self.device.info.target is Target.WASM32 else CODE_POSITIONS

    def seed(self) -> int:
        return self.random.getrandbits(32)

    def stack_base(self) -> int:
        return 16 * self.random.randrange(256)

    def launch(self, runners: Sequence[Runner], slices: Sequence[Slice]) -> Launch:
        """Every image gets the same offset in its page, but its own page, and its own turn to be loaded."""
        offset = 16 * self.random.randrange(256)
        images = range(len(builds_of(runners)))
        placements = [
            Placement(image, self.seed(), offset + 4096 * self.random.randrange(16))
            for image in self.random.sample(images, len(images))
        ]
        return Launch(placements, slices, data_offset=64 * self.random.randrange(64))

    def time(self, runners: Sequence[Runner], launches: Sequence[Launch], total_ns: float) -> list[list[float]]:
        """The nanoseconds per product of each slice, by launch. `total_ns` is what the slices should take."""
        timed = run_launches(self.device, runners, launches, self.seed(), total_ns / 1e9)
        least = max(self.device.timer_resolution_ns / 2, 1.0)
        overhead, products = self._overhead_ns, [runner.products_per_call for runner in runners]
        return [
            [
                max(ns - overhead, least) / (piece.calls * products[piece.block])
                for piece, ns in zip(launch.slices, durations, strict=True)
            ]
            for launch, durations in zip(launches, timed, strict=True)
        ]

    def call_ns(self, runners: Sequence[Runner]) -> list[float]:
        """Roughly what one call takes for each runner, from which slices are sized."""
        calls, repeats = [FIRST_GUESS_CALLS] * len(runners), 5
        waking = [even(WAKING_PRODUCTS / runner.task.op.definition.cost) for runner in runners]
        for _ in range(4):
            lengths = ([first, *[count] * repeats] for first, count in zip(waking, calls, strict=True))
            slices = [Slice(i, length, self.seed()) for i, own in enumerate(lengths) for length in own]
            slices += [Slice(0, 0)] * 15
            [durations] = run_launches(self.device, runners, [self.launch(runners, slices)], self.seed(), 1)
            self._overhead_ns = median(durations[-15:])
            starts = range(1, len(runners) * (repeats + 1), repeats + 1)
            fastest = [min(durations[start : start + repeats]) for start in starts]
            least = max(self.device.timer_resolution_ns, 1.0)
            estimates = [max(ns, least) / count for ns, count in zip(fastest, calls, strict=True)]
            if min(fastest) > self.slice_ns / 8:
                break
            calls = [even(self.slice_ns / estimate * 4) for estimate in estimates]
        return estimates

    def soak(self, build: Build) -> None:
        """Over a million calls to one loaded image, more than any launch makes. Raises RunnerFault."""
        bits, settings = build.contract.layout.modulus.bit_length(), build.recipe.variant.settings
        calls = SOAK_CALLS * min(1, (SOAK_BITS / bits) ** 3)
        workloads = [Workload.CHAIN] if build.contract.chains else []
        if settings.batch or not workloads:
            workloads.append(Workload.BATCH)
        ops = [Op.MUL, *[Op.SQR] * settings.square, *build.recipe.further_ops]
        runners = [Runner(build, Task(op=op, workload=workload)) for op in ops for workload in workloads]
        slices = [piece for index, runner in enumerate(runners) for piece in self._soak(index, runner, calls)]
        seconds = SOAK_SECONDS * max(1, len(ops) / 2)
        run_launches(self.device, runners, [self.launch(runners, slices)], self.seed(), seconds)

    def _soak(self, index: int, runner: Runner, products: float) -> Iterable[Slice]:
        calls = even(products / runner.task.op.definition.cost)
        # A batch is checked once a slice, so no slice may be longer than one pass.
        length = calls if runner.task.workload is Workload.CHAIN else 256
        return (Slice(index, length, self.seed()) for _ in range(-(-calls // length)))
