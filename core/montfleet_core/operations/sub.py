"""`mont_sub(z, x, y)`: z = x - y."""

from montfleet_core.operations.operation import Argument, Arguments, Operation, Ring, Source, Widths
from montfleet_core.operations.recurrences import DIFFERENCES, linear_end


def _chain_end(ring: Ring, xs: Argument, ys: Argument, rounds: int) -> Arguments:
    x, y = linear_end(DIFFERENCES, xs[0], ys[0], rounds, ring.modulus)
    return [x], [y]


def awkward_difference(draw: Source) -> int:
    """A borrow ripples on the way to it, or a carry does as p is added back."""
    ripple, p = draw.ripple(), draw.ring.modulus
    return draw.pick(ripple, -ripple, ripple - p, draw.awkward_sum() - p)


def chosen_difference(draw: Source) -> Arguments:
    difference = awkward_difference(draw)
    smaller = draw.operand() % max(1, draw.limit - abs(difference))
    return [smaller + max(difference, 0)], [smaller - min(difference, 0)]


OPERATION = Operation(
    widths=Widths(z=1, x=1, y=1),
    formula=lambda ring, x, y: [(x[0] - y[0]) * ring.scale],
    chain=[("sub", "xxy"), ("sub", "yyx")],
    chain_end=_chain_end,
    families={"chosen difference": chosen_difference},
)
