"""Counts the work of reading a suite. Whether a file is refused then depends on no clock, and on no machine.

A unit is roughly what a desktop does in a nanosecond.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction

from montfleet_core.errors import UserError

SUITE_WORK = 2_000_000_000
_PARTS = 6, 3, 1, 1  # Each round shares out equally this part of what is left: a sixth, a third, and all.


class OverBudget(Exception):
    """`place` is the file, and the key if that is known."""

    place = ""
    progress = Fraction(0)  # How much of the task was done.

    def at(self, place: str) -> "OverBudget":
        self.place = self.place or place
        return self

    def __str__(self) -> str:
        return f"{self.place}: it takes too much work to read. Make it smaller, or its formulas simpler"


class Budget:
    def __init__(self, work: int = SUITE_WORK) -> None:
        self.left = work

    def spend(self, work: int) -> None:
        """Comes before the work, which costs nothing if it is refused."""
        if work > self.left:
            raise OverBudget
        self.left -= work


class Sharing:
    """Does a task for each name on one budget, so that no greedy one can starve the rest.

    A task that runs out is tried again later, and goes on from where it was.
    """

    def __init__(self, budget: Budget, task: Callable[[str, Budget], None], keep: int = 0) -> None:
        self._budget, self._task, self._keep = budget, task, keep  # `keep` is left for later work.
        self._spent = Counter[str]()
        self._unfinished: dict[str, OverBudget] = {}
        self._refused: dict[str, UserError] = {}

    def run(self, names: Iterable[str]) -> dict[str, UserError | OverBudget]:
        """Returns why those that failed did."""
        self._unfinished = {name: OverBudget() for name in names}
        for part in _PARTS:
            count = len(self._unfinished)
            share = self._available // (part * count if count > 1 else 1)
            for name in list(self._unfinished):
                self._try(name, share)
            self._finish_the_cheapest()
        return self._refused | self._unfinished

    @property
    def _available(self) -> int:
        return max(0, self._budget.left - self._keep)

    def _finish_the_cheapest(self) -> None:
        started = {name: stop.progress for name, stop in self._unfinished.items() if stop.progress}
        estimates = {name: int(self._spent[name] * (1 - done) / done) for name, done in started.items()}
        for name in sorted(estimates, key=estimates.__getitem__):
            if estimates[name] <= self._available:
                self._try(name, min(2 * estimates[name], self._available))

    def _try(self, name: str, work: int) -> None:
        share = Budget(work)
        try:
            self._task(name, share)
            del self._unfinished[name]
        except OverBudget as stop:
            self._unfinished[name] = stop
        except UserError as error:
            self._refused[name] = error
            del self._unfinished[name]
        self._spent[name] += work - share.left
        self._budget.left -= work - share.left
