"""What a target must offer for its calls to be recorded."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Self

from montfleet_agent.analysis.machine import Machine
from montfleet_agent.analysis.taint import CommonByte


class RecordingMachine(Machine):
    """At a branch on an operand, `run` raises Undecided. Called again, it goes on from that branch."""

    @property
    @abstractmethod
    def place(self) -> Hashable:
        """Machines at one place may be merged."""

    @property
    @abstractmethod
    def progress(self) -> tuple[int, ...]:
        """Loops aside, it is less than that of any place that this one leads to."""

    @abstractmethod
    def fork(self) -> Self: ...

    @abstractmethod
    def merge(self, other: Self, common: CommonByte) -> None:
        """Keeps only what holds for both."""
