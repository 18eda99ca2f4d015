"""`and`, `or` and `xor` are not polynomials. These are the uses of them that are."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from montfleet_agent.analysis.proof.algebra.values import Key, Value
from montfleet_agent.analysis.proof.case import Case, Split
from montfleet_agent.analysis.proof.nodes import Node

_FEW_CARRIES = 4


def bitwise(case: Case, node: Node) -> Value:
    """Raises Split."""
    if value := _with_a_constant(case, node):
        return value
    a, b = map(case.unsigned, node.operands)
    if total := _without_overlap(case, a, b):
        return case.words.number(0) if node.operation == "INT_AND" else total
    for mask, word in (a, b), (b, a):
        if choice := mask.choice:
            is_full_mask = {choice.if_clear, choice.if_set} == {0, (1 << node.bits) - 1}
            is_limb = len(word.by_carries) == 1 and all(map(word.unknowns.is_of_limbs, word.by_carries))
            if node.operation == "INT_AND" and is_full_mask and is_limb:
                return choice.bit.picks(choice.if_clear & 1, choice.if_set & 1) * word
            raise Split(choice.bit)
    if node.operation == "INT_XOR":
        return _xor(case, node, a, b)
    return case.opaque(node, max(a.high, b.high).bit_length())


def _with_a_constant(case: Case, node: Node) -> Value | None:
    value, constant = sorted(map(case.loose, node.operands), key=lambda each: each.is_fixed)
    if not constant.is_fixed:
        return None
    words, ones = case.words, (1 << node.bits) - 1
    mask = constant.low & ones
    if mask == 0:
        return words.number(0) if node.operation == "INT_AND" else value
    if mask == ones:
        return {"INT_AND": value, "INT_OR": words.number(-1), "INT_XOR": ~value}[node.operation]
    if node.operation == "INT_XOR" and mask == 1 << node.bits - 1:  # So AVX2 compares unsigned lanes.
        return value + mask
    if node.operation == "INT_AND" and mask == 1:
        return _lowest_bit(case, node, value)
    if node.operation == "INT_AND":
        return _one_run_of_bits(case, value, mask)
    kept = _one_run_of_bits(case, value, ones - mask) if node.operation == "INT_OR" else None
    return kept + mask if kept else None


def _lowest_bit(case: Case, node: Node, value: Value) -> Value:
    """The upper word of a wide difference may hold the borrow that came in twice over, beside the one that goes out."""
    if 1 < value.high - value.low <= _FEW_CARRIES:
        for term in map(case.loose, _terms_of(node.operands)):
            if (lower := case.words.facts.tightened(value.plus(term, -2))).choice:
                return case.words.remainder(lower, 1)
    return case.words.remainder(value, 1)


def _terms_of(nodes: Iterable[Node], depth: int = _FEW_CARRIES) -> Iterator[Node]:
    for node in nodes:
        yield from _terms_of(node.operands, depth - 1) if node.operation == "INT_ADD" and depth else [node]


def _one_run_of_bits(case: Case, value: Value, mask: int) -> Value | None:
    words, lowest = case.words, mask & -mask
    if (mask + lowest) & mask:
        return None
    kept = words.remainder(value, mask.bit_length())
    return kept if lowest == 1 else words.quotient(kept, lowest.bit_length() - 1, congruent=value) * lowest


def _without_overlap(case: Case, a: Value, b: Value) -> Value | None:
    """Their sum, if they never have a bit in common."""
    if a.high <= 1 and b.high <= 1:
        total = case.words.facts.tightened(a + b)
        if total.high > 1:
            raise Split(b if a.is_fixed else a)
        return total
    for low, high in (a, b), (b, a):
        if low.high < 1 << high.trailing_zeros:
            return replace(a + b, congruent=(low, high.trailing_zeros))
    return None


def _xor(case: Case, node: Node, a: Value, b: Value) -> Value:
    """A term that comes twice cancels, as in `a ^ (a ^ b)`."""
    terms: dict[Key, Node] = {}
    for operand, value in zip(node.operands, (a, b), strict=True):
        for term in case.xor_terms.get(value.key, [operand]):
            if not terms.pop(key := case.unsigned(term).key, None):
                terms[key] = term
    if len(terms) < 2:
        return next(map(case.unsigned, terms.values()), case.words.number(0))
    value = case.opaque(node, max(a.high, b.high).bit_length())
    case.xor_terms[value.key] = list(terms.values())
    return value
