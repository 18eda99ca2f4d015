"""What doubles mean. Only whole numbers are followed, each as an exact polynomial and how far rounding has strayed.

Between two powers of two, rounding is a cut like any other, and a double's bits count in step with its value.
"""

from montfleet_agent.analysis.proof import doubles
from montfleet_agent.analysis.proof.algebra.values import Real, Value
from montfleet_agent.analysis.proof.case import Case
from montfleet_agent.analysis.proof.doubles import FRACTION_BITS, TO_NEAREST, UNIT_EXPONENT
from montfleet_agent.analysis.proof.nodes import Node

_MOST_SPACING_BITS = 900  # Far from infinity.


def fused(case: Case, node: Node) -> Value | None:
    a, b, addend = (real_of(case, each) for each in node.operands[:3])
    if not (a and b and addend):
        return None
    error = a.size * b.error + b.size * a.error + a.error * b.error + addend.error
    return _rounded(case, node, Real(a.value * b.value + addend.value, error))


def from_integer(case: Case, node: Node) -> Value | None:
    return _rounded(case, node, Real(case.signed(node.operands[0])))


def real_of(case: Case, node: Node) -> Real | None:
    if node in case.reals:
        return case.reals[node]
    bits = case.unsigned(node)
    if bits.is_fixed:
        number = doubles.value_of(bits.low)
        return Real(case.words.number(int(number))) if number.is_integer() else None
    exponent = bits.low >> FRACTION_BITS
    spacing_bits = exponent - UNIT_EXPONENT
    if not 0 <= spacing_bits < _MOST_SPACING_BITS or bits.high > exponent + 1 << FRACTION_BITS:
        return None
    return Real((bits - (exponent - 1 << FRACTION_BITS)) * (1 << spacing_bits))


def _rounded(case: Case, node: Node, unrounded: Real) -> Value | None:
    """Notes the node's value as a double. Returns its bits, if it stays between two powers of two."""
    value, error = unrounded = Real(case.words.facts.tightened(unrounded.value), unrounded.error)
    spacing_bits = max((unrounded.size + error - 1).bit_length() - FRACTION_BITS - 1, 0)
    if spacing_bits >= _MOST_SPACING_BITS:
        return None
    is_to_nearest = node.operands[-1].value == TO_NEAREST
    is_exact = not error and value.trailing_zeros >= spacing_bits
    if not is_exact:
        error += (1 << spacing_bits) // 2 if is_to_nearest else 1 << spacing_bits
    if value.low - unrounded.error < 1 << FRACTION_BITS + spacing_bits:
        case.reals[node] = Real(value, error)
        return None
    if is_exact or not (is_to_nearest or unrounded.error):
        steps = case.words.quotient(value, spacing_bits)
    else:
        first = case.next_unknown
        steps = case.words.nearby_quotient(value, spacing_bits, error).within(1 << FRACTION_BITS, 2 << FRACTION_BITS)
        case.origins.rounded.update(range(first, case.next_unknown))
    case.reals[node] = Real(steps * (1 << spacing_bits))
    return steps + (UNIT_EXPONENT + spacing_bits - 1 << FRACTION_BITS)
