"""A native vector instruction, in our own terms. Ghidra has many as bare names, and slips in some of the rest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from montfleet_agent.analysis.taint import Bytes

Meaning = Callable[..., Bytes]  # It takes Lanes, and then the sources.


class VectorInstruction(NamedTuple):
    meaning: Meaning
    output: slice | None  # Cells, which are cleared past the result, or the operand in memory.
    sources: Sequence[slice | Bytes | None]  # Cells, a constant, or the operand in memory.


def each(operation: str, size: int) -> Meaning:
    return lambda lanes, a, b: lanes.each(operation, size, a, b)


def bitwise(operation: str) -> Meaning:
    return lambda lanes, a, b: lanes.bitwise(operation, a, b)


def shift(operation: str, size: int) -> Meaning:
    return lambda lanes, vector, distance: lanes.shifted(operation, size, vector, distance[:8])


def replacing(meaning: Meaning) -> Meaning:
    """For a target that gives the destination as a source, of an instruction that does not read it."""
    return lambda lanes, _, *sources: meaning(lanes, *sources)
