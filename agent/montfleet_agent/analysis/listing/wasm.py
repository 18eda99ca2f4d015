"""Lists a WebAssembly build: its entry points, all that they can reach, and its data."""

from montfleet_agent.analysis.link_map import UniqueNames, wasm_functions
from montfleet_agent.analysis.listing.text import data_lines, instruction_line, joined
from montfleet_agent.analysis.stops import CannotFollow
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.wasm import opcodes as op
from montfleet_agent.analysis.wasm.module import Function, Instruction, Module
from montfleet_agent.analysis.wasm.names import name_of

_WITH_NUMBER = {op.BR, op.BR_IF, *range(op.LOCAL_GET, op.GLOBAL_SET + 1), op.I32_CONST, op.I64_CONST}
_WITH_BITS = {op.F32_CONST, op.F64_CONST, op.V128_CONST, op.SHUFFLE}
_WITH_OFFSET = {*op.LOADS, *op.STORES, *op.LANE_LOADS, *op.LANE_STORES}
_WITH_LANE = {*op.HAS_LANE, *op.LANE_LOADS, *op.LANE_STORES}


def list_wasm(subject: Subject) -> str:
    module = Module(subject.image)
    indices = {function.start: index for index, function in enumerate(module.functions)}

    def index_at(place: int) -> int:
        return indices[module.function_at(place).start]

    entries = {index_at(place): name for name, place in subject.functions.items()}
    known = {index_at(place): name for place, name in wasm_functions(subject.link_map).items()} | entries
    unique = UniqueNames()
    names = [unique.take(known.get(index, f"function_{index}")) for index in range(len(module.functions))]
    bodies, waiting = dict[str, list[str]](), list(entries)
    for index in waiting:
        if names[index] not in bodies:
            bodies[names[index]], callees = _listed(module, module.functions[index], names)
            waiting += callees
    return joined(bodies | {f"data at {address:#x}": list(data_lines(data)) for address, data in module.data})


def _listed(module: Module, function: Function, names: list[str]) -> tuple[list[str], list[int]]:
    """Its lines, and the functions that it may call."""
    try:
        _, body = function.body
    except CannotFollow:
        return list(data_lines(module.file[function.start : function.end])), list(range(len(names)))
    callees = [each.number for each in body if each.code == op.CALL]
    if any(each.code == op.CALL_INDIRECT for each in body):
        callees += module.table.values()
    return [instruction_line(_text(each, names)) for each in body[:-1]], callees


def _text(instruction: Instruction, names: list[str]) -> str:
    code, number = instruction.code, instruction.number
    words = [name_of(code), *map(str, instruction.labels)]
    if code == op.CALL:
        words.append(names[number])
    elif code in _WITH_NUMBER:
        words.append(str(number))
    elif code in _WITH_BITS:
        words.append(f"{number:#x}")
    elif code in _WITH_OFFSET:
        words.append(f"offset={number}")
    if code in _WITH_LANE:
        words.append(str(instruction.lane))
    return " ".join(words)
