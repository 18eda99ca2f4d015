"""Most instructions set flags that the next few overwrite unread. Working those out would be half of all the work."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from montfleet_agent.analysis.native.lifter import TEMPORARIES_START, Instruction, Step
from montfleet_agent.analysis.stops import CannotFollow

_FLAGS = "CF", "PF", "AF", "ZF", "SF", "OF", "NG", "ZR", "CY", "OV", "tmpNG", "tmpZR", "tmpCY", "tmpOV"
_LOOK_AHEAD = 12


def flag_cells(registers: Mapping[str, slice]) -> frozenset[int]:
    return frozenset(registers[name].start for name in _FLAGS if name in registers)


def without_unread_flags(
    instruction_at: Callable[[int], Instruction], position: int, flags: frozenset[int]
) -> Instruction:
    instruction = instruction_at(position)
    undecided, unread = set(_flags_in(instruction, flags)[1]), set[int]()
    if not undecided or not _runs_straight(instruction):
        return instruction
    for later in _straight_after(instruction_at, position):
        read, written = _flags_in(later, flags)
        undecided -= read
        unread |= undecided & written
        undecided -= written
        if not undecided:
            break
    return _without(instruction, frozenset(unread))


def _straight_after(instruction_at: Callable[[int], Instruction], position: int) -> Iterator[Instruction]:
    instruction = instruction_at(position)
    for _ in range(_LOOK_AHEAD):
        position += instruction.encoding.length
        try:
            instruction = instruction_at(position)
        except CannotFollow:
            return
        if not _runs_straight(instruction):
            return
        yield instruction


@lru_cache(maxsize=10_000)
def _runs_straight(instruction: Instruction) -> bool:
    steers = "SKIP", "JUMP", "INDIRECT", "UNKNOWN", "LOAD_REGISTER"
    return not any(step.operation in steers for step in instruction.steps)


@lru_cache(maxsize=10_000)
def _flags_in(instruction: Instruction, flags: frozenset[int]) -> tuple[set[int], set[int]]:
    """Those that it reads before it writes them, and those that it writes."""
    read, written = set[int](), set[int]()
    for step in instruction.steps:
        read |= flags.intersection(_cells_read(step)) - written
        written |= flags.intersection(_cells_of([step.output]))
    return read, written


@lru_cache(maxsize=10_000)
def _without(instruction: Instruction, unread: Collection[int]) -> Instruction:
    useless = {*unread, *range(TEMPORARIES_START, TEMPORARIES_START + instruction.temporary_bytes)}
    steps = []
    for step in reversed(instruction.steps):
        only_computes = step.operation not in ("LOAD", "STORE", "STORE_REGISTER", "PREFETCH")
        if not (only_computes and useless.issuperset(_cells_of([step.output]))):
            steps.append(step)
            useless -= set(_cells_read(step))
    return replace(instruction, steps=steps[::-1]) if unread and not instruction.divides else instruction


def _cells_read(step: Step) -> Iterator[int]:
    return _cells_of(each for each in step.inputs if isinstance(each, slice))


def _cells_of(places: Iterable[slice]) -> Iterator[int]:
    return (cell for place in places for cell in range(place.start, place.stop))
