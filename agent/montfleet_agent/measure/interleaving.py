"""One launch of a pair: the order of its slices, and what their times say.

A launch has a leg for each code position, and a leg has a round for each stack position. A round is two pairs
of slices, in a random order and then its reverse.

Each leg is played more than once from the same state, and each slice keeps its best time. An interrupt seldom
meets the same slice twice, while a cost that the kernel pays on rare calls comes back every time. So the best
times can be added up, which sheds the one and keeps the other.

Sides that change each other's speed do not alternate. In each play, one side has a lead-in and all of its slices,
and then the other.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean, median
from typing import Self

from montfleet_agent.harness import protocol
from montfleet_agent.harness.protocol import Placement, Slice
from montfleet_agent.measure.interference import LEAD_IN_NS, groups_that_mix
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import STACK_POSITIONS, Stopwatch, even
from montfleet_core.judging.measurements import Launch
from montfleet_core.judging.statistics import log_ratios, trimmed_mean
from montfleet_core.suite.cases import Workload

CALLS_PER_LEG = 4_000  # For each side. A cost that is paid more rarely than this can go unseen.
STRETCH = 0.25  # Lengths vary between launches, so that nothing periodic stays in step with them.
WARM_UP_SHARE = 0.25
THIRD_PLAY_NS = 60_000  # A longer slice is too often interrupted in both of two plays.

_BASE, _HEAD = 0, 1
_WARM_UP_PAIRS = 2
_PAIRS_PER_LEG = 2 * len(STACK_POSITIONS)


@dataclass(frozen=True)
class Interleaving:
    stopwatch: Stopwatch
    runners: Sequence[Runner]  # Base and head by turns: once, or once for each play.
    call_ns: float
    calls: float  # In a slice: the same for both sides, so that both work on the same operands.
    plays: int
    lead_in_calls: Sequence[float] = ()  # For each side, if they are kept apart.

    @classmethod
    def sized_for(cls, stopwatch: Stopwatch, base: Runner, head: Runner) -> Self:
        """Raises RunnerFault."""
        sides_ns = stopwatch.call_ns([base, head])
        call_ns = max(sides_ns)
        calls = max(stopwatch.slice_ns / call_ns, CALLS_PER_LEG / _PAIRS_PER_LEG / base.task.op.definition.cost)
        plays = 3 if calls * call_ns > THIRD_PLAY_NS else 2
        # A chain never goes back, so each play has its own copy, and all copies meet the same operands.
        copies = plays if base.task.workload is Workload.CHAIN else 1
        are_apart = len(groups_that_mix(stopwatch, [base, head], sides_ns)) > 1
        lead_in_calls = [LEAD_IN_NS / ns for ns in sides_ns] if are_apart else []
        return cls(stopwatch, [base, head] * copies, call_ns, calls, plays, lead_in_calls)

    @property
    def launch_ns(self) -> float:
        slices = 2 * (_PAIRS_PER_LEG + _WARM_UP_PAIRS * WARM_UP_SHARE)
        play_ns = slices * self.calls * self.call_ns + len(self.lead_in_calls) * LEAD_IN_NS
        return len(self.stopwatch.code_positions) * self.plays * play_ns

    def run(self, count: int) -> list[Launch]:
        """Raises RunnerFault."""
        launches = [list(self._legs()) for _ in range(count)]
        plays = [self._play(leg, number) for legs in launches for leg in legs for number in range(self.plays)]
        timed = iter(self.stopwatch.time(self.runners, plays, count * self.launch_ns))
        return [_summarise([(leg.slices, list(islice(timed, self.plays))) for leg in legs]) for legs in launches]

    def _legs(self) -> Iterator[protocol.Launch]:
        calls = self.calls * self.stopwatch.random.uniform(1 - STRETCH, 1 + STRETCH)
        warm_up_calls, timed_calls = even(calls * WARM_UP_SHARE), even(calls)
        drawn, stack = self.stopwatch.launch(self.runners, []), self.stopwatch.stack_base()
        for shift in self.stopwatch.code_positions:
            placements = [Placement(image, address, offset + shift) for image, address, offset in drawn.placements]
            slices = self._round(warm_up_calls, stack)
            for position in STACK_POSITIONS:
                slices += self._round(timed_calls, stack + position)
            yield protocol.Launch(placements, self._apart(slices) if self.lead_in_calls else slices, drawn.data_offset)

    def _apart(self, slices: Sequence[Slice]) -> list[Slice]:
        """One side's slices and then the other's. The first warm-up of each grows into its lead-in."""
        ordered: list[Slice] = []
        for side in self.stopwatch.random.sample([_BASE, _HEAD], 2):
            first, *rest = (piece for piece in slices if piece.block == side)
            ordered += first._replace(calls=even(self.lead_in_calls[side])), *rest
        return ordered

    def _round(self, calls: int, stack: int) -> list[Slice]:
        first, second = self.stopwatch.random.choice([(_BASE, _HEAD), (_HEAD, _BASE)])
        seed, next_seed = self.stopwatch.seed(), self.stopwatch.seed()
        turns = (first, seed), (second, seed), (second, next_seed), (first, next_seed)
        return [Slice(side, calls, operands, stack) for side, operands in turns]

    def _play(self, leg: protocol.Launch, number: int) -> protocol.Launch:
        if not (copy := 2 * number % len(self.runners)):
            return leg
        return replace(leg, slices=[Slice(side + copy, calls, seed, stack) for side, calls, seed, stack in leg.slices])


def _summarise(legs: Sequence[tuple[Sequence[Slice], Sequence[Sequence[float]]]]) -> Launch:
    """Each leg comes with its slices' nanoseconds per product, in each play."""
    short, long = [], []
    usual: tuple[list[float], list[float]] = [], []
    for slices, plays in legs:
        least, best = list(map(min, *plays)), []
        for side in _BASE, _HEAD:
            timed = [index for index, piece in enumerate(slices) if piece.block == side][_WARM_UP_PAIRS:]
            best.append([least[index] for index in timed])
            usual[side].extend(plays[-1][index] for index in timed)  # As in rankings, which share a history with these.
        short.append(trimmed_mean(log_ratios(best[_HEAD], best[_BASE]), 0.25))
        long.append(math.log(sum(best[_HEAD]) / sum(best[_BASE])))
    # Legs are averaged. An edit that shifts the code swaps their speeds around, which only a mean cancels.
    return Launch(base_ns=median(usual[_BASE]), head_ns=median(usual[_HEAD]), short=fmean(short), long=fmean(long))
