"""The operands that are timed."""

import math
import random
from functools import lru_cache
from itertools import cycle, islice

from montfleet_core.operations import Op
from montfleet_core.suite.cases import Inputs
from montfleet_core.suite.layout import Layout
from montfleet_core.suite.recordings import Recording

POOL_SIZE = 1024
SMALL_BITS = 64


@lru_cache(maxsize=64)
def pool(layout: Layout, op: Op, inputs: Inputs | Recording) -> tuple[list[int], list[int]]:
    """The pairs that batches draw from. Every kernel gets the same numbers, full-width ones aside."""
    width, widths = op.definition.width, op.definition.widths
    xs, ys = _elements(layout, inputs, POOL_SIZE * width)
    if width > 1:
        xs = [layout.whole(xs[at : at + widths.x]) for at in range(0, len(xs), width)]
        ys = [layout.whole(ys[at : at + widths.y]) for at in range(0, len(ys), width)]
    return xs, ys if widths.y else xs


def _elements(layout: Layout, inputs: Inputs | Recording, count: int) -> tuple[list[int], list[int]]:
    if isinstance(inputs, Recording):
        # Repeats are shuffled, or a branch predictor would learn a short file, and flatter kernels that branch.
        repeats = list(islice(cycle(inputs.pairs), count - len(inputs.pairs)))
        random.Random(0).shuffle(repeats)
        pairs = *inputs.pairs, *repeats
        xs, ys = ([int(value, 16) for value in column] for column in zip(*pairs, strict=True))
        return xs, ys
    p = layout.modulus
    draw, small = random.Random(f"{p} {inputs}").randrange, min(p, 2**SMALL_BITS)
    low, high = {
        Inputs.UNIFORM: (0, p),
        Inputs.SMALL: (0, small),
        Inputs.NEAR_P: (p - small, p),
        Inputs.FULL_WIDTH: (0, layout.radix),
    }[inputs]
    xs, ys = ([draw(low, high) for _ in range(count)] for _ in "xy")
    return xs, ys


@lru_cache(maxsize=64)
def textbook_subtraction_rate(layout: Layout, op: Op, inputs: Inputs | Recording) -> float:
    """The share of the pool's products that reach p before the final reduction."""
    unreduced = map(layout.unreduced_product, *pool(layout, op, inputs))
    return sum(value >= layout.modulus for value in unreduced) / POOL_SIZE


def chain_start(modulus: int, seed: int, count: int) -> list[int]:
    """Units, since a chain that starts on a zero divisor can die out."""
    draw, values = random.Random(seed).randrange, list[int]()
    while len(values) < count:
        if math.gcd(value := draw(modulus), modulus) == 1:
            values.append(value)
    return values


@lru_cache(maxsize=64)  # Both sides of a pair, and their copies, run the same chain.
def chain_end(layout: Layout, op: Op, x: int, y: int, calls: int) -> tuple[int, int]:
    """What an even number of chained calls leaves, in the layout's form."""
    definition = op.definition
    plain_x, plain_y = ([layout.product(each, 1) for each in layout.elements(one, definition.width)] for one in (x, y))
    ends = definition.chain_end(layout, plain_x, plain_y, calls // 2)
    last_x, last_y = (layout.whole([each * layout.scale % layout.modulus for each in end]) for end in ends)
    return last_x, last_y
