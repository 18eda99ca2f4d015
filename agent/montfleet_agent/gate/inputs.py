"""The gate's operands, by family. Random ones almost never make a carry ripple, so most of these are aimed."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

from montfleet_agent.gate import partial_sums, plain, products, squares, worst_cases
from montfleet_agent.gate.draws import Draws, Pair
from montfleet_agent.gate.source import OperandSource
from montfleet_core.operations import Op
from montfleet_core.operations.operation import Arguments
from montfleet_core.suite.layout import Layout

EDGES, UNIFORM = "edge values", "uniform"
FURTHER_ATTEMPTS = 800  # For each family of a further operation, or fewer for a costly one.
FULL_EFFORT_BITS = 400  # Longer moduli get fewer attempts, so that they take about as long.


class Row(NamedTuple):
    family: str
    x: int  # Each argument is one number, as `Layout.whole` makes it.
    y: int


class Family(NamedTuple):
    name: str
    attempt: Callable[[Draws], Pair]
    attempts: int
    cost_exponent: float = 1.25  # An attempt's time grows as this power of the length.


def _squared(attempt: Callable[[Draws], int]) -> Callable[[Draws], Pair]:
    return lambda draw: (x := attempt(draw), x)


# Plain families come first, so that a counterexample is as easy to read as it can be.
FAMILIES = {
    Op.MUL: (
        Family(UNIFORM, products.uniform, 300),
        Family("special limbs", products.special_limbs, 2500),
        Family("long runs of bits", products.bit_runs, 300),
        Family("near all ones", products.near_ones, 200),
        Family("rounding ties", products.ties, 150),
        Family("repeated limbs", Draws.repeats, 150),
        Family("near the modulus", products.near_modulus, 800),
        Family("chosen output", products.chosen_output, 400),
        Family("chosen unreduced result", products.chosen_unreduced_result, 700),
        Family("close comparison", products.close_call, 400, cost_exponent=0),
        Family("chosen accumulator", products.chosen_accumulator, 700),
        Family("chosen quotient", products.chosen_quotient, 800),
        Family("chosen reduction round", products.chosen_reduction_round, 1200),
        Family("chosen product", products.chosen_product, 600),
        Family("ripple in each row", partial_sums.ripple_in_each_row, 700, cost_exponent=2),
        Family("ripple in a reduction", partial_sums.ripple_in_reduction, 1000),
        Family("ripple in a column", partial_sums.ripple_in_column, 1200),
        Family("heavy columns", worst_cases.heavy_columns, 40),
        Family("longest jumps", worst_cases.longest_jumps, 200),
    ),
    Op.SQR: (
        Family(UNIFORM, _squared(Draws.uniform), 200),
        Family("special limbs", _squared(squares.special_limbs), 1500),
        Family("long runs of bits", _squared(Draws.runs), 300),
        Family("near all ones", _squared(Draws.near_ones), 150),
        Family("rounding ties", _squared(squares.ties), 100),
        Family("repeated limbs", _squared(lambda draw: draw.repeats()[0]), 100),
        Family("doubled products", _squared(squares.doubled_products), 500),
        Family("chosen row", _squared(squares.chosen_row), 300),
        Family("chosen product", _squared(squares.chosen_product), 600),
        Family("chosen quotient", _squared(squares.chosen_quotient), 800),
        Family("chosen reduction round", _squared(squares.chosen_reduction_round), 800),
        Family("ripple in a doubled row", partial_sums.ripple_in_doubled_row, 700),
        Family("ripple in a reduction", partial(partial_sums.ripple_in_reduction, squaring=True), 1200),
        Family("ripple in a column", partial(partial_sums.ripple_in_column, squaring=True), 1000),
        Family("half-chosen result", _squared(squares.half_chosen_result), 700),
        Family("close comparison", _squared(squares.close_call), 300, cost_exponent=0),
        Family("chosen result", _squared(squares.chosen_result), 100, cost_exponent=2.5),
        Family("heavy columns", partial(worst_cases.heavy_columns, squaring=True), 40),
        Family("longest jumps", partial(worst_cases.longest_jumps, squaring=True), 150),
    ),
}
_PLAIN_FAMILIES = {
    Op.MUL: (Family("chosen residue", plain.chosen_residue, 1500), Family("chosen fold", plain.chosen_fold, 1500)),
    Op.SQR: (Family("chosen residue", _squared(plain.chosen_square), 600, cost_exponent=2.5),),
}


def operands(layout: Layout, limit: int, op: Op) -> list[Row]:
    """Pairs below `limit`, the same ones every time. With one operand, y is x."""
    if not op.is_product:
        return list(_further_operands(layout, limit, op))
    if op is Op.MUL:
        rows = [Row(EDGES, x, y) for x, y in products.edge_pairs(layout, limit)]
    else:
        rows = [Row(EDGES, x, x) for x in products.edge_values(layout, limit)]
    effort = min(1, FULL_EFFORT_BITS / (layout.limb_bits * layout.limbs))
    cuts = _cuts(layout, limit, op)
    for family in FAMILIES[op] + _PLAIN_FAMILIES[op] * layout.is_plain:
        for draw in islice(cuts, math.ceil(family.attempts * effort**family.cost_exponent)):
            x, y = family.attempt(draw)
            if 0 <= x < limit and 0 <= y < limit:
                rows.append(Row(family.name, x, y))
    return rows


def _further_operands(layout: Layout, limit: int, op: Op) -> Iterator[Row]:
    """The families that suit any operation, and then those of its own module."""
    definition, widths = op.definition, op.definition.widths
    edges, aims = products.edge_values(layout, limit), [family.attempt for family in FAMILIES[Op.MUL]]

    def each_from(number: Callable[[OperandSource], int]) -> Callable[[OperandSource], Arguments]:
        return lambda draw: ([number(draw) for _ in range(widths.x)], [number(draw) for _ in range(widths.y)])

    if widths.x == 1:
        yield from (Row(EDGES, x, y) for x in edges for y in (edges if widths.y else [x]))
    families: dict[str, Callable[[OperandSource], Arguments]] = {
        **({EDGES: each_from(lambda draw: draw.pick(*edges))} if widths.x > 1 else {}),
        UNIFORM: each_from(lambda draw: draw.under(limit)),
        "special limbs": each_from(OperandSource.operand),
        **definition.families,
    }
    effort = min(1, FULL_EFFORT_BITS / (layout.limb_bits * layout.limbs)) ** 2 / max(1, definition.cost / 50)
    sources = (OperandSource(draws, aims) for draws in _cuts(layout, limit, op))
    for name, attempt in families.items():
        for source in islice(sources, math.ceil(FURTHER_ATTEMPTS * effort / (4 if name == UNIFORM else 1))):
            x, y = attempt(source)
            if all(0 <= each < limit for each in (*x, *y)):
                yield Row(name, layout.whole(x), layout.whole(y or x))


def _cuts(layout: Layout, limit: int, op: Op) -> Iterator[Draws]:
    """Mostly the kernel's own limbs. Inside, it may well join or split them into machine words."""
    own = Draws(layout, limit, layout.limb_bits, seed=op)
    words = [Draws(layout, limit, width, seed=op) for width in (32, 64) if own.width != width <= own.radix_bits]
    return cycle([own, own, own, *words])
