"""WebAssembly's values. A known one is a number from zero up, and an unknown one is minus its taint."""

from collections.abc import Iterable, Sequence

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.taint import ARITHMETIC, UNKNOWN, Bytes
from montfleet_agent.analysis.wasm.module import Instruction

_P_CODE = {
    "add": "INT_ADD",
    "sub": "INT_SUB",
    "mul": "INT_MULT",
    "and": "INT_AND",
    "or": "INT_OR",
    "xor": "INT_XOR",
    "div_s": "INT_SDIV",
    "div_u": "INT_DIV",
    "rem_s": "INT_SREM",
    "rem_u": "INT_REM",
    "shl": "INT_LEFT",
    "shr_s": "INT_SRIGHT",
    "shr_u": "INT_RIGHT",
    "eq": "INT_EQUAL",
    "ne": "INT_NOTEQUAL",
    "lt_s": "INT_SLESS",
    "lt_u": "INT_LESS",
    "le_s": "INT_SLESSEQUAL",
    "le_u": "INT_LESSEQUAL",
}
_MIRRORED = {"gt_s": "lt_s", "gt_u": "lt_u", "ge_s": "le_s", "ge_u": "le_u"}


def taint_of(values: Iterable[int]) -> int:
    return taint.joined(-value for value in values if value < 0)


def in_p_code(operation: str, size: int, a: int, b: int) -> tuple[str, int, int]:
    """A shift's distance must be known."""
    if operation in _MIRRORED:
        return _P_CODE[_MIRRORED[operation]], b, a
    return _P_CODE[operation], a, b % (8 * size) if operation.startswith("sh") else b


class Values:
    """Follows only what each value depends on."""

    def unknown(self, values: Iterable[int]) -> int:
        """A value that may depend on all of these."""
        return -(taint_of(values) | UNKNOWN)

    def computed(self, instruction: Instruction, operands: Sequence[int]) -> int:
        """By an instruction on vectors or floats."""
        return self.unknown(operands)

    def from_bytes(self, data: Bytes) -> int:
        return -taint.joined(data) if max(data) >= UNKNOWN else taint.number(data)

    def to_bytes(self, value: int, size: int) -> Bytes:
        return [-value] * size if value < 0 else taint.known(value, size)

    def low_half(self, value: int) -> int:
        return value if value < 0 else value & 0xFFFF_FFFF

    def sign_extended(self, value: int, size: int, new_size: int) -> int:
        return value if value < 0 else taint.signed(value % (1 << 8 * size), 8 * size) % (1 << 8 * new_size)

    def combined(self, operation: str, size: int, a: int, b: int) -> int:
        if a < 0 or b < 0:
            return self.unknown((a, b))
        name, a, b = in_p_code(operation, size, a, b)
        return ARITHMETIC[name](8 * size, a, b) % (1 << 8 * size)

    def joined(self, low: int, high: int) -> int:
        """Two words, as one number of 128 bits."""
        return self.from_bytes(self.to_bytes(low, 8) + self.to_bytes(high, 8))

    def words_of(self, wide: int) -> list[int]:
        data = self.to_bytes(wide, 16)
        return [self.from_bytes(data[:8]), self.from_bytes(data[8:])]

    def selected(self, one: int, other: int, choice: int) -> int:
        if choice < 0:
            return self.unknown((one, other, choice))
        return one if choice else other

    def holds(self, condition: int) -> bool:
        if condition < 0:
            taint.require_known(-condition, "whether it branches")
        return condition != 0

    def at_most(self, choice: int, last: int) -> int:
        """For a table of branches."""
        if choice < 0:
            taint.require_known(-choice, "where it jumps")
        return min(choice, last)
