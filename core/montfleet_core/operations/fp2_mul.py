"""`mont_fp2_mul(z[2], x[2], y[2])`: the product of x0 + x1*u and y0 + y1*u, where u^2 is the nonresidue."""

from collections.abc import Sequence
from typing import Any

from montfleet_core.operations.add import chosen_sum
from montfleet_core.operations.operation import Argument, Arguments, Operation, Ring, Source, Widths
from montfleet_core.operations.recurrences import FIBONACCI, matrix_power, power
from montfleet_core.operations.sum_of_products import chosen_products, chosen_result, chosen_wide_sum


def formula(ring: Ring, x: Sequence[Any], y: Sequence[Any]) -> Sequence[Any]:
    return [x[0] * y[0] + x[1] * y[1] * ring.nonresidue, x[0] * y[1] + x[1] * y[0]]


def _times(ring: Ring, x: Argument, y: Argument) -> Argument:
    return [each % ring.modulus for each in formula(ring, x, y)]


def raised(ring: Ring, x: Argument, exponent: int) -> Argument:
    return power(x, exponent, lambda left, right: _times(ring, left, right), [1, 0])


def is_of_usual_order(ring: Ring, x: Argument) -> bool:
    """Whether its exponents count modulo p^2 - 1, as a unit's do for any prime."""
    return raised(ring, x, ring.modulus**2 - 1) == [1, 0]


def _chain_end(ring: Ring, x: Argument, y: Argument, rounds: int) -> Arguments:
    if is_of_usual_order(ring, x) and is_of_usual_order(ring, y):
        a, b, c, d = matrix_power(FIBONACCI, rounds, ring.modulus**2 - 1)
        last_x = _times(ring, raised(ring, x, a), raised(ring, y, b))
        return last_x, _times(ring, raised(ring, x, c), raised(ring, y, d))
    for _ in range(rounds):
        x = _times(ring, x, y)
        y = _times(ring, y, x)
    return x, y


def _in_either_part(draw: Source, for_real: Arguments, for_imaginary: Arguments) -> Arguments:
    x, (y0, y1) = for_imaginary
    return draw.pick(for_real, (x, [y1, y0]))


def _chosen_sums_of_parts(draw: Source) -> Arguments:
    """Karatsuba's method adds them."""
    ([x0], [x1]), ([y0], [y1]) = chosen_sum(draw), chosen_sum(draw)
    return [x0, x1], [y0, y1]


OPERATION = Operation(
    widths=Widths(z=2, x=2, y=2),
    formula=formula,
    chain=[("fp2_mul", "xxy"), ("fp2_mul", "yyx")],
    chain_end=_chain_end,
    families={
        "chosen products": lambda draw: _in_either_part(draw, pair := chosen_products(draw), pair),
        "chosen result": lambda draw: _in_either_part(
            draw, chosen_result(draw, draw.ring.nonresidue), chosen_result(draw)
        ),
        "chosen wide sum": lambda draw: _in_either_part(
            draw, chosen_wide_sum(draw, draw.ring.nonresidue), chosen_wide_sum(draw)
        ),
        "chosen sums of parts": _chosen_sums_of_parts,
    },
    cost=4,
)
