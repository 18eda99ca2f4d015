"""Runs a native build's p-code on bytes that may be unknown."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import chain, compress, repeat

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.link_map import LinkMap
from montfleet_agent.analysis.machine import Machine, Program
from montfleet_agent.analysis.memory import Memory, Region
from montfleet_agent.analysis.native.avx512 import moves
from montfleet_agent.analysis.native.conduct import Access, Conduct
from montfleet_agent.analysis.native.conventions import CONVENTIONS
from montfleet_agent.analysis.native.image import BASE, Image
from montfleet_agent.analysis.native.lifter import (
    LONGEST_INSTRUCTION,
    TEMPORARIES_START,
    Instruction,
    Lifter,
    Step,
    lifter_for,
)
from montfleet_agent.analysis.native.unread_flags import flag_cells, without_unread_flags
from montfleet_agent.analysis.profiling import kind_of
from montfleet_agent.analysis.stops import CannotFollow, Misconduct
from montfleet_agent.analysis.subject import Call, Subject, are_different_arguments
from montfleet_agent.analysis.taint import UNKNOWN, Bytes
from montfleet_agent.analysis.turns import Turns
from montfleet_core.judging.profiles import InstructionKind
from montfleet_core.targets import Target

_STACK_TOP = 0x7000_0000
_RETURN_ADDRESS = 0x7100_0000
MAX_STEPS_IN_AN_INSTRUCTION = 10_000
_COMPARISONS = {"INT_SUB", "INT_XOR", "INT_EQUAL", "INT_NOTEQUAL", "INT_LESS", "INT_LESSEQUAL"}


def _lifter_for(target: Target) -> Lifter:
    if target is not Target.X86_64:
        return lifter_for(target)
    from montfleet_agent.analysis.native.avx512.lifter import x86_lifter  # Other machines need not have its decoder.

    return x86_lifter()


@lru_cache(maxsize=2)
def _instructions_of(image: bytes, target: Target) -> dict[int, Instruction]:
    """By position, as they are met. A build's proof comes straight after its analysis, and meets the same."""
    return {}


class NativeProgram(Program):
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.convention = CONVENTIONS[subject.target]
        self.image = Image.load(subject.image, self.convention.pointer_bytes)
        self.lifter = _lifter_for(subject.target)
        self.features = set(subject.features)
        if subject.target is Target.X86_64:
            from montfleet_agent.analysis.native.x86 import with_implied

            self.features = with_implied(subject.features)
        self._flags = flag_cells(self.lifter.registers)
        self._lifted: dict[int, Instruction] = {}
        self._instructions = _instructions_of(subject.image, subject.target)

    def start(self, call: Call) -> Machine:
        return NativeMachine(self, call)

    def describe(self, position: int) -> str:
        return self.lifter.text(self._code_at(position), BASE + position)

    def kind_at(self, position: int) -> InstructionKind:
        instruction = self.instruction_at(position)
        steps = {step.operation.removesuffix("_LANES") for step in instruction.steps}
        mnemonic = instruction.text.partition(" ")[0]
        return kind_of(mnemonic, branches=instruction.may_jump, loads="LOAD" in steps, stores="STORE" in steps)

    def size_of_functions(self, positions: Iterable[int]) -> int:
        return sum(piece.size for piece in set(map(self._link_map.piece_at, positions)) if piece)

    @cached_property
    def _link_map(self) -> LinkMap:
        return LinkMap(self.subject.link_map, self.subject.functions)

    def instruction_at(self, position: int) -> Instruction:
        if position not in self._instructions:
            self._instructions[position] = without_unread_flags(self._lifted_at, position, self._flags)
        return self._instructions[position]

    def _lifted_at(self, position: int) -> Instruction:
        if position not in self._lifted:
            self._lifted[position] = self.lifter.lift(self._code_at(position), BASE + position)
        return self._lifted[position]

    def _code_at(self, position: int) -> bytes:
        return self.image.memory[position : position + LONGEST_INSTRUCTION]


class NativeMachine(Machine):
    """Positions are counted from the start of the image."""

    def __init__(self, program: NativeProgram, call: Call) -> None:
        image, convention = program.image, program.convention
        constants = Region("its own code and constants", BASE, list(image.memory[: image.code_end]), is_writable=False)
        statics = Region("its own data", BASE + image.data_start, list(image.memory[image.data_start :]))
        self.memory = Memory(call, _STACK_TOP, statics, constants)
        self.executed, self.lowest_stack_pointer = Counter(), _STACK_TOP
        self.turns = Turns()
        self._program, self._registers = program, program.lifter.registers
        self._address = BASE + program.subject.functions[call.entry]
        self._max_steps = call.max_steps
        self._cells = [UNKNOWN] * TEMPORARIES_START
        self._accesses: list[Access] = []
        self._conduct = Conduct(convention, self._registers, program.features, self.memory.stack)
        self._conduct.prepare(self._cells)
        self._set_up_call(call)

    def run(self) -> None:
        for _ in range(self._max_steps):
            address = self._address
            if address == _RETURN_ADDRESS:
                return self._finish()
            if not BASE <= address < BASE + self._program.image.code_end:
                raise Misconduct(f"jumps to {address:#x}, outside its code")
            if self._is_in_thumb_mode(address):
                raise CannotFollow("enters Thumb code")
            self.memory.position = address - BASE
            self.executed[address - BASE] += 1
            instruction = self._program.instruction_at(address - BASE)
            self._address = self._execute(instruction) or address + instruction.encoding.length
        raise CannotFollow(f"is still running after {self._max_steps:,} instructions")

    def _set_up_call(self, call: Call) -> None:
        convention = self._program.convention
        for name, address in zip(convention.arguments, call.addresses.values(), strict=False):
            self._set_address(name, address)
        if call.count is not None:
            self._set(convention.arguments[len(call.addresses)], call.count)
        if convention.link_register:
            self._set(convention.link_register, _RETURN_ADDRESS)
            self._set_address(convention.stack_pointer, _STACK_TOP)
        else:
            self.memory.store(_STACK_TOP - 8, taint.known(_RETURN_ADDRESS, 8))
            self._set_address(convention.stack_pointer, _STACK_TOP - 8)
        if self._program.subject.target is Target.ARMV7:
            self._set("TB", 0)

    def _finish(self) -> None:
        if self._stack_pointer() != _STACK_TOP:
            raise Misconduct("returns without restoring the stack pointer")
        self.warning = self._conduct.at_return(self._cells)
        self.memory.check_result()

    def _is_in_thumb_mode(self, address: int) -> bool:
        if self._program.subject.target is not Target.ARMV7:
            return False
        return address % 4 != 0 or self._cells[self._registers["TB"]] != [0]

    def _set(self, register: str, value: int) -> None:
        place = self._registers[register]
        self._cells[place] = taint.known(value, place.stop - place.start)

    def _set_address(self, register: str, address: int) -> None:
        self._set(register, address)

    def _stack_pointer(self) -> int:
        return self._known(self._cells[self._registers[self._program.convention.stack_pointer]], "the stack pointer")

    def _execute(self, instruction: Instruction) -> int | None:
        """Returns the address that it jumps to, if it does."""
        encoding = instruction.encoding
        self._conduct.before(encoding)
        for name in encoding.address_registers:
            taint.require_public(taint.joined(self._cells[self._registers[name]]), "its address")
        if encoding.is_gather:
            raise CannotFollow("is not modelled")
        old_top = self._stack_pointer()
        self.lowest_stack_pointer = min(self.lowest_stack_pointer, old_top)
        self._cells[TEMPORARIES_START:] = [0] * instruction.temporary_bytes
        self._accesses.clear()
        try:
            target = self._run_steps(instruction)
        except Misconduct:
            if encoding.is_masked:
                raise CannotFollow("may touch less memory than is modelled") from None
            raise
        if self._accesses and encoding.advanced_register:
            self._set_address(encoding.advanced_register, max(each.address + each.size for each in self._accesses))
        if self._accesses:
            self._conduct.after(encoding, self._accesses, self.memory.position, old_top, self._stack_pointer())
        if target and instruction.indirection == "BRANCHIND":
            self.turns.table_jumps.add(self.memory.position)
        elif target and instruction.indirection == "CALLIND":
            self.turns.pointer_calls.add((self.memory.position, target))
        return target

    def _run_steps(self, instruction: Instruction) -> int | None:
        """Past a condition that is unknown, every step is taken, and each result is either the old value or the new."""
        steps, cells = instruction.steps, self._cells
        index = doubt = 0
        for _ in range(MAX_STEPS_IN_AN_INSTRUCTION):
            if index == len(steps):
                return None
            step = steps[index]
            index += 1
            values = [cells[each] if isinstance(each, slice) else each for each in step.inputs]
            if step.operation == "SKIP":
                doubt |= taint.joined(values[0])
                if instruction.may_jump:
                    self._branches(step, values[0])
                if not doubt and values[0] != [0]:
                    index = step.destination
            elif step.operation == "JUMP":
                if self._branches(step, values[0]):
                    return step.destination
            elif step.operation == "INDIRECT":
                return self._known(values[0], "where it jumps")
            else:
                if instruction.divides and step.operation not in ("LOAD", "COPY"):
                    taint.require_public(taint.joined(list(chain(*values))), "how long it takes")
                self._apply(step, values, doubt)
        raise CannotFollow("is not modelled")

    def _branches(self, step: Step, condition: Bytes) -> bool:
        holds = bool(self._known(condition, "whether it branches"))
        if isinstance(step.inputs[0], slice):
            self.turns.branches.add((self.memory.position, holds))
        return holds

    def _apply(self, step: Step, values: list[Bytes], doubt: int) -> None:
        operation, output, cells = step.operation, step.output, self._cells
        size = output.stop - output.start
        if operation in ("LOAD", "STORE"):
            taint.require_known(doubt, "whether it touches memory")
            address = self._known(values[0], "its address")
            if operation == "STORE":
                self._accesses.append(Access(address, len(values[1]), is_store=True))
                return self.memory.store(address, values[1])
            self._accesses.append(Access(address, size, is_store=False))
            result = self.memory.load(address, size)
        elif operation == "COPY":
            result = values[0]
        elif operation == "INT_ZEXT":
            result = values[0] + [0] * (size - len(values[0]))
        elif operation == "SUBPIECE":
            result = values[0][taint.number(values[1]) :][:size]
            result += [0] * (size - len(result))
        elif operation == "LOAD_REGISTER":
            result = cells[(start := self._known(values[0], "its lane")) : start + size]
        elif operation == "STORE_REGISTER":
            start, result = self._known(values[0], "its lane"), values[1]
            output = slice(start, start + len(result))
        elif operation in ("LOAD_LANES", "STORE_LANES"):
            return self._transfer_lanes(output, *values)
        elif operation == "PREFETCH":
            return taint.require_public(taint.joined(list(chain(*values))), "its address")
        elif operation == "UNKNOWN":
            raise CannotFollow("is not modelled")
        else:
            result = self._compute(operation, values, size)
        if len(result) != output.stop - output.start:  # Ghidra has a few such slips.
            result = [taint.joined(result) | UNKNOWN] * size
        cells[output] = taint.either(cells[output], result, doubt) if doubt else result
        return None

    def _transfer_lanes(self, output: slice, address: Bytes, mask: Bytes, lane: Bytes, *stored: Bytes) -> None:
        """Only those that the mask chooses. If it is not known, a load is taken to be of them all."""
        start, [size] = self._known(address, "its address"), lane
        offsets = range(0, len(stored[0]) if stored else output.stop - output.start, size)
        bits = moves.bits_of(mask, len(offsets))
        if stored and bits is None:
            raise CannotFollow("is not modelled")
        for offset in compress(offsets, bits or repeat(1)):
            cells = slice(output.start + offset, output.start + offset + size)
            step = Step("STORE", output, ()) if stored else Step("LOAD", cells, ())
            self._apply(step, [taint.known(start + offset, 8), *(data[offset:][:size] for data in stored)], doubt=0)

    def _compute(self, operation: str, values: list[Bytes], size: int) -> Bytes:
        if operation in moves.MOVES and (moved := moves.moved(operation, *values)):
            return moved
        result = taint.compute(operation, values, size)
        if operation in _COMPARISONS and max(result) < UNKNOWN:
            self.compares_arguments |= are_different_arguments(*map(taint.number, values))
        return result

    def _known(self, data: Bytes, use: str) -> int:
        if max(data) >= UNKNOWN:
            taint.require_known(taint.joined(data), use)
        return taint.number(data)
