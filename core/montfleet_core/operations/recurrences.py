"""The ends of long chains, in a few steps. A round is a linear map, of the values or of their exponents."""

from collections.abc import Callable
from typing import TypeVar

Matrix = tuple[int, int, int, int]  # Two by two, by rows.
FIBONACCI = 1, 1, 1, 2  # x += y; y += x
DIFFERENCES = 1, -1, -1, 2  # x -= y; y -= x
_Item = TypeVar("_Item")


def power(base: _Item, exponent: int, times: Callable[[_Item, _Item], _Item], one: _Item) -> _Item:
    result = one
    for bit in f"{exponent:b}":
        result = times(result, result)
        if bit == "1":
            result = times(result, base)
    return result


def matrix_power(matrix: Matrix, exponent: int, modulus: int) -> Matrix:
    def times(left: Matrix, right: Matrix) -> Matrix:
        (a, b, c, d), (e, f, g, h) = left, right
        return (
            (a * e + b * g) % modulus,
            (a * f + b * h) % modulus,
            (c * e + d * g) % modulus,
            (c * f + d * h) % modulus,
        )

    return power(matrix, exponent, times, (1, 0, 0, 1))


def linear_end(matrix: Matrix, x: int, y: int, rounds: int, modulus: int) -> tuple[int, int]:
    a, b, c, d = matrix_power(matrix, rounds, modulus)
    return (a * x + b * y) % modulus, (c * x + d * y) % modulus


def multiplicative_end(matrix: Matrix, x: int, y: int, rounds: int, modulus: int) -> tuple[int, int]:
    """Needs x and y whose orders divide the modulus less one, as they do for any prime."""
    a, b, c, d = matrix_power(matrix, rounds, modulus - 1)
    return pow(x, a, modulus) * pow(y, b, modulus) % modulus, pow(x, c, modulus) * pow(y, d, modulus) % modulus
