"""Records a call to a native build."""

from collections.abc import Sequence

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.native.image import BASE
from montfleet_agent.analysis.native.interpreter import MAX_STEPS_IN_AN_INSTRUCTION, NativeMachine, NativeProgram
from montfleet_agent.analysis.native.lifter import TEMPORARIES_START, Instruction, Step
from montfleet_agent.analysis.proof.recording import pointers
from montfleet_agent.analysis.proof.recording.recorder import Recorder
from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.analysis.subject import Call
from montfleet_agent.analysis.taint import UNKNOWN, Bytes

_REACH_OUTSIDE = {"LOAD", "STORE", "STORE_REGISTER", "JUMP", "INDIRECT"}


class RecordingNativeMachine(NativeMachine):
    def __init__(self, program: NativeProgram, call: Call, recorder: Recorder) -> None:
        super().__init__(program, call)
        self._recorder = recorder
        self._is_vector = False
        self._image = range(BASE, BASE + len(program.image.memory) + 1)

    def _set_address(self, register: str, address: int) -> None:
        super()._set_address(register, address)
        place = self._registers[register]
        self._cells[place] = pointers.as_address(self._cells[place])

    def _compute(self, operation: str, values: list[Bytes], size: int) -> Bytes:
        """Ghidra's vector arithmetic has slips, so no proof may rest on it."""
        is_trusted = not (self._is_vector and any(map(taint.joined, values)))
        return self._recorder.compute(operation if is_trusted else "OPAQUE", values, size)

    def _run_steps(self, instruction: Instruction) -> int | None:
        self._recorder.graph.position, self._is_vector = self.memory.position, instruction.is_vector
        steps = instruction.steps
        return self._run_from(list(map(self._with_addresses, steps)) if instruction.depends_on_address else steps, 0)

    def _run_from(self, steps: Sequence[Step], index: int) -> int | None:
        cells = self._cells
        for _ in range(MAX_STEPS_IN_AN_INSTRUCTION):
            if index == len(steps):
                return None
            step = steps[index]
            index += 1
            values = [cells[each] if isinstance(each, slice) else each for each in step.inputs]
            if step.operation == "SKIP" and taint.joined(values[0]) and _only_selects(steps, index):
                self._run_both_ways(steps, values[0], step.destination, index)
                return None
            if step.operation == "SKIP":
                index = step.destination if self._recorder.holds(values[0]) else index
            elif step.operation == "JUMP":
                if self._recorder.holds(values[0]):
                    return step.destination
            elif step.operation == "INDIRECT":
                return self._known(values[0], "where it jumps")
            else:
                self._apply(step, values, doubt=0)
                if step.operation == "LOAD" and self._accesses[-1].address in self._image:
                    cells[step.output] = self._perhaps_address(cells[step.output])
        raise CannotFollow("is not modelled")

    def _run_both_ways(self, steps: Sequence[Step], condition: Bytes, if_true: int, if_false: int) -> None:
        if self._is_vector or if_true < if_false:
            raise CannotFollow("is not modelled")
        cells, rest = self._cells, steps[if_false:]
        written = [(step.output, cells[step.output]) for step in rest if step.output.stop]
        registers = [place for place, _ in written if place.start < TEMPORARIES_START]
        registers.sort(key=lambda place: place.start - place.stop)  # A narrow one then overlays the wide one.
        self._run_from(steps, if_true)
        when_true = [cells[place] for place in registers]
        for place, before in written:
            cells[place] = before
        self._run_from(steps, if_false)
        when_false = [cells[place] for place in registers]
        for place, one, other in zip(registers, when_true, when_false, strict=True):
            cells[place] = self._recorder.select(condition, one, other)

    def _with_addresses(self, step: Step) -> Step:
        """Its constants may point into the image."""
        inputs = (each if isinstance(each, slice) else self._perhaps_address(each) for each in step.inputs)
        return step._replace(inputs=tuple(inputs))

    def _perhaps_address(self, data: Bytes) -> Bytes:
        return pointers.as_address(data) if max(data) < UNKNOWN and taint.number(data) in self._image else data


def _only_selects(steps: Sequence[Step], index: int) -> bool:
    """As `cmov` does, and most of ARM's conditional instructions."""
    return not any(step.operation in _REACH_OUTSIDE for step in steps[index:])
