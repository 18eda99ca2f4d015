"""Operands for kernels in plain form. They fold the top of a product back in, as multiples of 2^k mod p."""

from montfleet_agent.gate.arithmetic import modular_root
from montfleet_agent.gate.draws import Draws, Pair


def chosen_residue(draw: Draws) -> Pair:
    y, inverse = draw.unit(draw.limit, variety=40)
    return draw.lift(_awkward_residue(draw) * inverse), y


def chosen_square(draw: Draws) -> int:
    """It may be -1, for none."""
    root = modular_root(_awkward_residue(draw) % draw.p, draw.p)
    return -1 if root is None else draw.lift(draw.pick(root, -root))


def chosen_fold(draw: Draws) -> Pair:
    """With y a power of two, both halves of the product are limbs of x, and so can be chosen."""
    y = 1 << draw.pick(draw.position(), draw.under(draw.limit.bit_length()), (draw.limit - 1).bit_length() - 1)
    return draw.pick(draw.operand(draw.special()), draw.runs()), y + draw.pick(0, 0, 0, -1, 1)


def _awkward_residue(draw: Draws) -> int:
    """A sum whose carries ripple, as it stands before or after one of the last folds."""
    fold = pow(2, draw.pick(draw.p.bit_length(), draw.radix_bits), draw.p)
    near = draw.pick(0, 0, draw.under(4), draw.bits(draw.under(2 * draw.width) + 1))
    sum_so_far = draw.pick(0, draw.fit(draw.extreme(), draw.p), draw.fit(draw.special(), draw.p), draw.close_call())
    return sum_so_far + draw.pick(0, 1, 1, 2, draw.bits(draw.width // 2)) * fold + draw.pick(near, -near)
