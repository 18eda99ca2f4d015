"""`mont_butterfly(z[2], x[2], y)`: the step of an FFT with the twiddle y. z = (x0 + y*x1, x0 - y*x1)."""

from montfleet_core.operations.add import chosen_sum
from montfleet_core.operations.operation import Argument, Arguments, Operation, Ring, Source, Widths
from montfleet_core.operations.recurrences import linear_end
from montfleet_core.operations.sub import chosen_difference


def _chain_end(ring: Ring, x: Argument, y: Argument, rounds: int) -> Arguments:
    return linear_end((1, y[0], 1, -y[0]), x[0], x[1], 2 * rounds, ring.modulus), y


def _chosen_product(draw: Source) -> Arguments:
    x1, twiddle = draw.factors()
    return [draw.operand(), x1], [twiddle]


def _with_terms(draw: Source, terms: Arguments) -> Arguments:
    """The second term is what the product comes to."""
    ([x0], [product]), (twiddle, inverse) = terms, draw.unit()
    return [x0, draw.lift(product * draw.ring.scale * inverse)], [twiddle]


OPERATION = Operation(
    widths=Widths(z=2, x=2, y=1),
    formula=lambda ring, x, y: [x[0] * ring.scale + x[1] * y[0], x[0] * ring.scale - x[1] * y[0]],
    chain=[("butterfly", "xxy"), ("butterfly", "xxy")],
    chain_end=_chain_end,
    families={
        "chosen product": _chosen_product,
        "chosen sum": lambda draw: _with_terms(draw, chosen_sum(draw)),
        "chosen difference": lambda draw: _with_terms(draw, chosen_difference(draw)),
    },
    cost=2,
)
