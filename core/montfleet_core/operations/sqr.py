"""`mont_sqr(z, x)`: z = x^2. Its directed operands are the gate's own."""

from montfleet_core.operations.operation import Argument, Arguments, Operation, Ring, Widths


def _chain_end(ring: Ring, xs: Argument, ys: Argument, rounds: int) -> Arguments:
    [x], p = xs, ring.modulus
    exponents_shrink = pow(x, p - 1, p) == 1  # As for any prime.
    exponent = pow(4, rounds, p - 1) if exponents_shrink else 4**rounds
    return [pow(x, exponent, p)], ys


OPERATION = Operation(
    widths=Widths(z=1, x=1, y=0),
    formula=lambda _, x, y: [x[0] * x[0]],
    chain=[("sqr", "xx"), ("sqr", "xx")],
    chain_end=_chain_end,
)
