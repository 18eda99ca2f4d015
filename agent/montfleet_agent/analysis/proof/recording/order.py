"""Orders native code so that, loops aside, an instruction comes before all that it leads to."""

from montfleet_agent.analysis.native.image import BASE
from montfleet_agent.analysis.native.interpreter import NativeProgram
from montfleet_agent.analysis.stops import CannotFollow


class CodeOrder:
    """A poor order costs time, but no truth: ways are then merged less often."""

    def __init__(self, program: NativeProgram) -> None:
        self._program = program
        self._seen: set[int] = set()
        self._places: dict[int, tuple[int, int]] = {}

    def place_of(self, address: int) -> tuple[int, int]:
        """Code that is reached only by a return comes after all that was known."""
        if address not in self._places:
            known = len(self._places)
            self._places |= {each: (known, -index) for index, each in enumerate(self._post_order(address))}
        return self._places[address]

    def _post_order(self, start: int) -> list[int]:
        order, stack = [], [(start, self._following(start))]
        self._seen.add(start)
        while stack:
            address, following = stack[-1]
            if not following:
                order.append(address)
                stack.pop()
            elif (successor := following.pop()) not in self._seen:
                self._seen.add(successor)
                stack.append((successor, self._following(successor)))
        return order

    def _following(self, address: int) -> list[int]:
        if not 0 <= address - BASE < self._program.image.code_end:
            return []
        try:
            instruction = self._program.instruction_at(address - BASE)
        except CannotFollow:
            return []
        jumps = [step for step in instruction.steps if step.operation in ("JUMP", "INDIRECT")]
        targets = [step.destination for step in jumps if step.operation == "JUMP"]
        is_conditional = any(step.operation in ("JUMP", "SKIP") and step.inputs != ([1],) for step in instruction.steps)
        return targets if jumps and not is_conditional else [*targets, address + instruction.encoding.length]
