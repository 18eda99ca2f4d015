"""`mont_inverse(z, x)`: z = 1/x, or zero if x is zero."""

import math

from montfleet_core.operations.operation import Argument, Arguments, Operation, Ring, Source, Widths
from montfleet_core.operations.recurrences import DIFFERENCES, multiplicative_end


def _oracle(ring: Ring, x: Argument) -> Argument:
    p = ring.modulus
    return [pow(x[0], -1, p) * ring.scale**2 % p if math.gcd(x[0], p) == 1 else 0]


def _chain_end(ring: Ring, xs: Argument, ys: Argument, rounds: int) -> Arguments:
    x, y = multiplicative_end(DIFFERENCES, xs[0], ys[0], rounds, ring.modulus)
    return [x], [y]


def _in_any_form(draw: Source, value: int) -> Arguments:
    """A kernel may leave Montgomery form before it inverts."""
    return [draw.lift(value * draw.pick(1, 1, draw.ring.scale))], []


def _power_of_two(draw: Source) -> Arguments:
    """These give a binary GCD its longest runs of halvings, and of subtractions."""
    bit = 1 << draw.under(draw.limit.bit_length())
    return _in_any_form(draw, draw.pick(bit, -bit) + draw.pick(0, 0, 1, -1))


def _fraction_of_modulus(draw: Source) -> Arguments:
    """Euclid's quotients are then huge, or all one, and top limbs soon agree."""
    p = draw.ring.modulus
    golden = (math.isqrt(5 * p * p) - p) // 2
    near = draw.pick(golden, p * (1 + draw.under(8)) // (2 + draw.under(16)), p >> draw.under(p.bit_length()))
    return _in_any_form(draw, near + draw.under(1 << draw.pick(1, 32, 64)))


def _chosen_result(draw: Source) -> Arguments:
    return [draw.lift(_oracle(draw.ring, [draw.awkward_sum()])[0])], []


OPERATION = Operation(
    widths=Widths(z=1, x=1, y=0),
    oracle=_oracle,
    # Inverses alone would go back and forth between two operands, which a branch predictor can learn.
    chain=[("inverse", "zy"), ("mul", "xxz"), ("inverse", "zx"), ("mul", "yyz")],
    chain_end=_chain_end,
    families={
        "powers of two": _power_of_two,
        "fractions of the modulus": _fraction_of_modulus,
        "chosen result": _chosen_result,
    },
    cost=200,
    needs_prime=True,
)
