"""Which ways a build's calls have gone, and so whether some of its code may not have run."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from montfleet_agent.analysis.stops import CannotFollow


@dataclass
class Turns:
    """Each instruction is known by its position."""

    branches: set[tuple[int, bool]] = field(default_factory=set)  # With whether its condition held.
    table_jumps: set[int] = field(default_factory=set)
    pointer_calls: set[tuple[int, int]] = field(default_factory=set)  # With the function that it called.

    def add(self, other: Self) -> None:
        self.branches |= other.branches
        self.table_jumps |= other.table_jumps
        self.pointer_calls |= other.pointer_calls

    @property
    def doubt(self) -> CannotFollow | None:
        """The first instruction that may lead to code which has not run. Nothing says how long a table is."""
        callees = Counter(position for position, _ in self.pointer_calls)
        if tables := self.table_jumps | {position for position, count in callees.items() if count > 1}:
            return _doubt_at(min(tables), "goes through a table, so some of its code may not have run")
        if one_way := [position for position, holds in self.branches if (position, not holds) not in self.branches]:
            return _doubt_at(min(one_way), "goes one way for every count and address that was tried")
        return None


def _doubt_at(position: int, reason: str) -> CannotFollow:
    doubt = CannotFollow(reason)
    doubt.position = position
    return doubt
