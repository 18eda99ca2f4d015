"""Reads a WebAssembly module, as the linker writes them: with one memory, and no imports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.analysis.wasm import opcodes as op

PAGE_BYTES = 64 * 2**10
CUSTOM_SECTION, CODE_SECTION = 0, 10

_TYPES, _FUNCTIONS, _MEMORY, _GLOBALS, _ELEMENTS, _DATA = 1, 3, 5, 6, 9, 11
_NO_ITEMS = b"\0"
_EMPTY_BLOCK = -0x40
_WITH_INDEX = {op.BR, op.BR_IF, op.CALL, op.LOCAL_GET, op.LOCAL_SET, op.LOCAL_TEE, op.GLOBAL_GET, op.GLOBAL_SET}
_CONSTANT_BYTES = {op.F32_CONST: 4, op.F64_CONST: 8, op.V128_CONST: 16, op.SHUFFLE: 16}
_IGNORED_INDICES = {op.CALL_INDIRECT: 2, op.TYPED_SELECT: 2, op.MEMORY_COPY: 2, op.MEMORY_FILL: 1, 0x3F: 1, 0x40: 1}


class Reader:
    def __init__(self, file: bytes, position: int) -> None:
        self._file, self.position = file, position

    def take(self, size: int) -> bytes:
        self.position += size
        return self._file[self.position - size : self.position]

    def byte(self) -> int:
        self.position += 1
        return self._file[self.position - 1]

    def unsigned(self) -> int:
        value = shift = 0
        while True:
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def signed(self) -> int:
        start, value = self.position, self.unsigned()
        bits = 7 * (self.position - start)
        return value - (value >> (bits - 1) << bits)

    def items(self) -> range:
        return range(self.unsigned())

    def constant(self) -> int:
        """An expression that is one integer."""
        if self.byte() not in (op.I32_CONST, op.I64_CONST):
            raise CannotFollow("has an initial value that is not an integer")
        value = self.signed()
        self.byte()
        return value


@dataclass
class Instruction:
    position: int  # In the file.
    code: int
    number: int = 0  # Its index, constant or offset. For a block, its type.
    lane: int = 0
    parameters: int = 0  # How many values a block takes,
    results: int = 0  # and how many it gives.
    labels: list[int] = field(default_factory=list)
    otherwise: int | None = None  # The index of a block's `else`,
    end: int = 0  # and of its `end`.


@dataclass
class Function:
    file: bytes
    start: int
    end: int
    parameters: int
    results: int
    signatures: list[tuple[int, int]]  # The module's, by which a block may give its type.

    @cached_property
    def body(self) -> tuple[int, list[Instruction]]:
        """How many further locals it has, and its instructions."""
        reader, count = Reader(self.file, self.start), 0
        for _ in reader.items():
            count += reader.unsigned()
            reader.byte()
        instructions, open_blocks = list[Instruction](), list[Instruction]()
        while reader.position < self.end:
            instruction = read_instruction(reader)
            if instruction.code in (op.BLOCK, op.LOOP, op.IF):
                instruction.parameters, instruction.results = self._signature_of_block(instruction.number)
                open_blocks.append(instruction)
            elif instruction.code == op.ELSE:
                open_blocks[-1].otherwise = len(instructions)
            elif instruction.code == op.END and open_blocks:
                open_blocks.pop().end = len(instructions)
            instructions.append(instruction)
        return count, instructions

    def _signature_of_block(self, kind: int) -> tuple[int, int]:
        return self.signatures[kind] if kind >= 0 else (0, int(kind != _EMPTY_BLOCK))


def read_instruction(reader: Reader) -> Instruction:
    position, code = reader.position, reader.byte()
    if code << 16 in (op.MISC, op.SIMD):
        code = code << 16 | reader.unsigned()
    instruction = Instruction(position, code)
    if code in _WITH_INDEX:
        instruction.number = reader.unsigned()
    elif code in (op.I32_CONST, op.I64_CONST, op.BLOCK, op.LOOP, op.IF):
        instruction.number = reader.signed()
    elif code in _CONSTANT_BYTES:
        instruction.number = int.from_bytes(reader.take(_CONSTANT_BYTES[code]), "little")
    elif code in op.LOADS or code in op.STORES or code in op.LANE_LOADS or code in op.LANE_STORES:
        reader.unsigned()  # The alignment, which is only a hint.
        instruction.number = reader.unsigned()
    elif code == op.BR_TABLE:
        instruction.labels = [reader.unsigned() for _ in range(reader.unsigned() + 1)]
    for _ in range(_IGNORED_INDICES.get(code, 0)):
        reader.unsigned()
    if code in op.HAS_LANE or code in op.LANE_LOADS or code in op.LANE_STORES:
        instruction.lane = reader.byte()
    return instruction


def sections(file: bytes) -> Iterator[tuple[int, int, int]]:
    """Each one's kind, and where its contents start and end."""
    reader = Reader(file, 8)
    while reader.position < len(file):
        kind, size = reader.byte(), reader.unsigned()
        yield kind, reader.position, reader.position + size
        reader.position += size


class Module:
    def __init__(self, file: bytes) -> None:
        self.file = file
        readers = {kind: Reader(file, start) for kind, start, _ in sections(file)}
        self._code_header_bytes = _header_bytes(file, CODE_SECTION)
        types, functions, code, memory, variables, elements, data = (
            readers.get(kind) or Reader(_NO_ITEMS, 0)
            for kind in (_TYPES, _FUNCTIONS, CODE_SECTION, _MEMORY, _GLOBALS, _ELEMENTS, _DATA)
        )
        self._signatures = [_read_signature(types) for _ in types.items()]
        own_signatures = [self._signatures[functions.unsigned()] for _ in functions.items()]
        self.functions = [self._read_function(code, *own_signatures[index]) for index in code.items()]
        self.memory_bytes = sum(_read_least_pages(memory) for _ in memory.items()) * PAGE_BYTES
        self.globals = [_read_global(variables) for _ in variables.items()]
        self.table = dict(entry for _ in elements.items() for entry in _read_elements(elements))
        self.data = [_read_data(data) for _ in data.items()]

    def function_at(self, position: int) -> Function:
        """By its place in the link map, which leaves the header of the code section out."""
        return next(function for function in self.functions if position + self._code_header_bytes < function.end)

    def _read_function(self, reader: Reader, parameters: int, results: int) -> Function:
        size = reader.unsigned()
        reader.position += size
        return Function(self.file, reader.position - size, reader.position, parameters, results, self._signatures)


def _header_bytes(file: bytes, wanted: int) -> int:
    pairs = pairwise(sections(file))
    return next(start - previous_end for (_, _, previous_end), (kind, start, _) in pairs if kind == wanted)


def _read_signature(reader: Reader) -> tuple[int, int]:
    reader.byte()
    parameters = reader.take(reader.unsigned())
    return len(parameters), len(reader.take(reader.unsigned()))


def _read_least_pages(reader: Reader) -> int:
    reader.byte()
    return reader.unsigned()


def _read_global(reader: Reader) -> int:
    reader.take(2)  # Its type, and whether it may change.
    return reader.constant()


def _read_elements(reader: Reader) -> list[tuple[int, int]]:
    reader.byte()
    first = reader.constant()
    return [(first + index, reader.unsigned()) for index in reader.items()]


def _read_data(reader: Reader) -> tuple[int, bytes]:
    reader.byte()
    address = reader.constant()
    return address, reader.take(reader.unsigned())
