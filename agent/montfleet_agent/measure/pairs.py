"""Times a head against its base, interleaved, until the verdict is clear or the pair's turn is over."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from montfleet_agent.measure.interleaving import Interleaving
from montfleet_agent.measure.runners import Runner
from montfleet_agent.measure.stopwatch import Stopwatch
from montfleet_core.judging.measurements import MAX_LAUNCHES, Launch, Pairing
from montfleet_core.judging.statistics import fewest_for_running_interval
from montfleet_core.judging.verdicts import DEFAULT_THRESHOLD, MAX_RISK_PER_INTERVAL, needs_more_launches

SECONDS_PER_TURN = 2.7
GROWTH = 0.5  # Between two looks. A look is free, but a plan costs the start of a process.
FEWEST_LAUNCHES_IN_A_PLAN = 3


@dataclass(frozen=True)
class Pair:
    stopwatch: Stopwatch
    base: Runner
    head: Runner
    threshold: float = DEFAULT_THRESHOLD
    risk: float = MAX_RISK_PER_INTERVAL

    def measure(self, earlier: Sequence[Launch] = ()) -> Pairing:
        """One turn, which adds to the launches of earlier ones. Raises RunnerFault."""
        deadline = time.monotonic() + SECONDS_PER_TURN
        interleaving, launches = self._interleaving, list(earlier)
        started = time.monotonic()
        count = fewest_for_running_interval(self.risk)
        while True:
            launches += interleaving.run(count)
            pairing, now = Pairing(launches=launches, risk=self.risk), time.monotonic()
            seconds_each = (now - started) / (len(launches) - len(earlier))
            # A plan cannot be cut short, and the machine may get busier, so each takes half of the time left.
            affordable = (deadline - now) / 2 / seconds_each
            count = int(min(affordable, GROWTH * len(launches), MAX_LAUNCHES - len(launches)))
            if count < FEWEST_LAUNCHES_IN_A_PLAN or not self.is_unclear(pairing):
                return pairing

    def is_unclear(self, pairing: Pairing) -> bool:
        """Whether another turn could settle it."""
        has_room = len(pairing.launches) + fewest_for_running_interval(self.risk) <= MAX_LAUNCHES
        return has_room and needs_more_launches(pairing, self.threshold)

    @cached_property
    def _interleaving(self) -> Interleaving:
        return Interleaving.sized_for(self.stopwatch, self.base, self.head)
