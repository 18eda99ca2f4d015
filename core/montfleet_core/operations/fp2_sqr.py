"""`mont_fp2_sqr(z[2], x[2])`: the square of x0 + x1*u."""

from montfleet_core.operations import fp2_mul
from montfleet_core.operations.add import chosen_sum
from montfleet_core.operations.operation import Argument, Arguments, Operation, Ring, Source, Widths
from montfleet_core.operations.sub import chosen_difference


def _chain_end(ring: Ring, x: Argument, y: Argument, rounds: int) -> Arguments:
    exponent = pow(4, rounds, ring.modulus**2 - 1) if fp2_mul.is_of_usual_order(ring, x) else 4**rounds
    return fp2_mul.raised(ring, x, exponent), y


def _as_parts(terms: Arguments) -> Arguments:
    return [*terms[0], *terms[1]], []


def _chosen_product(draw: Source) -> Arguments:
    """The usual method multiplies x0 + x1 by x0 - x1, and x0 by x1 or twice x1."""
    (a, b), half = draw.factors(), (draw.ring.modulus + 1) // 2
    halves = [draw.lift((a + b) * half), draw.lift((a - b) * half)]
    return draw.pick(halves, halves, [a, b], [draw.lift(a * half), b], [a, draw.lift(b * half)]), []


OPERATION = Operation(
    widths=Widths(z=2, x=2, y=0),
    formula=lambda ring, x, _: fp2_mul.formula(ring, x, x),
    chain=[("fp2_sqr", "xx"), ("fp2_sqr", "xx")],
    chain_end=_chain_end,
    families={
        "chosen product": _chosen_product,
        "chosen sum of parts": lambda draw: _as_parts(chosen_sum(draw)),
        "chosen difference of parts": lambda draw: _as_parts(chosen_difference(draw)),
    },
    cost=3,
)
