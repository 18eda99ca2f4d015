"""Records a call to a WebAssembly build."""

import weakref
from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.proof.recording import pointers
from montfleet_agent.analysis.proof.recording.lanes import Lanes
from montfleet_agent.analysis.proof.recording.machine import RecordingMachine
from montfleet_agent.analysis.proof.recording.recorder import Recorder
from montfleet_agent.analysis.proof.recording.vectors.wasm import MEANINGS, RELAXED_MADD
from montfleet_agent.analysis.subject import Call
from montfleet_agent.analysis.taint import UNKNOWN, Bytes, CommonByte
from montfleet_agent.analysis.wasm.interpreter import STACK_POINTER, WasmMachine, WasmProgram
from montfleet_agent.analysis.wasm.module import Instruction
from montfleet_agent.analysis.wasm.values import Values, in_p_code

_I32, _I64, _V128 = 4, 8, 16
_GIVE_A_BIT = ("EQUAL", "LESS")


class _Traced(int):
    """A value that keeps the bytes that it was made of."""

    data: Bytes


def _size_of(value: int) -> int:
    """Enough to hold it, since its type is not kept."""
    if type(value) is _Traced:
        return len(value.data)
    return _I64 if 0 <= value < 2**64 else _V128


class _RecordedValues(Values):
    def __init__(self, machine: WasmMachine, recorder: Recorder, is_fused: bool) -> None:
        self._machine: WasmMachine = weakref.proxy(machine)  # A cycle would keep the whole graph alive.
        self._recorder, self._is_fused = recorder, is_fused

    def for_machine(self, machine: WasmMachine) -> Self:
        return type(self)(machine, self._recorder, self._is_fused)

    def common(self, one: int, other: int, common: CommonByte) -> int:
        if one is other:
            return one
        size = max(_size_of(one), _size_of(other))
        data = self.to_bytes(one, size)
        taint.merge(data, self.to_bytes(other, size), common)
        return self.from_bytes(data)

    def computed(self, instruction: Instruction, operands: Sequence[int]) -> int:
        if instruction.code not in MEANINGS or (instruction.code == RELAXED_MADD and not self._is_fused):
            return -UNKNOWN
        self._recorder.graph.position = instruction.position
        vectors = (self.to_bytes(each, _V128) for each in operands)
        return self.from_bytes(MEANINGS[instruction.code](Lanes(self._recorder), instruction, *vectors))

    def from_bytes(self, data: Bytes) -> int:
        value = _Traced(super().from_bytes(data))
        value.data = data
        return value

    def to_bytes(self, value: int, size: int) -> Bytes:
        if type(value) is _Traced:
            return value.data[:size] + [0] * (size - len(value.data))
        return super().to_bytes(value, size)

    def unknown(self, values: Iterable[int]) -> int:
        return -UNKNOWN

    def low_half(self, value: int) -> int:
        return self.from_bytes(self.to_bytes(value, _I32))

    def sign_extended(self, value: int, size: int, new_size: int) -> int:
        return self._computed("INT_SEXT", [self.to_bytes(value, size)], new_size)

    def combined(self, operation: str, size: int, a: int, b: int) -> int:
        if operation.startswith("sh") and (b < 0 or pointers.has_address(self.to_bytes(b, size))):
            return -UNKNOWN
        name, a, b = in_p_code(operation, size, a, b)
        operands = [self.to_bytes(a, size), self.to_bytes(b, size)]
        return self._computed(name, operands, 1 if name.endswith(_GIVE_A_BIT) else size)

    def selected(self, one: int, other: int, choice: int) -> int:
        if choice >= 0:
            return one if self.holds(choice) else other
        size = max(_size_of(one), _size_of(other))
        self._recorder.graph.position = self._machine.memory.position
        alternatives = self.to_bytes(one, size), self.to_bytes(other, size)
        if any(map(pointers.has_address, alternatives)):
            return -UNKNOWN
        return self.from_bytes(self._recorder.select(self.to_bytes(choice, _I32), *alternatives))

    def holds(self, condition: int) -> bool:
        return self._recorder.branches(self.to_bytes(condition, _I32), self._machine.memory.position)

    def at_most(self, choice: int, last: int) -> int:
        return next((each for each in range(last) if self.holds(self.combined("eq", _I32, choice, each))), last)

    def address(self, value: int) -> int:
        return self.from_bytes(pointers.as_address(taint.known(value, _I32)))

    def _computed(self, operation: str, operands: list[Bytes], size: int) -> int:
        self._recorder.graph.position = self._machine.memory.position
        return self.from_bytes(self._recorder.compute(operation, operands, size))


class RecordingWasmMachine(WasmMachine, RecordingMachine):
    _values: _RecordedValues

    def __init__(self, program: WasmProgram, call: Call, recorder: Recorder) -> None:
        super().__init__(program, call)
        self.turns = recorder.turns
        self._values = values = _RecordedValues(self, recorder, "fused-madd" in program.subject.features)
        variables, count = self._frames[0].variables, len(call.addresses)
        variables[:count] = map(values.address, variables[:count])
        if self._globals:
            self._globals[STACK_POINTER] = values.address(self._globals[STACK_POINTER])

    @property
    def place(self) -> Hashable:
        return self.progress, len(self._stack)

    @property
    def progress(self) -> tuple[int, ...]:
        return tuple(frame.body[frame.index].position for frame in self._frames)

    def fork(self) -> Self:
        twin = copy(self)
        twin.memory, twin._stack, twin._globals = self.memory.fork(), self._stack.copy(), self._globals.copy()
        twin._frames = [
            replace(each, variables=each.variables.copy(), labels=each.labels.copy()) for each in self._frames
        ]
        twin._values = self._values.for_machine(twin)
        return twin

    def merge(self, other: Self, common: CommonByte) -> None:
        self.memory.merge(other.memory, common)
        for own, others in zip(self._lists_of_values(), other._lists_of_values(), strict=True):
            own[:] = [self._values.common(a, b, common) for a, b in zip(own, others, strict=True)]

    def _lists_of_values(self) -> list[list[int]]:
        return [self._stack, self._globals, *(frame.variables for frame in self._frames)]
