"""Operand pairs, solved so that some value inside the product is one that random operands never give.

Each function makes one attempt, and the caller drops what is out of range. Rounds are taken from the limbs
of y here. A kernel may take them from x, so the gate tries each pair both ways round.
"""

import math
from itertools import combinations_with_replacement

from montfleet_agent.gate.arithmetic import binary_quotient, low_bits
from montfleet_agent.gate.draws import Draws, Pair, highest
from montfleet_core.suite.layout import Layout


def edge_values(layout: Layout, limit: int) -> list[int]:
    p, radix = layout.modulus, layout.radix
    centres = (0, p // 2, p, 2 * p, (limit - 1) // p * p, limit - 1, radix % p, -radix % p, radix * radix % p)
    # Below p, only zero divisors make the unreduced result exactly p.
    factor = next((small for small in range(3, 2**12, 2) if p % small == 0), math.isqrt(p))
    values = {centre + offset for centre in centres for offset in (-1, 0, 1)} | {2, factor, p // factor, p - factor}
    return sorted(value for value in values if 0 <= value < limit)


def edge_pairs(layout: Layout, limit: int) -> list[Pair]:
    return list(combinations_with_replacement(edge_values(layout, limit), 2))


def uniform(draw: Draws) -> Pair:
    return draw.uniform(), draw.uniform()


def special_limbs(draw: Draws) -> Pair:
    return draw.operand(draw.special()), draw.operand(draw.special())


def bit_runs(draw: Draws) -> Pair:
    return draw.runs(), draw.runs()


def near_ones(draw: Draws) -> Pair:
    return draw.near_ones(), draw.near_ones()


def ties(draw: Draws) -> Pair:
    """The low half of each limb product is exactly D/2, where a floating-point split rounds to even."""
    zeros = draw.under(draw.width)
    return draw.operand(draw.odd_multiples(zeros)), draw.operand(draw.odd_multiples(draw.width - 1 - zeros))


def near_modulus(draw: Draws) -> Pair:
    """With x near -p or p, M is y or -y, so x*y and M*p cancel limb by limb."""
    x = draw.pick(-draw.p, -draw.p, draw.p) + draw.pick(0, draw.extreme() << draw.position())
    return draw.operand(x), draw.operand(draw.awkward_quotient())


def chosen_output(draw: Draws) -> Pair:
    y, inverse = draw.unit(draw.limit, variety=40)
    return draw.lift((draw.fit(draw.special(), draw.p) << draw.radix_bits) * inverse), y


def chosen_unreduced_result(draw: Draws) -> Pair:
    """The sum that meets the final comparison. Less p, it is also BM17's difference."""
    target = draw.boundary(draw.p + (draw.limit**2 >> draw.radix_bits))
    return _factors(draw, target, draw.radix_bits, draw.limit, variety=40)


def close_call(draw: Draws) -> Pair:
    return _factors(draw, draw.close_call(), draw.radix_bits, draw.limit, variety=40)


def chosen_accumulator(draw: Draws) -> Pair:
    """The running sum after some round, or halfway through the next, if that one adds x itself."""
    is_halfway = draw.bits(1)
    done = draw.position() + (0 if is_halfway else draw.width)
    ceiling = draw.p + (draw.limit << is_halfway)
    if draw.bits(2):  # Sums with the top limb of p are the easiest to reach.
        top = (draw.p.bit_length() - 1) // draw.width * draw.width
        target = draw.p ^ low_bits(draw.p ^ draw.extreme(), top)
    else:
        target = draw.boundary(ceiling)
    x, y = _factors(draw, target, done, min(draw.limit, 1 << (done + is_halfway)), variety=5)
    return x, _extend(draw, y, done + draw.width * is_halfway)


def chosen_quotient(draw: Draws) -> Pair:
    y = draw.pick(draw.uniform(), draw.operand(draw.special()), 1) | 1
    return draw.operand(binary_quotient(-draw.awkward_quotient() * draw.p, y, draw.radix_bits)), y


def chosen_reduction_round(draw: Draws) -> Pair:
    """The first round that has anything to reduce meets a chosen sum: of one row as in CIOS, or all as in SOS."""
    position = draw.position()
    y = draw.uniform() >> position | 1
    m = draw.pick(draw.quotient_limb(), draw.bits(draw.width))
    x = binary_quotient(draw.reduction_addend(m), draw.pick(y, y & draw.limb_mask), draw.radix_bits)
    return draw.operand(x), y << position


def chosen_product(draw: Draws) -> Pair:
    """The low or the high limbs of x*y, of its first rows, or of one row."""
    y, position = draw.pick(draw.uniform(), draw.near_top(draw.limit)), draw.position()
    rows = draw.pick(y, y, low_bits(y, position + draw.width), y >> position & draw.limb_mask) or 1
    if draw.bits(1):
        return draw.operand(binary_quotient(draw.extreme(), rows, draw.radix_bits)), y
    below = (rows.bit_length() - 1) // draw.width * draw.width + draw.pick(0, draw.width)
    target = draw.fit(draw.extreme() << below, draw.limit * rows)
    return target // rows + draw.bits(1), y


def _factors(draw: Draws, target: int, bits: int, y_bound: int, variety: int) -> Pair:
    """x and y whose product, reduced by so many bits, is the target. Failing that, it is the target mod p."""
    total = target << bits
    for _ in range(4):
        y, inverse = draw.unit(y_bound, variety)
        residue = total * inverse % draw.p
        x = highest(residue, draw.p, min(draw.limit, total // y + 1))
        if x >= 0 and total - x * y < draw.p << bits:
            return x, y
    return max(x, residue), y


def _extend(draw: Draws, low: int, bits: int) -> int:
    """An operand with these low bits. Small limbs above them leave a chosen sum in place for the next carry."""
    upper = draw.pick(draw.uniform(), draw.special(), draw.each_limb * draw.under(4))
    return low + (draw.fit(upper, ((draw.limit - 1 - low) >> bits) + 1) << bits)
