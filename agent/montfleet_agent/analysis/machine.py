"""What a target must offer for its builds to be analysed."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable

from montfleet_agent.analysis.memory import Memory
from montfleet_agent.analysis.subject import Call
from montfleet_agent.analysis.turns import Turns
from montfleet_core.judging.profiles import InstructionKind


class Machine(ABC):
    """One call to one build."""

    memory: Memory
    executed: Counter[int]  # How often each instruction has run, by its position.
    turns: Turns
    lowest_stack_pointer: int
    warning = ""
    compares_arguments = False  # It may then take another path when they are aliased.

    @abstractmethod
    def run(self) -> None:
        """Raises Stop. `memory.position` is then the instruction that it had reached."""

    @property
    def stack_bytes(self) -> int:
        """What it has reserved, or written below that."""
        stack = self.memory.stack
        return stack.end - min(self.lowest_stack_pointer, stack.start + stack.first_written)


class Program(ABC):
    """A build, decoded as far as its calls have needed."""

    @abstractmethod
    def start(self, call: Call) -> Machine: ...

    @abstractmethod
    def describe(self, position: int) -> str:
        """The instruction there, for a message."""

    @abstractmethod
    def kind_at(self, position: int) -> InstructionKind: ...

    @abstractmethod
    def size_of_functions(self, positions: Iterable[int]) -> int:
        """In bytes, of those that hold these instructions."""
