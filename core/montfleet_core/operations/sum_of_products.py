"""`mont_sum_of_products(z, x[2], y[2])`: z = x0*y0 + x1*y1, which needs only one reduction."""

from montfleet_core.operations.operation import Argument, Arguments, Operation, Ring, Source, Widths
from montfleet_core.operations.recurrences import linear_end


def _chain_end(ring: Ring, x: Argument, y: Argument, rounds: int) -> Arguments:
    """Each call feeds x0 alone."""
    x0, _ = linear_end((y[0], y[1], 0, 1), x[0], x[1], 2 * rounds, ring.modulus)
    return [x0, x[1]], y


def chosen_products(draw: Source) -> Arguments:
    """Beside a zero, or a product that only the top half sees, a pair still meets the reduction as it was aimed."""
    half = 1 << (draw.limit.bit_length() - 1)
    first, second = draw.factors(), draw.pick((0, draw.operand()), (half, half), draw.factors())
    (x0, y0), (x1, y1) = draw.pick((first, second), (second, first))
    return [x0, x1], [y0, y1]


def chosen_result(draw: Source, weight: int = 1) -> Arguments:
    """Of x0*y0 + weight * x1*y1."""
    x1, y1, (y0, inverse) = draw.operand(), draw.operand(), draw.unit()
    x0 = draw.lift((draw.awkward_sum() * draw.ring.scale - weight * x1 * y1) * inverse)
    return [x0, x1], [y0, y1]


def chosen_wide_sum(draw: Source, weight: int = 1) -> Arguments:
    """The top or the bottom half of that sum ripples, before it is reduced."""
    x1, y1, y0 = draw.operand(), draw.operand(), draw.operand() | 1
    bits, other = draw.limit.bit_length() - 1, weight * x1 * y1
    high = (draw.pick(0, draw.ripple() << draw.pick(bits, -(-bits // 64) * 64)) - other) // y0 + draw.under(2)
    low = (draw.ripple() - other) * pow(y0, -1, 1 << bits) % (1 << bits)
    return [draw.pick(high, low) % draw.limit, x1], [y0, y1]


OPERATION = Operation(
    widths=Widths(z=1, x=2, y=2),
    formula=lambda _, x, y: [x[0] * y[0] + x[1] * y[1]],
    chain=[("sum_of_products", "zxy"), ("sum_of_products", "xzy")],
    chain_end=_chain_end,
    families={"chosen products": chosen_products, "chosen result": chosen_result, "chosen wide sum": chosen_wide_sum},
    cost=2,
)
