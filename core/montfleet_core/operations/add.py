"""`mont_add(z, x, y)`: z = x + y."""

from montfleet_core.operations.operation import Argument, Arguments, Operation, Ring, Source, Widths
from montfleet_core.operations.recurrences import FIBONACCI, linear_end


def _chain_end(ring: Ring, xs: Argument, ys: Argument, rounds: int) -> Arguments:
    x, y = linear_end(FIBONACCI, xs[0], ys[0], rounds, ring.modulus)
    return [x], [y]


def chosen_sum(draw: Source) -> Arguments:
    total, x = draw.awkward_sum(), draw.operand()
    least, most = max(0, total - draw.limit + 1), min(total, draw.limit - 1)
    if not least <= x <= most:
        x = least + x % (abs(most - least) + 1)
    return draw.pick(([x], [total - x]), ([total - x], [x]))


OPERATION = Operation(
    widths=Widths(z=1, x=1, y=1),
    formula=lambda ring, x, y: [(x[0] + y[0]) * ring.scale],
    chain=[("add", "xxy"), ("add", "yyx")],
    chain_end=_chain_end,
    families={"chosen sum": chosen_sum},
)
