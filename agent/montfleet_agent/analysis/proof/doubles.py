"""IEEE 754 doubles, by their bits. Every sum and product is written as one fused multiply-add."""

import math
import struct
from fractions import Fraction

TO_NEAREST, TOWARDS_ZERO = 0, 3  # As x86 and ARM both number them.
FRACTION_BITS = 52
UNIT_EXPONENT = 1075  # Doubles with this exponent lie 1 apart.


def bits_of(number: float) -> int:
    return int.from_bytes(struct.pack("<d", number), "little")


def value_of(bits: int) -> float:
    return float(*struct.unpack("<d", bits.to_bytes(8, "little")))


def fused(a: int, b: int, addend: int, rounding: int) -> int:
    x, y, z = map(value_of, (a, b, addend))
    rough = x * y + z
    if not math.isfinite(2 * rough):  # No proof goes near the end of the range.
        return bits_of(math.nan)
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    return _rounded(exact, rounding) if exact else bits_of(rough)  # Which has the right sign, if it is zero.


def from_integer(number: int, rounding: int) -> int:
    return _rounded(Fraction(number), rounding)


def _rounded(exact: Fraction, rounding: int) -> int:
    nearest = float(exact)
    went_outwards = abs(Fraction(nearest)) > abs(exact)
    return bits_of(math.nextafter(nearest, 0) if went_outwards and rounding == TOWARDS_ZERO else nearest)
