"""Runs a WebAssembly build on values that may be unknown. `select` counts as free of branches."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.machine import Machine, Program
from montfleet_agent.analysis.memory import STACK_BYTES, Memory, Region
from montfleet_agent.analysis.profiling import kind_of
from montfleet_agent.analysis.stops import CannotFollow, Misconduct
from montfleet_agent.analysis.subject import Call, Subject, are_different_arguments
from montfleet_agent.analysis.turns import Turns
from montfleet_agent.analysis.wasm import opcodes as op
from montfleet_agent.analysis.wasm.module import Function, Instruction, Module, Reader, read_instruction
from montfleet_agent.analysis.wasm.names import name_of
from montfleet_agent.analysis.wasm.values import Values, taint_of
from montfleet_core.judging.profiles import InstructionKind
from montfleet_core.targets import WIDE_ARITHMETIC

_MAX_STATIC_BYTES = 8 * 2**20
_MAX_CALL_DEPTH = 100
_STEPS_PER_NATIVE_ONE = 4
STACK_POINTER = 0  # The linker's first global. The stack lies below all data.
_CONSTANT_BYTES = {op.I32_CONST: 4, op.I64_CONST: 8, op.F32_CONST: 4, op.F64_CONST: 8, op.V128_CONST: 16}


class _Label(NamedTuple):
    """Where a branch out of a block goes, and what it takes along."""

    destination: int
    height: int
    results: int


@dataclass
class Frame:
    body: list[Instruction]
    variables: list[int]
    labels: list[_Label]
    index: int = 0  # Where it goes on.


class WasmProgram(Program):
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.module = Module(subject.image)
        if self.module.memory_bytes > STACK_BYTES + _MAX_STATIC_BYTES:
            raise CannotFollow(f"has over {_MAX_STATIC_BYTES >> 20} MiB of data")

    def start(self, call: Call) -> Machine:
        return WasmMachine(self, call)

    def describe(self, position: int) -> str:
        return name_of(read_instruction(Reader(self.module.file, position)).code)

    def kind_at(self, position: int) -> InstructionKind:
        code = read_instruction(Reader(self.module.file, position)).code
        if op.LOCAL_GET <= code <= op.GLOBAL_SET:
            return InstructionKind.MOVE
        branches = code in (op.IF, op.ELSE) or op.BR <= code <= op.CALL_INDIRECT
        loads = code in op.LOADS or code in op.LANE_LOADS
        stores = code in op.STORES or code in op.LANE_STORES or code in (op.MEMORY_COPY, op.MEMORY_FILL)
        return kind_of(name_of(code).rpartition(".")[2], branches=branches, loads=loads, stores=stores)

    def size_of_functions(self, positions: Iterable[int]) -> int:
        ran = set(positions)
        return sum(
            each.end - each.start for each in self.module.functions if not ran.isdisjoint(range(each.start, each.end))
        )


class WasmMachine(Machine):
    """Positions are counted from the start of the file."""

    def __init__(self, program: WasmProgram, call: Call) -> None:
        module = program.module
        statics = Region("its own data", STACK_BYTES, [0] * (module.memory_bytes - STACK_BYTES))
        for address, data in module.data:
            statics.data[address - STACK_BYTES : address - STACK_BYTES + len(data)] = data
        self.memory = Memory(call, STACK_BYTES, statics)
        self.executed, self.lowest_stack_pointer = Counter(), STACK_BYTES
        self.turns = Turns()
        self._module, self._features = module, program.subject.features
        self._values = Values()
        self._globals = list(module.globals)
        self._stack = call.arguments
        self._steps_left = self._max_steps = _STEPS_PER_NATIVE_ONE * call.max_steps
        self._frames: list[Frame] = []
        self._enter(module.function_at(program.subject.functions[call.entry]))

    def run(self) -> None:
        while self._frames:
            self._continue(self._frames[-1])
        if self._globals[: STACK_POINTER + 1] != self._module.globals[: STACK_POINTER + 1]:
            raise Misconduct("returns without restoring the stack pointer")
        self.memory.check_result()

    def _enter(self, function: Function) -> None:
        if len(self._frames) > _MAX_CALL_DEPTH:
            raise CannotFollow(f"is over {_MAX_CALL_DEPTH} calls deep")
        further_locals, body = function.body
        variables = self._pop(function.parameters) + [0] * further_locals
        self._frames.append(Frame(body, variables, [_Label(len(body), len(self._stack), function.results)]))

    def _continue(self, frame: Frame) -> None:
        """Until it calls or returns."""
        stack, body, variables, index = self._stack, frame.body, frame.variables, frame.index
        while index < len(body):
            instruction = body[index]
            code = instruction.code
            index += 1
            self.memory.position = instruction.position
            self.executed[instruction.position] += 1
            self._count_step()
            if code == op.LOCAL_GET:
                stack.append(variables[instruction.number])
            elif code == op.LOCAL_SET:
                variables[instruction.number] = stack.pop()
            elif code == op.LOCAL_TEE:
                variables[instruction.number] = stack[-1]
            elif code > op.CALL_INDIRECT:
                self._compute(instruction)
            elif code in (op.CALL, op.CALL_INDIRECT):
                frame.index = index
                self._enter(
                    self._module.functions[instruction.number] if code == op.CALL else self._function_in_table()
                )
                return
            else:
                frame.index = index - 1
                index = self._steer(instruction, index, frame.labels)
        self._frames.pop()

    def _steer(self, instruction: Instruction, following: int, labels: list[_Label]) -> int:
        """Returns the index of the next instruction."""
        code = instruction.code
        if code == op.LOOP:
            labels.append(_Label(following - 1, len(self._stack) - instruction.parameters, instruction.parameters))
        elif code in (op.BLOCK, op.IF):
            is_entered = code == op.BLOCK or self._pop_condition()
            labels.append(_Label(instruction.end + 1, len(self._stack) - instruction.parameters, instruction.results))
            if not is_entered:
                return instruction.end if instruction.otherwise is None else instruction.otherwise + 1
        elif code == op.END:
            labels.pop()
        elif code in (op.ELSE, op.BR) or (code == op.BR_IF and self._pop_condition()):
            return self._branch(labels, instruction.number)
        elif code == op.BR_TABLE:
            choice = self._values.at_most(self._stack[-1], len(instruction.labels) - 1)
            self._stack.pop()
            self.turns.table_jumps.add(self.memory.position)
            return self._branch(labels, instruction.labels[choice])
        elif code == op.RETURN:
            return self._branch(labels, len(labels) - 1)
        elif code not in (op.NOP, op.BR_IF):
            raise CannotFollow("traps, or is not modelled")
        return following

    def _branch(self, labels: list[_Label], outwards: int) -> int:
        label = labels[-1 - outwards]
        del labels[-1 - outwards :]
        del self._stack[label.height : len(self._stack) - label.results]
        return label.destination

    def _compute(self, instruction: Instruction) -> None:
        code, stack, values = instruction.code, self._stack, self._values
        if code in op.DIVISIONS:
            taint.require_public(taint_of(stack[-op.OPERAND_COUNTS.get(code, 2) :]), "how long it takes")
        if code in op.INTEGER_OPERATIONS:
            one, other = self._pop(2)
            if one > 0 and other > 0:
                self.compares_arguments |= are_different_arguments(one, other)
            stack.append(values.combined(*op.INTEGER_OPERATIONS[code], one, other))
        elif code in _CONSTANT_BYTES:
            stack.append(instruction.number % 256 ** _CONSTANT_BYTES[code])
        elif code in (op.I32_EQZ, op.I64_EQZ):
            stack.append(values.combined("eq", 4 if code == op.I32_EQZ else 8, stack.pop(), 0))
        elif code in (op.I32_WRAP, op.I64_EXTEND_U):
            stack.append(values.low_half(stack.pop()))
        elif code in op.SIGN_EXTENSIONS:
            stack.append(values.sign_extended(stack.pop(), *op.SIGN_EXTENSIONS[code]))
        elif code in op.OPERAND_COUNTS:
            stack.append(values.computed(instruction, self._pop(op.OPERAND_COUNTS[code])))
        elif code in op.WIDE:
            stack += values.words_of(self._compute_wide(code))
        elif code in (op.SELECT, op.TYPED_SELECT):
            stack.append(values.selected(*self._pop(3)))
        elif code == op.DROP:
            stack.pop()
        elif code == op.GLOBAL_GET:
            stack.append(self._globals[instruction.number])
        elif code == op.GLOBAL_SET and instruction.number == STACK_POINTER:
            self._globals[STACK_POINTER] = top = stack.pop()
            if top >= 0:  # It is known.
                self.lowest_stack_pointer = min(self.lowest_stack_pointer, top)
        else:
            self._access_memory(instruction)

    def _compute_wide(self, code: int) -> int:
        if WIDE_ARITHMETIC not in self._features:
            raise Misconduct(f"needs {WIDE_ARITHMETIC}, which the manifest's `targets` does not ask for")
        values = self._values
        if code in op.WIDE_SUMS:
            words = self._pop(4)
            return values.combined(op.WIDE_SUMS[code], 16, values.joined(*words[:2]), values.joined(*words[2:]))
        factors = self._pop(2)
        if code == op.MUL_WIDE_S:
            return values.combined("mul", 16, *(values.sign_extended(each, 8, 16) for each in factors))
        return values.combined("mul", 16, *(values.joined(each, 0) for each in factors))

    def _access_memory(self, instruction: Instruction) -> None:
        code, stack, memory, values = instruction.code, self._stack, self.memory, self._values
        if code in op.LOADS:
            size, value_size = op.LOADS[code]
            value = values.from_bytes(memory.load(self._pop_address(instruction), size))
            if code in op.SIGNED_LOADS:
                value = values.sign_extended(value, size, value_size)
            stack.append(values.computed(instruction, [value]) if code in op.SPREADING_LOADS else value)
        elif code in op.STORES:
            data = values.to_bytes(stack.pop(), op.STORES[code])
            memory.store(self._pop_address(instruction), data)
        elif code in op.LANE_LOADS:
            vector = stack.pop()
            lane = values.from_bytes(memory.load(self._pop_address(instruction), op.LANE_LOADS[code]))
            stack.append(values.computed(instruction, [vector, lane]))
        elif code in op.LANE_STORES:
            data = values.to_bytes(values.computed(instruction, [stack.pop()]), op.LANE_STORES[code])
            memory.store(self._pop_address(instruction), data)
        elif code in (op.MEMORY_COPY, op.MEMORY_FILL):
            size = self._pop_known("its length")
            if size > _MAX_STATIC_BYTES:
                raise Misconduct(f"writes {size} bytes, which are not its own")
            if code == op.MEMORY_COPY:
                data = memory.load(self._pop_known("its address"), size)
            else:
                data = values.to_bytes(stack.pop(), 1) * size
            memory.store(self._pop_known("its address"), data)
        else:
            raise CannotFollow("is not modelled")

    def _function_in_table(self) -> Function:
        slot = self._pop_known("where it jumps")
        if slot not in self._module.table:
            raise CannotFollow("traps")
        self.turns.pointer_calls.add((self.memory.position, slot))
        return self._module.functions[self._module.table[slot]]

    def _count_step(self) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise CannotFollow(f"is still running after {self._max_steps:,} instructions")

    def _pop(self, count: int) -> list[int]:
        start = len(self._stack) - count
        popped = self._stack[start:]
        del self._stack[start:]
        return popped

    def _pop_condition(self) -> bool:
        holds = self._values.holds(self._stack[-1])  # If that raises, the branch can be run again.
        self._stack.pop()
        self.turns.branches.add((self.memory.position, holds))
        return holds

    def _pop_known(self, use: str) -> int:
        value = self._stack.pop()
        if value < 0:
            taint.require_known(-value, use)
        return value

    def _pop_address(self, instruction: Instruction) -> int:
        return self._pop_known("its address") + instruction.number
