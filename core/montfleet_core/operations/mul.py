"""`mont_mul(z, x, y)`: z = x*y. Its directed operands are the gate's own, on which the other operations draw."""

from montfleet_core.operations.operation import Argument, Arguments, Operation, Ring, Widths
from montfleet_core.operations.recurrences import FIBONACCI, multiplicative_end


def _chain_end(ring: Ring, xs: Argument, ys: Argument, rounds: int) -> Arguments:
    [x], [y], p = xs, ys, ring.modulus
    if pow(x, p - 1, p) == pow(y, p - 1, p) == 1:
        x, y = multiplicative_end(FIBONACCI, x, y, rounds, p)
        return [x], [y]
    for _ in range(rounds):
        x = x * y % p
        y = y * x % p
    return [x], [y]


OPERATION = Operation(
    widths=Widths(z=1, x=1, y=1),
    formula=lambda _, x, y: [x[0] * y[0]],
    chain=[("mul", "xxy"), ("mul", "yyx")],
    chain_end=_chain_end,
)
