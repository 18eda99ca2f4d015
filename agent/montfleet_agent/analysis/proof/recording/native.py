"""Records a call to a native build."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Self

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.native.image import BASE
from montfleet_agent.analysis.native.interpreter import MAX_STEPS_IN_AN_INSTRUCTION, NativeMachine, NativeProgram
from montfleet_agent.analysis.native.lifter import TEMPORARIES_START, Instruction, Step
from montfleet_agent.analysis.proof.nodes import OPAQUE
from montfleet_agent.analysis.proof.recording import lanes, pointers
from montfleet_agent.analysis.proof.recording.lanes import BITWISE, Lanes
from montfleet_agent.analysis.proof.recording.machine import RecordingMachine
from montfleet_agent.analysis.proof.recording.order import CodeOrder
from montfleet_agent.analysis.proof.recording.recorder import Recorder, Undecided, is_number
from montfleet_agent.analysis.proof.recording.vectors import aarch64, armv7, avx512, x86
from montfleet_agent.analysis.proof.recording.vectors.instruction import VectorInstruction
from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.analysis.subject import Call
from montfleet_agent.analysis.taint import UNKNOWN, Bytes, CommonByte
from montfleet_core.targets import Target

_REACH_OUTSIDE = {"LOAD", "STORE", "STORE_REGISTER", "JUMP", "INDIRECT"}
_VECTOR_DECODERS = {Target.X86_64: x86.decode, Target.AARCH64: aarch64.decode, Target.ARMV7: armv7.decode}
_ROUNDING_BITS = {Target.X86_64: ("MXCSR", 13), Target.AARCH64: ("fpcr", 22), Target.ARMV7: ("fpscr", 22)}


class RecordingNativeMachine(NativeMachine, RecordingMachine):
    def __init__(self, program: NativeProgram, call: Call, recorder: Recorder) -> None:
        super().__init__(program, call)
        self._recorder, self.turns = recorder, recorder.turns
        self._instruction: Instruction
        self._order = CodeOrder(program)
        self._image = range(BASE, BASE + len(program.image.memory) + 1)

    @property
    def place(self) -> Hashable:
        return self._address

    @property
    def progress(self) -> tuple[int, ...]:
        return self._order.place_of(self._address)

    def fork(self) -> Self:
        twin = copy(self)
        twin.memory, twin._cells = self.memory.fork(), self._cells.copy()
        return twin

    def merge(self, other: Self, common: CommonByte) -> None:
        self.memory.merge(other.memory, common)
        del self._cells[TEMPORARIES_START:]
        taint.merge(self._cells, other._cells, common)

    def _set_address(self, register: str, address: int) -> None:
        super()._set_address(register, address)
        place = self._registers[register]
        self._cells[place] = pointers.as_address(self._cells[place])

    def _compute(self, operation: str, values: list[Bytes], size: int) -> Bytes:
        """Ghidra's vector arithmetic has slips, so only that of a few instructions is taken at its word."""
        if operation in avx512.NAMES and (result := avx512.computed(self._recorder, operation, *values)):
            return result
        if not (self._instruction.is_vector and any(map(taint.joined, values))):
            return self._recorder.compute(operation, values, size)
        if result := lanes.moved(operation, values):
            return result
        is_aarch64 = self._program.subject.target is Target.AARCH64
        if not (is_aarch64 and self._instruction.text.partition(" ")[0] in aarch64.SPELT_OUT):
            return self._recorder.compute(OPAQUE, values, size)
        if operation in BITWISE:
            return Lanes(self._recorder).bitwise(operation, *values)
        return self._recorder.compute(operation, values, size)

    def _run_steps(self, instruction: Instruction) -> int | None:
        self._recorder.graph.position, self._instruction = self.memory.position, instruction
        if instruction.is_vector and not instruction.encoding.is_avx512 and (vector := self._decoded(instruction)):
            self._run_vector(vector, instruction.steps)
            return None
        steps = instruction.steps
        return self._run_from(list(map(self._with_addresses, steps)) if instruction.depends_on_address else steps, 0)

    def _decoded(self, instruction: Instruction) -> VectorInstruction | None:
        code = self._program.image.memory[self.memory.position :][: instruction.encoding.length]
        return _VECTOR_DECODERS[self._program.subject.target](instruction.text, code, self._registers)

    def _run_vector(self, vector: VectorInstruction, steps: Sequence[Step]) -> None:
        cells = self._cells
        sources = [cells[each] if isinstance(each, slice) else each or self._loaded(steps) for each in vector.sources]
        register, first_bit = _ROUNDING_BITS[self._program.subject.target]
        settings = cells[self._registers[register]][first_bit // 8]
        rounding = settings >> first_bit % 8 & 3 if is_number(settings) else None
        try:
            result = vector.meaning(Lanes(self._recorder, rounding), *sources)
        except ValueError:  # The sources differ in length.
            raise CannotFollow("is not modelled") from None
        if vector.output:
            cells[vector.output] = result + [0] * (vector.output.stop - vector.output.start - len(result))
            return
        self._run_from(steps, 0)  # For the address.
        if [each.size for each in self._accesses] != [len(result)]:
            raise CannotFollow("is not modelled")
        self.memory.store(self._accesses[0].address, result)

    def _loaded(self, steps: Sequence[Step]) -> Bytes:
        """The operand in memory. P-code starts by fetching it."""
        for index, step in enumerate(steps):
            if step.operation == "LOAD":
                self._run_from(steps[: index + 1], 0)
                return self._cells[step.output]
        raise CannotFollow("is not modelled")

    def _run_from(self, steps: Sequence[Step], index: int) -> int | None:
        cells = self._cells
        for _ in range(MAX_STEPS_IN_AN_INSTRUCTION):
            if index == len(steps):
                return None
            step = steps[index]
            index += 1
            values = [cells[each] if isinstance(each, slice) else each for each in step.inputs]
            if step.operation == "SKIP" and taint.joined(values[0]) and _only_selects(steps, index):
                with _run_again_from_the_start(steps[: index - 1]):
                    self._run_both_ways(steps, values[0], step.destination, index)
                return None
            if step.operation == "SKIP":
                index = step.destination if self._holds(values[0], steps, index) else index
            elif step.operation == "JUMP":
                if self._holds(values[0], steps, index):
                    return step.destination
            elif step.operation == "INDIRECT":
                return self._known(values[0], "where it jumps")
            else:
                self._apply(step, values, doubt=0)
                if step.operation == "LOAD" and self._accesses[-1].address in self._image:
                    cells[step.output] = self._perhaps_address(cells[step.output])
        raise CannotFollow("is not modelled")

    def _holds(self, condition: Bytes, steps: Sequence[Step], following: int) -> bool:
        with _run_again_from_the_start(steps[: following - 1]):
            if self._instruction.may_jump and isinstance(steps[following - 1].inputs[0], slice):
                return self._recorder.branches(condition, self.memory.position)
            return self._recorder.holds(condition)

    def _run_both_ways(self, steps: Sequence[Step], condition: Bytes, if_true: int, if_false: int) -> None:
        if self._instruction.is_vector or if_true < if_false:
            raise CannotFollow("is not modelled")
        cells, rest = self._cells, steps[if_false:]
        written = [(step.output, cells[step.output]) for step in rest if step.output.stop]
        registers = [place for place, _ in written if place.start < TEMPORARIES_START]
        registers.sort(key=lambda place: place.start - place.stop)  # A narrow one then overlays the wide one.
        sides = []
        for start in if_true, if_false:
            self._run_from(steps, start)
            sides.append([cells[place] for place in registers])
            for place, before in written:
                cells[place] = before
        selected = [self._recorder.select(condition, one, other) for one, other in zip(*sides, strict=True)]
        for place, data in zip(registers, selected, strict=True):
            cells[place] = data

    def _with_addresses(self, step: Step) -> Step:
        """Its constants may point into the image."""
        inputs = (each if isinstance(each, slice) else self._perhaps_address(each) for each in step.inputs)
        return step._replace(inputs=tuple(inputs))

    def _perhaps_address(self, data: Bytes) -> Bytes:
        return pointers.as_address(data) if max(data) < UNKNOWN and taint.number(data) in self._image else data


@contextmanager
def _run_again_from_the_start(done: Sequence[Step]) -> Iterator[None]:
    """So an instruction is, once its condition has been decided. It must then have changed nothing yet."""
    try:
        yield
    except Undecided:
        if any(step.operation.startswith("STORE") or 0 < step.output.stop <= TEMPORARIES_START for step in done):
            raise CannotFollow("is not modelled") from None
        raise


def _only_selects(steps: Sequence[Step], index: int) -> bool:
    """As `cmov` does, and most of ARM's conditional instructions."""
    return not any(step.operation in _REACH_OUTSIDE for step in steps[index:])
