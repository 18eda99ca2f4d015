"""Finds the runners that change each other's speed, so that they can be timed apart.

Some cores lower their clock for wide vector code, and keep it low for longer than a slice. They also start such code
slowly. Neither the CPU's name nor a build's instructions say when that happens, so it is measured: two runners are
timed just after each other, and again when each has had the core to itself.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from montfleet_agent.harness.protocol import Slice
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import Stopwatch, even
from montfleet_core.judging.statistics import median_interval

LEAD_IN_NS = 2_000_000  # Intel cores keep a lowered clock for about 0.7 ms, and at most 2.
WARM_UP_NS = 20_000  # Enough to refill the caches, and no more.
READING_NS = 25_000  # Short, so that few readings catch an interrupt.
READINGS_ALONE = 3  # The best counts.
TOLERANCE = 0.01
LOOKS = (1, 2, 4, 8, 15)  # Trials so far. Most pairs agree at the first.
RISK = 0.005  # At the last look, 13 trials of 15 must lean one way.

_Trial = tuple[float, float]  # ln(beside/alone), of one runner's time and of the other's.


def groups_that_mix(stopwatch: Stopwatch, runners: Sequence[Runner], call_ns: Sequence[float]) -> list[list[int]]:
    """The runners' indices, grouped so that none changes the speed of another in its group. Raises RunnerFault."""
    left = list(range(len(runners)))
    if stopwatch.slice_ns >= LEAD_IN_NS:  # Nothing outlasts such a slice, and the timer could not see it.
        return [left]
    trials, groups = _Trials(stopwatch, runners, call_ns), []
    while left:
        anchor = max(left, key=call_ns.__getitem__)  # The slowest is least likely to be the odd one out.
        apart = trials.at_odds_with(anchor, [index for index in left if index != anchor])
        groups.append([index for index in left if index not in apart])
        left = apart
    return groups


@dataclass(frozen=True)
class _Trials:
    stopwatch: Stopwatch
    runners: Sequence[Runner]
    call_ns: Sequence[float]

    @property
    def _reading_ns(self) -> float:
        return max(READING_NS, self.stopwatch.slice_ns)

    @property
    def _tolerance(self) -> float:
        return TOLERANCE + self.stopwatch.device.timer_resolution_ns / self._reading_ns

    def at_odds_with(self, anchor: int, others: Sequence[int]) -> list[int]:
        suspects: dict[int, list[_Trial]] = {index: [] for index in others}
        for done, look in pairwise((0, *LOOKS)):
            if not suspects:
                break
            entered = [*suspects] * (look - done)
            trials = self._run(anchor, entered)
            if not done and self._show_a_change(trials):  # The anchor is the odd one out, so nobody need be tried more.
                return list(others)
            for index, trial in zip(entered, trials, strict=True):
                suspects[index].append(trial)
            suspects = {index: seen for index, seen in suspects.items() if not self._mostly_agree(seen)}
        return [index for index, seen in suspects.items() if self._show_a_change(seen)]

    def _mostly_agree(self, trials: Sequence[_Trial]) -> bool:
        return 2 * sum(max(map(abs, trial)) <= self._tolerance for trial in trials) >= len(trials)

    def _show_a_change(self, trials: Sequence[_Trial]) -> bool:
        changes = (median_interval(column, RISK) for column in zip(*trials, strict=True))
        return any(abs(each.estimate) > self._tolerance and (each.low > 0 or each.high < 0) for each in changes)

    def _run(self, anchor: int, others: Sequence[int]) -> list[_Trial]:
        entered = [anchor, *dict.fromkeys(others)]  # A browser compiles all that a plan holds.
        seed, stack = self.stopwatch.seed(), self.stopwatch.stack_base()
        turn_ns = WARM_UP_NS, self._reading_ns, LEAD_IN_NS, *[self._reading_ns] * READINGS_ALONE
        turns = [anchor, *(index for other in others for index in (other, anchor))]
        slices = [Slice(entered.index(i), even(ns / self.call_ns[i]), seed, stack) for i in turns for ns in turn_ns]
        runners = [self.runners[index] for index in entered]
        [times] = self.stopwatch.time(runners, [self.stopwatch.launch(runners, slices)], len(turns) * sum(turn_ns))
        by_turn = (times[start : start + len(turn_ns)] for start in range(0, len(times), len(turn_ns)))
        changes = [math.log(beside / min(alone)) for _, beside, _, *alone in by_turn]
        return list(zip(changes[1::2], changes[2::2], strict=True))  # The first turn follows nobody.
