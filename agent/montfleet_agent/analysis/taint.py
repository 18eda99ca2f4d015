"""What is known of a byte. Below 256 it is the byte itself. Above, its bits say what it may depend on.

Pointers and counters stay known, so a call is followed down its one path, for all operands at once.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import chain, compress, count

from montfleet_agent.analysis.stops import CannotFollow, Leak, Misconduct

UNKNOWN = 1 << 8
SECRET = 1 << 9  # It depends on an operand.
UNWRITTEN = 1 << 10  # A byte of the stack that nothing has stored to.

_FIRST_SAVED = 11  # A bit for each register that the caller keeps a value in.
_FIRST_STALE_READ = 48  # A bit for each load from a slot of the stack that was never written.

Bytes = list[int]  # Least significant first.
CommonByte = Callable[[int, int], int]  # What is known of a byte that is either of two.


class StaleValue(Misconduct):
    """Memory knows which read it came from."""

    def __init__(self, use: str, taint: int) -> None:
        super().__init__(f"reads a stack slot before it is written, and {use} depends on that")
        self.read_number = (taint >> _FIRST_STALE_READ).bit_length() - 1


def saved_in(register_number: int) -> int:
    return 1 << (_FIRST_SAVED + register_number)


def from_stale_read(read_number: int) -> int:
    return 1 << (_FIRST_STALE_READ + read_number)


def known(value: int, size: int) -> Bytes:
    return list((value & (1 << 8 * size) - 1).to_bytes(size, "little"))


def joined(data: Iterable[int]) -> int:
    """All that these bytes may depend on. It is zero if they are known."""
    return reduce(operator.or_, set(data), 0) & -UNKNOWN


def number(data: Bytes) -> int:
    return int.from_bytes(data, "little")


def require_public(taint: int, use: str) -> None:
    """For what decides the path, an address or a division."""
    require_written(taint, use)
    if taint & SECRET:
        raise Leak(f"{use} depends on an operand")


def require_known(taint: int, use: str) -> None:
    require_public(taint, use)
    if taint:
        raise CannotFollow(f"{use} depends on a value that is not modelled")


def require_written(taint: int, use: str) -> None:
    if taint >> _FIRST_STALE_READ:
        raise StaleValue(use, taint)


def signed(value: int, bits: int) -> int:
    return value - (value >> (bits - 1) << bits)


def _overflows(value: int, bits: int) -> bool:
    return not -(1 << bits - 1) <= value < 1 << bits - 1


def _signed_quotient(bits: int, a: int, b: int) -> int:
    """Rounds towards zero."""
    dividend, divisor = signed(a, bits), signed(b, bits)
    size = abs(dividend) // abs(divisor)
    return size if (dividend < 0) == (divisor < 0) else -size


# By their names in p-code. Each takes the width of its first operand, in bits, and then the operands.
ARITHMETIC: dict[str, Callable[..., int]] = {
    "INT_ADD": lambda bits, a, b: a + b,
    "INT_SUB": lambda bits, a, b: a - b,
    "INT_MULT": lambda bits, a, b: a * b,
    "INT_DIV": lambda bits, a, b: a // b,
    "INT_REM": lambda bits, a, b: a % b,
    "INT_SDIV": _signed_quotient,
    "INT_SREM": lambda bits, a, b: signed(a, bits) - _signed_quotient(bits, a, b) * signed(b, bits),
    "INT_AND": lambda bits, a, b: a & b,
    "INT_OR": lambda bits, a, b: a | b,
    "INT_XOR": lambda bits, a, b: a ^ b,
    "INT_NEGATE": lambda bits, a: ~a,
    "INT_2COMP": lambda bits, a: -a,
    "BOOL_NEGATE": lambda bits, a: a ^ 1,
    "INT_SEXT": lambda bits, a: signed(a, bits),
    "INT_LEFT": lambda bits, a, b: a << min(b, bits),
    "INT_RIGHT": lambda bits, a, b: a >> b,
    "INT_SRIGHT": lambda bits, a, b: signed(a, bits) >> b,
    "INT_EQUAL": lambda bits, a, b: a == b,
    "INT_NOTEQUAL": lambda bits, a, b: a != b,
    "INT_LESS": lambda bits, a, b: a < b,
    "INT_LESSEQUAL": lambda bits, a, b: a <= b,
    "INT_SLESS": lambda bits, a, b: signed(a, bits) < signed(b, bits),
    "INT_SLESSEQUAL": lambda bits, a, b: signed(a, bits) <= signed(b, bits),
    "INT_CARRY": lambda bits, a, b: (a + b) >> bits,
    "INT_SCARRY": lambda bits, a, b: _overflows(signed(a, bits) + signed(b, bits), bits),
    "INT_SBORROW": lambda bits, a, b: _overflows(signed(a, bits) - signed(b, bits), bits),
    "FLAGS": lambda bits, n, z, c, v, rest: n << 31 | z << 30 | c << 29 | v << 28 | rest % 2**28,
    "FLAG": lambda bits, flags, index: flags >> 31 - index & 1,
    "POPCOUNT": lambda bits, a: a.bit_count(),
    "LZCOUNT": lambda bits, a: bits - a.bit_length(),
}


def compute(operation: str, operands: Sequence[Bytes], size: int) -> Bytes:
    """An operation that is not modelled gives bytes that may depend on all that went in."""
    taint = joined(operands[0] + operands[1] if len(operands) == 2 else list(chain(*operands)))
    if not taint and operation in ARITHMETIC:
        return known(ARITHMETIC[operation](8 * len(operands[0]), *map(number, operands)), size)
    if operation in _BY_BYTE and (result := _BY_BYTE[operation](*operands)):
        return result
    return [taint | UNKNOWN] * size


def either(one: Bytes, other: Bytes, choice: int) -> Bytes:
    """One of the two, as a value of the taint `choice` decides."""
    return [a if a == b else (a | b | choice) & -UNKNOWN for a, b in zip(one, other, strict=True)]


def merge(data: Bytes, other: Bytes, common: CommonByte, start: int = 0) -> None:
    """Makes `data` stand for both. They are alike before the start."""
    for index in compress(count(start), map(operator.is_not, data[start:], other[start:])):
        data[index] = common(data[index], other[index])


def _and(one: Bytes, other: Bytes) -> Bytes:
    """A mask leaves nothing of what it covers. Compilers count on that when they load more than they stored."""
    return [a & b if (a | b) < UNKNOWN or 0 in (a, b) else (a | b) & -UNKNOWN for a, b in zip(one, other, strict=True)]


def _or(one: Bytes, other: Bytes) -> Bytes:
    return [a | b if (a | b) < UNKNOWN else (a | b) & -UNKNOWN for a, b in zip(one, other, strict=True)]


def _whole_bytes(distance: Bytes, size: int) -> int | None:
    if joined(distance) or number(distance) % 8:
        return None
    return min(number(distance) // 8, size)


def _left(data: Bytes, distance: Bytes) -> Bytes | None:
    count = _whole_bytes(distance, len(data))
    return None if count is None else [0] * count + data[: len(data) - count]


def _right(data: Bytes, distance: Bytes) -> Bytes | None:
    count = _whole_bytes(distance, len(data))
    return None if count is None else data[count:] + [0] * count


# These keep bytes apart, so that a counter and a secret may share a register.
_BY_BYTE: dict[str, Callable[..., Bytes | None]] = {
    "INT_AND": _and,
    "INT_OR": _or,
    "INT_LEFT": _left,
    "INT_RIGHT": _right,
}
