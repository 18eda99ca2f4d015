"""WebAssembly's SIMD and doubles. Each meaning takes Lanes, the instruction, and then every operand as 16 bytes."""

from collections.abc import Callable

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.proof.recording import pointers
from montfleet_agent.analysis.proof.recording.lanes import Lanes, repeated, split, widened
from montfleet_agent.analysis.taint import UNKNOWN, Bytes
from montfleet_agent.analysis.wasm.module import Instruction
from montfleet_agent.analysis.wasm.opcodes import SIMD

RELAXED_MADD = SIMD | 0x107  # It is fused only on a device with the feature "fused-madd".

_Meaning = Callable[..., Bytes]


def _each(operation: str, size: int) -> _Meaning:
    return lambda lanes, _, *vectors: lanes.each(operation, size, *vectors)


def _bitwise(operation: str) -> _Meaning:
    return lambda lanes, _, *vectors: lanes.bitwise(operation, *vectors)


def _shift(operation: str, size: int) -> _Meaning:
    def meaning(lanes: Lanes, _: Instruction, vector: Bytes, distance: Bytes) -> Bytes:
        if taint.joined(distance) or pointers.has_address(distance):
            return [UNKNOWN] * len(vector)
        return lanes.shifted(operation, size, vector, [distance[0] % (8 * size)])

    return meaning


def _splat(size: int) -> _Meaning:
    return lambda lanes, _, value: repeated(value[:size], value)


def _extract(size: int) -> _Meaning:
    return lambda lanes, instruction, vector: split(vector, size)[instruction.lane]


def _replace(size: int) -> _Meaning:
    def meaning(lanes: Lanes, instruction: Instruction, vector: Bytes, value: Bytes) -> Bytes:
        start = size * instruction.lane
        return vector[:start] + value[:size] + vector[start + size :]

    return meaning


def _shuffle(lanes: Lanes, instruction: Instruction, a: Bytes, b: Bytes) -> Bytes:
    return [(a + b)[index] for index in instruction.number.to_bytes(16, "little")]


def _signed_zero(lanes: Lanes, _: Instruction, size: Bytes, sign: Bytes) -> Bytes:
    """`copysign`, as compilers put it for a product by zero."""
    return [UNKNOWN] * 8 if any(size) or pointers.has_address(size) else lanes.real_product(size[:8], sign[:8])


_OF_VECTORS: dict[int, _Meaning] = {
    **{7 + power: _splat(1 << power) for power in range(4)},  # Loads.
    **{84 + power: _replace(1 << power) for power in range(4)},
    **{88 + power: _extract(1 << power) for power in range(4)},  # Stores.
    **dict.fromkeys([6, 201], lambda lanes, _, vector: widened(vector[:8])),
    202: lambda lanes, _, vector: widened(vector[8:]),
    13: _shuffle,
    17: _splat(4),
    **dict.fromkeys([18, 20], _splat(8)),
    27: _extract(4),
    28: _replace(4),
    **dict.fromkeys([29, 33], _extract(8)),
    **dict.fromkeys([30, 34], _replace(8)),
    77: _bitwise("INT_NEGATE"),
    78: _bitwise("INT_AND"),
    79: lambda lanes, _, a, b: lanes.and_not(a, b),
    80: _bitwise("INT_OR"),
    81: _bitwise("INT_XOR"),
    82: lambda lanes, _, a, b, mask: lanes.blended(mask, a, b),
    **{
        first + offset: meaning
        for first, size in ((160, 4), (192, 8))
        for offset, meaning in {
            1: _each("INT_2COMP", size),
            11: _shift("INT_LEFT", size),
            12: _shift("INT_SRIGHT", size),
            13: _shift("INT_RIGHT", size),
            14: _each("INT_ADD", size),
            17: _each("INT_SUB", size),
            21: _each("INT_MULT", size),
        }.items()
    },
    183: lambda lanes, _, a, b: lanes.least(4, a, b),
    222: lambda lanes, _, a, b: lanes.long_products(a[:8], b[:8]),
    223: lambda lanes, _, a, b: lanes.long_products(a[8:], b[8:]),
    240: lambda lanes, _, a, b: lanes.real_sum(a, b),
    241: lambda lanes, _, a, b: lanes.real_difference(a, b),
    242: lambda lanes, _, a, b: lanes.real_product(a, b),
}
MEANINGS: dict[int, _Meaning] = {
    **{SIMD | code: meaning for code, meaning in _OF_VECTORS.items()},
    RELAXED_MADD: lambda lanes, _, a, b, addend: lanes.fused(a, b, addend),
    0xA0: lambda lanes, _, a, b: lanes.real_sum(a[:8], b[:8]),
    0xA1: lambda lanes, _, a, b: lanes.real_difference(a[:8], b[:8]),
    0xA2: lambda lanes, _, a, b: lanes.real_product(a[:8], b[:8]),
    0xA6: _signed_zero,
    0xB9: lambda lanes, _, value: lanes.from_integers(value[:8]),
    **dict.fromkeys([0xBD, 0xBF], lambda lanes, _, value: value[:8]),  # They only change the type.
}
