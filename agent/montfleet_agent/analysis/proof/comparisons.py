"""Turns a path's region into what a case can assume: the least and greatest value of each number that was compared."""

from collections.abc import Iterator, Mapping, Sequence

from montfleet_agent.analysis.proof.algebra.facts import Facts
from montfleet_agent.analysis.proof.algebra.polynomials import Monomial
from montfleet_agent.analysis.proof.algebra.simplex import Impossible
from montfleet_agent.analysis.proof.algebra.unknowns import Range
from montfleet_agent.analysis.proof.algebra.values import Key, Value, joined
from montfleet_agent.analysis.proof.case import Case
from montfleet_agent.analysis.proof.nodes import Node
from montfleet_agent.analysis.proof.regions import Box, Region, pinned_in
from montfleet_core.suite.layout import Layout

_LimbBox = Mapping[Value, Range]


def assume_region(case: Case, region: Region, layout: Layout) -> list[Monomial]:
    """Returns the newest unknown of each number, by which it may have wrapped round. Raises Impossible."""
    limbs = _Limbs(case, layout.limb_bits)
    boxes = [each for box in region.boxes for each in limbs.boxes_for(box)]
    if not boxes:
        raise Impossible
    facts, pinned = case.words.facts, pinned_in(boxes)
    compared = sorted(dict.fromkeys(limb for box in boxes for limb in box), key=_age)
    numbers = _numbers([limb for limb in compared if limb not in pinned], layout.limb_bits)
    flags = [number[0] for number in numbers if len(number) == 1 and number[0].high == 1]
    for limb, value in pinned.items():
        facts.assume_between(limb, value, value)
    for number in numbers:
        _assume_sum(facts, boxes, number, layout.limb_bits)
    if len(flags) > 1:  # As for a borrow that is tested in two halves.
        _assume_sum(facts, boxes, flags, limb_bits=0)
    facts.require_possible()
    return [limb.newest_unknown for limb in compared if _is_on_top(limb, compared, layout.limb_bits)]


def _assume_sum(facts: Facts, boxes: Sequence[_LimbBox], limbs: Sequence[Value], limb_bits: int) -> None:
    ranges = [[box.get(limb) or Range(limb.low, limb.high) for limb in limbs] for box in boxes]
    low = min(sum(each.low << limb_bits * place for place, each in enumerate(row)) for row in ranges)
    high = max(sum(each.high << limb_bits * place for place, each in enumerate(row)) for row in ranges)
    facts.assume_between(joined(limbs, limb_bits), low, high)


def _numbers(limbs: Sequence[Value], limb_bits: int) -> list[list[Value]]:
    """Each with its lowest limb first. A limb lies above the one whose carry it takes in."""
    numbers: list[list[Value]] = []
    for limb in limbs:
        below = next((number for number in reversed(numbers) if _carries_into(number[-1], limb, limb_bits)), None)
        if below:
            below.append(limb)
        else:
            numbers.append([limb])
    return numbers


def _carries_into(lower: Value, upper: Value, limb_bits: int) -> bool:
    carry = lower.newest_unknown
    return lower.by_carries[carry] + (upper.by_carries.get(carry, 0) << limb_bits) == 0


def _age(limb: Value) -> tuple[Monomial, int, int]:
    """A top limb has no carry of its own, and follows the limb whose carry it takes."""
    newest = limb.newest_unknown
    return newest[::-1], -abs(limb.by_carries[newest]), len(limb.by_carries)


def _is_on_top(limb: Value, limbs: Sequence[Value], limb_bits: int) -> bool:
    return not any(_carries_into(limb, each, limb_bits) for each in limbs)


class _Limbs:
    """A compiler may compare one limb in several forms: alone, as a mask, or with its carry still on it."""

    def __init__(self, case: Case, limb_bits: int) -> None:
        self._case, self._bits = case, limb_bits
        self._known: dict[Key, Value] = {}
        self._ways: dict[tuple[Node, Range], list[_LimbBox]] = {}

    def boxes_for(self, box: Box) -> list[_LimbBox]:
        boxes: list[_LimbBox] = [{}]
        for word, values in box.items():
            if (word, values) not in self._ways:
                self._ways[word, values] = self._find_ways(word, values)
            ways = self._ways[word, values]
            boxes = [both for each in boxes for way in ways if (both := _common_part(each, way)) is not None]
        return boxes

    def _find_ways(self, word: Node, values: Range) -> list[_LimbBox]:
        if parts := _by_its_operands(word, values):
            return [each for part in parts for each in self.boxes_for(part)]
        ways: list[_LimbBox] = []
        for ranges in self._split(self._case.unsigned(word), values):
            way = {self._known.setdefault(limb.key, limb): _within(limb, each) for limb, each in ranges}
            if all(low <= high for low, high in way.values()):
                ways.append({limb: each for limb, each in way.items() if not limb.is_fixed})
        return ways

    def _split(self, value: Value, values: Range) -> Iterator[list[tuple[Value, Range]]]:
        mask, words = (1 << self._bits) - 1, self._case.words
        if choice := value.choice:
            numbers = enumerate((choice.if_clear, choice.if_set))
            yield from ([(choice.bit, Range(bit, bit))] for bit, each in numbers if values.low <= each <= values.high)
        elif value.high <= mask:
            yield [(value, values)]
        else:
            upper, lower = words.quotient(value, self._bits), words.remainder(value, self._bits)
            first, last = -(-values.low >> self._bits), (values.high + 1 >> self._bits) - 1
            yield [(upper, Range(first, last))]
            for end in {values.low >> self._bits, values.high >> self._bits}:
                if not first <= end <= last:
                    start = end << self._bits
                    yield [(upper, Range(end, end)), (lower, Range(values.low - start, values.high - start))]


def _by_its_operands(word: Node, values: Range) -> list[Box] | None:
    """Compilers test a limb with `xor`, and several at once with `and` or `or`."""
    if word.operation not in ("INT_AND", "INT_OR", "INT_XOR"):
        return None
    ones = (1 << word.bits) - 1
    a, b = sorted(word.operands, key=lambda each: each.value is not None)
    if (word.operation == "INT_XOR") != (b.value is not None):
        return None
    point, elsewhere = (
        (Range(ones, ones), Range(0, ones - 1)) if word.operation == "INT_AND" else (Range(0, 0), Range(1, ones))
    )
    if values not in (point, elsewhere):
        return None
    if b.value is None:
        return [{a: point, b: point}] if values == point else [{a: elsewhere}, {b: elsewhere}]
    if values == point:
        return [{a: Range(b.value, b.value)}]
    return [{a: Range(0, b.value - 1)}, {a: Range(b.value + 1, ones)}]


def _within(value: Value, values: Range) -> Range:
    return values.common_with(Range(value.low, value.high))


def _common_part(one: _LimbBox, other: _LimbBox) -> _LimbBox | None:
    narrowed = {limb: each.common_with(one.get(limb, each)) for limb, each in other.items()}
    return {**one, **narrowed} if all(low <= high for low, high in narrowed.values()) else None
