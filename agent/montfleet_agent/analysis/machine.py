"""What a target must offer for its builds to be analysed."""

from abc import ABC, abstractmethod

from montfleet_agent.analysis.memory import Memory
from montfleet_agent.analysis.subject import Call


class Machine(ABC):
    """One call to one build."""

    memory: Memory
    warning = ""
    compares_arguments = False  # It may then take another path when they are aliased.

    @abstractmethod
    def run(self) -> None:
        """Raises Stop. `memory.position` is then the instruction that it had reached."""


class Program(ABC):
    """A build, decoded as far as its calls have needed."""

    @abstractmethod
    def start(self, call: Call) -> Machine: ...

    @abstractmethod
    def describe(self, position: int) -> str:
        """The instruction there, for a message."""
