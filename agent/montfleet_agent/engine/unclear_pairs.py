"""Spends a run's budget of time on the pairs that one turn did not settle."""

import math
import time
from collections.abc import Hashable, Iterator
from functools import partial
from typing import Generic, TypeVar

from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.measure.pairs import Pair
from montfleet_core.judging.measurements import Pairing
from montfleet_core.judging.verdicts import judge_pairing

_Key = TypeVar("_Key", bound=Hashable)


class UnclearPairs(Generic[_Key]):
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._waiting: dict[_Key, tuple[Pair, Pairing]] = {}

    def __contains__(self, key: _Key) -> bool:
        return key in self._waiting

    def take_turn(self, key: _Key, pair: Pair) -> Pairing | None:
        """None if a build went wrong. A pair that is still unclear is kept for `go_on`."""
        _, earlier = self._waiting.pop(key, (pair, None))
        pairing = self._workbench.measure(partial(pair.measure, earlier.launches if earlier else ()))
        if pairing and pair.is_unclear(pairing):
            self._waiting[key] = pair, pairing
        return pairing

    def go_on(self, budget_seconds: float) -> Iterator[tuple[_Key, Pairing | None]]:
        """Gives up each pair when it is settled, or when time is up."""
        deadline = time.monotonic() + budget_seconds
        for key in self._turns():
            pair, pairing = self._waiting[key]
            seconds_left = deadline - time.monotonic()
            if seconds_left <= 0 or not self._is_sound(pair):
                del self._waiting[key]
                yield key, pairing
                continue
            self._workbench.progress(f"timing {len(self._waiting)} unclear cases for up to {seconds_left:.0f} s more")
            longer = self.take_turn(key, pair)
            if key not in self._waiting:
                yield key, longer

    def _turns(self) -> Iterator[_Key]:
        """In rounds, so that a pair which never settles starves no other. Those that may hide the most go first."""
        while self._waiting:
            yield from sorted(self._waiting, key=self._hidden_slowdown, reverse=True)

    def _hidden_slowdown(self, key: _Key) -> float:
        pair, pairing = self._waiting[key]
        high = judge_pairing(pairing, pair.threshold).change_high
        return math.inf if high is None else high - pair.threshold

    def _is_sound(self, pair: Pair) -> bool:
        """Either build may have gone wrong since, in another case."""
        return all(self._workbench[side.build.recipe].build for side in (pair.base, pair.head))
