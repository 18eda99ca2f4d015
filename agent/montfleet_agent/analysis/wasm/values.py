"""WebAssembly's values. A known one is a number from zero up, and an unknown one is minus its taint."""

from collections.abc import Iterable

from montfleet_agent.analysis import taint
from montfleet_agent.analysis.taint import ARITHMETIC, UNKNOWN, Bytes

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


def unknown(values: Iterable[int]) -> int:
    """A value that may depend on all of these."""
    return -(taint_of(values) | UNKNOWN)


def from_bytes(data: Bytes) -> int:
    return -taint.joined(data) if max(data) >= UNKNOWN else taint.number(data)


def to_bytes(value: int, size: int) -> Bytes:
    return [-value] * size if value < 0 else taint.known(value, size)


def sign_extended(value: int, size: int, new_size: int) -> int:
    return value if value < 0 else taint.signed(value % 256**size, 8 * size) % 256**new_size


def combined(operation: str, size: int, a: int, b: int) -> int:
    if a < 0 or b < 0:
        return unknown((a, b))
    if operation in _MIRRORED:
        operation, a, b = _MIRRORED[operation], b, a
    if operation.startswith("sh"):
        b %= 8 * size
    return ARITHMETIC[_P_CODE[operation]](8 * size, a, b) % (1 << 8 * size)
