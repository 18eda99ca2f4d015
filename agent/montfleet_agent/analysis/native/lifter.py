"""Turns instructions into p-code, on cells: the registers' bytes, and then each instruction's temporaries."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import pypcode

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.native import encoding
from montfleet_agent.analysis.native.conventions import CONVENTIONS
from montfleet_agent.analysis.native.encoding import Encoding
from montfleet_agent.analysis.native.image import BASE, MAX_MEMORY_BYTES
from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.analysis.taint import Bytes
from montfleet_core.targets import Target

TEMPORARIES_START = 0x8000
LONGEST_INSTRUCTION = 15

Operand = slice | Bytes  # Cells, or a constant.

_NO_CELLS = slice(0, 0)
_SAME_AS = {"BOOL_AND": "INT_AND", "BOOL_OR": "INT_OR", "BOOL_XOR": "INT_XOR", "CALL": "BRANCH"}
_INDIRECT = ("BRANCHIND", "CALLIND", "RETURN")
# What these give does not depend on an operand that they take twice, as in `xor eax, eax`.
_WITH_ITSELF = {"INT_EQUAL": 1, "INT_LESSEQUAL": 1, "INT_SLESSEQUAL": 1} | dict.fromkeys(
    ("INT_XOR", "INT_SUB", "INT_LESS", "INT_SLESS", "INT_SBORROW", "INT_NOTEQUAL"), 0
)
_WITHOUT_EFFECT = re.compile("setISAMode|Barrier|Synchronization|LOCK|[hH]int|bti|pause")
_PREFETCH = re.compile("Prefetch|Preload")
_VECTOR_REGISTER = re.compile(r"\b([xyz]?mm|[vqdsz])\d+\b")
_FLAGS = ("NG", "ZR", "CY", "OV")
# Clang saves carries with these. Ghidra leaves AArch64's register unwired from the flags.
_SAVES_FLAGS = re.compile(r"mrs (x\d+|r\d+|lr), ?(nzcv|cpsr)")
_RESTORES_FLAGS = re.compile(r"msr (?:nzcv|cpsr_f), ?(x\d+|r\d+|lr)")
# Ghidra leaves most of the lane as it was.
_SETS_A_LANE = re.compile(r"vmov(\w*)\.(8|16|32) (d\d+)\[(\w+)\],(\w+)")
_PARITY = ("INT_AND", "POPCOUNT", "INT_AND", "INT_EQUAL")
_MAX_REMEMBERED = 100_000


class Step(NamedTuple):
    """One p-code operation. Beside Ghidra's own there are SKIP, JUMP, PREFETCH, FLAGS, FLAG and OPAQUE."""

    operation: str
    output: slice
    inputs: tuple[Operand, ...]
    destination: int = 0  # The step for a SKIP, or the address for a JUMP. Their one input is the condition.


@dataclass(frozen=True, eq=False)
class Instruction:
    encoding: Encoding
    steps: Sequence[Step]
    temporary_bytes: int
    divides: bool
    may_jump: bool  # Elsewhere than to the next instruction.
    indirection: str = ""  # One of _INDIRECT, if it takes its destination from a register or from memory.
    is_vector: bool = False
    text: str = ""
    depends_on_address: bool = False


class Lifter:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._context = pypcode.Context(CONVENTIONS[target].language)
        self.registers = {name: _cells(each.offset, each.size) for name, each in self._context.registers.items()}
        self._by_bytes: dict[bytes, Instruction] = {}  # Kernels are made of the same few, and lifting is slow.

    def text(self, code: bytes, address: int) -> str:
        try:
            [instruction] = self._context.disassemble(code, address, max_instructions=1).instructions
        except (pypcode.BadDataError, pypcode.UnimplError, ValueError):
            return f"the bytes {code[:4].hex(' ')}"
        return f"{instruction.mnem} {instruction.body}".strip().lower()

    def lift(self, code: bytes, address: int) -> Instruction:
        """`code` starts with the instruction. Raises CannotFollow."""
        if self._target is Target.X86_64:
            from montfleet_agent.analysis.native import x86  # Other machines need not have its decoder.

            code = code[: x86.decode(code).len]
        else:
            code = code[:4]
        if code in self._by_bytes:
            return self._by_bytes[code]
        try:
            operations = self._context.translate(code, address, max_instructions=1).ops[1:]
        except (pypcode.BadDataError, pypcode.UnimplError):
            return Instruction(self._encoding_of(code, address), [Step("UNKNOWN", _NO_CELLS, ())], 0, False, False)
        translation = _Translation(operations, address + len(code), self.registers)
        text = self.text(code, address)
        instruction = Instruction(
            encoding=self._encoding_of(code, address),
            steps=self._moving_flags(text) or self._setting_a_lane(text) or translation.steps,
            temporary_bytes=translation.temporary_bytes,
            divides=re.match(r"\w*(div|sqrt)", text) is not None,
            may_jump=any(step.operation in ("JUMP", "INDIRECT") for step in translation.steps),
            indirection=translation.indirection,
            is_vector=_VECTOR_REGISTER.search(text) is not None,
            text=text,
            depends_on_address=translation.depends_on_address,
        )
        if not translation.depends_on_address and len(self._by_bytes) < _MAX_REMEMBERED:
            self._by_bytes[code] = instruction
        return instruction

    def _moving_flags(self, text: str) -> list[Step] | None:
        flags = [self.registers[flag] for flag in _FLAGS if flag in self.registers]
        if saves := _SAVES_FLAGS.fullmatch(text):
            other_bits = [0 if saves[2] == "nzcv" else taint.UNKNOWN] * 4
            return [Step("FLAGS", self.registers[saves[1]], (*flags, other_bits))]
        if restores := _RESTORES_FLAGS.fullmatch(text):
            return [Step("FLAG", flag, (self.registers[restores[1]], [index])) for index, flag in enumerate(flags)]
        return [Step("UNKNOWN", _NO_CELLS, ())] if "nzcv" in text and text.startswith(("mrs", "msr")) else None

    def _setting_a_lane(self, text: str) -> list[Step] | None:
        if not (found := _SETS_A_LANE.fullmatch(text)):
            return None
        condition, bits, vector, index, source = found.groups()
        size = int(bits) // 8
        lane = _cells(self.registers[vector].start + size * int(index, 0), size)
        return [Step("UNKNOWN" if condition else "COPY", lane, (_cells(self.registers[source].start, size),))]

    def _encoding_of(self, code: bytes, address: int) -> Encoding:
        if self._target is Target.X86_64:
            from montfleet_agent.analysis.native import x86

            return x86.encoding_of(x86.decode(code))
        read = encoding.of_aarch64 if self._target is Target.AARCH64 else encoding.of_armv7
        return read(int.from_bytes(code, "little"), self.text(code, address))


@cache
def lifter_for(target: Target) -> Lifter:
    return Lifter(target)


def _cells(start: int, size: int) -> slice:
    return slice(start, start + size)


class _Translation:
    """One instruction's p-code as steps."""

    def __init__(
        self, operations: Sequence[pypcode.PcodeOp], next_address: int, registers: Mapping[str, slice]
    ) -> None:
        self.steps: list[Step] = []
        self.temporary_bytes = 0
        self.depends_on_address = False
        self.indirection = ""
        self._next_address, self._registers, self._count = next_address, registers, len(operations)
        self._temporaries = self._place_temporaries(operations)
        self._opaque_results: list[slice] = []
        first_steps = []
        for index, operation in enumerate(operations):
            first_steps.append(len(self.steps))
            self.steps.extend(self._translate(operation, index))
            self._shorten_parity()
        first_steps.append(len(self.steps))
        for index, step in enumerate(self.steps):
            if step.operation == "SKIP":
                self.steps[index] = step._replace(destination=first_steps[step.destination])

    def _shorten_parity(self) -> None:
        """x86 sets that flag at every turn, and no kernel reads it. Its four steps are a third of all the work."""
        last = self.steps[-len(_PARITY) :]
        if last and last[-1].output == self._registers.get("PF") and tuple(step.operation for step in last) == _PARITY:
            self.steps[-len(_PARITY) :] = [Step("OPAQUE", last[-1].output, last[0].inputs[:1])]

    def _place_temporaries(self, operations: Sequence[pypcode.PcodeOp]) -> dict[int, int]:
        """Ghidra scatters them over megabytes. Those that overlap must still do so."""
        nodes = (node for each in operations for node in (each.output, *each.inputs) if node is not None)
        spans = sorted({(node.offset, node.size) for node in nodes if node.space.name == "unique"})
        places, shift, end = {}, 0, 0
        for offset, size in spans:
            if offset >= end:
                shift = TEMPORARIES_START + self.temporary_bytes - offset
            end = max(end, offset + size)
            self.temporary_bytes = end + shift - TEMPORARIES_START
            places[offset] = offset + shift
        return places

    def _translate(self, operation: pypcode.PcodeOp, index: int) -> Iterator[Step]:
        opcode: str = operation.opcode.name  # type: ignore[attr-defined]
        name = _SAME_AS.get(opcode, opcode)
        nodes = operation.inputs
        if name in ("BRANCH", "CBRANCH"):
            yield self._branch(nodes[0], self._input(nodes[1]) if name == "CBRANCH" else [1], index)
            return
        inputs = tuple(map(self._input, nodes[1:] if name in ("LOAD", "STORE", "CALLOTHER") else nodes))
        node = operation.output
        is_to_memory = node is not None and node.space.name == "ram"
        output = _NO_CELLS if node is None else self._new_temporary(node.size) if is_to_memory else self._cells_of(node)
        if name in ("LOAD", "STORE") and nodes[0].getSpaceFromConst().name == "register":
            name += "_REGISTER"  # As ARM does for one lane of a vector.
        if name == "CALLOTHER":
            yield from self._unmodelled(nodes[0].getUserDefinedOpName(), output, inputs)
        else:
            yield from self._modelled(name, output, inputs)
        if node is not None and is_to_memory:
            yield Step("STORE", _NO_CELLS, (self._address(node), output))

    def _modelled(self, name: str, output: slice, inputs: tuple[Operand, ...]) -> Iterator[Step]:
        if name in _INDIRECT:
            self.indirection = name
            yield Step("INDIRECT", _NO_CELLS, inputs[:1])
        elif name in _WITH_ITSELF and inputs[0] == inputs[1] and isinstance(inputs[0], slice):
            yield Step("COPY", output, (taint.known(_WITH_ITSELF[name], output.stop - output.start),))
        elif name == "INT_ZEXT" and inputs[0] in self._opaque_results:  # Ghidra makes some of those too narrow.
            yield Step("OPAQUE", output, inputs)
        else:
            yield Step(name, output, inputs)

    def _unmodelled(self, name: str, output: slice, inputs: tuple[Operand, ...]) -> Iterator[Step]:
        if name == "vldmxcsr_avx":
            yield Step("COPY", self._registers["MXCSR"], inputs)
        elif name == "vstmxcsr_avx":
            yield Step("COPY", output, (self._registers["MXCSR"],))
        elif output != _NO_CELLS:
            self._opaque_results.append(output)
            yield Step("OPAQUE", output, inputs)
        elif _PREFETCH.search(name):
            yield Step("PREFETCH", output, inputs)
        elif not _WITHOUT_EFFECT.search(name):
            yield Step("UNKNOWN", output, ())

    def _branch(self, target: pypcode.Varnode, condition: Operand, index: int) -> Step:
        if target.space.name == "const":
            return Step("SKIP", _NO_CELLS, (condition,), index + taint.signed(target.offset % 2**32, 32))
        if target.offset == self._next_address:  # As for cmov, or any of ARM's conditions: no branch in the machine.
            return Step("SKIP", _NO_CELLS, (condition,), self._count)
        self.depends_on_address = True
        return Step("JUMP", _NO_CELLS, (condition,), target.offset)

    def _input(self, node: pypcode.Varnode) -> Operand:
        space = node.space.name
        if space == "const":
            self.depends_on_address |= BASE <= node.offset < BASE + MAX_MEMORY_BYTES
            return taint.known(node.offset, node.size)
        if space == "ram":
            loaded = self._new_temporary(node.size)
            self.steps.append(Step("LOAD", loaded, (self._address(node),)))
            return loaded
        return self._cells_of(node)

    def _address(self, node: pypcode.Varnode) -> Bytes:
        self.depends_on_address = True
        return taint.known(node.offset, 8)

    def _cells_of(self, node: pypcode.Varnode) -> slice:
        if node.space.name not in ("register", "unique"):
            raise CannotFollow("is not modelled")
        return _cells(self._temporaries[node.offset] if node.space.name == "unique" else node.offset, node.size)

    def _new_temporary(self, size: int) -> slice:
        self.temporary_bytes += size
        return _cells(TEMPORARIES_START + self.temporary_bytes - size, size)
