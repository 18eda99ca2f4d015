"""A call is followed at one set of addresses, but its proof must hold at any. So none is taken as a number."""

from collections.abc import Sequence

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.subject import are_counterparts, is_argument
from montfleet_agent.analysis.taint import UNKNOWN, Bytes

_NEARBY = 2**19  # Addresses that are closer than this lie in one region, and move together.
_MOST_ALIGNMENT = 64
_CODE_ALIGNMENT = 4
_SHORTEST_ADDRESS = 4
_TESTS_FOR_EQUALITY = "INT_EQUAL", "INT_NOTEQUAL"
_COMPARISONS = {"INT_SUB", "INT_LESS", "INT_LESSEQUAL", *_TESTS_FOR_EQUALITY}


class AddressByte(int):
    """It keeps this type wherever it is copied."""


class GapByte(int):
    """Of the difference between two arguments. All that is known of the whole is that it is not zero."""

    whole: Sequence[int] = ()  # The first byte has it.


_ADDRESS_BYTES = [AddressByte(byte) for byte in range(256)]


def as_address(data: Bytes) -> Bytes:
    return [_ADDRESS_BYTES[byte] for byte in data]


def has_address(data: Bytes) -> bool:
    return AddressByte in map(type, data)


def are_different_arguments(operands: Sequence[Bytes]) -> bool:
    """At one offset. Those are unequal wherever they lie, unless they are aliased."""
    are_addresses = len(operands) == 2 and all(set(map(type, each)) == {AddressByte} for each in operands)
    return are_addresses and are_counterparts(*map(taint.number, operands))


def compute(operation: str, operands: Sequence[Bytes], size: int) -> Bytes:
    """For operands with an address among them. What may depend on where it lies is unknown."""
    unknown, result = [UNKNOWN] * size, taint.compute(operation, operands, size)
    if len(operands) != 2 or taint.joined(result) or not all(map(_is_whole_address_or_number, operands)):
        return unknown
    first, second = map(taint.number, operands)
    if are_different_arguments(operands):
        if operation in ("INT_SUB", "INT_XOR"):
            return _gap(size)
        return result if operation in _TESTS_FOR_EQUALITY else unknown
    if all(map(has_address, operands)):
        return result if operation in _COMPARISONS and abs(first - second) < _NEARBY else unknown
    address, number = (first, second) if has_address(operands[0]) else (second, first)
    if operation == "INT_AND" and number < _CODE_ALIGNMENT and not is_argument(address):
        return result
    is_offset = operation == "INT_ADD" or (operation == "INT_SUB" and address == first)
    is_same = (operation, number) in (("INT_MULT", 1), ("INT_LEFT", 0))
    return as_address(result) if is_offset or is_same or _aligns(operation, address, number, size) else unknown


def compute_with_a_gap(operation: str, operands: Sequence[Bytes], size: int) -> Bytes:
    gap, *others = operands
    is_whole = type(gap[0]) is GapByte and list(map(id, gap)) == list(map(id, gap[0].whole))
    if is_whole and operation in _TESTS_FOR_EQUALITY and not has_address(others[0]) and not any(others[0]):
        return taint.known(operation == "INT_NOTEQUAL", size)
    return [UNKNOWN] * size


def _gap(size: int) -> Bytes:
    data = [GapByte(UNKNOWN) for _ in range(size)]
    data[0].whole = whole = list[int](data)
    return whole.copy()


def _is_whole_address_or_number(data: Bytes) -> bool:
    if has_address(data):
        return len(data) >= _SHORTEST_ADDRESS and set(map(type, data)) == {AddressByte}
    return not taint.joined(data)


def _aligns(operation: str, address: int, number: int, size: int) -> bool:
    """Compilers round the stack pointer down, and then reach its slots with `or`."""
    changed_bits = {"INT_OR": number, "INT_AND": ~number % 256**size}
    return changed_bits.get(operation, _MOST_ALIGNMENT) < _MOST_ALIGNMENT and not is_argument(address)
