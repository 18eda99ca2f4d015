"""What each operation on words means, as a polynomial. Each result need only be congruent to the word."""

from collections.abc import Callable
from dataclasses import replace
from itertools import permutations

from montfleet_agent.analysis.proof import reals
from montfleet_agent.analysis.proof.algebra.values import Value
from montfleet_agent.analysis.proof.bitwise import bitwise
from montfleet_agent.analysis.proof.case import Case, Split
from montfleet_agent.analysis.proof.nodes import FROM_INTEGER, FUSED, JOIN, SELECT, Node
from montfleet_agent.analysis.taint import signed

_WORD_BYTES = 8


def meaning_of(case: Case, node: Node) -> Value:
    """Raises Split."""
    value = node.operands and (_of_one_bit(case, node) or _MEANINGS.get(node.operation, _unknown)(case, node))
    return value or case.opaque(node, node.bits)


def _of_one_bit(case: Case, node: Node) -> Value | None:
    """Any operation on integers is a table of two rows, if its operands hang on one and the same bit."""
    if node.operation in (FUSED, FROM_INTEGER):
        return None
    operands = [case.loose(each) for each in node.operands]
    choices = [each.choice for each in operands if not each.is_fixed]
    bits = [choice.bit for choice in choices if choice]
    if len(bits) < len(choices) or any(bit.by_carries != bits[0].by_carries for bit in bits):
        return None
    is_masked_constant = node.operation == "INT_AND" and any(each.is_fixed and abs(each.low) > 1 for each in operands)
    if case.splits_masks and bits and is_masked_constant:
        raise Split(bits[0])

    def row(is_set: bool) -> int:
        numbers = (
            _number(value, is_set) % (1 << each.bits) for value, each in zip(operands, node.operands, strict=True)
        )
        return signed(node.result(numbers), node.bits)

    return bits[0].picks(row(is_set=False), row(is_set=True)) if bits else case.words.number(row(is_set=False))


def _number(value: Value, is_set: bool) -> int:
    if value.is_fixed:
        return value.low
    assert value.choice
    return value.choice.if_set if is_set else value.choice.if_clear


def _unknown(case: Case, node: Node) -> None:
    return None


def _sum(case: Case, node: Node) -> Value:
    a, b = node.operands
    return _multiple(case, node, a, 2) if a is b else case.short(a) + case.short(b)


def _multiple(case: Case, node: Node, operand: Node, factor: int) -> Value:
    """A word's doubling is cut at once: the bit that it sheds is about to be read, as a carry."""
    value = case.short(operand)
    return (
        case.words.remainder(value, node.bits - 1) * 2
        if factor == 2 and value.high < 1 << node.bits
        else value * factor
    )


def _joined(case: Case, node: Node) -> Value:
    low, high = node.operands
    return replace(case.unsigned(low).plus(case.loose(high), 1 << low.bits), congruent=(case.unsigned(low), low.bits))


def _product(case: Case, node: Node) -> Value:
    a, b = node.operands
    for operand, factor in (a, case.loose(b)), (b, case.loose(a)):
        if factor.is_fixed:
            return _multiple(case, node, operand, factor.low)
    return case.unsigned(a) * case.unsigned(b)


def _shift(case: Case, node: Node) -> Value | None:
    word, distance = node.operands[0], case.unsigned(node.operands[1])
    if not distance.is_fixed:
        return None
    bits = min(distance.low * (8 if node.operation == "SUBPIECE" else 1), word.bits)
    if bits == 0 and word.operation == "INT_MULT" and word.size > _WORD_BYTES:  # Its halves must share one cut.
        return case.words.remainder(case.loose(word), node.bits)
    if bits == 0:
        return case.loose(word)
    if node.operation == "INT_LEFT" and 2 * bits == word.bits:  # Compilers count on the upper half being shed.
        return case.words.remainder(case.loose(word), bits) * (1 << bits)
    if node.operation == "INT_LEFT":
        return _multiple(case, node, word, 1 << bits)
    whole = case.signed(word) if node.operation == "INT_SRIGHT" else case.unsigned(word)
    return case.words.quotient(whole, bits, congruent=case.loose(word))


def _carry(case: Case, node: Node) -> Value:
    a, b = node.operands
    carry = case.words.quotient(case.unsigned(a) + case.unsigned(b), a.bits)
    for earlier, last in (a, b), (b, a):
        if earlier.operation == "INT_ADD":
            _note_both_carries(case, earlier, last, 1)
    return carry


def _borrow(case: Case, node: Node) -> Value:
    a, b = node.operands
    if carry := _carry_by_comparison(case, a, b):
        return carry
    borrow = case.words.is_less(case.unsigned(a), case.unsigned(b), a.bits)
    if a.operation == "INT_SUB" or (a.operation == "INT_ADD" and a.operands[1].value):  # It adds minus a constant.
        _note_both_carries(case, a, b, -1)
    return borrow


def _carry_by_comparison(case: Case, total: Node, term: Node) -> Value | None:
    """A sum of three is less than one of its terms if it carries, so long as the other two fit a word."""
    for inner, last in permutations(total.operands) if total.operation == "INT_ADD" else ():
        if inner.operation == "INT_ADD" and term in inner.operands:
            rest = case.unsigned(inner.operands[inner.operands[0] is term]) + case.unsigned(last)
            if rest.high < 1 << total.bits:
                return case.words.quotient(case.unsigned(term) + rest, total.bits)
    return None


def _note_both_carries(case: Case, earlier: Node, last: Node, sign: int) -> None:
    """An add with carry is two additions, of which at most one carries."""
    if all(each.value is not None or each in case.exact_values for each in earlier.operands):
        first, second = map(case.unsigned, earlier.operands)
        if sign < 0 and earlier.operation == "INT_ADD":
            second = -second + (1 << earlier.bits)
        total = first.plus(second, sign).plus(case.unsigned(last), sign)
        case.words.facts.note_small_sum(case.words.quotient(total, last.bits) * sign)


def _at_most(case: Case, node: Node) -> Value:
    a, b = node.operands
    return -case.words.is_less(case.unsigned(b), case.unsigned(a), a.bits) + 1


def _signed_less(case: Case, node: Node) -> Value:
    a, b = node.operands
    if b.value == 0:
        return case.words.quotient(case.unsigned(a), a.bits - 1, congruent=case.loose(a))
    return case.words.is_less(case.signed(a), case.signed(b), a.bits)


def _signed_at_most(case: Case, node: Node) -> Value:
    a, b = node.operands
    if a.value == 0:
        return -case.words.quotient(case.unsigned(b), b.bits - 1, congruent=case.loose(b)) + 1
    return -case.words.is_less(case.signed(b), case.signed(a), a.bits) + 1


def _differs(case: Case, node: Node) -> Value:
    a, b = node.operands
    return case.words.is_nonzero(case.words.remainder(case.short(a) - case.short(b), a.bits), a.bits)


def _overflow(case: Case, node: Node) -> Value | None:
    a, b = node.operands
    total = case.words.facts.tightened(case.signed(a).plus(case.signed(b), 1 if node.operation == "INT_SCARRY" else -1))
    half = 1 << a.bits - 1
    return case.words.number(0) if -half <= total.low and total.high < half else None


def _other_bit(case: Case, node: Node) -> Value | None:
    bit = case.unsigned(node.operands[0])
    return -bit + 1 if bit.high <= 1 else None


def _selected(case: Case, node: Node) -> Value:
    condition, one, other = node.operands
    is_set = case.is_set(condition)
    if is_set.is_fixed:
        return case.loose(one if is_set.low else other)
    gap = case.short(one) - case.short(other)
    for step in -1, 0, 1:  # As for `cinc`.
        if (gap - step).trailing_zeros >= node.bits:
            return case.short(other).plus(is_set, step)
    raise Split(is_set)


_MEANINGS: dict[str, Callable[[Case, Node], Value | None]] = {
    "INT_ADD": _sum,
    "INT_SUB": lambda case, node: case.short(node.operands[0]) - case.short(node.operands[1]),
    "INT_2COMP": lambda case, node: -case.short(node.operands[0]),
    "INT_NEGATE": lambda case, node: ~case.short(node.operands[0]),
    "INT_MULT": _product,
    "INT_ZEXT": lambda case, node: case.unsigned(node.operands[0]),
    "INT_SEXT": lambda case, node: case.signed(node.operands[0]),
    JOIN: _joined,
    **dict.fromkeys(["SUBPIECE", "INT_RIGHT", "INT_SRIGHT", "INT_LEFT"], _shift),
    "INT_CARRY": _carry,
    "INT_LESS": _borrow,
    "INT_LESSEQUAL": _at_most,
    "INT_SLESS": _signed_less,
    "INT_SLESSEQUAL": _signed_at_most,
    "INT_NOTEQUAL": _differs,
    "INT_EQUAL": lambda case, node: -_differs(case, node) + 1,
    **dict.fromkeys(["INT_SCARRY", "INT_SBORROW"], _overflow),
    **dict.fromkeys(["INT_AND", "INT_OR", "INT_XOR"], bitwise),
    "BOOL_NEGATE": _other_bit,
    SELECT: _selected,
    FUSED: reals.fused,
    FROM_INTEGER: reals.from_integer,
}
